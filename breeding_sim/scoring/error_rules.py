"""The two ways to put an error on a mean of scores, and what a paired t test with that error can resolve.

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


class Clusters:
    """Programmes are independent, but one programme's datasets are correlated."""

    unit, replicate = "programme", "replicate"
    keys = ("replicate",)  # of one unit
    counts = ("datasets", "programmes")  # the columns that count scores, and units
    needed, most_needed = "replicates_needed", 100_000

    def __init__(self, replicates: ArrayLike) -> None:
        codes = np.unique(replicates, return_inverse=True)[1]
        self._members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        self.replicates = self._members.shape[0]

    def means(self, values: Floats) -> dict[str, np.ndarray]:
        """Every dataset weighs the same. The error is the cluster-robust one of a ratio of sums.

        For equal numbers of datasets, that is the standard error of the programmes' means.
        """
        scored = ~np.isnan(values)
        sums, counts = self._members @ np.where(scored, values, 0), self._members @ scored
        datasets, clusters = scored.sum(axis=0), np.count_nonzero(counts, axis=0)
        mean = sums.sum(axis=0) / datasets
        squares = np.sum((sums - mean * counts) ** 2, axis=0)
        se = np.sqrt(squares * clusters / _freedom(clusters)) / datasets
        return {"mean": mean, "se": se, "datasets": datasets, "programmes": clusters}

    def units_needed(self, size: Floats, se: Floats, units: Floats, level: float) -> Floats:
        """To resolve a true difference of this size. The last term allows for the sd being estimated."""
        critical = ndtri(1 - level / 2)
        return np.ceil(((critical + ndtri(POWER)) * se / size) ** 2 * units + critical**2 / 2)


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
