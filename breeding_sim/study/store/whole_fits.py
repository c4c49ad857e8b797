"""Shards of the fits to all of a trial's records, with a row for each fit."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from breeding_sim.evaluation.whole_fits import COLUMNS
from breeding_sim.files import atomic_path
from breeding_sim.study.sources.base import Case
from breeding_sim.study.store.layout import ShardSlice, stored_slices

_WHOLE_COLUMNS = ["replicate", "trial", "method", "true_variance", *COLUMNS]


def whole_fit_keys(case: Case, method: str) -> dict[str, Any]:
    """With the true value of what `fit_whole` estimates, if there is one."""
    keys = {"replicate": case.replicate, "trial": case.name, "method": method}
    if case.truth is None or "additive" not in case.truth.values:
        return keys
    recorded = np.unique(case.dataset.records.individual)
    return keys | {"true_variance": case.truth.values["additive"][recorded].var(ddof=1)}


def write_whole_fits(rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    """One method's, with a row for each replicate and trial. Only the first replicate keeps its chains."""
    kept = [row if row["replicate"] == 1 else {**row, "trace": None} for row in rows]
    with atomic_path(path) as partial:
        pd.DataFrame(kept, columns=_WHOLE_COLUMNS).to_parquet(partial)


def read_whole_fits(folders: Mapping[str, Sequence[Path]], replicates: range) -> pd.DataFrame:
    """Of each scenario's folders, with a column `scenario`. Repeats of the same records share one fit."""
    tables = [
        _whole_fits_in(shard).assign(scenario=scenario)
        for scenario, of_scenario in folders.items()
        for folder in of_scenario
        for shard in stored_slices(folder, replicates)
    ]
    if not tables:
        return pd.DataFrame(columns=[*_WHOLE_COLUMNS, "scenario"])
    return pd.concat(tables, ignore_index=True)


def _whole_fits_in(shard: ShardSlice) -> pd.DataFrame:
    return pd.read_parquet(shard.path, partitioning=None, filters=[("replicate", "in", shard.replicates)])
