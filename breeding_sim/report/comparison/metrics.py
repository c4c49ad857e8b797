"""What a report calls each metric, what it means, and which value is best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from breeding_sim.scoring.fold_metrics import SELECTED_SHARE
from breeding_sim.scoring.metrics import COVERAGE_LEVEL

SIGNS = {"higher": 1, "lower": -1, None: 0}

# The headline metrics, on which a report names a winner. What is `selected` is the metric's title.
QUESTIONS = {
    "top_genetic": "Which method picks the best {selected}?",
    "top_additive": "Which method picks the best {selected}?",
    "rmse_genetic": "Which method estimates genetic values best?",
    "crps_genetic": "Which method's distributions of genetic values are best?",
    "corrected_correlation": "Which method ranks held-out individuals best?",
    "rmse": "Which method predicts held-out records best?",
    "crps": "Which method's predictive distributions are best?",
}

_AMONG = "how many of those selected are among as many with the best"
_SHARE = f"the share of the {SELECTED_SHARE:.0%} predicted best that are among as many with the best records"
_CRPS = "the continuous ranked probability score, an error that also punishes too narrow or wide intervals"


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    meaning: str  # completes "<title>: …"
    sign: int = 0  # what makes a difference a lead; 0 if neither way is better
    ideal: float | None = None  # where the best value is neither the highest nor the lowest

    @property
    def question(self) -> str:
        if self.name not in QUESTIONS:
            return f"Which method is best on {self.title}?"
        return QUESTIONS[self.name].format(selected=self.title.lower())

    @property
    def axis_label(self) -> str:
        return self.title + {1: " (higher is better)", -1: " (lower is better)", 0: ""}[self.sign]

    @property
    def panel_title(self) -> str:
        """The direction has a line of its own, which leaves room for four panels."""
        return self.axis_label.replace(" (", "\n(")


def without_varieties(metric: Metric) -> Metric:
    return replace(metric, title="Individuals") if metric.name == "top_genetic" else metric


def _of_estimates(names: str, estimates: str, targets: str, within: str = "") -> Iterator[Metric]:
    correlation, rmse, bias, slope, crps, coverage = names.split()
    yield Metric(correlation, "Correlation", f"Pearson's, between {estimates} and {targets}{within}", 1)
    yield Metric(rmse, "RMSE", f"the root mean squared error of the {estimates}", -1)
    yield Metric(bias, "Bias", f"the mean of {estimates} minus {targets}", ideal=0)
    yield Metric(
        slope, "Slope", f"the regression of {targets} on {estimates}, which exaggerate below 1", ideal=1
    )
    yield Metric(crps, "CRPS", _CRPS, -1)
    yield Metric(
        coverage,
        "Coverage",
        f"the share of {targets} inside their {COVERAGE_LEVEL:.0%} interval",
        ideal=COVERAGE_LEVEL,
    )


# Those that every report of such scores shows.
OF_TRUE_VALUES = (
    Metric("top_genetic", "Varieties", f"{_AMONG} true genetic values", 1),
    Metric("top_additive", "Parents", f"{_AMONG} true additive values", 1),
    *_of_estimates(
        "correlation_genetic rmse_genetic bias_genetic slope_genetic crps_genetic coverage_genetic",
        "estimated genetic values",
        "true values",
    ),
)
OF_HELD_OUT_RECORDS = (
    Metric("top_share", "Selection", _SHARE, 1),
    *_of_estimates(
        "corrected_correlation rmse bias corrected_slope crps coverage",
        "predictions",
        "records",
        within=", averaged by individual within the levels of any effects",
    ),
)
