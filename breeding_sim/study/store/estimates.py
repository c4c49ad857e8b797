"""Each fit's estimates in the store, so that a new metric needs no new fit; and the fits to all records.

Kept are the mean and sd of every genetic value and its parts, in single precision, and the variances' means.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.evaluation.whole_fits import COLUMNS
from breeding_sim.files import atomic_path
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.study.sources.base import Case
from breeding_sim.study.store.layout import complete_slices, stored_slices

Estimates = dict[str, Any]  # one row

_VARIANCES = (*EFFECTS, "residual")
_SCHEMA = pa.schema(
    {
        "replicate": pa.int32(),
        "status": pa.string(),
        "message": pa.string(),
        **{f"{effect}_{moment}": pa.list_(pa.float32()) for effect in EFFECTS for moment in ("mean", "sd")},
        **{f"{term}_variance": pa.float64() for term in _VARIANCES},
    }
)
_WHOLE_COLUMNS = ["replicate", "trial", "method", "true_variance", *COLUMNS]


def estimates_of(replicate: int, fit: Fit) -> Estimates:
    row: Estimates = {"replicate": replicate, "status": str(fit.status), "message": fit.message}
    if fit.status == Status.FAILED:
        return row
    for effect in set(EFFECTS) & set(fit.values):
        row[f"{effect}_mean"] = fit.values[effect].mean.astype(np.float32)
        row[f"{effect}_sd"] = fit.values[effect].sd.astype(np.float32)
    return row | {
        f"{term}_variance": float(fit.variances[term].mean) for term in _VARIANCES if term in fit.variances
    }


def write_estimates(rows: Sequence[Estimates], path: Path) -> None:
    with atomic_path(path) as partial:
        pq.write_table(
            pa.Table.from_pylist(list(rows), _SCHEMA), partial, compression="zstd", use_dictionary=False
        )


def read_estimates(folder: Path, replicates: range) -> Iterator[Fit]:
    """In the order of the source's datasets."""
    for path, wanted in complete_slices(folder, replicates):
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=16, use_threads=False):
                yield from (_fit_of(row) for row in batch.to_pylist() if row["replicate"] in wanted)


def _fit_of(row: Estimates) -> Fit:
    values: dict[str, Distribution] = {}
    for effect in EFFECTS:
        if row[f"{effect}_mean"] is not None:
            mean, sd = np.array(row[f"{effect}_mean"]), np.array(row[f"{effect}_sd"])
            values[effect] = NormalMixture.normal(mean, sd) if sd.any() else Sample.at_point(mean)
    means = {term: row[f"{term}_variance"] for term in _VARIANCES}
    variances = {term: Sample.at_point(mean) for term, mean in means.items() if mean is not None}
    return Fit(Status(row["status"]), values, variances, message=row["message"])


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
    """Of each scenario's folders, with a column `scenario`. Repeats of the folds have only the first's."""
    tables = [
        pd.read_parquet(path, partitioning=None, filters=[("replicate", "in", wanted)]).assign(
            scenario=scenario
        )
        for scenario, of_scenario in folders.items()
        for folder in of_scenario
        for path, wanted in stored_slices(folder, replicates)
    ]
    return (
        pd.concat(tables, ignore_index=True)
        if tables
        else pd.DataFrame(columns=[*_WHOLE_COLUMNS, "scenario"])
    )
