"""Shards of trials with a row group for each replicate, so that a job holds one replicate at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.files import atomic_path
from breeding_sim.study.store.layout import TRIALS, complete_slices, parse_span, shard_path


@contextmanager
def writing_row_groups(
    folder: Path, replicates: range, schema: pa.Schema
) -> Iterator[Callable[[list[dict[str, Any]]], None]]:
    """Yield a function to call with the rows of each replicate in turn."""
    with (
        atomic_path(shard_path(folder / TRIALS, replicates)) as path,
        pq.ParquetWriter(
            path, schema, compression="zstd", use_dictionary=False, write_statistics=False
        ) as shard,
    ):
        yield lambda rows: shard.write_table(pa.Table.from_pylist(rows, schema))


def read_row_groups(
    folder: Path, replicates: range, columns: list[str] | None = None
) -> Iterator[tuple[int, pa.Table]]:
    """Each replicate with its rows."""
    for path, wanted in complete_slices(folder / TRIALS, replicates):
        with pq.ParquetFile(path) as file:
            for replicate in wanted:
                group = parse_span(path.stem).index(replicate)
                yield replicate, file.read_row_group(group, columns, use_threads=False)
