"""The data of a cross-validation study in the store, kept once for all trials, repeats and folds.

A fit job cuts its own folds from the stored table of phenotypes, and maps the matrices into memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from breeding_sim.data.components_file import load_components
from breeding_sim.data.dataset import Dataset, Grouping
from breeding_sim.data.panel_file import load_panel
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.readers.records import RecordColumns, read_records, read_table
from breeding_sim.data.readers.table import Table
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.evaluation.folds import assign_folds, each_fold, in_natural_order
from breeding_sim.seeds import random_stream
from breeding_sim.settings import Settings
from breeding_sim.study.case import Case
from breeding_sim.study.damage import PANEL


class Trial(Settings):
    name: str
    columns: RecordColumns
    level: str | None = None  # of the trial column
    true_variance: float | None = None  # of the additive values, if they are simulated


class Prepared(Settings):
    """Paths are as the jobs see them, from the store."""

    format: Literal[1] = 1
    seed: int
    terms: tuple[str, ...]  # each has TERM.npy beside this file
    phenotypes: Path
    trial_column: str | None
    trials: tuple[Trial, ...]
    folds: FoldScheme
    notes: tuple[str, ...] = ()
    caution: str = ""

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls.model_validate_json(file.read_bytes())

    def records_of(self, trial: Trial, ids: Sequence[str]) -> tuple[Phenotypes, list[str]]:
        """The trial's records, and notes on them."""
        table = read_table(self.phenotypes, trial.columns)
        if self.trial_column is not None:
            table = split_trials(table, trial.columns.trait, self.trial_column)[str(trial.level)]
        phenotypes, _, notes = read_records(table, trial.columns, ids)
        return phenotypes, notes

    def folds_of(self, trial: Trial, repeat: int, phenotypes: Phenotypes, ids: Sequence[str]) -> Grouping:
        rng = random_stream(self.seed, "folds", repeat, trial.name)
        return assign_folds(self.folds, repeat, phenotypes, ids, rng)


def split_trials(table: Table, trait: str, trial_column: str) -> dict[str, Table]:
    """The rows that have the trait, by their level of `trial_column`."""
    measured = table.take(np.flatnonzero(~table.is_missing(trait)).tolist())
    if not measured.rows:
        raise InputError(f"{table.origin} has no value of {trait}.")
    trials = in_natural_order(measured.grouping(trial_column))
    return {
        level: measured.take(np.flatnonzero(trials.codes == code).tolist())
        for code, level in enumerate(trials.levels)
    }


def read_folds(file: Path, replicates: range, components: Path | None = None) -> Iterator[Case]:
    """Each fold of every trial. `file` is the stored `Prepared`."""
    prepared, whole, trials = _open(file, components)
    for replicate in replicates:
        for trial, phenotypes in trials:
            folds = prepared.folds_of(trial, replicate, phenotypes, whole.ids)
            for fold, training, held_out in each_fold(whole, phenotypes, folds):
                keys: dict[str, int | str] = {"trial": trial.name, "fold": fold}
                yield Case(replicate, f"{trial.name}, fold {fold}", keys, training, held_out)


def read_trials_whole(file: Path, components: Path | None = None) -> Iterator[tuple[str, Dataset]]:
    """Each trial's name, and its dataset with nothing held out."""
    _, whole, trials = _open(file, components)
    return ((trial.name, replace(whole, records=phenotypes.records())) for trial, phenotypes in trials)


def _open(file: Path, components: Path | None) -> tuple[Prepared, Dataset, list[tuple[Trial, Phenotypes]]]:
    prepared, markers = Prepared.load(file), load_panel(file.with_name(PANEL)).markers
    ids = markers.genotypes.ids
    matrices = {
        term: np.asarray(np.load(file.with_name(f"{term}.npy"), mmap_mode="r")) for term in prepared.terms
    }
    trials = [(trial, prepared.records_of(trial, ids)[0]) for trial in prepared.trials]
    # Every fold is a copy of this one, and so shares its principal components.
    whole = Dataset(ids, matrices, trials[0][1].records(), markers)
    return prepared, whole.with_components(load_components(components)) if components else whole, trials
