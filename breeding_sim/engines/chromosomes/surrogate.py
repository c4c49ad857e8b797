"""A stand-in for the deviance that costs no factorisation.

The records see a variance on top of the noise of all the others, and the deviance is nearly quadratic in the
inverse cube root of that sum (Sprott 1973). Unlike a log, this stays right as a variance goes to zero.
Chromosomes are one another's noise, so here the noise moves with them; `structured/surrogate.py` holds it
still, which lets it take covariances too.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import Evaluation

_LEAST_OWN = 0.01  # of a sum
_STEP = 1e-4  # relative, of central differences


@dataclass(frozen=True, eq=False)
class Surrogate:
    to_sums: Floats  # from the variances; at the centre each sum is one
    gradient: Floats
    curvature: Floats
    surplus: Floats  # n − q, where the records show less of a variance than the centre has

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
        gradient = gradient @ from_sums
        return cls(to_sums, gradient, from_sums.T @ information @ from_sums, np.maximum(gradient, 0))

    def __call__(self, variances: Floats) -> Floats:
        """For rows of variances, up to a constant.

        A variance with few levels, such as that of years, is far from quadratic. So each sum x gains what
        the quadratic lacks of n log x + q / x, wherever that cannot make it less convex.
        """
        sums = variances @ self.to_sums.T
        roots = 3 - 3 / np.cbrt(sums)
        beyond_first = np.log(sums) - roots
        beyond_third = beyond_first - roots**2 * (1 / 6 + roots / 27)
        quadratic = np.einsum("ij,ij->i", roots, self.gradient + roots @ self.curvature / 2)
        return quadratic + beyond_first @ self.surplus + beyond_third @ self.curvature.diagonal()

    def tilted(self, variances: Floats, gradients: Floats) -> Self:
        """With the right typical gradient over draws of the posterior, which mends its means."""
        steps = 1 + _STEP * np.eye(len(self.gradient))
        own = np.array([(self(row * steps) - self(row / steps)) / (2 * _STEP * row) for row in variances])
        missed = np.linalg.solve(self.to_sums.T, (gradients - own).T).T
        return replace(self, gradient=self.gradient + np.median(missed / self._slopes(variances), axis=0))

    def information(self, variances: Floats, slopes: Floats) -> Floats:
        """The curvature in other coordinates, given the slopes of one row of variances in them."""
        of_roots = self._slopes(variances)[:, np.newaxis] * (self.to_sums @ slopes)
        return of_roots.T @ self.curvature @ of_roots

    def _slopes(self, variances: Floats) -> Floats:
        """Of the roots in the sums."""
        return (variances @ self.to_sums.T) ** (-4 / 3)
