"""Polynomial interpolation between directions, from the values at a grid of knots or a corner of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats, Integers

MOST_KNOTS = 14  # on an axis
_STANDARD_STARTS = (0.7, -0.7)
_STANDARD_KNOTS = 7


@dataclass(frozen=True, eq=False)
class Knots:
    """Each node picks one of `values` on each axis. With any node, all that pick earlier values are there.

    That makes the interpolant unique, and in Newton's form a node adds one term and changes no other.
    """

    values: tuple[tuple[float, ...], ...]
    picks: tuple[tuple[int, ...], ...]

    @classmethod
    def following(cls, coordinates: Floats, weights: Floats) -> Self:
        """A small grid where these weighted points lie."""
        values = tuple(_leja(axis, weights, float(weights @ axis), 4) for axis in coordinates.T)
        return cls(values, tuple(product(range(4), repeat=len(values))))

    @classmethod
    @cache
    def standard(cls, axes: int) -> Self:
        """The same for every prior, and enough for most posteriors of a small trial."""
        candidates = np.linspace(-1, 1, 401)
        weights = (1 - candidates**2) ** 0.36  # keeps the outer knots just inside the ends
        values = tuple(_leja(candidates, weights, first, MOST_KNOTS) for first in _STANDARD_STARTS[:axes])
        # Terms of a high degree on both axes at once hardly matter.
        grid = product(range(_STANDARD_KNOTS), repeat=axes)
        return cls(values, tuple(p for p in grid if sum(k**1.5 for k in p) < _STANDARD_KNOTS**1.5))

    @property
    def nodes(self) -> list[tuple[float, ...]]:
        return [tuple(axis[k] for axis, k in zip(self.values, picks, strict=True)) for picks in self.picks]

    def count(self, axis: int) -> int:
        return int(self._picks[:, axis].max()) + 1

    def extended(self, axis: int, coordinates: Floats, weights: Floats) -> Self:
        """With one more node in every row along the axis. A new value goes where these points lie."""
        values = list(self.values)
        if self.count(axis) == len(values[axis]):
            values[axis] += (_next_knot(coordinates[:, axis], weights, values[axis]),)
        added = sorted(set(self._shifted(axis, 1)) - set(self.picks))
        return type(self)(tuple(values), (*self.picks, *added))

    def basis(self, coordinates: Floats) -> Floats:
        """Points × nodes: each node's Newton polynomial."""
        basis = np.ones((len(self.picks), len(coordinates)))
        for axis, values, picks in zip(coordinates.T, self.values, self._picks.T, strict=True):
            factors = np.ones((picks.max() + 1, len(axis)))
            factors[1:] = axis - np.array(values[: picks.max()])[:, np.newaxis]
            basis *= np.cumprod(factors, axis=0)[picks]
        return basis.T

    @cached_property
    def to_coefficients(self) -> Floats:
        """Of `basis`, from values at the nodes."""
        return np.linalg.inv(self.basis(np.array(self.nodes)))

    @cached_property
    def subsets(self) -> np.ndarray:
        """For each axis in turn, marks the nodes before their row's last one, and before its last two."""
        present = set(self.picks)
        shifts = [self._shifted(axis, steps) for axis in range(len(self.values)) for steps in (1, 2)]
        return np.array([[picks in present for picks in nodes] for nodes in shifts]).reshape(-1, len(present))

    @cached_property
    def _picks(self) -> Integers:
        return np.array(self.picks, dtype=int)

    def _shifted(self, axis: int, steps: int) -> list[tuple[int, ...]]:
        return [(*picks[:axis], picks[axis] + steps, *picks[axis + 1 :]) for picks in self.picks]


def _leja(axis: Floats, weights: Floats, first: float, count: int) -> tuple[float, ...]:
    knots = [first]
    while len(knots) < count:
        knots.append(_next_knot(axis, weights, knots))
    return tuple(knots)


def _next_knot(axis: Floats, weights: Floats, knots: Sequence[float]) -> float:
    """The weighted Leja point: where the interpolation error, discounted by the weight, can be largest."""
    distances = np.abs(axis[:, np.newaxis] - np.array(knots)).prod(axis=1)
    # A symmetric prior makes ties, which rounding must not be left to break.
    return float(axis[(distances * weights ** (1 / 3) * (1 + 1e-6 * axis)).argmax()])
