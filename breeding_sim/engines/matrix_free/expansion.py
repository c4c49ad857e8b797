"""The likelihood of a large model near one set of variances, from a few dozen contrasts.

Among them are the solved response and the solved working variates, so y′V⁻¹y is right to the third order.
The whitened response serves as a probe of the log determinant, which gives it the curvature of the average
information. What that leaves of its true slopes is added, each as the logarithm that a term would give if
all its eigenvalues were equal. docs/algorithms.md has the formulas.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import (
    cholesky,
    log_determinant_slopes,
    symmetric_inverse,
    with_some_residual,
)
from breeding_sim.engines.matrix_free.iterative import Projected


class Whole:
    """An `Evaluator` that has all the contrasts, and needs no expansion."""

    def __init__(self, covariances: Floats, contrasts: Floats, noise: tuple[int, float]) -> None:
        self.covariances = covariances
        self.contrasts = contrasts
        self.noise = noise
        self.size = len(contrasts)

    def evaluate(self, variances: Floats) -> Projected:
        return _WholePoint(self, variances)


class Expansion(Whole):
    """`traces` are the slopes of the log determinant at the `centre`, without the noise."""

    def __init__(
        self, covariances: Floats, contrasts: Floats, centre: Floats, traces: Floats, noise: tuple[int, float]
    ) -> None:
        super().__init__(covariances, contrasts, noise)
        self._centre, self._traces = centre, traces
        whitening = linalg.solve_triangular(cholesky(covariances, centre), np.eye(self.size), lower=True)
        self._whitened = whitening @ np.concatenate([covariances, [np.eye(self.size)]]) @ whitening.T
        self._probe = whitening @ contrasts
        images = self._whitened @ self._probe
        probed = images @ self._probe
        self._excess = traces - probed
        # Each variance plus the others that blur its term.
        self._spans = np.maximum(probed / np.sum(images**2, axis=1), (1 + 1e-9) * centre)

    def evaluate(self, variances: Floats) -> Projected:
        return _Point(self, variances)

    def log_determinant(self, variances: Floats) -> "_WithSlopes":
        """Up to a constant. The scale of the variances is taken out first, as its effect is known."""
        degrees = self._traces @ self._centre
        scale = self._traces @ variances / degrees
        scaled = variances / scale
        sizes, axes = np.linalg.eigh(np.tensordot(scaled, self._whitened, axes=1))
        sizes, probe = np.maximum(sizes, 1e-12), self._probe @ axes
        growth = 1 + (scaled - self._centre) / self._spans
        value = probe**2 @ np.log(sizes) + (self._excess * self._spans) @ np.log(growth)
        # The derivative of a matrix's logarithm is by the divided differences of its eigenvalues.
        gaps = sizes / sizes[:, np.newaxis] - 1
        gaps[gaps == 0] = 1e-16
        differences = np.outer(probe / sizes, probe) * np.log1p(np.maximum(gaps, 1e-15 - 1)) / gaps
        slopes = np.tensordot(self._whitened, axes @ differences @ axes.T) + self._excess / growth
        slopes += self._traces * (1 - slopes @ scaled / degrees)
        return _WithSlopes(value + degrees * np.log(scale), slopes / scale)


class _WithSlopes(NamedTuple):
    value: float
    slopes: Floats


class _WholePoint(Projected):
    def __init__(self, whole: Whole, variances: Floats) -> None:
        super().__init__(
            whole.covariances, whole.contrasts[:, np.newaxis], with_some_residual(variances), *whole.noise
        )

    def _log_determinant(self) -> float:
        return 2 * np.log(self._factor[0].diagonal()).sum()

    def _traces(self) -> Floats:
        return log_determinant_slopes(self._covariances, symmetric_inverse(self._factor[0]))


class _Point(_WholePoint):
    def __init__(self, expansion: Expansion, variances: Floats) -> None:
        super().__init__(expansion, variances)
        self._expansion = expansion

    @cached_property
    def _expanded(self) -> _WithSlopes:
        return self._expansion.log_determinant(self.variances)

    def _log_determinant(self) -> float:
        return self._expanded.value

    def _traces(self) -> Floats:
        return self._expanded.slopes
