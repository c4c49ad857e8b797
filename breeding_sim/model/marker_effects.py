"""Sampled marker effects, which give genetic values for any genotypes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from breeding_sim.arrays import Floats

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.genotypes import Genotypes
    from breeding_sim.data.markers import Markers
    from breeding_sim.data.relationships import MarkerTerm


@dataclass(frozen=True, eq=False)
class MarkerEffects:
    """Of one copy of each counted allele or, for dominance, of being heterozygous.

    Joint draws are `mean` + `deviation_unit` × `deviations`.
    """

    mean: Floats
    sd: Floats
    deviations: Floats  # draws × markers, in half precision
    deviation_unit: float
    inclusion: Floats | None = None  # the posterior probability of any effect, where that can be none
    variance: float | None = None  # of the term
    prior_share: float | None = None  # of that variance for each effect, where all have one normal prior

    @classmethod
    def of_draws(cls, mean: Floats, draws: Floats, variance: float, prior_share: float) -> Self:
        deviations = draws - mean.astype(draws.dtype)
        sd = deviations.std(axis=0, ddof=1).astype(float)
        unit = float(sd.max()) or 1.0
        return cls(mean, sd, (deviations / unit).astype(np.float16), unit, None, variance, prior_share)

    def around(self, mean: Floats) -> Self:
        """Draws whose variance is the squared error of that other estimate. Its bias takes each sign."""
        assert self.variance is not None and self.prior_share is not None
        signs = np.resize([1, -1], (len(self.deviations), 1))
        draws = mean + self.deviation_unit * self.deviations.astype(np.float32) + signs * (self.mean - mean)
        return self.of_draws(mean, draws, self.variance, self.prior_share)

    def genetic_draws(self, markers: Markers, aligned: Genotypes) -> Floats:
        """Draws × individuals, for the training genotypes or those that `match_markers` has aligned."""
        return self.draws_and_squares(markers, aligned, "additive")[0]

    def draws_and_squares(
        self, markers: Markers, aligned: Genotypes, term: MarkerTerm
    ) -> tuple[Floats, Floats]:
        """The same for either term, with each individual's sum of squared codes."""
        mean, squares = np.zeros((2, len(aligned.ids)))
        deviations = np.zeros((len(self.deviations), len(aligned.ids)))
        for block, dosages in aligned.blocks():
            codes = markers.centre(dosages, block, term)
            mean += codes @ self.mean[block]
            squares += np.einsum("ij,ij->i", codes, codes)
            deviations += self.deviations[:, block].astype(np.float32) @ codes.T.astype(np.float32)
        return mean + self.deviation_unit * (deviations - deviations.mean(axis=0)), squares
