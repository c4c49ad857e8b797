"""Minus twice the log likelihood of the variances, up to a constant, with its derivatives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import cholesky, routine
from breeding_sim.engines.gaussian.system import Evaluation
from breeding_sim.model.rotation import RotatedRecords


@dataclass(frozen=True, eq=False)
class Deviance:
    """The restricted likelihood sees the contrasts. The full one also sees the least-squares estimates."""

    records: RotatedRecords
    covariances: Floats  # of the contrasts, then of any whitened least-squares estimates
    whitening: Floats  # makes the residual's part of those estimates' errors independent

    @classmethod
    def of(cls, records: RotatedRecords, *, restricted: bool) -> Self:
        whitening = np.linalg.inv(np.linalg.cholesky(records.least_squares_variances[-1]))
        if restricted:
            return cls(records, records.covariances, whitening)
        between = records.least_squares_covariances @ whitening.T
        within = whitening @ records.least_squares_variances[:-1] @ whitening.T
        return cls(records, np.block([[records.covariances, between], [between.mT, within]]), whitening)

    @property
    def observations(self) -> int:
        return self.covariances.shape[1] + self.records.noise_count

    def at(self, variances: Floats, fixed: Floats | None = None) -> "Point":
        """The fixed effects are at their best unless they are given."""
        factor = cholesky(self.covariances, variances)
        response = self.records.contrasts
        if fixed is not None:
            response = np.concatenate([response, self.whitening @ (self.records.least_squares - fixed)])
        leading = np.asfortranarray(factor[: len(response), : len(response)])
        return Point(self, variances, factor, leading, response)


class Point(Evaluation):
    def __init__(
        self, deviance: Deviance, variances: Floats, factor: Floats, leading: Floats, response: Floats
    ) -> None:
        self.variances, self._deviance, self._factor, self._leading = variances, deviance, factor, leading
        records, residual = deviance.records, variances[-1]
        self.solution, _ = routine("potrs", leading)(leading, response, lower=True)
        self.squares = float(response @ self.solution + records.noise_squares / residual)
        of_factor = np.log(factor.diagonal(), dtype=float).sum()
        self.log_determinant = 2 * of_factor + records.noise_count * np.log(residual)

    @property
    def fixed_gradient(self) -> Floats:
        """In the fixed effects, if they were given."""
        return -2 * self.solution[len(self._deviance.records.contrasts) :] @ self._deviance.whitening

    def whiten(self, columns: Floats) -> Floats:
        """So that their squared lengths are quadratic forms of the inverse covariance."""
        return routine("trsm", self._leading)(1.0, self._leading, columns, lower=True)

    def gradient(self) -> Floats:
        """In the variances."""
        covariances, records = self._deviance.covariances, self._deviance.records
        residual = self.variances[-1]
        # One triangle of a symmetric matrix gives its traces with others, if its diagonal is halved.
        triangle = routine("potri", self._factor)(self._factor, lower=True)[0].ravel(order="K")
        diagonal = triangle[:: len(self._factor) + 1]
        diagonal /= 2
        slopes = self._images @ -self.solution.astype(float)
        slopes[:-1] += 2 * (covariances.reshape(len(covariances), -1) @ triangle)
        slopes[-1] += 2 * diagonal.sum() + (records.noise_count - records.noise_squares / residual) / residual
        return slopes

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient, and twice the average information, which is never indefinite."""
        whitened = linalg.solve_triangular(self._leading, self._images.T, lower=True, check_finite=False)
        curvature = np.matmul(whitened.T, whitened, dtype=float)
        curvature[-1, -1] += self._deviance.records.noise_squares / self.variances[-1] ** 3
        return self.gradient(), curvature

    @cached_property
    def _images(self) -> Floats:
        size = len(self.solution)
        return np.concatenate([self._deviance.covariances[:, :size, :size] @ self.solution, [self.solution]])
