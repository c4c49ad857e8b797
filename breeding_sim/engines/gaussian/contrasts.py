"""The model as a covariance matrix of the contrasts: for terms that come as relationship matrices."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.engines.gaussian.algebra import (
    cholesky,
    conjugate_gradients,
    correlated_normals,
    routine,
    squared_lengths,
    symmetric_inverse,
    with_some_residual,
)
from breeding_sim.engines.gaussian.deviance import Deviance, Point
from breeding_sim.engines.gaussian.system import Exact
from breeding_sim.engines.gaussian.targets import (
    Target,
    in_blocks,
    some_elements,
    summed_covariances,
    targets_of,
)
from breeding_sim.model.model import Model

_LARGE = 300  # contrasts, above which dense algebra is what a fit costs
_SINGLE_ROUNDING = 3e-7  # per unit of the condition number, the most that single precision moves a result
_SINGLE_CONDITION = 1e5  # whatever the tolerance, or a factorisation could break down
_SINGLE_RANGE = 1e9  # of the trait's variance and its inverse, within which no power of it overflows


class ContrastSystem:
    """A `System`. A large one works in single precision wherever that costs less than the `tolerance`."""

    def __init__(self, model: Model, tolerance: float = 0.0) -> None:
        self._model, self._records = model, model.rotated
        self.size = len(model.rotated.contrasts)
        self.is_large = self.size > _LARGE
        in_range = 1 / _SINGLE_RANGE < model.least_squares.trait_variance < _SINGLE_RANGE
        most_condition = min(tolerance / _SINGLE_ROUNDING, _SINGLE_CONDITION)
        self._most_condition = most_condition if self.is_large and in_range else 0

    @cached_property
    def _double(self) -> Deviance:
        return Deviance.of(self._records, restricted=True)

    @cached_property
    def _single(self) -> Deviance:
        return replace(self._double, covariances=self._records.covariances.astype(np.float32))

    @cached_property
    def _norms(self) -> Floats:
        """Each bounds its matrix's eigenvalues."""
        return np.array([np.linalg.norm(matrix) for matrix in self._records.covariances])

    def _deviance(self, variances: Floats) -> Deviance:
        """In a precision that suffices for one row of variances, or for all of several."""
        if not self._most_condition:
            return self._double
        condition = 1 + np.max(variances[..., :-1] @ self._norms / variances[..., -1])
        return self._single if condition < self._most_condition else self._double

    @cached_property
    def targets(self) -> dict[str, Target]:
        return targets_of(self._model)

    @cached_property
    def _blocks(self) -> list[tuple[slice, dict[str, Target]]]:
        whole = self.targets
        return [
            (block, some_elements({name: t for name, t in whole.items() if t.size > block.start}, block))
            for block in in_blocks(max(target.size for target in whole.values()), self.size)
        ]

    def evaluate(self, variances: Floats) -> Point:
        variances = with_some_residual(variances)
        return self._deviance(variances).at(variances)

    def moments(self, variances: Floats) -> Exact:
        floored = with_some_residual(variances)
        factor = cholesky(self._deviance(floored).covariances, floored)
        whitening, _ = routine("trtri", factor)(factor, lower=True, overwrite_c=True)
        contrasts = whitening @ self._records.contrasts.astype(whitening.dtype)
        whiten = partial(routine("trmm", factor), 1.0, whitening, lower=True)
        moments: Exact = {name: (np.empty(t.size), np.empty(t.size)) for name, t in self.targets.items()}
        for block, targets in self._blocks:
            for name, columns in summed_covariances(targets, variances, whiten).items():
                means, left = moments[name]
                means[block] = contrasts @ columns
                left[block] = _left(targets[name], variances, columns)
        return moments

    def solved(self, rows: Floats, targets: Mapping[str, Target]) -> tuple[Floats, dict[str, Floats]]:
        """For each row of variances, the solved contrasts, and the variances of some small targets."""
        solutions = np.empty((len(rows), self.size))
        left: dict[str, Floats] = {
            name: np.empty((len(rows), target.size)) for name, target in targets.items()
        }
        ends = np.cumsum([target.size for target in targets.values()])
        for row, variances in enumerate(rows):
            point = self.evaluate(variances)
            columns = summed_covariances(targets, variances, np.array)
            solutions[row] = point.solution
            whitened = np.split(point.whiten(np.hstack(list(columns.values()))), ends[:-1], axis=1)
            for name, own in zip(targets, whitened, strict=True):
                left[name][row] = _left(targets[name], variances, own)
        return solutions, left

    def draw(self, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw from the prior, then correct by how far the records that implies are from the real ones."""
        records = self._records
        terms = self._model.terms
        count = len(variances)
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

        surprise = self._solve_each(variances, records.contrasts[:, None] - contrasts)
        for index, term in enumerate(terms):
            covariance = records.effect_covariances[index].astype(surprise.dtype, copy=False)
            effects[term.name] += variances[:, index] * (covariance.T @ surprise)
            fixed_error += variances[:, index] * (records.least_squares_covariances[index].T @ surprise)
        genetic = np.sum([effects[name] for name in GENETIC_TERMS if name in effects], axis=0)
        return {
            "genetic": genetic.T,
            **{name: draws.T for name, draws in effects.items()},
            "fixed": self._model.least_squares.effects - fixed_error.T,
        }

    def _solve_each(self, variances: Floats, columns: Floats) -> Floats:
        """Each column with its own row of variances."""
        matrices = self._deviance(variances).covariances
        typical_inverse = symmetric_inverse(cholesky(matrices, np.median(variances, axis=0)))
        variances = variances.astype(matrices.dtype)

        def times_covariance(columns: Floats, draws: np.ndarray) -> Floats:
            products = (variances[draws, k] * (matrix @ columns) for k, matrix in enumerate(matrices))
            return sum(products, variances[draws, -1] * columns)

        return conjugate_gradients(times_covariance, typical_inverse, columns.astype(matrices.dtype))


def _left(target: Target, variances: Floats, whitened: Floats) -> Floats:
    """The variance that the records leave, from the target's whitened covariance with them."""
    return np.maximum(target.prior_variance(variances) - squared_lengths(whitened), 0)
