"""Files named `<first>-<last>.parquet`, each holding the results of those replicates (counted from 1)."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from breeding_sim.study.damage import is_whole

SPAN = r"\d+-\d+"
ESTIMATES = "estimates"  # within a method's folder of scores
ONCE = range(1, 2)  # for fits to all records, which are the same in every repeat of a cross-validation


class Part(NamedTuple):
    """The replicates to take from one shard."""

    path: Path
    replicates: range


def parse_span(span: str) -> range:
    first, last = map(int, span.split("-"))
    return range(first, last + 1)


def shard_path(folder: Path, replicates: range) -> Path:
    return folder / f"{replicates[0]}-{replicates[-1]}.parquet"


def stored_parts(folder: Path, wanted: range) -> list[Part]:
    """What the folder holds of the wanted replicates, in order, and each once even if shards overlap.

    A shard that was cut short counts as missing.
    """
    shards = [
        Part(path, parse_span(path.stem))
        for path in folder.glob("*.parquet")
        if re.fullmatch(SPAN, path.stem) and _overlap(parse_span(path.stem), wanted) and is_whole(path)
    ]
    parts = []
    first = wanted.start
    for path, held in sorted(shards, key=lambda shard: (shard.replicates.start, -shard.replicates.stop)):
        if taken := range(max(first, held.start), min(wanted.stop, held.stop)):
            parts.append(Part(path, taken))
            first = taken.stop
    return parts


def _overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def complete_parts(folder: Path, wanted: range) -> list[Part]:
    """As `stored_parts`, for a job that cannot do with fewer than all."""
    parts = stored_parts(folder, wanted)
    if sum(len(part.replicates) for part in parts) < len(wanted):
        raise FileNotFoundError(f"{folder} lacks some of replicates {wanted[0]} to {wanted[-1]}.")
    return parts


def missing_spans(folders: Iterable[Path], wanted: range) -> list[range]:
    """The runs of wanted replicates that at least one of the folders lacks."""
    everywhere = set(wanted)
    for folder in folders:
        everywhere &= {replicate for part in stored_parts(folder, wanted) for replicate in part.replicates}
    runs = (list(run) for stored, run in itertools.groupby(wanted, everywhere.__contains__) if not stored)
    return [range(run[0], run[-1] + 1) for run in runs]
