"""Coordinates in which a posterior of the shares is about round, and the likelihood about polynomial."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.quadrature.mode import Mode


class ShareChart:
    """Whitened log ratios of share + offset: logarithmic where a share matters, bounded where it vanishes.

    `offset` is in units of each share's spread; a larger one makes the coordinates closer to linear.
    """

    def __init__(self, mode: Mode, shares: Floats, weights: Floats, *, offset: float) -> None:
        self._mode, gauged = mode, mode.gauged(shares)
        # The second measure of spread is not swayed by a heavy tail.
        spreads = np.minimum(weights @ np.abs(gauged - weights @ gauged), (weights @ np.sqrt(gauged)) ** 2)
        self._offsets = np.maximum(offset * np.minimum(spreads, mode.floors), 1e-12)
        ratios = self._log_ratios(shares)
        self._centre = weights @ ratios
        sizes, axes = np.linalg.eigh((weights * (ratios - self._centre).T) @ (ratios - self._centre))
        self._whitening = axes / np.sqrt(np.maximum(sizes, 1e-8 * sizes[-1] + 1e-12))

    def __call__(self, shares: Floats) -> Floats:
        return (self._log_ratios(shares) - self._centre) @ self._whitening

    def _log_ratios(self, shares: Floats) -> Floats:
        logs = np.log(self._mode.gauged(shares) + self._offsets)
        return logs[:, :-1] - logs[:, -1:]
