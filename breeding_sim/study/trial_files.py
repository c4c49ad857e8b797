"""Simulated trials in the store: markers, phenotypes and true values.

Neighbouring markers are so alike that they compress to less than their relationship matrices would take.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS, Dataset, Truth
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.files import atomic_path
from breeding_sim.study.case import Case
from breeding_sim.study.shards import complete_parts, parse_span

_VECTOR = pa.list_(pa.float64())
_SCHEMA = pa.schema(
    {
        "name": pa.string(),
        "keys": pa.map_(pa.string(), pa.int32()),
        "ids": pa.list_(pa.string()),
        "phenotypes": _VECTOR,
        "residual_variance": pa.float64(),
        "calls": pa.large_binary(),  # lines × 2 bits × markers
        "markers": pa.int64(),
        **{f"true_{effect}": _VECTOR for effect in EFFECTS},
    }
)


class StoredTrial(NamedTuple):
    name: str
    ids: Sequence[str]
    phenotypes: Floats
    dosages: NDArray[np.int8]  # lines × markers
    truth: Truth
    keys: dict[str, int | str] = {}  # noqa: RUF012


@contextmanager
def writing_trials(path: Path) -> Iterator[Callable[[Sequence[StoredTrial]], None]]:
    """Yield a function to call with each replicate's trials in turn. A replicate is one row group."""
    with (
        atomic_path(path) as partial,
        pq.ParquetWriter(
            partial, _SCHEMA, compression="zstd", use_dictionary=False, write_statistics=False
        ) as writer,
    ):
        yield lambda trials: writer.write_table(pa.Table.from_pylist(list(map(_pack, trials)), _SCHEMA))


def read_trials(folder: Path, replicates: range, *, with_markers: bool) -> Iterator[Case]:
    """Holding one replicate in memory at a time."""
    for path, wanted in complete_parts(folder, replicates):
        with pq.ParquetFile(path) as file:
            for replicate in wanted:
                table = file.read_row_group(parse_span(path.stem).index(replicate), use_threads=False)
                for row in range(len(table)):
                    trial = _unpack({name: table[name][row] for name in _SCHEMA.names})
                    yield Case(replicate, trial.name, trial.keys, _dataset(trial, with_markers), trial.truth)


def _dataset(trial: StoredTrial, with_markers: bool) -> Dataset:
    dataset = Dataset.one_record_each(trial.phenotypes, relationships_from_dosages(trial.dosages), trial.ids)
    if not with_markers:
        return dataset
    return replace(dataset, markers=select_markers(numbered_genotypes(trial.ids, trial.dosages))[0])


def _pack(trial: StoredTrial) -> dict[str, Any]:
    bits = np.packbits(np.stack([trial.dosages > 0, trial.dosages > 1], axis=1), axis=2)
    return {
        "name": trial.name,
        "keys": list(trial.keys.items()),
        "ids": trial.ids,
        "phenotypes": trial.phenotypes,
        "residual_variance": trial.truth.residual_variance,
        "calls": bits.tobytes(),
        "markers": trial.dosages.shape[1],
        **{f"true_{effect}": values for effect, values in trial.truth.values.items()},
    }


def _unpack(row: dict[str, pa.Scalar]) -> StoredTrial:
    ids = row["ids"].as_py()
    packed = np.frombuffer(row["calls"].as_buffer(), dtype=np.uint8).reshape(len(ids), 2, -1)
    bits = np.unpackbits(packed, axis=2, count=row["markers"].as_py()).view(np.int8)
    truth = Truth(
        {effect: _vector(row[f"true_{effect}"]) for effect in EFFECTS}, row["residual_variance"].as_py()
    )
    return StoredTrial(
        row["name"].as_py(),
        ids,
        _vector(row["phenotypes"]),
        bits[:, 0] + bits[:, 1],
        truth,
        dict(row["keys"].as_py()),
    )


def _vector(cell: pa.ListScalar) -> Floats:
    return cell.values.to_numpy().copy()
