"""Means and paired differences of scores, with Monte Carlo errors over programmes.

Scores are a long frame: scenario, replicate, dataset, method, status, metric, value. A programme is a
replicate; its datasets are correlated, so it is the unit of every standard error. Each function works on one
metric at a time, and so needs little memory beyond the scores. `by` names the columns that are kept apart.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from breeding_sim.model.fit import Status
from breeding_sim.scoring.power import MOST_REPLICATES, detectable_difference, programmes_needed

# Hem et al. present no method with this share of stable fits, or less.
MINIMUM_STABILITY = 0.8
ERROR_RATE = 0.05

# These describe the attempt to fit, so no rule drops any of them.
_OF_EVERY_FIT = ("stable", "cpu_seconds")
_ESTIMATE = ["se", "lower", "upper", "datasets", "programmes"]
_DIFFERENCE = ["difference", *_ESTIMATE, "p_value", "resolved", "detectable", "replicates_needed"]
_CELLS_AT_ONCE = 2_000_000  # of datasets × pairs of methods


class Rule(StrEnum):
    """Which fits a mean is taken over."""

    STABLE = "stable"  # each method's own stable fits, as in Hem et al.
    COMMON = "common"  # the datasets on which all methods above MINIMUM_STABILITY are stable
    ALL = "all"  # unstable fits too


def summarise(
    scores: pd.DataFrame,
    metrics: Sequence[str] | None = None,
    *,
    rules: Sequence[Rule] = (Rule.STABLE, Rule.COMMON),
    by: Sequence[str] = ("scenario",),
) -> pd.DataFrame:
    """Columns: `by`, metric, rule, method, mean, se, lower, upper (95%), datasets, programmes.

    A method with nothing to average has no row. With one programme, the error and the limits are missing.
    """
    parts = [
        mean_over_programmes(_kept(rule, values, stable)).assign(**group, rule=rule.value)
        for group, values, stable in _grids(scores, metrics, by)
        for rule in rules
    ]
    return _stacked(parts, [*by, "metric", "rule", "method", "mean", *_ESTIMATE])


def compare_pairs(
    scores: pd.DataFrame, metrics: Sequence[str] | None = None, *, by: Sequence[str] = ("scenario",)
) -> pd.DataFrame:
    """`method` minus `other`, in both orders, on the datasets where both are stable.

    Columns: `by`, metric, method, other, and those of `paired_differences`. All other methods count as
    rivals, so that a method is wrongly shown to be beaten at most `ERROR_RATE` of the time.
    """
    parts = []
    for group, values, stable in _grids(scores, metrics, by):
        kept = _kept(Rule.STABLE, values, stable).dropna(axis="columns", how="all")
        grid, names = kept.to_numpy(), kept.columns.to_numpy()
        pairs, step = np.argwhere(~np.eye(len(names), dtype=bool)), max(_CELLS_AT_ONCE // len(grid), 1)
        for start in range(0, len(pairs), step):
            first, second = pairs[start : start + step].T
            columns = pd.MultiIndex.from_arrays([names[first], names[second]], names=["method", "other"])
            differences = pd.DataFrame(grid[:, first] - grid[:, second], kept.index, columns)
            parts.append(paired_differences(differences, rivals=len(names) - 1).reset_index().assign(**group))
    return _stacked(parts, [*by, "metric", "method", "other", *_DIFFERENCE])


def compare_scenarios(
    scores: pd.DataFrame,
    metrics: Sequence[str],
    baselines: Mapping[str, str],
    *,
    by: Sequence[str] = ("scenario",),
) -> pd.DataFrame:
    """Each method's score in a scenario minus that in its baseline, as `baselines` names it.

    Columns: `by`, baseline, metric, method, and those of `paired_differences`. Scenarios need not have the
    same datasets, so programmes' means are paired. Scenarios with one baseline are each other's rivals.
    """
    rivals, parts = pd.Series(baselines).value_counts(), []
    rest = [name for name in by if name != "scenario"]
    for metric in metrics:
        programmes = stable_scores(scores, metric, by=by).groupby([*by, "replicate"], observed=True).mean()
        means = {
            name: rows.droplevel("scenario").unstack(rest) if rest else rows.droplevel("scenario")
            for name, rows in programmes.groupby("scenario", observed=True)
        }
        for scenario, baseline in baselines.items():
            tests = paired_differences(means[scenario] - means[baseline], rivals=rivals[baseline])
            parts.append(tests.reset_index().assign(scenario=scenario, baseline=baseline, metric=metric))
    return _stacked(parts, [*by, "baseline", "metric", "method", *_DIFFERENCE])


def paired_differences(differences: pd.DataFrame, *, rivals: int = 1) -> pd.DataFrame:
    """Test each column that has values against zero. `differences` has `replicate` in its index.

    The rows are named as the columns were. Columns: difference, se, lower, upper, datasets, programmes and
    p_value, which are for one comparison; then resolved, detectable and replicates_needed, which allow for
    `rivals` of them (Bonferroni). The last is missing once a difference is resolved, and infinite beyond
    `MOST_REPLICATES`.
    """
    tests = mean_over_programmes(differences).drop(columns="method").rename(columns={"mean": "difference"})
    tests.index = differences.columns[differences.notna().any()]
    size, se, programmes = (np.abs(tests[name].to_numpy()) for name in ("difference", "se", "programmes"))
    level = ERROR_RATE / rivals
    # Counts can differ by the same amount in each of a few programmes. That is a run of signs, not certainty.
    run_of_signs = (size > 0) & (se <= 1e-9 * size)
    t = np.divide(size, se, out=np.zeros_like(size), where=se != 0)
    p_value = np.where(run_of_signs, 0.5 ** (programmes - 1), 2 * stdtr(programmes - 1, -t))
    needed = np.where(
        run_of_signs, np.floor(2 - np.log2(level)), programmes_needed(size, se * np.sqrt(programmes), level)
    )
    # A programme in which either side never gave a score is a replicate all the same.
    replicates = len(differences.index.unique("replicate"))
    needed = np.maximum(np.ceil(needed * replicates / programmes), replicates + 1)
    needed[needed > MOST_REPLICATES] = np.inf
    return tests.assign(
        p_value=p_value,
        resolved=p_value < level,
        detectable=detectable_difference(np.where(run_of_signs, np.nan, se), programmes - 1, level),
        replicates_needed=np.where(p_value < level, np.nan, needed),
    )


def stable_scores(scores: pd.DataFrame, metric: str, *, by: Sequence[str] = ("scenario",)) -> pd.DataFrame:
    """One metric as datasets × methods, missing unless the fit is stable. Index: `by`, replicate, dataset."""
    stable = _grid(scores, "stable", by)
    return _grid(scores, metric, by).reindex_like(stable).where(_counted(metric, stable))


def spread_over_datasets(
    scores: pd.DataFrame, metrics: Sequence[str], *, by: Sequence[str] = ("scenario",)
) -> pd.DataFrame:
    """Columns: `by`, metric, method, and the median, lower (10%) and upper (90%) quantile of stable fits."""
    parts = []
    for group, values, stable in _grids(scores, metrics, by):
        quantiles = values.where(stable).quantile([0.5, 0.1, 0.9]).set_axis(["median", "lower", "upper"])
        parts.append(quantiles.T.dropna().reset_index().assign(**group))
    return _stacked(parts, [*by, "metric", "method", "median", "lower", "upper"])


def count_statuses(scores: pd.DataFrame, *, by: Sequence[str] = ("scenario",)) -> pd.DataFrame:
    """Columns: `by`, method, fits, and the number of fits that ended with each `Status`."""
    fits = scores.loc[scores["metric"] == "stable", [*by, "method", "status"]]
    counts = fits.groupby([*by, "method", "status"], observed=True).size().unstack("status", fill_value=0)
    counts = counts.rename(columns=str).reindex(columns=[status.value for status in Status], fill_value=0)
    counts.insert(0, "fits", counts.sum(axis="columns"))
    return counts.rename_axis(columns=None).reset_index().astype({"method": str})


def mean_over_programmes(values: pd.DataFrame) -> pd.DataFrame:
    """One row for each column (`method`) that has values. `values` has `replicate` in its index.

    Every dataset weighs the same. The error is the cluster-robust one of a ratio of sums, which for equal
    numbers of datasets is the standard error of the programmes' means.
    """
    programmes = values.groupby("replicate", observed=True)
    sums, counts = programmes.sum().to_numpy(float), programmes.count().to_numpy(int)
    present = counts.any(axis=0)
    sums, counts = sums[:, present], counts[:, present]
    datasets, clusters = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    mean = sums.sum(axis=0) / datasets
    freedom = np.where(clusters > 1, clusters - 1, np.nan)
    se = np.sqrt(np.sum((sums - mean * counts) ** 2, axis=0) * clusters / freedom) / datasets
    margin = se * stdtrit(freedom, 1 - ERROR_RATE / 2)
    return pd.DataFrame(
        {
            "method": list(values.columns[present]),
            "mean": mean,
            "se": se,
            "lower": mean - margin,
            "upper": mean + margin,
            "datasets": datasets,
            "programmes": clusters,
        }
    )


def _grids(
    scores: pd.DataFrame, metrics: Sequence[str] | None, by: Sequence[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]]:
    """For each group and metric, two frames of datasets × methods: the values, and which of them count."""
    stable = _grid(scores, "stable", by)
    for metric in scores["metric"].unique() if metrics is None else metrics:
        values, counted = _grid(scores, metric, by).reindex_like(stable), _counted(metric, stable)
        for key, rows in values.groupby(list(by), observed=True).indices.items():
            group = dict(zip(by, key if len(by) > 1 else [key], strict=True))
            yield {**group, "metric": metric}, values.iloc[rows], counted.iloc[rows]


def _grid(scores: pd.DataFrame, metric: str, by: Sequence[str]) -> pd.DataFrame:
    keys = list(dict.fromkeys([*by, "scenario", "replicate", "dataset", "method"]))
    rows = scores.loc[scores["metric"] == metric, [*keys, "value"]]
    return rows.set_index(keys)["value"].unstack("method").rename(columns=str)


def _counted(metric: str, stable: pd.DataFrame) -> pd.DataFrame:
    return stable.notna() if metric in _OF_EVERY_FIT else stable == 1


def _kept(rule: Rule, values: pd.DataFrame, stable: pd.DataFrame) -> pd.DataFrame:
    if rule == Rule.ALL:
        return values
    kept = values.where(stable)
    if rule == Rule.STABLE:
        return kept
    # One method that nearly always fails would otherwise leave no dataset for the rest.
    return kept.loc[:, kept.notna().mean() > MINIMUM_STABILITY].dropna()


def _stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [part[columns] for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)
