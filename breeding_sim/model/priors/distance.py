"""How far a split's covariance w·M₁ + (1 − w)·M₂ is from its base: √(2 · Kullback–Leibler divergence)."""

from functools import cached_property

import numpy as np
from scipy import linalg, special

from breeding_sim.arrays import Floats
from breeding_sim.data.symmetric import PivotedRoot

_NEGLIGIBLE = 1e-9


def split_eigenvalues(first: Floats, second: Floats) -> Floats:
    """The eigenvalues of (M₁ + M₂)⁻¹M₁, outside the null space of M₁ + M₂."""
    total = first + second
    # Both matrices vanish on that null space, so any coordinates that complete it will do.
    root = PivotedRoot(total, _NEGLIGIBLE * total.trace())
    whitened, _ = linalg.lapack.dsygst(first[np.ix_(root.basis, root.basis)], root.triangle, lower=True)
    return linalg.eigvalsh(whitened, lower=True, driver="ev", check_finite=False)


class Distance:
    """The distance as a function of logit w."""

    def __init__(self, eigenvalues: Floats, base: float) -> None:
        snapped = np.select([eigenvalues < _NEGLIGIBLE, eigenvalues > 1 - _NEGLIGIBLE], [0, 1], eigenvalues)
        if np.all(np.abs(snapped - 0.5) < 1e-6):
            # Equal matrices have no distance; nearly equal ones all give the same prior, |w − base|.
            snapped = np.array([0.499, 0.501])
        self._eigenvalues, self._counts = np.unique(snapped, return_counts=True)
        self._base = base
        self._at_base = base * self._eigenvalues + (1 - base) * (1 - self._eigenvalues)
        # From a singular base every w is infinitely far; the prior's limit has distance √w.
        self._singular_base = bool(np.any(self._at_base == 0))
        self.ends: tuple[float, float] = tuple(self(np.array([-np.inf, np.inf])))

    def __call__(self, logit: Floats) -> Floats:
        if self._singular_base:
            return np.exp(special.log_expit(logit) / 2)
        excess = self._offset(logit)[..., np.newaxis] * self._contrast
        terms = excess - (self._log_mixture(logit) - np.log(self._at_base))
        cancelling = np.abs(excess) < 1e-3
        small = excess[cancelling]
        terms[cancelling] = small**2 * (1 / 2 - small * (1 / 3 - small / 4))
        return np.sqrt(terms @ self._counts)

    def log_slope(self, logit: Floats) -> Floats:
        """log |d distance / d logit|."""
        log_share, log_rest = special.log_expit(logit), special.log_expit(-logit)
        if self._singular_base:
            return log_share / 2 + log_rest - np.log(2)
        # Each eigenvalue adds (r − 1)(2t − 1)/s, and r − 1 is the offset times the contrast.
        scaled = np.exp((log_share + log_rest)[..., np.newaxis] - self._log_mixture(logit))
        curvature = self._contrast**2
        offset, distance = np.abs(self._offset(logit)), self(logit)
        at_base = np.full_like(distance, np.sqrt(2 / (curvature @ self._counts)))
        offset_per_distance = np.divide(offset, distance, out=at_base, where=distance > 0)
        return np.log(offset_per_distance * ((scaled * curvature * self._at_base) @ self._counts) / 2)

    @cached_property
    def _contrast(self) -> Floats:
        return (2 * self._eigenvalues - 1) / self._at_base

    def _offset(self, logit: Floats) -> Floats:
        return special.expit(logit) - self._base

    def _log_mixture(self, logit: Floats) -> Floats:
        share = special.expit(logit)[..., np.newaxis]
        rest = special.expit(-logit)[..., np.newaxis]
        with np.errstate(divide="ignore"):
            return np.log(share * self._eigenvalues + rest * (1 - self._eigenvalues))
