"""Means and paired differences of scores, with their errors.

Scores are a long frame, as in `scores.parquet`. Their columns choose the errors: over populations with
`population_id`, else of overlapping folds with `fold`, and else over programmes. `by` names the columns that
are kept apart, which are by default those of `kept_apart`. Each function works on one metric at a time, and
so needs little memory beyond the scores.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from breeding_sim.arrays import Floats
from breeding_sim.model.fit import Status
from breeding_sim.scoring.error_rules import ErrorRule, detectable_difference, error_rule
from breeding_sim.scoring.grids import Grid, grids_of, has_values
from breeding_sim.scoring.metrics import family_of

# Hem et al. present no method with this share of stable fits, or less.
MINIMUM_STABILITY = 0.8
ERROR_RATE = 0.05

By = Sequence[str] | None
_Columns = dict[str, Any]

_RANGES = {
    **dict.fromkeys(["correlation", "corrected_correlation"], (-1, 1)),
    **dict.fromkeys(["coverage", "stable", "top_share"], (0, 1)),
    **dict.fromkeys(["crps", "rmse", "top"], (0, np.inf)),
}
_ROUNDING = 1e-9
_CELLS_AT_ONCE = 2_000_000  # of datasets × pairs of methods


class Rule(StrEnum):
    """Which fits a mean is taken over."""

    STABLE = "stable"
    """Each method's own stable fits, as in Hem et al."""
    COMMON = "common"
    """The datasets on which all methods are stable, leaving out those that are stable on 80% or fewer."""
    ALL = "all"
    """Unstable fits too."""


class Exclusion(StrEnum):
    """Why a method is not ranked on a metric."""

    UNSTABLE = "too few stable fits with this score"
    UNSCORED = "giving no such score"
    POINT = "giving no uncertainty"


def kept_apart(scores: pd.DataFrame) -> tuple[str, ...]:
    """Scenarios, a cross-validation's trials, and kinds or sizes of trial where a scenario has several."""
    if "fold" in scores:
        return ("scenario", "trial")
    keys = [key for key in ("trial", "lines") if key in scores and scores[key].nunique() > 1]
    by_scenario = scores.groupby("scenario", observed=True)  # takes much memory, so only for keys that vary
    return ("scenario", *(key for key in keys if by_scenario[key].nunique().max() > 1))


def summarise(
    scores: pd.DataFrame,
    metrics: Sequence[str] | None = None,
    *,
    rules: Sequence[Rule] = (Rule.STABLE, Rule.COMMON),
    by: By = None,
) -> pd.DataFrame:
    """Each method's mean score, with its standard error and 95% interval.

    Columns: `by`, metric, rule, method, and those of `column_means`. A method without scores has no row. The
    limits are cut to the range that the metric can have.

    Args:
        scores: A row for each metric of each fit, as from `load_scores`.
        metrics: The metrics to summarise. By default, all.
        rules: Which fits are averaged. Each `Rule` gives its own rows.
        by: The columns that are kept apart. By default, scenarios, trials and sizes of trial.
    """
    by, parts = by or kept_apart(scores), []
    for grid in grids_of(scores, metrics, by):
        for rule in rules:
            kept = _kept(grid, rule)
            scored, bounds = has_values(kept), _RANGES.get(family_of(grid.keys["metric"]), (-np.inf, np.inf))
            means = _means(grid.errors, kept[:, scored])
            limits = {limit: means[limit].clip(*bounds) for limit in ("lower", "upper")}
            parts.append(grid.keys | {"rule": rule.value, "method": grid.methods[scored]} | means | limits)
    return _stacked(parts, [*by, "metric", "rule", "method", "mean", *_error_columns(error_rule(scores))])


def compare_pairs(
    scores: pd.DataFrame, metrics: Sequence[str] | None = None, *, by: By = None
) -> pd.DataFrame:
    """`method` minus `other`, in both orders, on the datasets where both are stable.

    Columns: `by`, metric, method, other, and those of `paired_differences`. All other methods count as
    rivals, so that a method is wrongly shown to be beaten at most 5% of the time. The CRPS of a distribution
    is not set against that of a point estimate, which is higher for the very same estimate. `scores`,
    `metrics` and `by` are as for `summarise`.
    """
    by, parts = by or kept_apart(scores), []
    for grid in grids_of(scores, metrics, by):
        parts += [part for alike in (~grid.points, grid.points) for part in _each_pair(grid, alike)]
    return _stacked(parts, [*by, "metric", "method", "other", *_test_columns(error_rule(scores))])


def compare_scenarios(
    scores: pd.DataFrame, metrics: Sequence[str], baselines: Mapping[str, str], *, by: By = None
) -> pd.DataFrame:
    """Each method's score in a scenario minus that in its baseline, as `baselines` names it.

    Columns: `by`, baseline, metric, method, and those of `paired_differences`. Scenarios need not have the
    same datasets, so a unit's mean is paired. Scenarios with one baseline are each other's rivals. `scores`,
    `metrics` and `by` are as for `summarise`.
    """
    by, errors = by or kept_apart(scores), error_rule(scores)
    means = {
        tuple(grid.keys.items()): grid.frame().groupby(list(errors.keys), observed=True).mean()
        for grid in grids_of(scores, metrics, by)
    }
    rivals, parts = pd.Series(baselines).value_counts(), []
    for group, own in means.items():
        keys = dict(group)
        baseline = baselines.get(keys["scenario"])
        if (other := means.get(tuple((keys | {"scenario": baseline}).items()))) is not None:
            tests = paired_differences(own - other, rivals=rivals[baseline])
            parts.append(keys | {"baseline": baseline} | dict(tests.reset_index()))
    return _stacked(parts, [*by, "baseline", "metric", "method", *_test_columns(errors)])


def exclusions(scores: pd.DataFrame, metrics: Sequence[str], *, by: By = None) -> pd.DataFrame:
    """The methods in `scores` that cannot be ranked on these `metrics`.

    Columns: `by`, metric, method, and `reason`, an `Exclusion`.
    """
    by, rows = by or kept_apart(scores), []
    for grid in grids_of(scores, metrics, by):
        unscored = ~has_values(grid.stable()) & grid.counted.any(axis=0)
        reasons = {
            Exclusion.UNSCORED: unscored,
            Exclusion.POINT: grid.points,
            Exclusion.UNSTABLE: ~_is_reliable(grid),
        }
        first = np.select(list(reasons.values()), list(map(str, reasons)), "")
        rows += [(*grid.keys.values(), *row) for row in zip(grid.methods, first, strict=True) if row[1]]
    return pd.DataFrame(rows, columns=[*by, "metric", "method", "reason"])


def column_means(values: pd.DataFrame) -> pd.DataFrame:
    """A row for each column that has values, named as the column was.

    `values` has a row for each dataset, with `replicate` in its index, and `population_id` or `fold` if the
    scores have them. Columns: mean, se, lower, upper (95%), then the counts: datasets and programmes, folds
    and populations, or folds. One unit gives no error.
    """
    return _by_column(values, _means)


def paired_differences(differences: pd.DataFrame, *, rivals: int = 1) -> pd.DataFrame:
    """As `column_means` of `differences`, with `difference` for the mean, and a test of each against zero.

    Further columns: p_value, which is for one comparison; then resolved, detectable and replicates_needed (or
    repeats_needed), which allow for `rivals` of them (Bonferroni). The last is missing once a difference is
    resolved, and infinite if no practical number would do.
    """
    return _by_column(differences, partial(_tests, rivals=rivals))


def stable_scores(scores: pd.DataFrame, metric: str, *, by: By = None) -> pd.DataFrame:
    """One `metric` of `scores` as datasets × methods, missing unless the fit is stable.

    Index: `by`, replicate, dataset.
    """
    return pd.concat(grid.frame() for grid in grids_of(scores, [metric], by or kept_apart(scores)))


def spread_over_datasets(scores: pd.DataFrame, metrics: Sequence[str], *, by: By = None) -> pd.DataFrame:
    """How the stable fits' `scores` on these `metrics` vary.

    Columns: `by`, metric, method, and the median, lower (10%) and upper (90%) quantile.
    """
    by, parts = by or kept_apart(scores), []
    for grid in grids_of(scores, metrics, by):
        quantiles = grid.frame().quantile([0.5, 0.1, 0.9]).set_axis(["median", "lower", "upper"])
        parts.append(grid.keys | dict(quantiles.T.dropna().reset_index()))
    return _stacked(parts, [*by, "metric", "method", "median", "lower", "upper"])


def count_statuses(scores: pd.DataFrame, *, by: By = None) -> pd.DataFrame:
    """Count the fits in `scores`. Columns: `by`, method, fits, and the number with each `Status`."""
    keys = [*(by or kept_apart(scores)), "method", "status"]
    fits = scores.loc[scores["metric"] == "stable", keys]
    counts = fits.groupby(keys, observed=True).size().unstack("status", fill_value=0)
    counts = counts.rename(columns=str).reindex(columns=[status.value for status in Status], fill_value=0)
    counts.insert(0, "fits", counts.sum(axis="columns"))
    return counts.rename_axis(columns=None).reset_index().astype({"method": str})


def _kept(grid: Grid, rule: Rule) -> Floats:
    kept = grid.values if rule == Rule.ALL else grid.stable()
    if rule == Rule.COMMON:
        # One method that nearly always fails would otherwise leave no dataset for the rest.
        reliable = _is_reliable(grid)
        kept[np.isnan(kept[:, reliable]).any(axis=1, keepdims=True) | ~reliable] = np.nan
    return kept


def _is_reliable(grid: Grid) -> np.ndarray:
    """By method. A dataset on which no stable fit has the score, such as a tiny fold, is no fault."""
    scored = ~np.isnan(grid.stable())
    possible = scored.any(axis=1) | ~grid.counted.any(axis=1)
    return scored.sum(axis=0) > MINIMUM_STABILITY * possible.sum()


def _means(errors: ErrorRule, values: Floats) -> _Columns:
    means = errors.means(values)
    mean, se = means.pop("mean"), means.pop("se")
    margin = se * stdtrit(means[errors.counts[-1]] - 1, 1 - ERROR_RATE / 2)
    return {"mean": mean, "se": se, "lower": mean - margin, "upper": mean + margin, **means}


def _tests(errors: ErrorRule, differences: Floats, rivals: int) -> _Columns:
    means, level = _means(errors, differences), ERROR_RATE / rivals
    difference, se, units = means.pop("mean"), means["se"], means[errors.counts[-1]]
    size = np.abs(difference)
    # Counts can differ by the same amount in each of a few programmes. That is a run of signs, not certainty.
    run_of_signs = (size > 0) & (se <= _ROUNDING * size)
    t = np.divide(size, se, out=np.zeros_like(size), where=se != 0)
    p_value = np.where(run_of_signs, 0.5 ** (units - 1), 2 * stdtr(units - 1, -t))
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = errors.units_needed(size, se, units, level)
    needed = np.select(
        [np.isnan(se), size == 0, run_of_signs], [np.nan, np.inf, np.floor(2 - np.log2(level))], needed
    )
    # A replicate in which either side never gave a score has to be run all the same.
    needed = np.maximum(np.ceil(needed * errors.replicates / units - _ROUNDING), errors.replicates + 1)
    needed[needed > errors.most_needed] = np.inf
    return {
        "difference": difference,
        **means,
        "p_value": p_value,
        "resolved": p_value < level,
        "detectable": detectable_difference(np.where(run_of_signs, np.nan, se), units - 1, level),
        errors.needed: np.where(p_value < level, np.nan, needed),
    }


def _by_column(frame: pd.DataFrame, summary: Callable[[ErrorRule, Floats], _Columns]) -> pd.DataFrame:
    errors = error_rule(frame.index.names)(frame.index.get_level_values("replicate"))
    values = frame.to_numpy(float)
    scored = has_values(values)
    return pd.DataFrame(summary(errors, values[:, scored]), frame.columns[scored])


def _each_pair(grid: Grid, among: np.ndarray) -> Iterator[_Columns]:
    kept = grid.stable()
    rivals = among & has_values(kept)
    values, names = kept[:, rivals], grid.methods[rivals]
    pairs, step = np.argwhere(~np.eye(len(names), dtype=bool)), max(_CELLS_AT_ONCE // len(values), 1)
    # Two routes to one estimate differ only by rounding, however regular that is.
    rounding = _ROUNDING * np.nanmean(np.abs(values), axis=0)
    for start in range(0, len(pairs), step):
        first, second = pairs[start : start + step].T
        differences = values[:, first] - values[:, second]
        differences[np.abs(differences) <= rounding[first]] = 0
        shared = has_values(differences)
        tests = _tests(grid.errors, differences[:, shared], len(names) - 1)
        yield grid.keys | {"method": names[first[shared]], "other": names[second[shared]]} | tests


def _error_columns(errors: type[ErrorRule]) -> list[str]:
    return ["se", "lower", "upper", *errors.counts]


def _test_columns(errors: type[ErrorRule]) -> list[str]:
    return ["difference", *_error_columns(errors), "p_value", "resolved", "detectable", errors.needed]


def _stacked(parts: list[_Columns], columns: list[str]) -> pd.DataFrame:
    """A part has a row for each entry of its `method`, and one value stands for all its rows."""
    parts = [part for part in parts if len(part["method"])]
    if not parts:
        return pd.DataFrame(columns=columns)
    return pd.DataFrame(
        {
            name: np.concatenate([np.broadcast_to(part[name], len(part["method"])) for part in parts])
            for name in columns
        }
    )
