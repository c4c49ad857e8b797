"""Sampled marker effects, which give genetic values for any genotypes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from breeding_sim.arrays import Floats

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.genotypes import Genotypes
    from breeding_sim.data.markers import Markers


@dataclass(frozen=True, eq=False)
class MarkerEffects:
    """Of one copy of each counted allele. Joint draws are `mean` + `deviation_unit` × `deviations`."""

    mean: Floats
    sd: Floats
    inclusion: Floats  # the posterior probability of any effect
    deviations: Floats  # draws × markers, in half precision
    deviation_unit: float

    def genetic_draws(self, markers: Markers, aligned: Genotypes) -> Floats:
        """Draws × individuals, for the training genotypes or those that `match_markers` has aligned."""
        mean, deviations = np.zeros(len(aligned.ids)), np.zeros((len(self.deviations), len(aligned.ids)))
        for block, dosages in aligned.blocks():
            codes = markers.centre(dosages, block, "additive")
            mean += codes @ self.mean[block]
            deviations += self.deviations[:, block].astype(np.float32) @ codes.T.astype(np.float32)
        return mean + self.deviation_unit * (deviations - deviations.mean(axis=0))
