"""Normal distributions that are fitted to a posterior, to guide its sampling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.weights import effective_count


@dataclass(frozen=True, eq=False)
class Normal:
    mean: Floats
    root: Floats  # of the covariance

    def place(self, scores: Floats) -> Floats:
        return self.mean + scores @ self.root.T

    def scores(self, coordinates: Floats) -> Floats:
        return (coordinates - self.mean) @ self._inverse.T

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.root)

    def refitted(self, coordinates: Floats, slopes: Floats, trust: float, robust: bool = False) -> Self:
        """To points and the energy's slopes at them. This one counts as `trust` points.

        The covariance is the geometric mean of the points' and of the inverse of the slopes'. For a normal
        density that is exact wherever the points lie, so far fewer are needed than for the first alone.
        Points that are not the posterior's own can lie on its walls, so `robust` limits their slopes.
        """
        scores, forces = self.scores(coordinates), slopes @ self.root
        if robust:
            surprise = forces - scores
            forces = scores + surprise / np.maximum(1, np.sqrt(np.mean(surprise**2, axis=1, keepdims=True)))
        spread, pull = (
            (own - own.mean(axis=0)).T @ (own - own.mean(axis=0)) + trust * np.eye(len(self.mean))
            for own in (scores, forces)
        )
        half = matrix_power(spread, 0.5)
        root = half @ matrix_power(half @ pull @ half, -0.25)
        return type(self)(
            self.place(scores.mean(axis=0) - root @ root.T @ forces.mean(axis=0)), self.root @ root
        )

    def reweighted(self, coordinates: Floats, weights: Floats) -> Self:
        """Towards the mean and covariance of weighted points, as far as their effective number allows."""
        scores = self.scores(coordinates)
        size = len(self.mean)
        effective = effective_count(weights)
        mean, share = weights @ scores, effective / (effective + size**2 / 4)
        spread = share * (scores - mean).T * weights @ (scores - mean) + (1 - share) * np.eye(size)
        return type(self)(
            self.place(mean * effective / (effective + size)), self.root @ matrix_power(spread, 0.5)
        )


def matrix_power(matrix: Floats, exponent: float) -> Floats:
    """Of a symmetric matrix, which rounding may have left just short of positive definite."""
    sizes, directions = np.linalg.eigh(matrix)
    return directions * np.maximum(sizes, 1e-14 * sizes[-1]) ** exponent @ directions.T
