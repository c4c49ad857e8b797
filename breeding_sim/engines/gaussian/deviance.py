"""Minus twice the log likelihood of the variances, up to a constant, with its derivatives."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import cholesky, symmetric_inverse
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
            response = np.append(response, self.whitening @ (self.records.least_squares - fixed))
        leading = np.asfortranarray(factor[: len(response), : len(response)])
        return Point(self, variances, factor, leading, response)


class Point:
    def __init__(
        self, deviance: Deviance, variances: Floats, factor: Floats, leading: Floats, response: Floats
    ) -> None:
        self.variances, self._deviance, self._factor, self._leading = variances, deviance, factor, leading
        records, residual = deviance.records, variances[-1]
        self.solution, _ = linalg.lapack.dpotrs(leading, response, lower=True)
        self.squares = float(response @ self.solution + records.noise_squares / residual)
        self.log_determinant = 2 * np.log(factor.diagonal()).sum() + records.noise_count * np.log(residual)

    @property
    def value(self) -> float:
        return self.log_determinant + self.squares

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient, and twice the average information, which is never indefinite."""
        covariances, records = self._deviance.covariances, self._deviance.records
        size, residual = len(self.solution), self.variances[-1]
        images = np.vstack([covariances[:, :size, :size] @ self.solution, self.solution])
        inverse = symmetric_inverse(self._factor)
        traces = covariances.reshape(len(covariances), -1) @ inverse.ravel(order="K")
        of_noise = (records.noise_count - records.noise_squares / residual) / residual
        whitened = linalg.solve_triangular(self._leading, images.T, lower=True, check_finite=False)
        curvature = whitened.T @ whitened
        curvature[-1, -1] += records.noise_squares / residual**3
        return np.append(traces, inverse.trace() + of_noise) - images @ self.solution, curvature
