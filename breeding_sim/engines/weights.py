"""Importance weights. Those that are not logs sum to one."""

import numpy as np

from breeding_sim.arrays import Floats, Integers

_LEAST_EFFICIENCY = 0.2  # of the weights for another prior


def effective_count(weights: Floats) -> float:
    """How many equally weighted draws they are worth."""
    return float(1 / np.sum(weights**2))


def efficiency(weights: Floats) -> float:
    return effective_count(weights) / len(weights)


def evenly_by_weight(weights: Floats, count: int) -> Integers:
    """The indices of a systematic sample."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count)


def reweighted(weights: Floats, log_ratios: Floats) -> Floats | None:
    """For another prior, or None if too few draws would count."""
    changed = weights * np.exp(log_ratios - log_ratios.max())
    changed /= changed.sum()
    return changed if effective_count(changed) >= _LEAST_EFFICIENCY * effective_count(weights) else None


def pareto_smoothed(log_weights: Floats) -> tuple[Floats, float]:
    """Importance weights' logs with the largest smoothed, and their shape k, which should be below 0.7."""
    from arviz_stats.base import array_stats  # slow to import, and quadrature does without

    # ArviZ takes the logs of the weights' inverses.
    smoothed, shape = array_stats.psislw(-log_weights)
    return smoothed, float(shape)
