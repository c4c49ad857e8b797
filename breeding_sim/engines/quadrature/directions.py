"""Directions, the terms' shares of the explained variance, and polynomial interpolation over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats, Integers
from breeding_sim.model.priors import Prior

_OFFSET = 0.4  # the likelihood bends most where a share is small, so the coordinates stretch there
_LIMIT = np.log((1 + _OFFSET) / _OFFSET)


@dataclass(frozen=True)
class Lattice:
    """A trapezoid rule over the prior's scores for the splits below the top, out to a radius."""

    axes: int
    step: float = 0.5
    reach: float = 5.5

    @cached_property
    def _steps(self) -> Integers:
        """Points × scores. The top split's score, which no direction depends on, stays zero."""
        half = int(self.reach / self.step)
        steps = np.indices((1, *[2 * half + 1] * self.axes)).reshape(self.axes + 1, -1).T
        steps[:, 1:] -= half
        return steps[np.linalg.norm(steps, axis=1) <= half]

    @cached_property
    def radii(self) -> Floats:
        return self.step * np.linalg.norm(self._steps, axis=1)

    @property
    def coarse(self) -> np.ndarray:
        """Marks the points of the rule with twice the step."""
        return (self._steps % 2).sum(axis=1) == 0

    def directions(self, prior: Prior) -> Floats:
        terms = prior.shares(self.step * self._steps)[:, :-1]
        return terms / terms.sum(axis=1, keepdims=True)


def coordinates_of(directions: Floats) -> Floats:
    """Each term's share of itself and the later terms, stretched near 0 and 1, on [−1, 1]."""
    remaining = np.cumsum(directions[:, ::-1], axis=1)[:, :0:-1]
    fractions = directions[:, :-1] / remaining
    return np.log((fractions + _OFFSET) / (1 - fractions + _OFFSET)) / _LIMIT


def direction_at(coordinates: Sequence[float]) -> Floats:
    fractions = np.clip((1 + 2 * _OFFSET) * special.expit(_LIMIT * np.array(coordinates)) - _OFFSET, 0, 1)
    return np.append(fractions, 1) * np.cumprod([1, *(1 - fractions)])


def lagrange_weights(coordinates: Floats, knots: Sequence[Sequence[float]], nodes: Integers) -> Floats:
    """Points × nodes. Each row of `nodes` picks a knot on each axis; past the last knot it gets no weight."""
    weights = np.ones((len(nodes), len(coordinates)))
    for axis, values, picks in zip(coordinates.T, knots, nodes.T, strict=True):
        basis = np.zeros((picks.max() + 1, len(axis)))
        powers = np.vander(np.append(values, axis), len(values)).T
        basis[: len(values)] = np.linalg.inv(powers[:, : len(values)]) @ powers[:, len(values) :]
        weights *= basis[picks]
    return weights.T


def next_knot(axis: Floats, weights: Floats, knots: Sequence[float]) -> float:
    """The weighted Leja point: where the interpolation error, discounted by the weight, can be largest."""
    distances = np.abs(axis[:, np.newaxis] - np.array(knots)).prod(axis=1)
    # A symmetric prior makes ties, which rounding must not be left to break.
    return float(axis[(distances * weights ** (1 / 3) * (1 + 1e-6 * axis)).argmax()])
