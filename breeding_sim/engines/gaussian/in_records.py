"""A regression solved through the covariance of its rows, for when those are far fewer than its effects."""

from functools import cached_property

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.gaussian.algebra import (
    cholesky_in_place,
    conjugate_gradients,
    squared_lengths,
    symmetric_inverse,
)
from breeding_sim.engines.gaussian.regressors import Regressors
from breeding_sim.engines.gaussian.system import Evaluation

_FEWER = 0.7  # rows for each effect, below which this is the quicker space
_MOST_KERNEL_ENTRIES = 100_000_000


def are_quicker(regressors: Regressors) -> bool:
    """Unless the kernels would also take far more memory than Henderson's equations."""
    individuals, width = regressors.between.shape
    rows = individuals + min(regressors.within_count, len(regressors.within))
    fits = len(regressors.blocks) * rows**2 <= max(_MOST_KERNEL_ENTRIES, 4 * width**2)
    return rows < _FEWER * width and fits


class Rows:
    """Those of `between`, and then as few as have the cross-product `within`."""

    def __init__(self, regressors: Regressors) -> None:
        self.regressors = regressors
        sizes = np.sqrt(np.maximum(regressors.sums_of_squares, 1e-300))
        values, vectors = linalg.eigh(regressors.within / np.outer(sizes, sizes))
        kept = values > 1e-12
        within = np.zeros((kept.sum(), regressors.between.shape[1]))
        within[:, regressors.after_scores] = (vectors[:, kept] * np.sqrt(values[kept])).T * sizes
        rows = np.vstack([regressors.between, within])
        self.random = rows[:, : regressors.fixed.start].copy()
        self.fixed = rows[:, regressors.fixed].copy()
        self.response = rows[:, -1].copy()
        self.empty = regressors.within_count - len(within)  # further rows, with nothing in them
        self.totals = np.append(regressors.totals, np.zeros(len(within)))
        self.kernels = np.empty((len(regressors.blocks), len(rows), len(rows)))
        for kernel, block in zip(self.kernels, regressors.blocks.values(), strict=True):
            np.matmul(rows[:, block], rows[:, block].T, out=kernel)

    def noise(self, variances: Floats) -> Floats:
        """The variance of each row, apart from the regression. For rows of variances, one column each."""
        noise = np.multiply.outer(np.ones(len(self.totals)), variances[..., -1])
        noise[: len(self.regressors.totals)] = self.regressors.mean_variances(variances)
        return noise


class InRecords(Evaluation):
    """It has the methods of `InEffects`. V = L L′ is the rows' covariance, and L⁻¹X = Q R."""

    def __init__(self, rows: Rows, variances: Floats) -> None:
        self._rows, self.variances = rows, variances
        self.mean_variances = rows.regressors.mean_variances(variances)
        self._prior = rows.regressors.effect_variances(variances)
        covariance = np.tensordot(variances[list(rows.regressors.blocks)], rows.kernels, axes=1)
        covariance.flat[:: len(covariance) + 1] += rows.noise(variances)
        self._factor = cholesky_in_place(covariance)
        self._basis, self._triangle = np.linalg.qr(self._whiten(rows.fixed))
        self._response = self._whiten(rows.response)
        self._unexplained = self._response - self._basis @ (self._response @ self._basis)
        self.squares = float(self._unexplained @ self._unexplained)
        self.log_determinant = float(
            2 * np.log(self._factor.diagonal()).sum()
            + 2 * np.log(np.abs(self._triangle.diagonal())).sum()
            + rows.empty * np.log(variances[-1])
        )

    def _whiten(self, columns: Floats, *, transposed: bool = False) -> Floats:
        return linalg.solve_triangular(
            self._factor, columns, lower=True, trans=transposed, check_finite=False
        )

    @cached_property
    def _solution(self) -> Floats:
        """P y, with P the restricted precision."""
        return self._whiten(self._unexplained, transposed=True)

    @cached_property
    def _precision(self) -> Floats:
        of_fixed = self._whiten(self._basis, transposed=True)
        return symmetric_inverse(self._factor) - of_fixed @ of_fixed.T

    @cached_property
    def _whitened(self) -> Floats:
        """L⁻¹ times the rows' covariance with the random effects."""
        return self._whiten(self._rows.random) * self._prior

    @cached_property
    def effects(self) -> Floats:
        fixed = linalg.solve_triangular(self._triangle, self._response @ self._basis)
        return np.append(self._prior * (self._solution @ self._rows.random), fixed)

    @cached_property
    def effect_variances(self) -> Floats:
        whitened = self._whitened
        random = self._prior - squared_lengths(whitened) + squared_lengths(self._basis.T @ whitened)
        return np.append(random, squared_lengths(np.linalg.inv(self._triangle).T))

    def variances_of(self, combinations: Floats, columns: slice) -> Floats:
        """Of each row times the effects of those columns, which hold all of the fixed ones or none."""
        prior, whitened = self._prior[columns], self._whitened[:, columns]
        random, fixed = np.split(combinations.T, [len(prior)])
        explained = whitened @ random
        of_fixed = self._basis.T @ explained
        if len(fixed):
            of_fixed -= linalg.solve_triangular(self._triangle, fixed, trans="T")
        return prior @ random**2 - squared_lengths(explained) + squared_lengths(of_fixed)

    def derivatives(self) -> tuple[Floats, Floats]:
        """From tr(P Vₖ) and the working variates Vₖ P y."""
        rows = self._rows
        solution = self._solution
        precision = self._precision
        regressors, traces = rows.regressors, np.zeros(len(self.variances))
        variates = np.zeros((len(traces), len(solution)))
        loadings = solution @ rows.random
        traces[list(regressors.blocks)] = rows.kernels.reshape(len(rows.kernels), -1) @ precision.ravel()
        for term, block in regressors.blocks.items():
            variates[term] = rows.random[:, block] @ loadings[block]
        if (permanent := regressors.permanent) is not None:
            traces[permanent] = rows.totals @ precision.diagonal()
            variates[permanent] = rows.totals * solution
        traces[-1] = precision.trace() + rows.empty / self.variances[-1]
        variates[-1] = solution
        return traces - variates @ solution, variates @ precision @ variates.T

    def effects_near(self, variances: Floats, rng: np.random.Generator | None) -> Floats:
        """A draw is one of the prior, plus the mean for what it and its noise leave of the records."""
        rows = self._rows
        prior = rows.regressors.effect_variances(variances)
        noise = rows.noise(variances)
        random = np.zeros(prior.shape)
        left = np.repeat(rows.response[:, np.newaxis], len(variances), axis=1)
        if rng:
            random = np.sqrt(prior) * rng.standard_normal(prior.shape)
            left -= rows.random @ random + np.sqrt(noise) * rng.standard_normal(noise.shape)

        def times_covariance(columns: Floats, draws: Integers) -> Floats:
            return rows.random @ (prior[:, draws] * (rows.random.T @ columns)) + noise[:, draws] * columns

        # P is blind to the fixed effects, so the steps stay among the contrasts.
        solutions = conjugate_gradients(times_covariance, self._precision, left)
        fitted = prior * (rows.random.T @ solutions)
        fixed = np.linalg.lstsq(rows.fixed, left - rows.random @ fitted - noise * solutions)[0]
        return np.vstack([random + fitted, fixed])
