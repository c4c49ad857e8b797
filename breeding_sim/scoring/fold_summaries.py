"""Means and paired differences over the folds of a cross-validation.

Folds share their training records, and repeats share all their records, so sd / √folds would be too small
and would vanish with more repeats. The error here is Nadeau and Bengio's, for J folds in repeats of k:
sd × √(1 / J + 1 / (k − 1)). It approximates the spread of the mean over new datasets like this one.

`folds` has the columns method, repeat, fold, status and one for each metric. Only stable fits count.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from breeding_sim.model.fit import Status
from breeding_sim.scoring.power import MOST_REPEATS, detectable_difference
from breeding_sim.scoring.summaries import ERROR_RATE

METRICS = ("correlation", "slope", "crps", "corrected_correlation", "corrected_slope", "coverage")
COMPARED = ("correlation", "corrected_correlation", "crps")  # those that are better higher, or lower

_RANGES = {"correlation": (-1, 1), "corrected_correlation": (-1, 1), "coverage": (0, 1), "crps": (0, np.inf)}
_ESTIMATE = ["se", "lower", "upper", "folds"]
_ROUNDING = 1e-9


def summarise_folds(folds: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Columns: metric, method, mean, se, lower, upper (95%), folds. A method without scores has no row.

    The limits are cut to the range that the metric can have.
    """
    overlap = _held_out_per_training(folds)
    rows = [
        (metric, method, *_corrected_mean(values.dropna(), overlap))
        for metric in metrics
        for method, values in _stable_scores(folds, metric).items()
    ]
    means = pd.DataFrame(rows, columns=["metric", "method", "mean", *_ESTIMATE])
    for metric, (least, most) in _RANGES.items():
        own = means["metric"] == metric
        means.loc[own, ["lower", "upper"]] = means.loc[own, ["lower", "upper"]].clip(least, most)
    return means


def compare_folds(folds: pd.DataFrame, metrics: Sequence[str], *, against: str | None = None) -> pd.DataFrame:
    """`method` minus `other`, on the folds where both have a score: in both orders, or `against` one method.

    Columns: metric, method, other, difference, se, lower, upper, folds and p_value, which are for one
    comparison; then resolved, detectable and repeats_needed, which allow for each method having several
    rivals (Bonferroni). The last is missing once a difference is resolved, and infinite if repeats cannot.
    """
    overlap, rows = _held_out_per_training(folds), []
    for metric in metrics:
        scores = _stable_scores(folds, metric)
        for method, other in permutations(scores.columns, 2):
            if against not in (None, other):
                continue
            differences = (scores[method] - scores[other]).dropna()
            if differences.empty:
                continue
            mean, se, *limits, count = _corrected_mean(differences, overlap)
            # Two names for one model differ only by rounding, however regular that is.
            differs = abs(mean) > _ROUNDING * scores[method].abs().mean()
            with np.errstate(divide="ignore"):
                p_value = 2 * stdtr(count - 1, -np.abs(mean) / se) if differs else 1.0
            level = ERROR_RATE / (scores.shape[1] - 1)
            needed = _repeats_needed(differences, overlap, level) if differs else np.inf
            detectable = float(detectable_difference(se, count - 1, level))
            plan = (True, detectable, np.nan) if p_value < level else (False, detectable, needed)
            rows.append((metric, method, other, mean, se, *limits, count, p_value, *plan))
    test = ["p_value", "resolved", "detectable", "repeats_needed"]
    columns = ["metric", "method", "other", "difference", *_ESTIMATE, *test]
    return pd.DataFrame(rows, columns=columns)


def _repeats_needed(differences: pd.Series, overlap: float, level: float) -> float:
    done = len(differences.index.unique("repeat"))
    repeats = np.arange(done + 1, MOST_REPEATS + 1)
    counts = repeats * len(differences) / done
    se = differences.std() * np.sqrt(1 / counts + overlap)
    enough = repeats[detectable_difference(se, counts - 1, level) <= abs(differences.mean())]
    return float(enough[0]) if len(enough) else np.inf


def _held_out_per_training(folds: pd.DataFrame) -> float:
    return 1 / (folds.groupby("repeat")["fold"].nunique().mean() - 1)


def _stable_scores(folds: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Folds × methods, in the methods' own order."""
    stable = folds[(folds["status"] == Status.OK) & folds[metric].notna()]
    return stable.pivot(index=["repeat", "fold"], columns="method", values=metric)[stable["method"].unique()]


def _corrected_mean(values: pd.Series, overlap: float) -> tuple[float, float, float, float, int]:
    mean, count = values.mean(), len(values)
    se = values.std() * np.sqrt(1 / count + overlap)
    margin = se * stdtrit(count - 1, 1 - ERROR_RATE / 2)
    return mean, se, mean - margin, mean + margin, count
