"""Reading a source's datasets, however they are stored."""

from collections.abc import Iterator

from breeding_sim.study.case import Case
from breeding_sim.study.prepared_files import read_folds
from breeding_sim.study.recipes import Datasets
from breeding_sim.study.trial_files import read_trials


def read_cases(datasets: Datasets, replicates: range, *, with_markers: bool) -> Iterator[Case]:
    """Folds always come with their markers, which cost them nothing."""
    if datasets.layout == "trials":
        return read_trials(datasets.path, replicates, with_markers=with_markers)
    return read_folds(datasets.path, replicates, datasets.components)
