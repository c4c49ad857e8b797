"""Directions, the terms' shares of the explained variance, and polynomial interpolation over them."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors import Prior

_OFFSET = 0.1  # about the share at which a term's largest eigenvalue starts to count
_LIMIT = np.log((1 + _OFFSET) / _OFFSET)
_SCORE_REACH = 5.5


def prior_directions(prior: Prior, per_axis: int) -> tuple[Floats, Floats]:
    """A trapezoid rule over the prior's scores for the splits below the top: directions and log weights."""
    axes = len(prior.names) - 2
    scores = np.indices((1, *[per_axis] * axes)).reshape(axes + 1, -1).T / (per_axis - 1) * 2 - 1
    scores[:, 0] = 0
    scores *= _SCORE_REACH
    terms = prior.shares(scores)[:, :-1]
    return terms / terms.sum(axis=1, keepdims=True), -(scores**2).sum(axis=1) / 2


def coordinates_of(directions: Floats) -> Floats:
    """Each term's share of itself and the later terms, stretched near 0 and 1, on [−1, 1]."""
    remaining = np.cumsum(directions[:, ::-1], axis=1)[:, :0:-1]
    fractions = directions[:, :-1] / remaining
    return np.log((fractions + _OFFSET) / (1 - fractions + _OFFSET)) / _LIMIT


def direction_at(coordinates: Sequence[float]) -> Floats:
    fractions = np.clip((1 + 2 * _OFFSET) * special.expit(_LIMIT * np.array(coordinates)) - _OFFSET, 0, 1)
    return np.append(fractions, 1) * np.cumprod([1, *(1 - fractions)])


def lagrange_weights(coordinates: Floats, knots: Sequence[Sequence[float]], used: Sequence[int]) -> Floats:
    """Points × the knots' tensor grid. Only the first `used` knots of each axis get weight."""
    factors = []
    for axis, values, count in zip(coordinates.T, knots, used, strict=True):
        factor = np.zeros((len(axis), len(values)))
        basis = np.polynomial.chebyshev.chebvander
        factor[:, :count] = basis(axis, count - 1) @ np.linalg.inv(basis(np.array(values[:count]), count - 1))
        factors.append(factor)
    return reduce(
        lambda product, factor: (product[:, :, np.newaxis] * factor[:, np.newaxis]).reshape(len(factor), -1),
        factors,
        np.ones((len(coordinates), 1)),
    )


def next_knot(axis: Floats, weights: Floats, knots: Sequence[float]) -> float:
    """The weighted Leja point: where the interpolation error, discounted by the weight, can be largest."""
    distances = np.abs(axis[:, np.newaxis] - np.array(knots)).prod(axis=1)
    return float(axis[(distances * weights ** (1 / 4)).argmax()])
