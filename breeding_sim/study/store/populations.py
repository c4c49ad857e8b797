"""Cross-validations in the store whose replicates are simulated one by one. Each is a row group of a shard.

Relationship matrices and principal components would take many times the room of the markers, so each fit job
makes its own.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.markers import Markers
from breeding_sim.data.panel_file import panel_arrays, panel_from_arrays
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.store.folds import Description
from breeding_sim.study.store.individuals import (
    bare_panel,
    check_size,
    components_of,
    matrices_of,
    without_records,
)
from breeding_sim.study.store.row_groups import read_row_groups, writing_row_groups

_SCHEMA = pa.schema({"description": pa.large_string(), "panel": pa.large_binary()})


@contextmanager
def writing_populations(
    folder: Path, replicates: range
) -> Iterator[Callable[[Description, Markers | None], None]]:
    """Yield a function to call with each replicate in turn, and with its markers unless all share theirs."""

    def write(description: Description, markers: Markers | None) -> None:
        write_rows([{"description": description.to_json(), "panel": _as_bytes(markers) if markers else None}])

    with writing_row_groups(folder, replicates, _SCHEMA) as write_rows:
        yield write


def read_descriptions(folder: Path, replicates: range) -> Iterator[Description]:
    return (Description.from_json(cell.as_py()) for cell in _cells(folder, replicates, "description"))


def read_populations(folder: Path, replicates: range, needs: Needs) -> Iterator[Dataset]:
    """The genotyped individuals of each replicate in turn, without their records."""
    for cell in _cells(folder, replicates, "panel"):
        with np.load(BytesIO(cell.as_py())) as archive:
            markers = panel_from_arrays(archive, folder).markers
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
    archive = BytesIO()
    np.savez(archive, **panel_arrays(bare_panel(markers)))
    return archive.getvalue()
