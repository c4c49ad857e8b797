"""Means and paired differences of scores, with Monte Carlo errors over programmes.

Scores are a long frame: scenario, replicate, dataset, method, status, metric, value. A programme is a
replicate; its datasets are correlated, so it is the unit of every standard error. Each function works on one
metric at a time, and so needs little memory beyond the scores. `by` names the columns that are kept apart.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from breeding_sim.model.fit import Status

# Hem et al. present no method with this share of stable fits, or less.
MINIMUM_STABILITY = 0.8
ERROR_RATE = 0.05

# These describe the attempt to fit, so no rule drops any of them.
_OF_EVERY_FIT = ("stable", "cpu_seconds")
_ESTIMATE = ["se", "lower", "upper", "datasets", "programmes"]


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

    Columns: `by`, metric, method, other, difference, se, lower, upper, datasets, programmes, p_value and
    resolved. The limits and p-value are for one comparison. `resolved` allows for each method having several
    rivals (Bonferroni), so that a method is wrongly shown to be beaten at most `ERROR_RATE` of the time.
    """
    parts = []
    for group, values, stable in _grids(scores, metrics, by):
        kept = _kept(Rule.STABLE, values, stable).dropna(axis="columns", how="all")
        for other in kept:
            rivals = kept.drop(columns=other)
            differences = mean_over_programmes(rivals.sub(kept[other], axis="index"))
            p_value = _p_value(differences)
            resolved = p_value * rivals.shape[1] < ERROR_RATE
            parts.append(differences.assign(**group, other=other, p_value=p_value, resolved=resolved))
    columns = [*by, "metric", "method", "other", "mean", *_ESTIMATE, "p_value", "resolved"]
    return _stacked(parts, columns).rename(columns={"mean": "difference"})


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
    keys = list(dict.fromkeys([*by, "scenario", "replicate", "dataset", "method"]))

    def grid(metric: str) -> pd.DataFrame:
        rows = scores.loc[scores["metric"] == metric, [*keys, "value"]]
        return rows.set_index(keys)["value"].unstack("method").rename(columns=str)

    stable = grid("stable")
    for metric in scores["metric"].unique() if metrics is None else metrics:
        values = grid(metric).reindex_like(stable)
        counted = stable.notna() if metric in _OF_EVERY_FIT else stable == 1
        for key, rows in values.groupby(list(by), observed=True).indices.items():
            group = dict(zip(by, key if len(by) > 1 else [key], strict=True))
            yield {**group, "metric": metric}, values.iloc[rows], counted.iloc[rows]


def _kept(rule: Rule, values: pd.DataFrame, stable: pd.DataFrame) -> pd.DataFrame:
    if rule == Rule.ALL:
        return values
    kept = values.where(stable)
    if rule == Rule.STABLE:
        return kept
    # One method that nearly always fails would otherwise leave no dataset for the rest.
    return kept.loc[:, kept.notna().mean() > MINIMUM_STABILITY].dropna()


def _p_value(differences: pd.DataFrame) -> np.ndarray:
    size, se, programmes = differences["mean"].abs(), differences["se"], differences["programmes"]
    # Counts can differ by the same amount in each of a few programmes. That is a run of signs, not certainty.
    sign_test = np.where(size > 0, 0.5 ** (programmes - 1), 1.0)
    return np.where(se <= 1e-9 * size, sign_test, 2 * stdtr(programmes - 1, -size / se))


def _stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [part[columns] for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)
