"""Long scores as a grid of datasets × methods, for one metric in one group at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError, did_you_mean
from breeding_sim.scoring.error_rules import ErrorRule, error_rule
from breeding_sim.scoring.metrics import family_of

# These describe the attempt to fit, so they count whether or not it was stable.
_OF_EVERY_FIT = ("stable", "cpu_seconds")


class Grid(NamedTuple):
    """`values` and `counted` are datasets × methods."""

    keys: dict[str, Any]  # the group's, and `metric`
    datasets: pd.MultiIndex
    methods: np.ndarray
    errors: ErrorRule
    values: Floats  # NaN for no score
    counted: np.ndarray  # whether the fit is stable, or counts all the same
    points: np.ndarray  # by method, whether this is a CRPS that is only the absolute error of point estimates

    def stable(self) -> Floats:
        """The values of the fits that count."""
        return np.where(self.counted, self.values, np.nan)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.stable(), self.datasets, pd.Index(self.methods, dtype=str, name="method"))


def grids_of(scores: pd.DataFrame, metrics: Sequence[str] | None, by: Sequence[str]) -> Iterator[Grid]:
    """For each of `metrics`, or else of all, and within it for each value of the columns `by`."""
    if "metric" not in scores:
        raise InputError(
            "Summaries need a row for each metric of each fit. Load the scores without wide=True."
        )
    rule, metrics = error_rule(scores), [metrics] if isinstance(metrics, str) else metrics
    fits = _Fits(scores, list(dict.fromkeys([*by, "scenario", "replicate", "dataset", *rule.keys])))
    _check_spelling(metrics or (), fits.metrics)
    stable, groups = fits.table("stable"), []
    for key, rows in fits.datasets.groupby(list(by), observed=True).indices.items():
        tried = np.flatnonzero(has_values(stable[rows]))  # an axis can change the methods
        datasets = fits.datasets.iloc[rows]
        keys = dict(zip(by, key if len(by) > 1 else [key], strict=True))
        shared = pd.MultiIndex.from_frame(datasets), fits.methods[tried], rule(datasets["replicate"])
        groups.append((keys, np.ix_(rows, tried), shared))
    for metric in scores["metric"].unique() if metrics is None else metrics:
        values = fits.table(metric)
        counted = ~np.isnan(stable) if metric in _OF_EVERY_FIT else stable == 1
        # Only a distribution has a coverage beside its CRPS.
        coverage = fits.table(metric.replace("crps", "coverage")) if family_of(metric) == "crps" else values
        for keys, cells, shared in groups:
            points = has_values(values[cells]) & ~has_values(coverage[cells])
            yield Grid(keys | {"metric": metric}, *shared, values[cells], counted[cells], points)


def has_values(values: Floats) -> np.ndarray:
    """By column."""
    return np.asarray(~np.isnan(values).all(axis=0))


class _Fits:
    """The datasets and methods of all groups. Every fit has the metric `stable`, whose rows list them."""

    def __init__(self, scores: pd.DataFrame, keys: list[str]) -> None:
        self._keys = [pd.Categorical(scores[key]) for key in keys]
        self._method, self._metric = pd.Categorical(scores["method"]), pd.Categorical(scores["metric"])
        self._values = scores["value"].to_numpy()
        self.methods, self.metrics = self._method.categories.to_numpy(object), list(self._metric.categories)
        rows = np.flatnonzero(self._metric == "stable")
        numbers, first = np.unique(self._dataset_numbers(rows), return_index=True)
        self._numbers, self.datasets = pd.Index(numbers), scores[keys].iloc[rows[first]]

    def table(self, metric: str) -> Floats:
        """Datasets × methods."""
        rows = np.flatnonzero(self._metric == metric)
        places = self._numbers.get_indexer(self._dataset_numbers(rows))
        rows, places = rows[places >= 0], places[places >= 0]
        cells = np.full((len(self.datasets), len(self.methods)), np.nan)
        cells[places, self._method.codes[rows]] = self._values[rows]
        return cells

    def _dataset_numbers(self, rows: np.ndarray) -> np.ndarray:
        sizes = [len(key.categories) for key in self._keys]
        return np.asarray(np.ravel_multi_index([key.codes[rows] for key in self._keys], sizes))


def _check_spelling(wanted: Sequence[str], present: Sequence[str]) -> None:
    """A metric that no fit has is no mistake, unless its name begins like no other but nearly."""
    beginnings = {name.partition("_")[0] for name in present}
    for name in wanted:
        first = name.partition("_")[0]
        if first not in beginnings and (advice := did_you_mean(first, beginnings, cutoff=0.85)):
            raise InputError(f"There is no metric {name!r}, nor any that begins with {first}. {advice}")
