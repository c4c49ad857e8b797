"""How much of the genome the called markers leave out. Shares are relative to the variance that they reach.

docs/mathematics.md derives the rules.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from breeding_sim.arrays import Floats, Integers

if TYPE_CHECKING:
    from breeding_sim.data.genotypes import Genotypes
    from breeding_sim.data.markers import Markers

_SAMPLED_MARKERS = 4000
_SAMPLED_INDIVIDUALS = 400
_FEWEST_SEGMENTS = 30  # about the length of a genome in Morgans, which even one family has
_NEGLIGIBLE = 0.15  # segments per marker: at that density markers interpolate the genes between them
_NOT_ABSORBED = 0.5  # in simulations, the fitted variances take up the other half of what lies between


@dataclass(frozen=True, eq=False)
class MarkerReach:
    between_markers: float  # the share of the genes that lie too far from any marker
    sample: Integers  # of the markers
    weights: Floats  # each sampled marker's share of their variance
    typical_missing: float  # the training individuals' mean of the weights of their missing calls
    redundancy: float  # how much of the differences in relationship other markers would show too

    @classmethod
    def of(cls, markers: Markers) -> Self:
        rng, count = np.random.default_rng(0), len(markers.mean_dosage)
        sample = np.sort(rng.permutation(count)[:_SAMPLED_MARKERS])
        rows = np.sort(rng.permutation(len(markers.genotypes.ids))[:_SAMPLED_INDIVIDUALS])
        sampled = markers.genotypes.of_markers(sample).of_individuals(rows)
        dosages = np.hstack([block for _, block in sampled.blocks()])
        means = markers.mean_dosage[sample]
        weights = means * (2 - means) / np.sum(means * (2 - means))
        missing = float(np.isnan(dosages).mean(axis=0) @ weights)

        linked, chance = _relationship_variances(np.nan_to_num(dosages - means.astype(np.float32)))
        # Markers that share no more than chance would give say nothing about the number of segments.
        measurable = linked > 6 * chance / len(rows)
        segments = max((1 - missing) ** 2 / linked if measurable else 0, _FEWEST_SEGMENTS)
        redundancy = linked / (linked + chance * len(sample) / count) if measurable else 0
        between = _NOT_ABSORBED * max(segments / count - _NEGLIGIBLE, 0.0)
        return cls(between, sample, weights, missing, redundancy)

    def uncalled(self, genotypes: Genotypes) -> Floats:
        """The share that each individual's missing calls hide. They are at the training markers.

        Where markers are redundant, the model's variance already makes up for the typical loss.
        """
        missing = np.zeros(len(genotypes.ids))
        for block, dosages in genotypes.of_markers(self.sample).blocks():
            missing += np.isnan(dosages) @ self.weights[block]
        return np.maximum(missing - self.redundancy * self.typical_missing, 0) / (1 - self.typical_missing)


def _relationship_variances(codes: Floats) -> tuple[float, float]:
    """Of the relationships between individuals: the part from pairs of markers, and from single ones."""
    count, codes = len(codes), codes - codes.mean(axis=0)
    products, squares = (codes @ codes.T).astype(float), (codes**2).astype(float)
    scale = products.trace() ** 2 * (count - 1) / count
    if scale == 0:
        return 0, 1
    # Centring makes the mean relationship -1 / (count - 1).
    whole = (np.sum(products**2) - np.sum(products.diagonal() ** 2)) / scale - (count - 1) ** -2.0
    chance = (np.sum(squares.sum(axis=0) ** 2) - np.sum(squares**2)) / scale
    return float(whole - chance), float(chance)
