"""What a reader must be told about each programme, in the store."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.data.wording import counted
from breeding_sim.files import atomic_path
from breeding_sim.study.shards import complete_parts


class Notes(NamedTuple):
    founders: Sequence[str]  # what was left out of a user's files, or filled in
    failed_selections: Sequence[str]  # the reason for each that fell back on the phenotype


_SCHEMA = pa.schema({"replicate": pa.int32()} | dict.fromkeys(Notes._fields, pa.list_(pa.string())))


def write_notes(by_replicate: Mapping[int, Notes], path: Path) -> None:
    rows = [{"replicate": replicate, **notes._asdict()} for replicate, notes in by_replicate.items()]
    with atomic_path(path) as partial:
        pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), partial)


class Remarks(NamedTuple):
    founders: list[str]
    cautions: list[str]


def remarks_on(folders: Mapping[str, Path], replicates: range) -> Remarks:
    """The notes in each scenario's folder, summed up."""
    founders, cautions = dict[str, None](), []
    for scenario, folder in folders.items():
        notes = list(_read_notes(folder, replicates))
        founders |= dict.fromkeys(notes[0].founders)
        if failures := [reason for one in notes for reason in one.failed_selections]:
            cautions.append(
                f"In {scenario}, {counted(len(failures), 'selection')} fell back on the phenotype because "
                f"the fit failed. The first was {failures[0]}"
            )
    return Remarks(list(founders), cautions)


def _read_notes(folder: Path, replicates: range) -> Iterator[Notes]:
    for path, wanted in complete_parts(folder, replicates):
        rows = pq.read_table(path, partitioning=None).to_pylist()
        yield from (Notes(**row) for row in rows if row.pop("replicate") in wanted)
