"""Each fit's estimates in the store, so that a new metric needs no new fit.

Kept are the mean and sd of every genetic value and its parts, in single precision, and the variances' means.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.files import atomic_path
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.study.store.layout import complete_slices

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
