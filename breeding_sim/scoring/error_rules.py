"""The ways to put an error on a mean of scores, and what a paired t test with that error can resolve.

A rule is made for some datasets, given the replicate of each. `values` are then datasets × columns, with NaN
for no score and at least one score in each column. `level` is a test's two-sided error rate.
"""

from collections.abc import Container
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import nctdtrinc, ndtri, stdtrit

from breeding_sim.arrays import Floats

POWER = 0.8
POPULATION = "population_id"  # a key column of folds whose replicates were simulated independently


class Clusters:
    """Programmes are independent, but one programme's datasets are correlated. Each weighs the same."""

    unit, replicate = "programme", "replicate"
    keys: tuple[str, ...] = ("replicate",)  # of one unit
    counts = ("datasets", "programmes")  # the columns that count scores, and units
    needed, most_needed = "replicates_needed", 100_000

    def __init__(self, replicates: ArrayLike) -> None:
        codes = np.unique(replicates, return_inverse=True)[1]
        self._members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        self.replicates = self._members.shape[0]

    def means(self, values: Floats) -> dict[str, np.ndarray]:
        """The error is the cluster-robust one of a ratio of sums.

        For equal weights, that is the standard error of the clusters' means.
        """
        scored = ~np.isnan(values)
        counts = self._members @ scored
        sums, weights = self._weighed(self._members @ np.where(scored, values, 0), counts)
        total, clusters = weights.sum(axis=0), np.count_nonzero(counts, axis=0)
        mean = sums.sum(axis=0) / total
        squares = np.sum((sums - mean * weights) ** 2, axis=0)
        se = np.sqrt(squares * clusters / _freedom(clusters)) / total
        return {"mean": mean, "se": se, self.counts[0]: scored.sum(axis=0), self.counts[1]: clusters}

    def _weighed(self, sums: Floats, counts: np.ndarray) -> tuple[Floats, np.ndarray]:
        """Each cluster's weighted sum and its weight, given the sum and the number of its scores."""
        return sums, counts

    def units_needed(self, size: Floats, se: Floats, units: Floats, level: float) -> Floats:
        """To resolve a true difference of this size. The last term allows for the sd being estimated."""
        critical = ndtri(1 - level / 2)
        return np.ceil(((critical + ndtri(POWER)) * se / size) ** 2 * units + critical**2 / 2)


class Populations(Clusters):
    """Each replicate cross-validates a population of its own. Its folds are averaged first."""

    unit = "population"
    keys = ("replicate", POPULATION)
    counts = ("folds", "populations")

    def _weighed(self, sums: Floats, counts: np.ndarray) -> tuple[Floats, np.ndarray]:
        return sums / np.maximum(counts, 1), counts > 0


class OverlappingFolds:
    """Folds share their training records, and repeats share all records, so sd / √folds is too small.

    The error is Nadeau and Bengio's, for J folds in repeats of k: sd × √(1 / J + 1 / (k − 1)). It
    approximates the spread of the mean over new datasets like this one.
    """

    unit, replicate = "fold", "repeat"
    keys = ("replicate", "fold")
    counts = ("folds",)
    needed, most_needed = "repeats_needed", 100  # the error hardly falls after the first few

    def __init__(self, replicates: ArrayLike) -> None:
        self.replicates = len(np.unique(replicates))
        self._overlap = 1 / _freedom(np.size(replicates) / self.replicates)

    def means(self, values: Floats) -> dict[str, np.ndarray]:
        mean, folds = np.nanmean(values, axis=0), np.sum(~np.isnan(values), axis=0)
        variance = np.nansum((values - mean) ** 2, axis=0) / _freedom(folds)
        return {"mean": mean, "se": np.sqrt(variance * (1 / folds + self._overlap)), "folds": folds}

    def units_needed(self, size: Floats, se: Floats, units: Floats, level: float) -> Floats:
        """Of the first whole number of repeats that will do. The overlap sets a floor, so often none."""
        repeats = np.arange(self.replicates, self.most_needed) + 1
        folds = np.outer(repeats, units) / self.replicates
        later = se * np.sqrt((1 / folds + self._overlap) / (1 / units + self._overlap))
        return np.min(
            folds, axis=0, where=detectable_difference(later, folds - 1, level) <= size, initial=np.inf
        )


ErrorRule = Clusters | OverlappingFolds


def error_rule(columns: Container[object]) -> type[ErrorRule]:
    """For scores with these columns, or a frame with these levels in its index."""
    if POPULATION in columns:
        return Populations
    return OverlappingFolds if "fold" in columns else Clusters


def detectable_difference(se: ArrayLike, freedom: ArrayLike, level: float) -> Floats:
    """The true difference that a test with this standard error resolves with probability `POWER`."""
    distinct, places = np.unique(freedom, return_inverse=True)
    return np.multiply(se, np.array([_shift(float(one), level) for one in distinct])[places])


@lru_cache(maxsize=4096)
def _shift(freedom: float, level: float) -> float:
    """Inverting the noncentral t is slow, and most tests share their degrees of freedom."""
    return nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - level / 2))


def _freedom(count: ArrayLike) -> Floats:
    return np.where(np.greater(count, 1), np.subtract(count, 1), np.nan)
