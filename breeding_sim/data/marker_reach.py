"""How much of the genome the called markers leave out. Shares are relative to the variance that they reach.

docs/mathematics.md derives the rules.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import Genotypes

if TYPE_CHECKING:
    from breeding_sim.data.markers import Markers

_SAMPLED_MARKERS = 4000
_SAMPLED_INDIVIDUALS = 400
_FEWEST_SEGMENTS = 30  # about the length of a genome in Morgans, which even one family has
# Unlinked markers imply this many segments less their own number: many may be the genes themselves.
_UNLINKED = 130
_NEGLIGIBLE = 0.15  # segments per marker: at that density markers interpolate the genes between them
_NOT_ABSORBED = 0.5  # in simulations, the fitted variances take up the other half of what lies between


@dataclass(frozen=True, eq=False)
class MarkerReach:
    between_markers: float  # the share of the genes that lie too far from any marker
    sample: Integers  # of the markers
    weights: Floats  # each sampled marker's share of their variance
    typical_called: float  # of a training individual's weights: the unit of the model's variances
    enough_called: float  # linked markers stand in for each other, so the model makes up for this much

    @classmethod
    def of(cls, markers: Markers) -> Self:
        rng, count = np.random.default_rng(0), len(markers.mean_dosage)
        sample = np.sort(rng.permutation(count)[:_SAMPLED_MARKERS])
        rows = np.sort(rng.permutation(len(markers.genotypes.ids))[:_SAMPLED_INDIVIDUALS])
        sampled = markers.genotypes.of_markers(sample).of_individuals(rows)
        dosages = np.hstack([block for _, block in sampled.thin_blocks()])
        means = markers.mean_dosage[sample]
        weights = means * (2 - means) / np.sum(means * (2 - means))
        called = np.maximum(~np.isnan(dosages) @ weights, weights.min())

        linked, chance = _relationship_variances(np.nan_to_num(dosages - means.astype(np.float32)))
        # Markers that share no more than chance would give say nothing about the number of segments.
        measurable = linked > 6 * chance / len(rows)
        segments = max(called.mean() ** 2 / linked if measurable else _UNLINKED - count, _FEWEST_SEGMENTS)
        redundancy = linked / (linked + chance * len(sample) / count) if measurable else 0
        between = _NOT_ABSORBED * max(segments / count - _NEGLIGIBLE, 0.0)
        # The best-called individuals decide the size of the markers' effects.
        enough = 1 - redundancy * (1 - np.average(called, weights=called))
        return cls(between, sample, weights, float(np.exp(np.log(called).mean())), float(enough))

    def uncalled(self, genotypes: Genotypes) -> Floats:
        """The share that each individual's missing calls hide. They are at the training markers."""
        missing = np.zeros(len(genotypes.ids))
        for block, dosages in genotypes.of_markers(self.sample).thin_blocks():
            missing += np.isnan(dosages) @ self.weights[block]
        lacking = np.maximum(missing - (1 - self.enough_called), 0)
        return self.enough_called * lacking / self.typical_called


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
