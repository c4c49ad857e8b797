"""The model along a ray: the terms keep their ratios while their share against the residual varies.

One rotation makes the covariance tridiagonal along the whole ray.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import interpolate, special

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target, summed_covariances
from breeding_sim.engines.quadrature.cloud import at_best_total
from breeding_sim.engines.quadrature.tridiagonal import Factors, Tridiagonal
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


class Ray:
    def __init__(self, records: RotatedRecords, direction: Floats) -> None:
        self._records, self._direction = records, direction
        terms, size, _ = records.covariances.shape
        mixture = (direction @ records.covariances.reshape(terms, -1)).reshape(size, size)
        self._mixture = Tridiagonal(mixture)
        self._contrasts = self._mixture.turn(records.contrasts[:, np.newaxis])[:, 0]

    def likelihood(self, stations: Stations) -> Floats:
        """The two values of a `Likelihood` × stations."""
        return self._likelihood(stations.logits)

    def solution(self, logits: Floats, weights: Floats) -> Floats:
        """Terms × contrasts: each one's variance times the solved contrasts, summed over explained shares."""
        summed = self._factors(logits).solutions @ (weights * special.expit(logits))
        return np.outer(self._direction, self._mixture.turn(summed[:, np.newaxis], back=True))

    def likeliest_solution(self) -> Floats:
        """At the explained share of highest likelihood, which ever finer grids close in on."""
        logits = np.linspace(ENDS[0], ENDS[1], 69)
        for _ in range(6):
            best = self._likelihood(logits)[0].argmax()
            logits = np.linspace(logits[max(best - 1, 0)], logits[min(best + 1, len(logits) - 1)], 21)
        return self.solution(logits[10:11], np.ones(1))

    def write_moments(
        self, targets: Mapping[str, Target], stations: Stations, into: Mapping[str, Floats]
    ) -> None:
        """At a total variance of one, in the layout that `Rules` takes, with stations for nodes."""
        factors = self._factors(stations.logits)
        for_means = stations.explained * factors.solutions.T
        for_variances = stations.explained**2
        shares = stations.shares(self._direction[np.newaxis])[0]
        turned = summed_covariances(targets, self._direction, self._mixture.turn)
        for name, columns in turned.items():
            means, squares, variances = into[name]
            np.square(np.matmul(for_means, columns, out=means), out=squares)
            learnt = for_variances * factors.quadratic_forms(columns)
            np.subtract(targets[name].prior_variance(shares), learnt, out=variances)

    def _likelihood(self, logits: Floats) -> Floats:
        records = self._records
        factors = self._factors(logits)
        residual = special.expit(-logits)
        log_determinant = records.noise_count * np.log(residual) - np.log(factors.precisions).sum(axis=0)
        squares = self._contrasts @ factors.solutions + records.noise_squares / residual
        return at_best_total(log_determinant, squares, records.degrees_of_freedom).T

    def _factors(self, logits: Floats) -> Factors:
        return self._mixture.factorise(special.expit(logits), special.expit(-logits), self._contrasts)
