"""A regression solved by Henderson's equations, whose size does not grow with the individuals."""

from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.gaussian.algebra import (
    cholesky_in_place,
    conjugate_gradients,
    correlated_normals,
    squared_lengths,
    symmetric_inverse,
)
from breeding_sim.engines.gaussian.regressors import Regressors
from breeding_sim.engines.gaussian.system import Evaluation


class InEffects(Evaluation):
    """The response is the equations' last column, so one factorisation also solves them."""

    def __init__(self, regressors: Regressors, variances: Floats) -> None:
        self._regressors, self.variances = regressors, variances
        self.mean_variances = regressors.mean_variances(variances)
        self._precisions = _prior_precisions(regressors, variances)
        equations = regressors.cross_product(1 / self.mean_variances, 1 / variances[-1])
        equations.flat[:: len(equations) + 1] += np.append(self._precisions, 0)
        self._bordered = cholesky_in_place(equations)
        diagonal = self._bordered.diagonal()
        self.squares = float(diagonal[-1] ** 2)
        self.log_determinant = float(
            2 * np.log(diagonal[:-1]).sum()
            - np.log(self._precisions[: regressors.fixed.start]).sum()
            + np.log(self.mean_variances).sum()
            + regressors.within_count * np.log(variances[-1])
        )

    @cached_property
    def _factor(self) -> Floats:
        return np.asfortranarray(self._bordered[:-1, :-1])

    @cached_property
    def _root(self) -> Floats:
        """root′ root is the effects' covariance."""
        return lapack.dtrtri(self._factor, lower=True)[0]

    @cached_property
    def effects(self) -> Floats:
        return linalg.solve_triangular(
            self._factor, self._bordered[-1, :-1], lower=True, trans="T", check_finite=False
        )

    @cached_property
    def effect_variances(self) -> Floats:
        return squared_lengths(self._root)

    def variances_of(self, combinations: Floats, columns: slice) -> Floats:
        """Of each row times the effects of those columns."""
        on_diagonal = blas.dtrmm(1.0, self._root[columns, columns], combinations.T, lower=True)
        below = self._root[columns.stop :, columns] @ combinations.T
        return squared_lengths(on_diagonal) + squared_lengths(below)

    def derivatives(self) -> tuple[Floats, Floats]:
        """With P the restricted precision, from tr(P·σ²ₖVₖ) and the working variates σ²ₖVₖPy."""
        regressors, size = self._regressors, len(self.variances)
        width, rest = len(self.effects), regressors.after_scores
        # A variate is a combination of the columns, plus a shift of the individuals' means.
        combinations = np.zeros((width + 1, size))
        shifts = np.zeros((len(self.mean_variances), size))
        traces = np.zeros(size)
        for term, block in regressors.blocks.items():
            combinations[block, term] = self.effects[block]
            traces[term] = np.sum(1 - self.effect_variances[block] * self._precisions[block])
        if regressors.permanent is not None:
            gains = self.variances[regressors.permanent] * regressors.totals / self.mean_variances
            shifts[:, regressors.permanent] = gains * (regressors.between @ np.append(-self.effects, 1))
            absorbed = regressors.cross_product(gains / self.mean_variances, 0)[:-1, :-1]
            traces[regressors.permanent] = gains.sum() - np.vdot(self._root.T @ self._root, absorbed)
        # The variates sum to the response, and the traces to the degrees of freedom.
        combinations[-1, -1] = 1
        combinations[:, -1] -= combinations[:, :-1].sum(axis=1)
        shifts[:, -1] -= shifts.sum(axis=1)
        records = len(self.mean_variances) + regressors.within_count
        traces[-1] = records - (width - regressors.fixed.start) - traces.sum()

        means = regressors.between @ combinations + shifts
        weighted = means / self.mean_variances[:, np.newaxis]
        within = regressors.within @ combinations[rest]
        sides = regressors.between.T @ weighted
        sides[rest] += within / self.variances[-1]
        products = means.T @ weighted + combinations[rest].T @ within / self.variances[-1]
        explained = self._root @ sides[:-1]
        products -= explained.T @ explained
        return (traces - products.sum(axis=1)) / self.variances, products / np.outer(*[self.variances] * 2)

    def effects_near(self, variances: Floats, rng: np.random.Generator | None) -> Floats:
        """Effects × rows of variances like these: their means, or with `rng` a draw for each.

        A draw solves the equations with noise added to the records and to the effects' prior means.
        """
        regressors, count = self._regressors, len(variances)
        design, response = regressors.between[:, :-1], regressors.between[:, -1:]
        within, rest = regressors.within[:-1, :-1], regressors.after_scores
        mean_variances = regressors.mean_variances(variances)
        residual = variances[:, -1]
        precisions = _prior_precisions(regressors, variances)
        examples, grams, others = regressors.alike
        if len(grams) * design.shape[1] > 2 * (len(design) - len(others)):  # the rows are quicker
            examples = examples[:0]
            grams = grams[:0]
            others = np.arange(len(design))
        loose, inverse = design[others], symmetric_inverse(self._factor)
        # Scaled so, an effect that the records say little about is like that of these equations.
        changes = precisions - np.outer(self._precisions, self.variances[-1] / residual)
        scales = (self.variances[-1] / residual + inverse.diagonal()[:, np.newaxis] * changes) ** -0.5

        def times_equations(scaled: Floats, draws: Integers) -> Floats:
            columns = scales[:, draws] * scaled
            image = loose.T @ (loose @ columns / mean_variances[np.ix_(others, draws)])
            for example, gram in zip(examples, grams, strict=True):
                image += gram[:-1, :-1] @ columns / mean_variances[example, draws]
            image[rest] += within @ columns[rest] / residual[draws]
            return scales[:, draws] * (image + precisions[:, draws] * columns)

        noise = np.sqrt(mean_variances) * rng.standard_normal(mean_variances.shape) if rng else 0
        sides = design.T @ ((response + noise) / mean_variances)
        sides[rest] += regressors.within[:-1, -1:] / residual
        if rng:
            sides += np.sqrt(precisions) * rng.standard_normal(precisions.shape)
            if regressors.within_count:
                sides[rest] += correlated_normals(within, count, rng) / np.sqrt(residual)
        return scales * conjugate_gradients(times_equations, inverse, scales * sides)


def _prior_precisions(regressors: Regressors, variances: Floats) -> Floats:
    precisions = np.zeros((regressors.fixed.stop, *variances.shape[:-1]))
    precisions[: regressors.fixed.start] = 1 / regressors.effect_variances(variances)
    return precisions
