"""Setting each record against the others that share its effects, so that those effects cancel."""

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from breeding_sim.arrays import Floats, Integers


class Within:
    """Contrasts each record with what weighted least squares on the others makes of some effects."""

    def __init__(self, effects: Floats, weights: Floats) -> None:
        self._weights, roots = weights, np.sqrt(weights)[:, np.newaxis]
        columns = roots * effects
        columns /= np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        self._basis = orth(columns, rcond=1e-9) / roots  # orthonormal under the weights
        left = 1 - weights * np.sum(self._basis**2, axis=1)
        # The only record of a level is all that shows its effect, and so is compared with nothing.
        self.scored = left > 1e-8
        self.freedom = len(weights) - self._basis.shape[1]
        self._left = np.where(self.scored, left, np.nan)

    def residuals(self, values: Floats) -> Floats:
        """Along the last axis, what the effects leave."""
        return values - (values * self._weights) @ self._basis @ self._basis.T

    def contrasts(self, values: Floats) -> Floats:
        return self.residuals(values) / self._left

    def residual_variance(self) -> Floats:
        """Of the contrasts, for a residual variance of one."""
        return 1 / (self._weights * self._left)

    def effect_variance(self, levels: Integers, sds: Floats) -> Floats:
        """Of the contrasts, if the records' levels have independent effects with these sds."""
        basis, design = self._basis, sparse.csr_array((sds, (np.arange(len(levels)), levels)))
        totals = design.T @ (self._weights[:, np.newaxis] * basis)
        change = np.sum(basis * (basis @ (totals.T @ totals) - 2 * (design @ totals)), axis=1)
        return np.maximum(sds**2 + change, 0) / self._left**2
