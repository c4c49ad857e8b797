"""The model as Henderson's mixed-model equations: for a genetic term that comes as scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import (
    cholesky_in_place,
    conjugate_gradients,
    correlated_normals,
    symmetric_inverse,
)
from breeding_sim.engines.gaussian.regressors import Regressors
from breeding_sim.model.model import Model


@dataclass(frozen=True, eq=False)
class _Outline:
    terms: tuple[int, ...]
    offset: Floats | float = 0.0


class EquationSystem:
    """A `System`. Besides the usual targets it has `components`, the effects of the scores."""

    def __init__(self, model: Model) -> None:
        assert model.terms[0].scores is not None
        self._model, self._regressors = model, Regressors(model)
        self.size = self._regressors.between.shape[1]
        self._scores = {"": model.terms[0].scores}
        if "additive" in model.candidates:
            self._scores["candidate_"] = model.terms[0].candidate_scores(model.candidates["additive"])
        self.targets = {
            **{prefix + name: _Outline((0,)) for prefix in self._scores for name in ("genetic", "additive")},
            **{term.name: _Outline((index,)) for index, term in enumerate(model.terms)},
            "components": _Outline((0,)),
            "fixed": _Outline(tuple(range(len(model.terms))), model.least_squares.effects),
        }

    def evaluate(self, variances: Floats) -> "_Equations":
        return _Equations(self._regressors, _positive(variances))

    def moments(self, variances: Floats) -> dict[str, tuple[Floats, Floats]]:
        regressors, solved = self._regressors, self.evaluate(variances)
        root, _ = lapack.dtrtri(solved.factor, lower=True)  # root′ root is the effects' covariance
        effects, own = solved.effects, _squared_lengths(root)
        moments = {
            self._model.names[term]: (effects[block], own[block]) for term, block in regressors.blocks.items()
        }
        moments["components"], count = moments["additive"], regressors.blocks[0].stop
        for prefix, scores in self._scores.items():
            variance = _squared_lengths(blas.dtrmm(1.0, root[:count, :count], scores.T, lower=True))
            variance += _squared_lengths(root[count:, :count] @ scores.T)
            moments[prefix + "genetic"] = moments[prefix + "additive"] = scores @ effects[:count], variance
        to_effects = self._model.least_squares.to_effects
        moments["fixed"] = (
            to_effects @ effects[regressors.fixed],
            _squared_lengths(root[:, regressors.fixed] @ to_effects.T),
        )
        if regressors.permanent is not None:
            permanent, size = solved.variances[regressors.permanent], self._model.terms[0].size
            gains = permanent * np.sqrt(regressors.totals) / solved.mean_variances
            of_regression = _squared_lengths(blas.dtrmm(1.0, root, regressors.between[:, :-1].T, lower=True))
            mean, variance = np.zeros(size), np.full(size, permanent)
            mean[regressors.recorded] = gains * solved.mean_residuals
            variance[regressors.recorded] += gains**2 * (of_regression - solved.mean_variances)
            moments["individual"] = mean, variance
        return moments

    def draw(self, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Solve the equations with noise added to the records and to the effects' prior means."""
        regressors, variances, count = self._regressors, _positive(variances), len(variances)
        design, response = regressors.between[:, :-1], regressors.between[:, -1:]
        within, rest = regressors.within[:-1, :-1], regressors.after_scores
        mean_variances, residual = regressors.mean_variances(variances), variances[:, -1]
        precisions = _prior_precisions(regressors, variances)

        def times_equations(columns: Floats, draws: np.ndarray) -> Floats:
            image = design.T @ (design @ columns / mean_variances[:, draws]) + precisions[:, draws] * columns
            image[rest] += within @ columns[rest] / residual[draws]
            return image

        noisy = response + np.sqrt(mean_variances) * rng.standard_normal(mean_variances.shape)
        sides = design.T @ (noisy / mean_variances) + np.sqrt(precisions) * rng.standard_normal(
            precisions.shape
        )
        sides[rest] += regressors.within[:-1, -1:] / residual
        if regressors.within_count:
            sides[rest] += correlated_normals(within, count, rng) / np.sqrt(residual)
        typical_inverse = symmetric_inverse(self.evaluate(np.median(variances, axis=0)).factor)
        effects = conjugate_gradients(times_equations, typical_inverse, sides)

        draws = {self._model.names[term]: effects[block].T for term, block in regressors.blocks.items()}
        draws["components"] = draws["additive"]
        draws["genetic"] = draws["additive"] = draws["components"] @ self._scores[""].T
        least_squares = self._model.least_squares
        draws["fixed"] = least_squares.effects + (least_squares.to_effects @ effects[regressors.fixed]).T
        if regressors.permanent is not None:
            permanent = variances[:, regressors.permanent]
            individual = np.sqrt(permanent) * rng.standard_normal((self._model.terms[0].size, count))
            gains = permanent * np.sqrt(regressors.totals)[:, np.newaxis] / mean_variances
            individual[regressors.recorded] *= np.sqrt(residual / mean_variances)
            individual[regressors.recorded] += gains * (response - design @ effects)
            draws["individual"] = individual.T
        return draws


class _Equations:
    """An `Evaluation`. The response is the equations' last column, so one factorisation also solves them."""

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
    def factor(self) -> Floats:
        return np.asfortranarray(self._bordered[:-1, :-1])

    @cached_property
    def effects(self) -> Floats:
        return linalg.solve_triangular(self.factor, self._bordered[-1, :-1], lower=True, trans="T")

    @property
    def mean_residuals(self) -> Floats:
        return self._regressors.between @ np.append(-self.effects, 1)

    def derivatives(self) -> tuple[Floats, Floats]:
        """With P the restricted precision, from tr(P·σ²ₖVₖ) and the working variates σ²ₖVₖPy."""
        regressors, size = self._regressors, len(self.variances)
        inverse, rest = symmetric_inverse(self.factor), regressors.after_scores
        # A variate is a combination of the columns, plus a shift of the individuals' means.
        combinations, shifts = np.zeros((len(inverse) + 1, size)), np.zeros((len(self.mean_variances), size))
        traces = np.zeros(size)
        for term, block in regressors.blocks.items():
            combinations[block, term] = self.effects[block]
            traces[term] = np.sum(1 - inverse.diagonal()[block] * self._precisions[block])
        if regressors.permanent is not None:
            gains = self.variances[regressors.permanent] * regressors.totals / self.mean_variances
            shifts[:, regressors.permanent] = gains * self.mean_residuals
            absorbed = regressors.cross_product(gains / self.mean_variances, 0)[:-1, :-1]
            traces[regressors.permanent] = gains.sum() - np.vdot(inverse, absorbed)
        # The variates sum to the response, and the traces to the degrees of freedom.
        combinations[-1, -1] = 1
        combinations[:, -1] -= combinations[:, :-1].sum(axis=1)
        shifts[:, -1] -= shifts.sum(axis=1)
        records = len(self.mean_variances) + regressors.within_count
        traces[-1] = records - (len(inverse) - regressors.fixed.start) - traces.sum()

        means = regressors.between @ combinations + shifts
        weighted, within = means / self.mean_variances[:, np.newaxis], regressors.within @ combinations[rest]
        sides = regressors.between.T @ weighted
        sides[rest] += within / self.variances[-1]
        products = means.T @ weighted + combinations[rest].T @ within / self.variances[-1]
        products -= sides[:-1].T @ inverse @ sides[:-1]
        return (traces - products.sum(axis=1)) / self.variances, products / np.outer(*[self.variances] * 2)


def _positive(variances: Floats) -> Floats:
    return np.maximum(variances, 1e-9 * variances.sum(axis=-1, keepdims=True))


def _prior_precisions(regressors: Regressors, variances: Floats) -> Floats:
    precisions = np.zeros((regressors.between.shape[1] - 1, *variances.shape[:-1]))
    for term, block in regressors.blocks.items():
        precisions[block] = 1 / variances[..., term]
    return precisions


def _squared_lengths(columns: Floats) -> Floats:
    return np.einsum("ij,ij->j", columns, columns)
