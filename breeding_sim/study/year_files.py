"""The programmes' statistics in the store: one row per replicate and year."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from breeding_sim.files import atomic_path
from breeding_sim.study.shards import complete_parts


def write_years(by_replicate: Mapping[int, pd.DataFrame], path: Path) -> None:
    with atomic_path(path) as partial:
        pd.concat(by_replicate, names=["replicate"]).reset_index("replicate").to_parquet(partial, index=False)


def read_years(folders: Mapping[str, Path], replicates: range) -> pd.DataFrame:
    """Of each scenario's folder, with a first column `scenario`."""
    years = {scenario: _years_in(folder, replicates) for scenario, folder in folders.items()}
    return pd.concat(years, names=["scenario"]).reset_index("scenario").reset_index(drop=True)


def _years_in(folder: Path, replicates: range) -> pd.DataFrame:
    shards = [(pd.read_parquet(path), wanted) for path, wanted in complete_parts(folder, replicates)]
    return pd.concat([years[years["replicate"].isin(wanted)] for years, wanted in shards], ignore_index=True)
