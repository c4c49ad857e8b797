"""Scores on disk: one row per metric of each fit, in the shards of the store and in `scores.parquet`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path
from breeding_sim.study.shards import Part

_LABEL = pa.dictionary(pa.int32(), pa.string())
_SCORES = pa.schema(
    {
        "scenario": _LABEL,
        "replicate": pa.int32(),
        "dataset": _LABEL,
        "method": _LABEL,
        "status": _LABEL,
        "metric": _LABEL,
        "value": pa.float64(),
        "message": _LABEL,
    },
    metadata={"breeding_sim_format": "1"},
)
# Scenarios that come to the same settings can share their shards.
_SHARD = _SCORES.remove(0)


class ScoredFit(NamedTuple):
    replicate: int
    dataset: str
    method: str
    status: str
    message: str
    metrics: Mapping[str, float]


def write_score_shard(fits: Sequence[ScoredFit], path: Path) -> None:
    counts = [len(fit.metrics) for fit in fits]
    of_each_row = np.repeat(np.arange(len(fits)), counts)
    columns = {
        name: pa.array([getattr(fit, name) for fit in fits], _SHARD.field(name).type).take(of_each_row)
        for name in ("replicate", "dataset", "method", "status", "message")
    }
    columns["metric"] = [metric for fit in fits for metric in fit.metrics]
    columns["value"] = [value for fit in fits for value in fit.metrics.values()]
    with atomic_path(path) as partial:
        pq.write_table(pa.table(columns, _SHARD), partial, compression="zstd")


def metric_names(parts: Iterable[Part]) -> set[str]:
    return {
        name for part in parts for name in pq.ParquetFile(part.path).read(["metric"])[0].unique().to_pylist()
    }


def gather_scores(parts: Iterable[tuple[str, Part]], path: Path) -> None:
    """Join parts of shards, each with its scenario, holding one in memory at a time."""
    with pq.ParquetWriter(path, _SCORES, compression="zstd") as writer:
        for scenario, (shard, replicates) in parts:
            wanted = [("replicate", ">=", replicates.start), ("replicate", "<", replicates.stop)]
            table = pq.read_table(shard, filters=wanted, partitioning=None)
            writer.write_table(table.add_column(0, "scenario", pa.repeat(scenario, len(table)).cast(_LABEL)))


def load_scores(out: Path | str) -> pd.DataFrame:
    """The scores of the study that was run in the folder `out`. Text columns are categorical."""
    path = Path(out) / "scores.parquet"
    if not path.is_file():
        raise InputError(f"{path} does not exist. Has the study finished?")
    # By column, because Arrow's 32-bit codes for all of them would take three times the frame's memory.
    with pq.ParquetFile(path) as file:
        columns = {name: file.read([name]).column(0).to_pandas() for name in _SCORES.names}
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def failed_fits(out: Path) -> list[str]:
    """A sentence for each method that has any."""
    fits = pq.read_table(
        out / "scores.parquet", columns=["method", "status", "message"], filters=[("metric", "=", "stable")]
    ).to_pandas()
    counts = fits["method"].value_counts()
    return [
        f"{method}: {len(failed):,} of {counts[method]:,} fits failed. The first: {failed['message'].iloc[0]}"
        for method, failed in fits[fits["status"] == "failed"].groupby("method", observed=True, sort=False)
    ]
