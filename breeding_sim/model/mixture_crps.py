"""The CRPS of mixtures of normal distributions, in closed form (Grimit et al. 2006)."""

from functools import cache

import numpy as np
from scipy.special import erf

from breeding_sim.arrays import Floats
from breeding_sim.compiled import fused_kernel

_STEPS = 4096


def mixture_crps(means: Floats, sds: Floats, weights: Floats, truth: Floats) -> Floats:
    """E|X − truth| − E|X − X′| / 2. Components run along the first axis."""
    errors, variances = np.broadcast_arrays(means - truth, sds**2)
    rows = (np.array(one.reshape(len(weights), -1), float, order="C") for one in (errors, variances))
    return _crps(*rows, weights.astype(float), _lines()).reshape(errors.shape[1:])


@cache
def _lines() -> Floats:
    """E|X| / √E[X²] of a normal X depends only on mean² / E[X²]. Each step's intercept and slope in that."""
    steps = np.arange(_STEPS + 1)
    mean, sd = np.sqrt(steps / _STEPS), np.sqrt(1 - steps / _STEPS)
    z = mean / np.maximum(sd, 1e-100)
    values = mean * erf(z / np.sqrt(2)) + sd * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)
    slopes = np.diff(values, append=1)
    return np.column_stack([values - steps * slopes, slopes])


@fused_kernel
def _crps(errors: Floats, variances: Floats, weights: Floats, lines: Floats) -> Floats:
    """To eight digits. The loop that divides is apart from the one that looks up, so that it vectorises."""
    count, size = errors.shape
    scores, positions, roots = np.zeros(size), np.empty(size), np.empty(size)
    for first in range(count):
        for second in range(first + 1):
            # A component meets each earlier one, and in its own place the truth.
            paired = 1.0 if second < first else 0.0
            weight = -weights[first] * weights[second] if paired else weights[first]
            for k in range(size):
                squared_mean = (errors[first, k] - paired * errors[second, k]) ** 2
                square = squared_mean + variances[first, k] + paired * variances[second, k]
                position = _STEPS * squared_mean / (square + 1e-300)
                positions[k] = position if position < _STEPS else _STEPS  # also if it is not a number
                roots[k] = weight * np.sqrt(square)
            for k in range(size):
                step = np.uint32(positions[k])
                scores[k] += roots[k] * (lines[step, 0] + lines[step, 1] * positions[k])
        for k in range(size):
            scores[k] -= weights[first] ** 2 * np.sqrt(variances[first, k] / np.pi)
    return scores
