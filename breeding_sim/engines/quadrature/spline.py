"""Interpolation of smooth functions of the variance shares, from few and scattered exact values."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats, Integers

_BLOCK = 2**15  # distances per pass: few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Chart:
    """Coordinates in which a posterior of the shares is about round, and the likelihood about polynomial.

    They are log ratios of share + offset: logarithmic where a share matters, and bounded where it vanishes.
    """

    offsets: Floats
    centre: Floats
    whitening: Floats

    @classmethod
    def around(cls, shares: Floats, weights: Floats, *, offset: float, residual_scale: float) -> Self:
        """`offset` is in mean absolute deviations of each share; a larger one is closer to linear.

        `residual_scale` is the residual share below which the likelihood stops changing.
        """
        offsets = np.maximum(offset * weights @ np.abs(shares - weights @ shares), 1e-12)
        offsets[-1] = min(offsets[-1], 6 * offset * residual_scale)
        ratios = _log_ratios(shares, offsets)
        centre = weights @ ratios
        spread = (weights * (ratios - centre).T) @ (ratios - centre)
        sizes, axes = np.linalg.eigh(spread)
        return cls(offsets, centre, axes / np.sqrt(np.maximum(sizes, 1e-6 * sizes[-1] + 1e-12)))

    def __call__(self, shares: Floats) -> Floats:
        return (_log_ratios(shares, self.offsets) - self.centre) @ self.whitening


class Spline:
    """A polyharmonic spline, which has nothing to tune: r⁷ with a cubic trend, or with few nodes r⁵."""

    def __init__(self, nodes: Floats) -> None:
        count, dimensions = nodes.shape
        self._nodes = nodes
        self._degree = 3 if count >= 2.2 * comb(dimensions + 3, 3) else 2
        self._lifted = np.column_stack([-2 * nodes, np.ones(count), (nodes**2).sum(axis=1)])
        basis = self._basis(nodes)
        system = np.zeros((len(basis), len(basis)))
        system[:, :count], system[:count] = basis, basis.T
        self._factors = linalg.lu_factor(system, check_finite=False)

    @staticmethod
    def fewest_nodes(dimensions: int) -> int:
        return comb(dimensions + 2, 2) + 2

    def coefficients(self, values: Floats) -> Floats:
        padded = np.zeros((len(self._factors[0]), values.shape[1]))
        padded[: len(values)] = values
        return linalg.lu_solve(self._factors, padded, check_finite=False)

    def evaluate(self, coefficients: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Functions × points, and each point's distance from the nearest node."""
        values, nearest = np.empty((coefficients.shape[1], len(points))), np.empty(len(points))
        for part in self._parts(points):
            basis = self._basis(points[part])
            values[:, part], nearest[part] = coefficients.T @ basis, basis[: len(self._nodes)].min(axis=0)
        return values, nearest ** (1 / (2 * self._degree + 1))

    def rules(self, weights: Floats, points: Floats) -> Floats:
        """Turn each row of weights on the points into weights on the nodes with the same integrals."""
        integrals = sum(self._basis(points[part]) @ weights[:, part].T for part in self._parts(points))
        return linalg.lu_solve(self._factors, integrals, check_finite=False)[: len(self._nodes)].T

    def _parts(self, points: Floats) -> list[slice]:
        step = max(_BLOCK // len(self._nodes), 256)
        return [slice(start, start + step) for start in range(0, len(points), step)]

    def _basis(self, points: Floats) -> Floats:
        """Basis functions × points."""
        count, dimensions = self._nodes.shape
        lifted = np.ones((dimensions + 2, len(points)))
        lifted[:dimensions] = points.T
        lifted[dimensions] = np.einsum("ij,ij->i", points, points)
        powers = _monomials(dimensions, self._degree)
        basis = np.empty((count + powers.shape[1], len(points)))
        squares = np.abs(self._lifted @ lifted)
        np.sqrt(squares, out=basis[:count])
        for _ in range(self._degree):
            basis[:count] *= squares
        basis[count:] = lifted[powers[0]]
        for factor in powers[1:]:
            basis[count:] *= lifted[factor]
        return basis


def next_nodes(points: Floats, weights: Floats, nodes: Floats, count: int, *, order: int) -> Integers:
    """The points with the largest weight times their distance from the nodes to the power `order`."""
    across = np.ascontiguousarray(points.T)
    lengths = np.einsum("ij,ij->j", across, across)
    gaps = ((nodes**2).sum(axis=1)[:, np.newaxis] - 2 * nodes @ across).min(axis=0, initial=1e6) + lengths
    importance = weights ** (2 / order)  # gaps are squared distances
    chosen = np.empty(count, dtype=int)
    for position in range(count):
        chosen[position] = best = (importance * gaps).argmax()
        np.minimum(gaps, lengths - 2 * points[best] @ across + lengths[best], out=gaps)
    return chosen


def _log_ratios(shares: Floats, offsets: Floats) -> Floats:
    logs = np.log(shares + offsets)
    return logs[:, :-1] - logs[:, -1:]


@cache
def _monomials(dimensions: int, degree: int) -> Integers:
    """Each column lists the coordinates to multiply; -1 stands for the constant."""
    return np.array(list(combinations_with_replacement(range(-1, dimensions), degree))).T
