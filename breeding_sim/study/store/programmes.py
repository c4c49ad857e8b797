"""Simulated programmes in the store: their trials, their statistics by year, and notes on them.

Neighbouring markers are so alike that they compress to less than their relationship matrices would take.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.data.dataset import EFFECTS, Truth
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.files import atomic_path
from breeding_sim.simulate.recorded import Recorded
from breeding_sim.study.sources.base import Case, Needs
from breeding_sim.study.store.layout import NOTES, YEARS, complete_slices, shard_path
from breeding_sim.study.store.row_groups import read_row_groups, writing_row_groups

if TYPE_CHECKING:  # a fit must not wait for the simulator to load
    from breeding_sim.simulate.trials import Trial
    from breeding_sim.simulate.wheat import ProgrammeRun


class Notes(NamedTuple):
    founders: Sequence[str]  # what was left out of a user's files, or filled in
    failed_selections: Sequence[str]  # the reason for each that fell back on the phenotype


_NOTES = pa.schema({"replicate": pa.int32()} | dict.fromkeys(Notes._fields, pa.list_(pa.string())))
_VECTOR = pa.list_(pa.float64())
_TRIAL = pa.schema(
    {
        "name": pa.string(),
        "year": pa.int32(),
        "lines": pa.int32(),  # of a sample; 0 for a whole stage
        "ids": pa.list_(pa.string()),
        "trial": pa.string(),
        "candidates": pa.int32(),  # the first individuals, if only they are scored
        # The fields of Recorded.
        **dict.fromkeys(
            ("individual", "environment", "rows", "columns", "trait", "plot"), pa.list_(pa.int64())
        ),
        **dict.fromkeys(("response", "weights", "weights_of_traits"), _VECTOR),
        **dict.fromkeys(("environment_names", "trait_names"), pa.list_(pa.string())),
        "residual_variance": pa.float64(),
        "gxe": pa.string(),
        "calls": pa.large_binary(),  # lines × 2 bits × markers
        "markers": pa.int64(),
        "markers_by_chromosome": pa.list_(pa.int64()),
        **{f"true_{effect}": _VECTOR for effect in EFFECTS},
    }
)


@contextmanager
def writing_programmes(
    folder: Path, replicates: range, *, sampled: bool
) -> Iterator[Callable[[ProgrammeRun, Notes], None]]:
    """Yield a function to call with each replicate in turn."""
    years, notes = list[pd.DataFrame](), list[dict[str, Any]]()

    def write(run: ProgrammeRun, noted: Notes) -> None:
        write_trials([_row(trial, sampled) for trial in run.trials])
        years.append(run.years)
        notes.append({"replicate": replicates[len(notes)], **noted._asdict()})

    with writing_row_groups(folder, replicates, _TRIAL) as write_trials:
        yield write
        with atomic_path(shard_path(folder / NOTES, replicates)) as partial:
            pq.write_table(pa.Table.from_pylist(notes, _NOTES), partial)
        with atomic_path(shard_path(folder / YEARS, replicates)) as partial:
            table = pd.concat(years, keys=replicates, names=["replicate"]).reset_index("replicate")
            table.to_parquet(partial, index=False)


def read_trials(folder: Path, replicates: range, needs: Needs) -> Iterator[Case]:
    for replicate, table in read_row_groups(folder, replicates):
        for row in range(len(table)):
            yield _case(replicate, {name: table[name][row] for name in _TRIAL.names}, needs)


def read_years(folder: Path, replicates: range) -> pd.DataFrame:
    shards = [(pd.read_parquet(path), wanted) for path, wanted in complete_slices(folder / YEARS, replicates)]
    return pd.concat([years[years["replicate"].isin(wanted)] for years, wanted in shards], ignore_index=True)


def read_notes(folder: Path, replicates: range) -> list[Notes]:
    return [
        Notes(**row)
        for path, wanted in complete_slices(folder / NOTES, replicates)
        for row in pq.read_table(path, partitioning=None).to_pylist()
        if row.pop("replicate") in wanted
    ]


def _row(trial: Trial, sampled: bool) -> dict[str, Any]:
    dosages = trial.markers.dosages
    return {
        "name": trial.name,
        "year": trial.year,
        "lines": trial.lines if sampled else 0,
        "ids": trial.ids,
        "trial": trial.label,
        "candidates": 0 if trial.truth.candidates is None else trial.lines,
        **trial.recorded._asdict(),
        "calls": np.packbits(np.stack([dosages > 0, dosages > 1], axis=1), axis=2).tobytes(),
        "markers": dosages.shape[1],
        "markers_by_chromosome": np.bincount(trial.markers.chromosomes),
        **{f"true_{effect}": values for effect, values in trial.truth.values.items()},
    }


def _case(replicate: int, row: dict[str, pa.Scalar], needs: Needs) -> Case:
    ids, count = row["ids"].as_py(), row["markers"].as_py()
    packed = np.frombuffer(row["calls"].as_buffer(), dtype=np.uint8).reshape(len(ids), 2, -(-count // 8))
    bits = np.unpackbits(packed, axis=2, count=count).view(np.int8)
    dosages = bits[:, 0] + bits[:, 1]
    # A trial's principal components come quickest from its additive matrix.
    terms = {*needs.terms, "additive"} if needs.components else needs.terms
    recorded = Recorded(**{name: _plain(row[name]) for name in Recorded._fields})
    # Once selection has fixed every marker, the methods that need them fail.
    markers = None
    if needs.markers and count:
        sizes = _plain(row["markers_by_chromosome"])
        markers = select_markers(numbered_genotypes(ids, dosages, np.arange(len(sizes)).repeat(sizes)))[0]
    dataset = recorded.dataset(ids, relationships_from_dosages(dosages, terms if count else ()), markers)
    candidates = np.arange(scored) if (scored := row["candidates"].as_py()) else None
    truth = Truth(
        {effect: _plain(row[f"true_{effect}"]) for effect in EFFECTS}, recorded.residual_variance, candidates
    )
    keys = {key: row[key].as_py() for key in ("year", "lines", "trial")}
    return Case(replicate, row["name"].as_py(), keys, dataset, truth)


def _plain(cell: pa.Scalar) -> Any:
    is_vector = cell.is_valid and cell.type in (_VECTOR, pa.list_(pa.int64()))
    return cell.values.to_numpy().copy() if is_vector else cell.as_py()
