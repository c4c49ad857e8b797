"""Which of a cross-validation's metrics a report shows, and what it calls them."""

from collections.abc import Sequence
from types import MappingProxyType

import pandas as pd

from breeding_sim.report.questions import SIGNS
from breeding_sim.report.results import OwnMetrics

NO_METRICS: OwnMetrics = MappingProxyType({})

_HEADINGS = {
    "correlation": "Correlation",
    "slope": "Slope",
    "crps": "CRPS",
    "corrected_correlation": "Corrected correlation",
    "corrected_slope": "Corrected slope",
    "coverage": "Coverage",
}


def heading(metric: str) -> str:
    return _HEADINGS.get(metric, metric)


def headline_signs(folds: pd.DataFrame, own: OwnMetrics) -> dict[str, int]:
    """By headline metric, what makes a difference a lead: 0 if neither way is better."""
    ranking = "corrected_correlation" if has_corrections(folds) else "correlation"
    return {ranking: 1, "crps": -1} | {metric: SIGNS[better] for metric, better in own.items()}


def has_corrections(folds: pd.DataFrame) -> bool:
    return bool(((folds["correlation"] - folds["corrected_correlation"]).abs() > 1e-6).any())


def shown_metrics(folds: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    return [metric for metric in metrics if has_corrections(folds) or not metric.startswith("corrected_")]
