"""Interpolation of smooth functions of the variance shares, from few and scattered exact values."""

from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats, Integers

_BLOCK = 2**15  # distances per pass: few enough to stay in the processor's cache


class Spline:
    """A polyharmonic spline, which has nothing to tune: r⁷ with a cubic trend, or with few nodes r⁵."""

    def __init__(self, nodes: Floats, slack: Floats | float = 0.0) -> None:
        """The spline passes through a node without `slack`, and only leans towards one with it."""
        count, dimensions = nodes.shape
        self._nodes = nodes
        self._degree = 3 if count >= 2.2 * comb(dimensions + 3, 3) else 2
        self._lifted = np.column_stack([-2 * nodes, np.ones(count), (nodes**2).sum(axis=1)])
        basis = self._basis(nodes)
        system = np.zeros((len(basis), len(basis)))
        system[:, :count], system[:count] = basis, basis.T
        # r⁵ is conditionally negative definite, and r⁷ positive.
        system[range(count), range(count)] += (-1) ** (self._degree + 1) * (slack + 1e-9)
        self._factors = linalg.lu_factor(system, check_finite=False)

    @staticmethod
    def fewest_nodes(dimensions: int) -> int:
        return comb(dimensions + 2, 2) + 2

    def coefficients(self, values: Floats) -> Floats:
        padded = np.zeros((len(self._factors[0]), values.shape[1]))
        padded[: len(values)] = values
        return linalg.lu_solve(self._factors, padded, check_finite=False)

    def evaluate(self, coefficients: Floats, points: Floats) -> tuple[Floats, Integers, Floats]:
        """Functions × points; and each point's nearest node, with its distance."""
        values = np.empty((coefficients.shape[1], len(points)))
        nearest = np.empty(len(points), dtype=int)
        for part in self._parts(points):
            basis = self._basis(points[part])
            values[:, part] = coefficients.T @ basis
            nearest[part] = basis[: len(self._nodes)].argmin(axis=0)
        return values, nearest, np.linalg.norm(points - self._nodes[nearest], axis=1)

    def rules(self, weights: Floats, points: Floats) -> Floats:
        """Turn each row of weights on the points into weights on the nodes with the same integrals."""
        integrals = sum(self._basis(points[part]) @ weights[:, part].T for part in self._parts(points))
        return linalg.lu_solve(self._factors, integrals, check_finite=False)[: len(self._nodes)].T

    def _parts(self, points: Floats) -> list[slice]:
        step = max(_BLOCK // len(self._nodes), 64)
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


def next_nodes(points: Floats, weights: Floats, nodes: Floats, count: int) -> Integers:
    """The points with the largest weight times their distance from the nodes to the sixth power."""
    across = np.ascontiguousarray(points.T)
    lengths = np.einsum("ij,ij->j", across, across)
    gaps = ((nodes**2).sum(axis=1)[:, np.newaxis] - 2 * nodes @ across).min(axis=0, initial=1e6) + lengths
    importance = weights ** (1 / 3)  # gaps are squared distances
    chosen = np.empty(count, dtype=int)
    for position in range(count):
        chosen[position] = best = (importance * gaps).argmax()
        np.minimum(gaps, lengths - 2 * points[best] @ across + lengths[best], out=gaps)
    return chosen


@cache
def _monomials(dimensions: int, degree: int) -> Integers:
    """Each column lists the coordinates to multiply; -1 stands for the constant."""
    return np.array(list(combinations_with_replacement(range(-1, dimensions), degree))).T
