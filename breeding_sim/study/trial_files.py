"""Simulated trials in the store: relationship matrices, phenotypes and true values, and any markers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS, Dataset, Truth
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.relationships import epistatic_relationship
from breeding_sim.files import atomic_path
from breeding_sim.study.shards import complete_parts, parse_span

_STORED_TERMS = ("additive", "dominance")  # the epistatic matrix follows from the additive
_VECTOR = pa.list_(pa.float64())
_SCHEMA = pa.schema(
    {
        "name": pa.string(),
        "ids": pa.list_(pa.string()),
        "response": _VECTOR,
        "residual_variance": pa.float64(),
        "calls": pa.large_binary(),  # lines × 2 bits × markers
        "markers": pa.int64(),
        **{f"{term}_triangle": _VECTOR for term in _STORED_TERMS},
        **{f"true_{effect}": _VECTOR for effect in EFFECTS},
    }
)


class StoredTrial(NamedTuple):
    name: str
    dataset: Dataset
    truth: Truth


def with_dosages(dataset: Dataset, dosages: np.ndarray) -> Dataset:
    return replace(dataset, markers=select_markers(numbered_genotypes(dataset.ids, dosages))[0])


@contextmanager
def writing_trials(path: Path) -> Iterator[Callable[[Sequence[StoredTrial]], None]]:
    """Yield a function to call with each replicate's trials in turn. A replicate is one row group."""
    with (
        atomic_path(path) as partial,
        pq.ParquetWriter(partial, _SCHEMA, compression="none", use_dictionary=False) as writer,
    ):
        yield lambda trials: writer.write_table(pa.Table.from_pylist(list(map(_pack, trials)), _SCHEMA))


def read_trials(folder: Path, replicates: range) -> Iterator[tuple[int, StoredTrial]]:
    """Each trial with its replicate, holding one replicate in memory at a time."""
    for path, wanted in complete_parts(folder, replicates):
        with pq.ParquetFile(path) as file:
            for replicate in wanted:
                table = file.read_row_group(parse_span(path.stem).index(replicate), use_threads=False)
                for row in range(len(table)):
                    yield replicate, _unpack({name: table[name][row] for name in _SCHEMA.names})


def _pack(trial: StoredTrial) -> dict[str, Any]:
    name, dataset, truth = trial
    lower = np.tril_indices(len(dataset.ids))
    return {
        "name": name,
        "ids": dataset.ids,
        "response": dataset.records.response,
        "residual_variance": truth.residual_variance,
        **_packed_markers(dataset),
        **{
            f"{term}_triangle": matrix[lower]
            for term, matrix in dataset.relationships.items()
            if term in _STORED_TERMS
        },
        **{f"true_{effect}": values for effect, values in truth.values.items()},
    }


def _packed_markers(dataset: Dataset) -> dict[str, Any]:
    if dataset.markers is None:
        return {}
    dosages = np.hstack([block for _, block in dataset.markers.genotypes.blocks()])
    bits = np.packbits(np.stack([dosages > 0, dosages > 1], axis=1), axis=2)
    return {"calls": bits.tobytes(), "markers": dosages.shape[1]}


def _unpack(row: dict[str, pa.Scalar]) -> StoredTrial:
    ids = row["ids"].as_py()
    relationships = {
        term: _symmetric(_vector(row[f"{term}_triangle"]), len(ids))
        for term in _STORED_TERMS
        if row[f"{term}_triangle"].is_valid
    }
    relationships["epistasis"] = epistatic_relationship(relationships["additive"])
    truth = Truth(
        {effect: _vector(row[f"true_{effect}"]) for effect in EFFECTS}, row["residual_variance"].as_py()
    )
    dataset = Dataset.one_record_each(_vector(row["response"]), relationships, ids)
    if row["calls"].is_valid:
        bits = np.frombuffer(row["calls"].as_py(), dtype=np.uint8).reshape(len(ids), 2, -1)
        dosages = np.unpackbits(bits, axis=2, count=row["markers"].as_py()).sum(axis=1, dtype=np.int8)
        dataset = with_dosages(dataset, dosages)
    return StoredTrial(row["name"].as_py(), dataset, truth)


def _vector(cell: pa.ListScalar) -> Floats:
    return cell.values.to_numpy().copy()


def _symmetric(triangle: Floats, size: int) -> Floats:
    matrix = np.empty((size, size))
    lower = np.tri(size, dtype=bool)
    matrix[lower] = matrix.T[lower] = triangle
    return matrix
