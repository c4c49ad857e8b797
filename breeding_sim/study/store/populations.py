"""Cross-validations in the store whose replicates are simulated one by one. Each is a row group of a shard.

Relationship matrices and principal components would take many times the room of the markers, so each fit job
makes its own.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.markers import Markers
from breeding_sim.data.panel_file import load_panel
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.store.folds import (
    Description,
    check_size,
    components_of,
    matrices_of,
    save_markers,
    without_records,
)
from breeding_sim.study.store.layout import PANEL
from breeding_sim.study.store.row_groups import read_row_groups, writing_row_groups

_SCHEMA = pa.schema({"description": pa.large_string(), "panel": pa.large_binary()})


@contextmanager
def writing_populations(
    folder: Path, replicates: range
) -> Iterator[Callable[[Description, Markers | None], None]]:
    """Yield a function to call with each replicate in turn, and with its markers unless all share theirs."""

    def write(description: Description, markers: Markers | None) -> None:
        row = {"description": description.to_json(), "panel": markers and _as_bytes(markers)}
        write_rows([row])

    with writing_row_groups(folder, replicates, _SCHEMA) as write_rows:
        yield write


def read_descriptions(folder: Path, replicates: range) -> Iterator[Description]:
    return (Description.from_json(cell.as_py()) for cell in _cells(folder, replicates, "description"))


def read_populations(folder: Path, replicates: range, needs: Needs) -> Iterator[Dataset]:
    """The genotyped individuals of each replicate in turn, without their records."""
    for markers in map(_from_bytes, _cells(folder, replicates, "panel")):
        check_size(markers, needs)
        yield without_records(
            markers,
            matrices_of(markers, needs),
            components_of(markers) if needs.components else None,
            needs.matrices,
        )


def _cells(folder: Path, replicates: range, column: str) -> Iterator[pa.Scalar]:
    return (table[column][0] for _, table in read_row_groups(folder, replicates, [column]))


def _as_bytes(markers: Markers) -> bytes:
    with TemporaryDirectory() as folder:
        save_markers(markers, file := Path(folder, PANEL))
        return file.read_bytes()


def _from_bytes(cell: pa.Scalar) -> Markers:
    with TemporaryDirectory() as folder:
        (file := Path(folder, PANEL)).write_bytes(cell.as_buffer())
        return load_panel(file).markers
