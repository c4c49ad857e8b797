"""What a paired t test can resolve, and how many replicates it needs. `level` is its two-sided error rate."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nctdtrinc, ndtri, stdtrit

from breeding_sim.arrays import Floats

POWER = 0.8
MOST_REPLICATES = 100_000
MOST_REPEATS = 100  # of a cross-validation, whose error hardly falls after the first few


def detectable_difference(se: ArrayLike, freedom: ArrayLike, level: float) -> Floats:
    """The true difference that a test with this standard error resolves with probability `POWER`."""
    # Inverting the noncentral t is slow, and most tests share their degrees of freedom.
    distinct, places = np.unique(freedom, return_inverse=True)
    shifts = nctdtrinc(distinct, 1 - POWER, stdtrit(distinct, 1 - level / 2))
    return np.multiply(se, shifts[places])


def programmes_needed(difference: Floats, sd: Floats, level: float) -> Floats:
    """To resolve this true difference with probability `POWER`, if one programme's has this sd.

    The second term allows for the sd being estimated. No number resolves a difference of zero.
    """
    critical = ndtri(1 - level / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = ((critical + ndtri(POWER)) * sd / difference) ** 2 + critical**2 / 2
    return np.where((difference == 0) & (sd == 0), np.inf, np.ceil(needed))
