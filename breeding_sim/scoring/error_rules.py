"""The two ways to put an error on a mean of scores, and what a paired t test with that error can resolve.

`values` is a frame with a row for each dataset and `replicate` in its index. Folds have `fold` there too.
`level` is a test's two-sided error rate.
"""

from collections.abc import Container

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import nctdtrinc, ndtri, stdtrit

from breeding_sim.arrays import Floats

POWER = 0.8


class Clusters:
    """Programmes are independent, but one programme's datasets are correlated."""

    unit, replicate = "programme", "replicate"
    keys = ("replicate",)  # of one unit
    counts = ("datasets", "programmes")  # the columns that count scores, and units
    needed, most_needed = "replicates_needed", 100_000

    def means(self, values: pd.DataFrame) -> dict[str, np.ndarray]:
        """Every dataset weighs the same. The error is the cluster-robust one of a ratio of sums.

        For equal numbers of datasets, that is the standard error of the programmes' means.
        """
        programmes = values.groupby("replicate", observed=True)
        sums, counts = programmes.sum().to_numpy(float), programmes.count().to_numpy(int)
        datasets, clusters = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
        mean = sums.sum(axis=0) / datasets
        inflation = clusters / np.where(clusters > 1, clusters - 1, np.nan)
        se = np.sqrt(np.sum((sums - mean * counts) ** 2, axis=0) * inflation) / datasets
        return {"mean": mean, "se": se, "datasets": datasets, "programmes": clusters}

    def units_needed(
        self, values: pd.DataFrame, size: Floats, se: Floats, units: Floats, level: float
    ) -> Floats:
        """The last term allows for the sd being estimated."""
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

    def means(self, values: pd.DataFrame) -> dict[str, np.ndarray]:
        folds = values.count().to_numpy()
        se = values.std().to_numpy() * np.sqrt(1 / folds + self._overlap(values))
        return {"mean": values.mean().to_numpy(), "se": se, "folds": folds}

    def units_needed(
        self, values: pd.DataFrame, size: Floats, se: Floats, units: Floats, level: float
    ) -> Floats:
        """The first whole number of repeats that will do. The overlap sets a floor, so often none will."""
        repeats, overlap = len(values.index.unique("replicate")), self._overlap(values)
        folds = np.arange(repeats + 1, self.most_needed + 1)[:, np.newaxis] * units / repeats
        later = se * np.sqrt((1 / folds + overlap) / (1 / units + overlap))
        enough = detectable_difference(later, folds - 1, level) <= size
        return np.min(folds, axis=0, where=enough, initial=np.inf)

    def _overlap(self, values: pd.DataFrame) -> float:
        """Held-out records for each training record."""
        per_repeat = len(values) / len(values.index.unique("replicate"))
        return 1 / (per_repeat - 1) if per_repeat > 1 else np.nan


ErrorRule = Clusters | OverlappingFolds


def error_rule(keys: Container[object]) -> ErrorRule:
    """For scores with these columns, or values with these levels in their index."""
    return OverlappingFolds() if "fold" in keys else Clusters()


def detectable_difference(se: ArrayLike, freedom: ArrayLike, level: float) -> Floats:
    """The true difference that a test with this standard error resolves with probability `POWER`."""
    # Inverting the noncentral t is slow, and most tests share their degrees of freedom.
    distinct, places = np.unique(freedom, return_inverse=True)
    shifts = nctdtrinc(distinct, 1 - POWER, stdtrit(distinct, 1 - level / 2))
    return np.multiply(se, shifts[places])
