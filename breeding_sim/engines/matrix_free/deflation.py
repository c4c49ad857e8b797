"""Solving for further sides, by conjugate gradients from which a subspace takes the stiffest directions."""

from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.gaussian.algebra import (
    cholesky,
    conjugate_gradients,
    log_determinant_slopes,
    symmetric_inverse,
)
from breeding_sim.engines.matrix_free.iterative import IterativeSystem

_MOST_STEPS = 200


class Solved(NamedTuple):
    solutions: Floats
    reached: list[Floats]  # by them, as in `RecordSpace`
    inside: Floats  # the coordinates of the solutions that the subspace alone gives


class Deflated:
    """The equations at one set of variances, with the subspace as it now is."""

    def __init__(self, subspace: IterativeSystem, variances: Floats) -> None:
        self.space, self.variances = subspace.space, variances
        self.vectors = subspace.vectors
        self.reached = subspace.reached
        self.covariances = subspace.covariances
        self._inverse = symmetric_inverse(cholesky(self.covariances, variances))
        # An independent term's levels can be too many for the subspace, but one such term is easily inverted.
        self._residual, space = float(variances[-1]), self.space
        ratios = {
            index: variances[index] / self._residual * space.level_weights(index)
            for index, term in enumerate(space.terms)
            if term.products is None
        }
        self._absorbed = max(ratios, key=lambda index: np.log1p(ratios[index]).sum(), default=None)
        if self._absorbed is not None:
            shrinkage = variances[self._absorbed] / self._residual / (1 + ratios[self._absorbed])
            self._shrinkage = shrinkage.astype(np.float32)[:, np.newaxis]

    def inside(self, sides: Floats) -> Floats:
        """The coordinates of the best solutions in the subspace."""
        return self._solved(self.vectors @ sides)

    def inside_at(self, variances: Floats, coordinates: Floats) -> Floats:
        """The same from the sides' coordinates, each with its own column of variances."""

        def multiply(columns: Floats, systems: Integers) -> Floats:
            return np.einsum("ks,kis->is", variances[:, systems], [*self.covariances @ columns, columns])

        return conjugate_gradients(multiply, self._inverse, coordinates.astype(float)).astype(np.float32)

    def contrasts(self, coordinates: Floats) -> Floats:
        return _combined(self.vectors, coordinates)

    def reached_by(self, coordinates: Floats) -> list[Floats]:
        return [_combined(own, coordinates) for own in self.reached]

    def solve(self, sides: Floats, errors: Floats | float) -> Solved:
        """For contrasts. Each solution's squared error, by the covariance, is at most its `errors`."""
        space = self.space
        variances = self.variances
        inside = self.inside(sides)
        start = self.contrasts(inside)
        reached = self.reached_by(inside)
        latest = list[Floats]()

        def multiply(columns: Floats, _: Integers) -> Floats:
            latest[:] = space.reached(columns)
            return space.covariance_times(variances, columns, latest)

        def follow(steps: Floats, systems: Integers) -> None:
            for total, own in zip(reached, latest, strict=True):
                total[:, systems] += steps * own

        left = sides - space.covariance_times(variances, start, reached)
        found = conjugate_gradients(multiply, self._precondition, left, errors, _MOST_STEPS, follow)
        return Solved(start + found, reached, inside)

    def traces(self) -> Floats:
        """The slopes of the subspace's own log determinant."""
        return log_determinant_slopes(self.covariances, self._inverse)

    def _solved(self, sides: Floats) -> Floats:
        return (self._inverse @ sides).astype(np.float32)

    def _precondition(self, left: Floats) -> Floats:
        """A guess without the other terms, and then the subspace's solution for what that leaves."""
        space = self.space
        guess = left
        inside = np.zeros((len(self.vectors), left.shape[1]), np.float32)
        if (absorbed := self._absorbed) is not None:
            effects = self._shrinkage * (space.designs[absorbed].T @ left)
            guess = space.without_fixed(left - space.designs[absorbed] @ effects)
            inside = self.reached[absorbed] @ effects
        guess = guess / self._residual
        for variance, reached, design in zip(self.variances, self.reached, space.designs, strict=False):
            inside -= float(variance) * (reached @ (design.T @ guess))
        return guess + self.contrasts(self._solved(inside))


def _combined(rows: Floats, coordinates: Floats) -> Floats:
    # This way round is a quarter quicker.
    return (coordinates.T.astype(np.float32) @ rows).T
