"""The model along a ray: the terms keep their ratios while their share against the residual varies.

One eigendecomposition makes the covariance diagonal along the whole ray.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import interpolate, linalg, special

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target, summed_covariances
from breeding_sim.engines.quadrature.cloud import at_best_total
from breeding_sim.model.rotation import RotatedRecords

ENDS = np.array([-17.0, 17.0])  # in logits; the likelihood no longer changes beyond
_STRETCH = 2.5


@dataclass(frozen=True)
class Stations:
    """Logits of the explained share: midpoints of equal steps in a coordinate that widens in the tails."""

    count: int

    @cached_property
    def logits(self) -> Floats:
        return _STRETCH * np.sinh(self._step * (np.arange(self.count) - (self.count - 1) / 2))

    @cached_property
    def widths(self) -> Floats:
        return self._step * np.hypot(_STRETCH, self.logits)

    @cached_property
    def explained(self) -> Floats:
        return special.expit(self.logits)[:, np.newaxis]

    @cached_property
    def residual(self) -> Floats:
        return special.expit(-self.logits)[:, np.newaxis]

    @cached_property
    def for_moments(self) -> "Stations":
        """Fewer: moments change far more slowly along a ray than the posterior's density does."""
        return Stations(max(5 * self.count // 12, 10))

    def position(self, logits: Floats) -> Floats:
        """As a fractional index."""
        index = np.arcsinh(logits / _STRETCH) / self._step + (self.count - 1) / 2
        return np.clip(index, 0, self.count - 1)

    def shares(self, directions: Floats) -> Floats:
        """Directions × stations × (terms, then the residual)."""
        shares = np.empty((len(directions), self.count, directions.shape[1] + 1))
        shares[..., :-1] = directions[:, np.newaxis] * self.explained
        shares[..., -1:] = self.residual
        return shares

    @property
    def _step(self) -> float:
        return 2 * np.arcsinh(ENDS[1] / _STRETCH) / self.count


@cache
def moment_splines(stations: Stations, degree: int) -> Floats:
    """Weights that interpolate the moments: stations × those for the moments."""
    sparse = stations.for_moments
    spline = interpolate.make_interp_spline(np.arange(sparse.count), np.eye(sparse.count), k=degree)
    return spline(sparse.position(stations.logits))


@dataclass(frozen=True, eq=False)
class Profile:
    """What a ray has at its stations."""

    likelihood: Floats  # the two values of a `Likelihood` × stations
    moments: Mapping[str, Floats]  # blocks for `Rules`, at a total variance of one and `for_moments`


class Ray:
    def __init__(self, records: RotatedRecords, direction: Floats) -> None:
        self._records, self._direction = records, direction
        terms, size, _ = records.covariances.shape
        mixture = (direction @ records.covariances.reshape(terms, -1)).reshape(size, size)
        eigenvalues, self._axes = linalg.eigh(mixture.T, driver="evd", overwrite_a=True, check_finite=False)
        self._eigenvalues = np.maximum(eigenvalues, 0)
        self._contrasts = records.contrasts @ self._axes

    def profile(self, targets: Mapping[str, Target], stations: Stations) -> Profile:
        return Profile(self._likelihood(stations), self._moments(targets, stations.for_moments))

    def _likelihood(self, stations: Stations) -> Floats:
        records, residual = self._records, stations.residual[:, 0]
        spectra = stations.explained * self._eigenvalues + stations.residual
        log_determinant = np.log(spectra).sum(axis=1) + records.noise_count * np.log(residual)
        squares = (1 / spectra) @ self._contrasts**2 + records.noise_squares / residual
        return at_best_total(log_determinant, squares, records.degrees_of_freedom).T

    def _moments(self, targets: Mapping[str, Target], stations: Stations) -> dict[str, Floats]:
        gains = stations.explained / (stations.explained * self._eigenvalues + stations.residual)
        for_means, for_variances = gains * self._contrasts, gains * stations.explained
        shares = stations.shares(self._direction[np.newaxis])[0]
        turned = summed_covariances(targets, self._direction, lambda columns: self._axes.T @ columns)
        blocks = {}
        for target, columns in {targets[name]: columns for name, columns in turned.items()}.items():
            blocks[target] = block = np.empty((3, stations.count, target.size))
            np.square(np.matmul(for_means, columns, out=block[0]), out=block[1])
            np.subtract(target.prior_variance(shares), for_variances @ columns**2, out=block[2])
        return {name: blocks[target] for name, target in targets.items()}
