"""Scores as series over datasets, to combine into contrasts for `paired_differences`."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from breeding_sim.report.results import StudyResults
from breeding_sim.scoring.metrics import LOWER_IS_BETTER, family_of
from breeding_sim.scoring.summaries import stable_scores

# By metric and method: the stable fits' scores. All are missing if the study lacks either.
Score = Callable[[str, str], pd.Series]


def scores_by_scenario(results: StudyResults) -> dict[str, Score]:
    """In the study's order. The series' index has replicate and dataset, and `lines` if sizes differ."""

    @cache
    def grid(metric: str) -> pd.DataFrame:
        return stable_scores(results.scores, metric, by=results.by)

    def score(scenario: str, metric: str, method: str) -> pd.Series:
        return grid(metric).reindex(columns=[method])[method].xs(scenario, level="scenario")

    return {name: partial(score, name) for name in results.scenario_names}


def lead(metric: str, first: pd.Series, second: pd.Series) -> pd.Series:
    """By how much the first is better, in a built-in metric that is better higher or lower."""
    return second - first if family_of(metric) in LOWER_IS_BETTER else first - second


def extra_bias(first: pd.Series, second: pd.Series, target: float) -> pd.Series:
    """Values whose mean is how much further the first's mean is from the target than the second's."""
    errors = pd.concat([first, second], axis="columns", keys=[0, 1]) - target
    sizes = errors * np.sign(errors.dropna().mean())
    return sizes[0] - sizes[1]


def sd_terms(values: pd.Series) -> pd.Series:
    """Values whose mean is the sd of these, and whose error is that of the sd (by the delta method)."""
    sd = values.std(ddof=0)
    return sd / 2 + (values - values.mean()) ** 2 / (2 * sd) if sd > 0 else 0 * values


def extra_sd(first: pd.Series, second: pd.Series) -> pd.Series:
    """Values whose mean is the first's sd minus the second's, on the datasets that both have."""
    # Adding zero times the other leaves each missing wherever the other is.
    return sd_terms(first + 0 * second) - sd_terms(second + 0 * first)
