"""Principal components of centred dosages: Z = U S Vᵀ, and the scores are Z V."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from breeding_sim.arrays import Floats

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.genotypes import Genotypes
    from breeding_sim.data.markers import Markers


@dataclass(frozen=True, eq=False)
class PrincipalComponents:
    """The leading components, largest first. Columns of `scores` are centred and mutually orthogonal.

    The loadings V are markers × components, too large to keep, so they are recomputed as Zᵀ `weights`.
    Components of a ready matrix are in its units: the matrix stands for Z Zᵀ.
    """

    scores: Floats  # individuals × components
    weights: Floats  # individuals × components
    squared_singular_values: Floats
    total_sum_of_squares: float  # of Z, and so of all components, held here or not
    vanraden_divisor: float | None  # 2 Σ p(1 − p); None without markers
    exhaustive: bool  # the genotypes have no further component

    def __len__(self) -> int:
        return len(self.squared_singular_values)

    def first(self, count: int) -> Self:
        if count >= len(self):
            return self
        return replace(
            self,
            scores=self.scores[:, :count],
            weights=self.weights[:, :count],
            squared_singular_values=self.squared_singular_values[:count],
            exhaustive=False,
        )

    @property
    def cumulative_share(self) -> Floats:
        """Of the markers' variance, in the first 1, 2, … components."""
        return np.cumsum(self.squared_singular_values) / self.total_sum_of_squares

    def expected_r2(self, heritability: float) -> Floats:
        """Squared correlation of prediction and phenotype with the first 1, 2, … components.

        Equations 6 and 7 of Aspheim et al. (2024).
        """
        captured, individuals = heritability * self.cumulative_share, len(self.scores)
        return individuals * captured**2 / (individuals * captured + np.arange(1, len(self) + 1))

    def best_count(self, heritability: float) -> int:
        """The number of components, of those held here, with the highest `expected_r2`."""
        return int(np.argmax(self.expected_r2(heritability))) + 1

    def marker_effects(self, markers: Markers, effects: Floats) -> Floats:
        """V `effects`: what a copy of each counted allele adds, given effects of the unscaled scores.

        `effects` is a vector, or components × draws.
        """
        combined = self.weights @ effects
        return np.concatenate([codes.T @ combined for _, codes in markers.codes()])

    def project(self, markers: Markers, aligned: Genotypes) -> tuple[Floats, Floats]:
        """Scores of new individuals, whose genotypes `match_markers` has aligned with `markers`.

        Also each one's sum of squares that the components miss.
        """
        scores, squares = np.zeros((len(aligned.ids), len(self))), np.zeros(len(aligned.ids))
        for block, new, training in aligned.blocks_beside(markers.genotypes):
            codes = [markers.centre(side, block, "additive") for side in (new, training)]
            scores += np.linalg.multi_dot([codes[0], codes[1].T, self.weights])
            squares += np.einsum("ij,ij->i", codes[0], codes[0])
        missed = squares - np.einsum("ij,ij->i", scores, scores)
        return scores, np.where(missed > 1e-5 * squares, missed, 0)  # the rest is rounding
