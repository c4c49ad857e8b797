"""The model as a covariance matrix of the contrasts: for terms that come as relationship matrices."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.engines.gaussian.algebra import (
    cholesky,
    conjugate_gradients,
    correlated_normals,
    symmetric_inverse,
    with_some_residual,
)
from breeding_sim.engines.gaussian.deviance import Deviance, Point
from breeding_sim.engines.gaussian.targets import Target, summed_covariances, targets_of
from breeding_sim.model.model import Model


class ContrastSystem:
    """A `System`."""

    def __init__(self, model: Model) -> None:
        self._model, self._records = model, model.rotated
        self.size = len(model.rotated.contrasts)

    @cached_property
    def _deviance(self) -> Deviance:
        return Deviance.of(self._records, restricted=True)

    @cached_property
    def targets(self) -> dict[str, Target]:
        return targets_of(self._model)

    def evaluate(self, variances: Floats) -> Point:
        return self._deviance.at(with_some_residual(variances))

    def moments(self, variances: Floats) -> dict[str, tuple[Floats, Floats]]:
        factor = cholesky(self._records.covariances, with_some_residual(variances))
        whitening, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        contrasts = whitening @ self._records.contrasts
        whitened = summed_covariances(
            self.targets, variances, lambda columns: blas.dtrmm(1.0, whitening, columns, lower=True)
        )
        moments = {}
        for name, columns in whitened.items():
            variance = self.targets[name].prior_variance(variances) - np.einsum("ij,ij->j", columns, columns)
            moments[name] = contrasts @ columns, np.maximum(variance, 0)
        return moments

    def draw(self, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw from the prior, then correct by how far the records that implies are from the real ones."""
        records, terms, count = self._records, self._model.terms, len(variances)
        variances = with_some_residual(variances)
        sds = np.sqrt(variances.T)
        contrasts = sds[-1] * rng.standard_normal((len(records.contrasts), count))
        fixed_error = sds[-1] * correlated_normals(records.least_squares_variances[-1], count, rng)
        effects = {}
        for index, term in enumerate(terms):
            effects[term.name] = sds[index] * (
                rng.standard_normal((term.size, count))
                if term.relationship is None
                else correlated_normals(term.relationship, count, rng)
            )
            on_fixed, on_contrasts = records.impact(index, effects[term.name])
            fixed_error += on_fixed
            contrasts += on_contrasts

        def times_covariance(columns: Floats, draws: np.ndarray) -> Floats:
            products = (
                variances[draws, k] * (matrix @ columns) for k, matrix in enumerate(records.covariances)
            )
            return sum(products, variances[draws, -1] * columns)

        typical_inverse = symmetric_inverse(cholesky(records.covariances, np.median(variances, axis=0)))
        surprise = conjugate_gradients(
            times_covariance, typical_inverse, records.contrasts[:, None] - contrasts
        )
        for index, term in enumerate(terms):
            effects[term.name] += variances[:, index] * (records.effect_covariances[index].T @ surprise)
            fixed_error += variances[:, index] * (records.least_squares_covariances[index].T @ surprise)
        genetic = np.sum([effects[name] for name in GENETIC_TERMS if name in effects], axis=0)
        return {
            "genetic": genetic.T,
            **{name: draws.T for name, draws in effects.items()},
            "fixed": self._model.least_squares.effects - fixed_error.T,
        }
