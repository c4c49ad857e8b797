"""Means and paired differences of scores, with their errors.

Scores are a long frame, as in `scores.parquet`. Those with a column `fold` get the errors of overlapping
folds, and others those of programmes. `by` names the columns that are kept apart, which are by default those
of `kept_apart`. Each function works on one metric at a time, and so needs little memory beyond the scores.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from breeding_sim.model.fit import Status
from breeding_sim.scoring.error_rules import ErrorRule, detectable_difference, error_rule
from breeding_sim.scoring.metrics import family_of

# Hem et al. present no method with this share of stable fits, or less.
MINIMUM_STABILITY = 0.8
ERROR_RATE = 0.05

By = Sequence[str] | None

# These describe the attempt to fit, so no rule drops any of them.
_OF_EVERY_FIT = ("stable", "cpu_seconds")
_RANGES = {
    **dict.fromkeys(["correlation", "corrected_correlation"], (-1, 1)),
    **dict.fromkeys(["coverage", "stable", "top_share"], (0, 1)),
    **dict.fromkeys(["crps", "rmse"], (0, np.inf)),
}
_ROUNDING = 1e-9
_CELLS_AT_ONCE = 2_000_000  # of datasets × pairs of methods


class Rule(StrEnum):
    """Which fits a mean is taken over."""

    STABLE = "stable"  # each method's own stable fits, as in Hem et al.
    COMMON = "common"  # the datasets on which all methods above MINIMUM_STABILITY are stable
    ALL = "all"  # unstable fits too


class Exclusion(StrEnum):
    """Why a method is not ranked on a metric."""

    UNSTABLE = "too few stable fits with this score"
    UNSCORED = "giving no such score"
    POINT = "giving no uncertainty"


class _Grid(NamedTuple):
    """One metric in one group. `values` and `counted` are datasets × methods."""

    keys: dict[str, Any]  # the group's, and `metric`
    values: pd.DataFrame
    counted: np.ndarray  # whether the fit is stable, or counts all the same
    points: np.ndarray  # by method, whether this is a CRPS that is only the absolute error of point estimates

    def kept(self, rule: Rule = Rule.STABLE) -> pd.DataFrame:
        if rule == Rule.ALL:
            return self.values
        kept = self.values.where(self.counted)
        if rule == Rule.STABLE:
            return kept
        # One method that nearly always fails would otherwise leave no dataset for the rest.
        kept = kept.loc[:, self.reliable()]
        return kept + 0 * kept.to_numpy().sum(axis=1, keepdims=True)  # NaN where any is

    def reliable(self) -> np.ndarray:
        """By method. A dataset on which no stable fit has the score, such as a tiny fold, is no fault."""
        scored = self.counted & self.values.notna().to_numpy()
        possible = scored.any(axis=1) | ~self.counted.any(axis=1)
        return scored.sum(axis=0) > MINIMUM_STABILITY * possible.sum()


def kept_apart(scores: pd.DataFrame) -> tuple[str, ...]:
    """Scenarios, a cross-validation's trials, and sizes of trial where a scenario has several."""
    if "fold" in scores:
        return ("scenario", "trial")
    sizes = scores.groupby("scenario", observed=True)["lines"].nunique().max() if "lines" in scores else 1
    return ("scenario", "lines") if sizes > 1 else ("scenario",)


def summarise(
    scores: pd.DataFrame,
    metrics: Sequence[str] | None = None,
    *,
    rules: Sequence[Rule] = (Rule.STABLE, Rule.COMMON),
    by: By = None,
) -> pd.DataFrame:
    """Columns: `by`, metric, rule, method, and those of `column_means`. A method without scores has no row.

    The limits are cut to the range that the metric can have.
    """
    by = by or kept_apart(scores)
    parts = [
        column_means(grid.kept(rule), _RANGES.get(family_of(grid.keys["metric"])))
        .reset_index()
        .assign(**grid.keys, rule=rule.value)
        for grid in _grids(scores, metrics, by)
        for rule in rules
    ]
    return _stacked(parts, [*by, "metric", "rule", "method", "mean", *_error_columns(error_rule(scores))])


def compare_pairs(
    scores: pd.DataFrame, metrics: Sequence[str] | None = None, *, by: By = None
) -> pd.DataFrame:
    """`method` minus `other`, in both orders, on the datasets where both are stable.

    Columns: `by`, metric, method, other, and those of `paired_differences`. All other methods count as
    rivals, so that a method is wrongly shown to be beaten at most `ERROR_RATE` of the time. The CRPS of a
    distribution is not set against that of a point estimate, which is higher for the very same estimate.
    """
    by, parts = by or kept_apart(scores), []
    for grid in _grids(scores, metrics, by):
        kept = grid.kept()
        for alike in (~grid.points, grid.points):
            rivals = kept.loc[:, alike & kept.notna().any().to_numpy()]
            parts += [tests.reset_index().assign(**grid.keys) for tests in _each_pair(rivals)]
    return _stacked(parts, [*by, "metric", "method", "other", *_test_columns(error_rule(scores))])


def compare_scenarios(
    scores: pd.DataFrame, metrics: Sequence[str], baselines: Mapping[str, str], *, by: By = None
) -> pd.DataFrame:
    """Each method's score in a scenario minus that in its baseline, as `baselines` names it.

    Columns: `by`, baseline, metric, method, and those of `paired_differences`. Scenarios need not have the
    same datasets, so a programme's mean is paired. Scenarios with one baseline are each other's rivals.
    """
    by, errors = by or kept_apart(scores), error_rule(scores)
    means = {
        tuple(grid.keys.items()): grid.kept().groupby(list(errors.keys), observed=True).mean()
        for grid in _grids(scores, metrics, by)
    }
    rivals, parts = pd.Series(baselines).value_counts(), []
    for group, own in means.items():
        keys = dict(group)
        baseline = baselines.get(keys["scenario"])
        if (other := means.get(tuple((keys | {"scenario": baseline}).items()))) is not None:
            tests = paired_differences(own - other, rivals=rivals[baseline])
            parts.append(tests.reset_index().assign(**keys, baseline=baseline))
    return _stacked(parts, [*by, "baseline", "metric", "method", *_test_columns(errors)])


def exclusions(scores: pd.DataFrame, metrics: Sequence[str], *, by: By = None) -> pd.DataFrame:
    """The methods that cannot be ranked. Columns: `by`, metric, method, and `reason`, an `Exclusion`."""
    by, rows = by or kept_apart(scores), []
    for grid in _grids(scores, metrics, by):
        unscored = grid.kept().isna().all() & grid.counted.any(axis=0)
        reasons = {
            Exclusion.UNSCORED: unscored,
            Exclusion.POINT: grid.points,
            Exclusion.UNSTABLE: ~grid.reliable(),
        }
        first = np.select(list(reasons.values()), list(map(str, reasons)), "")
        rows += [(*grid.keys.values(), *row) for row in zip(grid.values, first, strict=True) if row[1]]
    return pd.DataFrame(rows, columns=[*by, "metric", "method", "reason"])


def column_means(values: pd.DataFrame, bounds: tuple[float, float] | None = None) -> pd.DataFrame:
    """A row for each column that has values, named as the column was. `values` is as in `error_rules`.

    Columns: mean, se, lower, upper (95%), then datasets and programmes, or folds. One gives no error.
    """
    errors, values = error_rule(values.index.names), values.loc[:, values.notna().any().to_numpy()]
    means = errors.means(values)
    margin = means["se"] * stdtrit(means[errors.counts[-1]] - 1, 1 - ERROR_RATE / 2)
    means["lower"], means["upper"] = np.clip(
        [means["mean"] - margin, means["mean"] + margin], *bounds or (None, None)
    )
    return pd.DataFrame({name: means[name] for name in ("mean", *_error_columns(errors))}, values.columns)


def paired_differences(differences: pd.DataFrame, *, rivals: int = 1) -> pd.DataFrame:
    """As `column_means`, with `difference` for the mean, and a test of each against zero.

    Further columns: p_value, which is for one comparison; then resolved, detectable and replicates_needed (or
    repeats_needed), which allow for `rivals` of them (Bonferroni). The last is missing once a difference is
    resolved, and infinite if no practical number would do.
    """
    errors, level = error_rule(differences.index.names), ERROR_RATE / rivals
    tests = column_means(differences).rename(columns={"mean": "difference"})
    size, se, units = (np.abs(tests[name].to_numpy()) for name in ("difference", "se", errors.counts[-1]))
    # Counts can differ by the same amount in each of a few programmes. That is a run of signs, not certainty.
    run_of_signs = (size > 0) & (se <= _ROUNDING * size)
    t = np.divide(size, se, out=np.zeros_like(size), where=se != 0)
    p_value = np.where(run_of_signs, 0.5 ** (units - 1), 2 * stdtr(units - 1, -t))
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = errors.units_needed(differences, size, se, units, level)
    needed = np.select(
        [np.isnan(se), size == 0, run_of_signs], [np.nan, np.inf, np.floor(2 - np.log2(level))], needed
    )
    # A replicate in which either side never gave a score has to be run all the same.
    replicates = len(differences.index.unique("replicate"))
    needed = np.maximum(np.ceil(needed * replicates / units - _ROUNDING), replicates + 1)
    needed[needed > errors.most_needed] = np.inf
    return tests.assign(
        p_value=p_value,
        resolved=p_value < level,
        detectable=detectable_difference(np.where(run_of_signs, np.nan, se), units - 1, level),
        **{errors.needed: np.where(p_value < level, np.nan, needed)},
    )


def stable_scores(scores: pd.DataFrame, metric: str, *, by: By = None) -> pd.DataFrame:
    """One metric as datasets × methods, missing unless the fit is stable. Index: `by`, replicate, dataset."""
    return pd.concat(grid.kept() for grid in _grids(scores, [metric], by or kept_apart(scores)))


def spread_over_datasets(scores: pd.DataFrame, metrics: Sequence[str], *, by: By = None) -> pd.DataFrame:
    """Columns: `by`, metric, method, and the median, lower (10%) and upper (90%) quantile of stable fits."""
    by, parts = by or kept_apart(scores), []
    for grid in _grids(scores, metrics, by):
        quantiles = grid.kept().quantile([0.5, 0.1, 0.9]).set_axis(["median", "lower", "upper"])
        parts.append(quantiles.T.dropna().reset_index().assign(**grid.keys))
    return _stacked(parts, [*by, "metric", "method", "median", "lower", "upper"])


def count_statuses(scores: pd.DataFrame, *, by: By = None) -> pd.DataFrame:
    """Columns: `by`, method, fits, and the number of fits that ended with each `Status`."""
    keys = [*(by or kept_apart(scores)), "method", "status"]
    fits = scores.loc[scores["metric"] == "stable", keys]
    counts = fits.groupby(keys, observed=True).size().unstack("status", fill_value=0)
    counts = counts.rename(columns=str).reindex(columns=[status.value for status in Status], fill_value=0)
    counts.insert(0, "fits", counts.sum(axis="columns"))
    return counts.rename_axis(columns=None).reset_index().astype({"method": str})


def _each_pair(values: pd.DataFrame) -> Iterator[pd.DataFrame]:
    grid, names = values.to_numpy(), values.columns.to_numpy()
    pairs, step = np.argwhere(~np.eye(len(names), dtype=bool)), max(_CELLS_AT_ONCE // len(grid), 1)
    for start in range(0, len(pairs), step):
        first, second = pairs[start : start + step].T
        differences = grid[:, first] - grid[:, second]
        # Two routes to one estimate differ only by rounding, however regular that is.
        differences[np.abs(differences) <= _ROUNDING * np.nanmean(np.abs(grid), axis=0)[first]] = 0
        columns = pd.MultiIndex.from_arrays([names[first], names[second]], names=["method", "other"])
        yield paired_differences(pd.DataFrame(differences, values.index, columns), rivals=len(names) - 1)


def _grids(scores: pd.DataFrame, metrics: Sequence[str] | None, by: Sequence[str]) -> Iterator[_Grid]:
    index = list(dict.fromkeys([*by, "scenario", "replicate", "dataset", *error_rule(scores).keys]))

    def table(metric: str) -> pd.DataFrame:
        rows = scores.loc[scores["metric"] == metric, [*index, "method", "value"]]
        return rows.set_index([*index, "method"])["value"].unstack("method").rename(columns=str)

    stable = table("stable")
    endings, groups = stable.to_numpy(), stable.groupby(list(by), observed=True).indices
    for metric in scores["metric"].unique() if metrics is None else metrics:
        values = table(metric).reindex_like(stable)
        counted = ~np.isnan(endings) if metric in _OF_EVERY_FIT else endings == 1
        points = np.zeros_like(counted)
        if family_of(metric) == "crps":
            coverage = table(metric.replace("crps", "coverage")).reindex_like(stable)
            points = (values.notna() & coverage.isna()).to_numpy()
        for key, rows in groups.items():
            keys = dict(zip(by, key if len(by) > 1 else [key], strict=True)) | {"metric": metric}
            methods = np.flatnonzero(~np.isnan(endings[rows]).all(axis=0))  # an axis can change them
            cells = np.ix_(rows, methods)
            yield _Grid(keys, values.iloc[rows, methods], counted[cells], points[cells].any(axis=0))


def _error_columns(errors: ErrorRule) -> list[str]:
    return ["se", "lower", "upper", *errors.counts]


def _test_columns(errors: ErrorRule) -> list[str]:
    return ["difference", *_error_columns(errors), "p_value", "resolved", "detectable", errors.needed]


def _stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True)[columns] if filled else pd.DataFrame(columns=columns)
