"""A stand-in for the deviance that costs no factorisation.

The records see a variance on top of the noise of all the others, and the deviance is nearly quadratic in the
inverse cube root of that sum (Sprott 1973). Unlike a log, this stays right as a variance goes to zero.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import Evaluation

_LEAST_OWN = 0.01  # of a sum


@dataclass(frozen=True, eq=False)
class Surrogate:
    to_sums: Floats  # from the variances; at the centre each sum is one
    gradient: Floats
    curvature: Floats

    @classmethod
    def at(cls, point: Evaluation) -> Self:
        """With the gradient and the average information there."""
        variances, (gradient, information) = point.variances, point.derivatives()
        relative = information * np.outer(variances, variances)
        # The first is about how many records a variance explains, and the second how well.
        explained = np.maximum(relative.sum(axis=1), relative.diagonal()) + 1e-12
        own = np.clip(relative.diagonal() / explained, _LEAST_OWN, 1)
        to_sums = (np.diag(own) + np.outer(1 - own, explained / explained.sum())) / variances
        from_sums = np.linalg.inv(to_sums)
        return cls(to_sums, gradient @ from_sums, from_sums.T @ information @ from_sums)

    def __call__(self, variances: Floats) -> Floats:
        """For rows of variances, up to a constant."""
        roots = self._roots(variances)
        return np.einsum("ij,ij->i", roots, self.gradient + roots @ self.curvature / 2)

    def tilted(self, variances: Floats, gradients: Floats) -> Self:
        """With the right mean gradient over draws of the posterior, which mends its means."""
        exact = np.linalg.solve(self.to_sums.T, gradients.T).T * (variances @ self.to_sums.T) ** (4 / 3)
        return replace(self, gradient=np.mean(exact - self._roots(variances) @ self.curvature, axis=0))

    def information(self, variances: Floats, slopes: Floats) -> Floats:
        """The curvature in other coordinates, given the slopes of one row of variances in them."""
        sums = self.to_sums @ variances
        of_roots = (sums ** (-4 / 3))[:, np.newaxis] * (self.to_sums @ slopes)
        return of_roots.T @ self.curvature @ of_roots

    def _roots(self, variances: Floats) -> Floats:
        return 3 - 3 / np.cbrt(variances @ self.to_sums.T)
