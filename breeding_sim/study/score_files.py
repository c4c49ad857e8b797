"""`scores.parquet`, which joins a study's shards of scores: writing it, and reading each of its formats."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.errors import InputError
from breeding_sim.study.store.layout import SCORES, ShardSlice
from breeding_sim.study.store.scores import no_scores, read_score_shard

_FORMAT_KEY, _FORMAT = b"breeding_sim_format", b"2"
_FIT = ["scenario", "replicate", "dataset", "method"]


class ScenarioScores(NamedTuple):
    name: str
    levels: Mapping[str, str]  # by axis
    shards: Iterable[ShardSlice]


def load_scores(out: Path | str, *, wide: bool = False) -> pd.DataFrame:
    """The scores of the study that was run in the folder `out`. Text columns are categorical.

    A row holds one metric of one fit. In a `wide` table it holds a fit, with a column for each metric.
    """
    path = Path(out) / SCORES
    if not path.is_file():
        raise InputError(f"{path} does not exist. Has the study finished?")
    try:
        # By column, because Arrow's 32-bit codes for all of them would take three times the frame's memory.
        with pq.ParquetFile(path) as file:
            version = (file.schema_arrow.metadata or {}).get(_FORMAT_KEY)
            columns = {name: file.read([name]).column(0).to_pandas() for name in file.schema_arrow.names}
    except pa.ArrowInvalid:
        raise InputError(f"{path} is damaged. Move it away, and run the study again.") from None
    pa.default_memory_pool().release_unused()
    scores = pd.DataFrame(columns, copy=False)
    if version == b"1":
        scores = _from_format_1(scores)
    elif version != _FORMAT:
        raise InputError(f"{path} was written by a later version of breeding-sim, or by another program.")
    return _widened(scores) if wide else scores


def failed_fits(out: Path) -> list[str]:
    """A sentence for each method that has any."""
    fits = pq.read_table(
        out / SCORES, columns=["method", "status", "message"], filters=[("metric", "=", "stable")]
    ).to_pandas()
    counts = fits["method"].value_counts()
    return [
        f"{method}: {len(failed):,} of {counts[method]:,} fits failed. The first: {failed['message'].iloc[0]}"
        for method, failed in fits[fits["status"] == "failed"].groupby("method", observed=True, sort=False)
    ]


def gather_scores(scenarios: Sequence[ScenarioScores], path: Path) -> None:
    """Join the scenarios' shards, holding one in memory at a time."""
    tables = (_labelled(read_score_shard(shard), one) for one in scenarios for shard in one.shards)
    first = next(tables, _labelled(no_scores(), scenarios[0]))
    schema = first.schema.with_metadata({_FORMAT_KEY: _FORMAT})
    with pq.ParquetWriter(path, schema, compression="zstd") as file:
        file.write_table(first)
        for table in tables:
            file.write_table(table)


def _axis_column(axis: str, taken: Iterable[str]) -> str:
    """A column `fold` or `population_id` would change the kind of standard error."""
    return f"scenario_{axis}" if axis in {*taken, "fold", "population_id"} else axis


def _labelled(table: pa.Table, scenario: ScenarioScores) -> pa.Table:
    def constant(label: str) -> pa.Array:
        return pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [label])

    table = table.add_column(0, "scenario", constant(scenario.name))
    for axis, level in scenario.levels.items():
        table = table.append_column(_axis_column(axis, table.column_names), constant(level))
    return table


def _widened(scores: pd.DataFrame) -> pd.DataFrame:
    fit = scores.groupby(_FIT, observed=True, sort=False).ngroup().to_numpy()
    fits = scores.iloc[np.unique(fit, return_index=True)[1]].drop(columns=["metric", "value"])
    metrics = scores["metric"].cat
    values = np.full((len(fits), len(metrics.categories)), np.nan)
    values[fit, metrics.codes] = scores["value"]
    names = [f"metric_{name}" if name in fits else name for name in metrics.categories]
    return fits.reset_index(drop=True).join(pd.DataFrame(values, columns=names))


def _from_format_1(scores: pd.DataFrame) -> pd.DataFrame:
    """That format had its keys only within the names of datasets and scenarios."""

    def unpacked(column: str, keys: pd.DataFrame) -> pd.DataFrame:
        return keys.iloc[scores[column].cat.codes].reset_index(drop=True)

    def labels(table: pd.DataFrame) -> pd.DataFrame:
        return table.apply(lambda column: pd.Categorical(column, column.unique()))

    datasets = scores["dataset"].cat.categories
    trials = datasets.str.extract(r"^year(?P<year>\d+)(?:-lines(?P<lines>\d+))?$")
    if trials["year"].notna().all():
        keys = trials.fillna("0").astype("int32")
    else:
        keys = labels(datasets.str.extract(r"(?s)^(?P<trial>.*), fold (?P<fold>.*)$"))
    scores = scores.join(unpacked("dataset", keys))

    levels = [
        dict(re.findall(r"(?s)(?:^|, )([^=]+)=(.*?)(?=, [^,=]+=|$)", name))
        for name in scores["scenario"].cat.categories
    ]
    # A level whose own name looks like `a, b=c` makes the scenarios seem to differ in their axes.
    axes = pd.DataFrame(levels).dropna(axis="columns").rename(columns=lambda axis: _axis_column(axis, scores))
    return scores if axes.empty else scores.join(unpacked("scenario", labels(axes)))
