"""Shards of scores, with a row for each metric of each fit."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.files import atomic_path
from breeding_sim.study.store.layout import ShardSlice

_LABEL = pa.dictionary(pa.int32(), pa.string())


class ScoredFit(NamedTuple):
    replicate: int
    dataset: str
    method: str
    status: str
    message: str
    keys: Mapping[str, int | str]  # of the dataset
    metrics: Mapping[str, float]


def write_score_shard(fits: Sequence[ScoredFit], path: Path) -> None:
    """A shard names no scenario, since those that come to the same settings share it."""
    of_each_row = np.repeat(np.arange(len(fits)), [len(fit.metrics) for fit in fits])

    def repeated(of_each_fit: list) -> pa.Array:
        kind = _LABEL if isinstance(of_each_fit[0], str) else pa.int32()
        return pa.array(of_each_fit, kind).take(of_each_row)

    columns = {
        "replicate": repeated([fit.replicate for fit in fits]),
        "dataset": repeated([fit.dataset for fit in fits]),
        "method": repeated([fit.method for fit in fits]),
        "status": repeated([fit.status for fit in fits]),
        "metric": pa.array([metric for fit in fits for metric in fit.metrics], _LABEL),
        "value": pa.array([value for fit in fits for value in fit.metrics.values()], pa.float64()),
        "message": repeated([fit.message for fit in fits]),
    }
    keys = {key: repeated([fit.keys[key] for fit in fits]) for key in fits[0].keys}
    with atomic_path(path) as partial:
        pq.write_table(pa.table(columns | keys), partial, compression="zstd")


def read_score_shard(shard: ShardSlice) -> pa.Table:
    wanted = [("replicate", ">=", shard.replicates.start), ("replicate", "<", shard.replicates.stop)]
    return pq.read_table(shard.path, filters=wanted, partitioning=None)


def no_scores() -> pa.Table:
    """With the columns that every shard has."""
    labels = dict.fromkeys(("dataset", "method", "status", "metric"), _LABEL)
    return pa.schema(
        {"replicate": pa.int32(), **labels, "value": pa.float64(), "message": _LABEL}
    ).empty_table()


def metric_names(shards: Iterable[ShardSlice]) -> set[str]:
    return {
        name
        for shard in shards
        for name in pq.ParquetFile(shard.path).read(["metric"])[0].unique().to_pylist()
    }
