"""One estimator on all of a trial's records, for its additive variance and its cost."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import prepare
from breeding_sim.model.fit import Draws, Estimator, Status
from breeding_sim.model.methods import Method
from breeding_sim.model.variances import DERIVED

DRAWS = 500  # as Aspheim et al. (2024) take
COLUMNS = (
    "status",
    "message",
    "cpu_seconds",
    "variance",
    "sd",
    "lower",
    "upper",
    "heritability",
    "r_hat",
    "ess_bulk",
    "trace",
)


def load_before_timing(methods: Iterable[Method]) -> None:
    """The kernels, and the libraries that engines import on first use. They take longer than a small fit."""
    prepare(methods)
    for library in ("scipy.stats", "arviz_stats.base"):
        import_module(library)


def fit_whole(estimator: Estimator, data: Dataset, rng: np.random.Generator) -> dict[str, Any]:
    """Those of `COLUMNS` that the fit defines. docs/aspheim2024.md says what they mean."""
    fit, seconds = attempt_fit(estimator, data, rng)
    row: dict[str, Any] = {"status": str(fit.status), "message": fit.message, "cpu_seconds": seconds}
    row |= {name: value for name, value in fit.diagnostics.items() if name in COLUMNS}
    if fit.status != Status.FAILED and fit.draw is not None and "additive" in fit.values:
        row |= _sample_variance(fit.draw(DRAWS, rng), np.unique(data.records.individual))
    if "additive" in fit.traces:
        row["trace"] = fit.traces["additive"].tolist()
    return row


def _sample_variance(draws: Draws, recorded: np.ndarray) -> dict[str, float]:
    """Of the recorded individuals' additive values, which unlike a model's parameter suits every method."""
    variances = draws.model_values("additive")[:, recorded].var(axis=1, ddof=1)
    others = sum(term for name, term in draws.variances.items() if name not in ("additive", *DERIVED))
    lower, upper = np.quantile(variances, [0.025, 0.975])
    return {
        "variance": variances.mean(),
        "sd": variances.std(ddof=1),
        "lower": lower,
        "upper": upper,
        "heritability": np.mean(variances / (variances + others)),
    }
