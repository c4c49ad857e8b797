"""The names in a store, and which of its files are there in full.

A shard is a file named `<first>-<last>.parquet`, with the results of those replicates, counted from 1.
"""

import itertools
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from breeding_sim.data.dataset import GENETIC_TERMS

STORE = "store"
SCORES, REPORT, YEARS_TABLE = "scores.parquet", "report.html", "years.csv"  # beside it
PARTIAL = "partial"  # beside it too: the scores and the report of the replicates so far
PLAN, LOGS, JOURNAL = "plan.json", "logs", "logs/journal.jsonl"
CHECKSUMS = "checksums.json"  # of the large files that the latest plan names
RUN_NAME = "running.name"  # of the run whose jobs may start on a cluster
LOCK, HEARTBEAT = "running.lock", "running.host"
SUBMISSION = "slurm.json"  # there from before the first job is submitted until the last has left the queue
KEYED = "*-" + "[0-9a-f]" * 12  # matches the folder of a recipe

# In the folder of a recipe.
RECIPE, COST, RECEIPT = "recipe.json", "cost.json", "all.done"
FITS, ESTIMATES, METRICS = "fits", "estimates", "metrics"
SPAN = r"\d+-\d+"
TRIALS, YEARS, NOTES = "trials", "years", "notes"  # of programmes
RECORDS, PANEL, COMPONENTS = "data.json", "panel.npz", "components.npz"  # of a cross-validation
SIMULATED_RECORDS = "phenotypes.csv"  # which no job reads
SHARD_FOLDERS = (TRIALS, YEARS, NOTES, ESTIMATES)

ONCE = range(1, 2)  # for fits to all records, which are the same in every repeat of a cross-validation

_ENDINGS = {".parquet": b"PAR1", ".json": b"}\n"}


class ShardSlice(NamedTuple):
    path: Path
    replicates: range  # to take from it


def is_ours(name: str) -> bool:
    """Whether a job writes this path in a recipe's folder. Anything else there is the user's."""
    named = {RECIPE, COST, RECEIPT, RECORDS, PANEL, COMPONENTS, *map(matrix_name, GENETIC_TERMS)}
    shard = rf"(({'|'.join(SHARD_FOLDERS)})/)?{SPAN}\.parquet"
    # Release 0.2.0 also kept copies of a user's phenotypes and folds.
    return name in named or bool(re.fullmatch(rf"{shard}|\d+\.npz|(phenotypes|folds)(\.\w+)*", name))


def name_of(folder: Path) -> str:
    """That of a recipe's folder without its hash, such as `A-REML`."""
    return folder.name.rpartition("-")[0]


def matrix_name(term: str) -> str:
    return f"{term}.npy"


def chromosome_path(bank: Path, number: int) -> Path:
    return bank / f"{number}.npz"


def shard_path(folder: Path, replicates: range) -> Path:
    return folder / f"{span_name(replicates)}.parquet"


def span_name(span: range) -> str:
    return f"{span[0]}-{span[-1]}"


def parse_span(span: str) -> range:
    first, last = map(int, span.split("-"))
    return range(first, last + 1)


def is_whole(file: Path) -> bool:
    """Not if it was cut short, as by a failed copy. Each format ends in a mark, or states its length."""
    try:
        if file.suffix == ".npz":
            return zipfile.is_zipfile(file)
        if file.suffix == ".npy":
            np.lib.format.open_memmap(file, mode="r")
            return True
        ending = _ENDINGS[file.suffix]
        with file.open("rb") as content:
            # A Parquet file also starts with its mark.
            return content.seek(-len(ending), os.SEEK_END) > 0 and content.read() == ending
    except (OSError, ValueError):
        return False


def stored_slices(folder: Path, wanted: range) -> list[ShardSlice]:
    """What the folder holds of the wanted replicates, in order, and each once even if shards overlap."""
    spans = {
        path: parse_span(path.stem) for path in folder.glob("*.parquet") if re.fullmatch(SPAN, path.stem)
    }
    slices, first = [], wanted.start
    for path, held in sorted(spans.items(), key=lambda shard: (shard[1].start, -shard[1].stop)):
        if (taken := range(max(first, held.start), min(wanted.stop, held.stop))) and is_whole(path):
            slices.append(ShardSlice(path, taken))
            first = taken.stop
    return slices


def complete_slices(folder: Path, wanted: range) -> list[ShardSlice]:
    """As `stored_slices`, for a job that cannot do with fewer than all."""
    slices = stored_slices(folder, wanted)
    if sum(len(taken) for _, taken in slices) < len(wanted):
        raise FileNotFoundError(f"{folder} lacks some of replicates {wanted[0]} to {wanted[-1]}.")
    return slices


def missing_spans(folders: Iterable[Path], wanted: range) -> list[range]:
    """The runs of wanted replicates that at least one of the folders lacks."""
    return runs_of(set(wanted) - _in_all(folders, wanted))


def stored_spans(folders: Iterable[Path], wanted: range) -> list[range]:
    """The runs of wanted replicates that all the folders hold."""
    return runs_of(_in_all(folders, wanted))


def runs_of(numbers: Iterable[int]) -> list[range]:
    """These distinct numbers as ranges of consecutive ones."""
    groups = itertools.groupby(enumerate(sorted(numbers)), lambda ranked: ranked[1] - ranked[0])
    runs = ([number for _, number in group] for _, group in groups)
    return [range(run[0], run[-1] + 1) for run in runs]


def _in_all(folders: Iterable[Path], wanted: range) -> set[int]:
    everywhere = set(wanted)
    for folder in folders:
        everywhere &= {replicate for _, taken in stored_slices(folder, wanted) for replicate in taken}
    return everywhere
