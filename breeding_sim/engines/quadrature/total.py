"""Integration over the total variance, given the shares."""

from functools import lru_cache

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.engines.quadrature.cell_sums import resampled

_SCORES = np.linspace(-8, 14, 34)
_LOWEST, _HIGHEST = -18.0, 28.0  # logs of the scaled sd
_FINE = 2**14


def over_total(scaled_sds: Floats, shape: int, degrees_of_freedom: int) -> tuple[Floats, Floats]:
    """The log of the total's prior averaged over its likelihood, and its posterior mean over the best total.

    `scaled_sds` is the prior's rate times √(best total). Nothing else matters, so one table serves.
    """
    if shape == 0:
        mean = degrees_of_freedom / (degrees_of_freedom - 2)
        return np.zeros_like(scaled_sds), np.full_like(scaled_sds, mean)
    position = (np.log(scaled_sds) - _LOWEST) * ((_FINE - 1) / (_HIGHEST - _LOWEST))
    position = np.fmin(np.fmax(position, 0), _FINE - 2)
    index = position.astype(int)
    position -= index
    return tuple(
        values[index] + rises[index] * position for values, rises in _tables(shape, degrees_of_freedom)
    )


@lru_cache(maxsize=16)
def _tables(shape: int, degrees_of_freedom: int) -> list[tuple[Floats, Floats]]:
    """Both results on a fine grid, each with its differences."""
    half = degrees_of_freedom / 2
    knots = np.linspace(_LOWEST, _HIGHEST, 1024)[:, np.newaxis]

    # The integrand is log-concave in log(total / best total); Newton's method finds its peak from below.
    peak = np.minimum(0, (np.log(2 * half) - knots) * 2 / 3) - 1
    for _ in range(12):
        likelihood_pull, prior_pull = half * np.exp(-peak), np.exp(knots + peak / 2) / 2
        curvature = likelihood_pull + prior_pull / 2
        peak += np.clip((likelihood_pull - half + shape / 2 - prior_pull) / curvature, -1, 1)
    excess = peak + _SCORES / np.sqrt(curvature)
    log_sds = knots + excess / 2
    log_terms = (
        shape * log_sds - np.exp(log_sds) - half * (excess + np.expm1(-excess)) - np.log(curvature) / 2
    )
    log_mass = special.logsumexp(log_terms, axis=1)
    mean = (np.exp(log_terms - log_mass[:, np.newaxis] + excess)).sum(axis=1)
    # Straight lines between many values are far cheaper than a curve at every point.
    table = resampled(np.stack([log_mass, mean]), np.linspace(0, len(knots) - 1, _FINE))
    return [(values, np.diff(values)) for values in table]
