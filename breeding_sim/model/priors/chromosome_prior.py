"""The prior of a model whose additive variance is split among chromosomes.

The model's own prior decides the terms' variances. A chromosome's share of the additive one is in proportion
to its share of the markers' variance, times exp(spread × a standard logistic variable). The spread has an
exponential prior, whose mode at zero is the model without chromosomes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.base import Prior


class Apportioned(NamedTuple):
    """What coordinates stand for. Each array has a row for each point."""

    variances: Floats  # of the model's terms
    shares: Floats  # of the first of those, by chromosome
    spread: Floats
    energy: Floats  # minus the log density of the coordinates


@dataclass(frozen=True, eq=False)
class ChromosomePrior:
    """In coordinates: the scores of `terms`, a log scale, the spread's score, and the chromosomes'."""

    terms: Prior
    gauge: Floats  # the scale is the variances' sum with these weights
    marker_shares: Floats
    median_spread: float

    @property
    def size(self) -> int:
        return len(self.terms.names) + 1 + len(self.marker_shares)

    def __call__(self, coordinates: Floats) -> Apportioned:
        count = len(self.terms.names)
        shares = self.terms.shares(coordinates[:, : count - 1])
        scales = coordinates[:, count - 1]
        energy = np.einsum("ij,ij->i", coordinates, coordinates) / 2
        if (totals := self.terms.known_totals(shares)) is None:  # otherwise its coordinate is idle
            totals, energy = np.exp(scales) / (shares @ self.gauge), energy - scales**2 / 2
        energy -= self.terms.log_total_density(shares, totals)
        spread = -special.log_ndtr(-coordinates[:, count]) * self.median_spread / np.log(2)
        # Logistic tails let one chromosome stand out while the others stay near their shares.
        scores = coordinates[:, count + 1 :]
        tails = special.ndtr(-np.abs(scores))
        logistic = np.sign(scores) * np.log((1 - tails) / tails) * np.sqrt(3) / np.pi
        logs = spread[:, np.newaxis] * logistic
        weights = self.marker_shares * np.exp(logs - logs.max(axis=1, keepdims=True))
        return Apportioned(
            shares * totals[:, np.newaxis], weights / weights.sum(axis=1, keepdims=True), spread, energy
        )

    def of_effects(self, split: Apportioned) -> Floats:
        """The terms' variances, with the first replaced by what it would be if all were like a chromosome."""
        return np.hstack([split.variances[:, :1] * split.shares / self.marker_shares, split.variances[:, 1:]])
