"""What a report calls each metric, what it means, and which value is best."""

from dataclasses import dataclass

from breeding_sim.scoring.metrics import COVERAGE_LEVEL
from breeding_sim.scoring.predictions import SELECTED_SHARE

SIGNS = {"higher": 1, "lower": -1, None: 0}


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    sign: int = 0  # what makes a difference a lead; 0 if neither way is better
    ideal: float | None = None  # where the best value is neither the highest nor the lowest
    meaning: str = ""  # completes "<title>: …"
    question: str = ""  # of a headline metric, on which the report compares methods

    @property
    def axis_label(self) -> str:
        return self.title + {1: " (higher is better)", -1: " (lower is better)", 0: ""}[self.sign]


_CRPS = "the continuous ranked probability score, an error that also punishes too narrow or wide intervals"

# Those that every report of such scores shows.
OF_TRUE_VALUES = (
    Metric(
        "top_genetic",
        "Varieties",
        1,
        meaning="how many of the selected lines are among as many with the best true genetic values",
        question="Which method picks the best varieties?",
    ),
    Metric(
        "top_additive",
        "Parents",
        1,
        meaning="how many of the selected lines are among as many with the best true additive values",
        question="Which method picks the best parents?",
    ),
    Metric(
        "correlation_genetic",
        "Correlation",
        1,
        meaning="Pearson's, between estimates and true values, or 0 for a constant estimate",
    ),
    Metric(
        "rmse_genetic",
        "RMSE",
        -1,
        meaning="the root mean squared error of the estimated values",
        question="Which method estimates genetic values best?",
    ),
    Metric("bias_genetic", "Bias", ideal=0, meaning="the mean error, which is 0 for centred estimates"),
    Metric(
        "slope_genetic",
        "Slope",
        ideal=1,
        meaning="the regression of true values on estimates, which exaggerate if it is below 1",
    ),
    Metric(
        "crps_genetic",
        "CRPS",
        -1,
        meaning=_CRPS,
        question="Which method's distributions of genetic values are best?",
    ),
    Metric(
        "coverage_genetic",
        "Coverage",
        ideal=COVERAGE_LEVEL,
        meaning=f"the share of true values inside their {COVERAGE_LEVEL:.0%} interval",
    ),
)
OF_HELD_OUT_RECORDS = (
    Metric(
        "top_share",
        "Selection",
        1,
        meaning=f"the share of the {SELECTED_SHARE:.0%} of individuals with the best records that are among "
        "as many with the best predictions",
    ),
    Metric(
        "corrected_correlation",
        "Correlation",
        1,
        meaning="Pearson's, between individuals' records and predictions, within the levels of any effects",
        question="Which method ranks held-out individuals best?",
    ),
    Metric(
        "rmse",
        "RMSE",
        -1,
        meaning="the root mean squared error of the predicted records, within any level that training lacks",
        question="Which method predicts held-out records best?",
    ),
    Metric("bias", "Bias", ideal=0, meaning="the mean of prediction minus record"),
    Metric(
        "corrected_slope",
        "Slope",
        ideal=1,
        meaning="the regression of records on predictions, which exaggerate if it is below 1",
    ),
    Metric("crps", "CRPS", -1, meaning=_CRPS, question="Which method's predictive distributions are best?"),
    Metric(
        "coverage",
        "Coverage",
        ideal=COVERAGE_LEVEL,
        meaning=f"the share of records inside their {COVERAGE_LEVEL:.0%} predictive interval",
    ),
)
