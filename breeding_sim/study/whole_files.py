"""Fits to all of a trial's records, in the store: a file for each method, with a row for each trial."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from breeding_sim.evaluation.whole_fits import COLUMNS
from breeding_sim.files import atomic_path
from breeding_sim.study.shards import ONCE, shard_path

_COLUMNS = ["trial", "method", *COLUMNS]


def write_whole_fits(rows: Iterable[Mapping[str, Any]], folder: Path) -> None:
    with atomic_path(shard_path(folder, ONCE)) as partial:
        pd.DataFrame(rows, columns=_COLUMNS).to_parquet(partial)


def read_whole_fits(folders: Mapping[str, Sequence[Path]]) -> pd.DataFrame:
    """Of each scenario's folders, with a column `scenario`."""
    tables = [
        pd.read_parquet(shard_path(folder, ONCE), partitioning=None).assign(scenario=scenario)
        for scenario, of_scenario in folders.items()
        for folder in of_scenario
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*_COLUMNS, "scenario"])
