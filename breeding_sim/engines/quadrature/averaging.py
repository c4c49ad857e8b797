"""From a target's exact moments at the nodes to its posterior. Both integration schemes end here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.quadrature.cloud import Cloud
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.model import Model

# Where a target's share is cut into the components of its mixture: finer towards both tails.
_CUTS = (1 - np.cos(np.pi * np.arange(1, 12) / 12)) / 2
SLICES = len(_CUTS) + 1


@dataclass(frozen=True, eq=False)
class Integrated:
    values: Mapping[str, NormalMixture]
    mean_variances: Floats
    # Can be costly, and only the variances' spread and draws need it. None if it misses this posterior.
    cloud: Callable[[], Cloud | None]
    error: float
    factorisations: int
    # From the same nodes and any that it lacks, for this model under another prior. None if that fails.
    reweigh: Callable[[Model, QuadratureOptions], "Integrated | None"]


@dataclass(frozen=True, eq=False)
class Rules:
    """Rows of weights on the nodes, for moments that come in blocks of consecutive nodes.

    A block is (mean, squared mean, variance) × nodes × elements.
    A conditional mean depends on the shares alone, and takes `plain`. A conditional variance grows with
    the total variance, which `scaled` includes.
    """

    plain: Floats
    scaled: Floats

    def mean_and_sd(self, moments: Sequence[Floats]) -> Floats:
        """2 × rows × elements."""
        mean, variance = self._mean_and_variance(moments)
        return np.stack([mean, np.sqrt(np.maximum(variance, 0))])

    def mixture(
        self, moments: Sequence[Floats], offset: Floats | float, degrees_of_freedom: int
    ) -> NormalMixture:
        """Each row is a slice of the posterior, and becomes two components with its mean and variance.

        The two differ in width as the uncertain total variance makes them.
        """
        kept = self.plain.sum(axis=1) > 1e-12
        masses = self.plain[kept].sum(axis=1)
        mean, variance = Rules(self.plain[kept], self.scaled[kept])._mean_and_variance(moments)
        # Interpolation can take a vanishing variance just below zero; mending that must not add to the sum.
        mended = np.maximum(variance, 1e-300)
        mended *= np.maximum(masses @ variance, 0) / (masses @ mended)
        spread = np.sqrt(2 / degrees_of_freedom)
        sds = np.sqrt(np.vstack([mended * (1 - spread), mended * (1 + spread)]))
        return NormalMixture(offset + np.vstack([mean, mean]), sds, np.tile(masses / masses.sum() / 2, 2))

    def _mean_and_variance(self, moments: Sequence[Floats]) -> tuple[Floats, Floats]:
        rules, start = np.stack([self.plain, self.plain, self.scaled]), 0
        sums = np.zeros((3, len(self.plain), moments[0].shape[2]))
        for block in moments:
            sums += rules[:, :, start : start + block.shape[1]] @ block
            start += block.shape[1]
        mean, square, variance = sums / self.plain.sum(axis=1, keepdims=True)
        return mean, variance + square - mean**2


def slice_of(shares: Floats, weights: Floats) -> Integers:
    """Cut points into `SLICES` by their share. A fine histogram of the logits spares a sort."""
    logits = np.log((shares + 1e-7) / (1 - shares + 1e-7))
    levels = ((logits + 17) * 100).astype(int)
    masses = np.bincount(levels.ravel(), weights.ravel())
    return np.searchsorted(_CUTS, np.cumsum(masses) - masses / 2)[levels]


def largest_change(best: Mapping[str, Floats], others: Mapping[str, Floats]) -> Floats:
    """For each row of `others`, how far any genetic mean or sd is from the first row of `best`.

    The unit is the typical posterior sd of a genetic value.
    """
    changes = [np.abs(others[name] - best[name][:, :1]).max(axis=(0, 2)) for name in EFFECTS if name in best]
    return np.max(changes, axis=0) / best["genetic"][1, 0].mean()
