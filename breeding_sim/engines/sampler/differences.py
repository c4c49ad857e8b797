"""Derivatives and minima of cheap functions, which take points × inputs and so need one call for each."""

from collections.abc import Callable

import numpy as np

from breeding_sim.arrays import Floats

WIDE_STEP = 1e-2  # of central differences that smooth the kinks of the splits' tables
_FORWARD_STEP = 1e-6
_MOST_STEPS = 60


def with_forward_steps(at: Floats) -> Floats:
    """The point, and then a small step from it along each axis."""
    return at + _FORWARD_STEP * np.eye(len(at) + 1, len(at), -1)


def forward_slope(values: Floats) -> Floats:
    """From a function's values at the points of `with_forward_steps`."""
    return (values[1:] - values[0]) / _FORWARD_STEP


def jacobian(function: Callable[[Floats], Floats], at: Floats, step: float = 1e-4) -> Floats:
    """Outputs × inputs, by central differences."""
    steps = step * np.eye(len(at))
    forward, backward = np.split(function(at + np.vstack([steps, -steps])), 2)
    return (forward - backward).T / (2 * step)


def newton(
    objective: Callable[[Floats], Floats],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
    enough: float,
) -> Floats:
    """A local minimum, once a step gains less than `enough`. Steps move away from saddles."""
    point, fractions = start, 0.5 ** np.arange(-1, 14)[:, np.newaxis]
    value = objective(point[np.newaxis])[0]
    for _ in range(_MOST_STEPS):
        gradient, hessian = derivatives(point)
        sizes, directions = np.linalg.eigh(hessian)
        step = directions @ (gradient @ directions / (np.abs(sizes) + 1e-11 * np.abs(sizes).max() + 1e-6))
        trials = point - fractions * step / max(1, np.abs(step).max())
        values = objective(trials)
        best = np.nanargmin(values)
        gain = value - values[best]
        if gain > 0:
            point, value = trials[best], values[best]
        if gain < enough:
            break
    return point
