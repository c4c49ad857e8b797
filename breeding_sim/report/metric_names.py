"""What to call each metric, and which value is best."""

from dataclasses import dataclass

from breeding_sim.scoring.metrics import COVERAGE_LEVEL


@dataclass(frozen=True)
class Family:
    """Metrics that differ only in their effect, such as `crps_genetic` and `crps_additive`."""

    axis_label: str
    ideal: float | None = None  # where the best value is neither the highest nor the lowest


FAMILIES = {
    "top": Family("Truly best lines among those selected (higher is better)"),
    "correlation": Family("Correlation with the true values (higher is better)"),
    "crps": Family("CRPS (lower is better)"),
    "coverage": Family(f"Share of true values inside their {COVERAGE_LEVEL:.0%} interval", COVERAGE_LEVEL),
    "variance_ratio": Family("Variance parameter ÷ variance of the true values", 1.0),
    "sample_variance_ratio": Family("Estimated variance of the values ÷ variance of the true values", 1.0),
}

_SELECTION = {"top_genetic": "Varieties (genetic value)", "top_additive": "Parents (additive value)"}


def panel_title(metric: str) -> str:
    """What sets a metric apart within its family."""
    return _SELECTION.get(metric, metric.rpartition("_")[2].capitalize())
