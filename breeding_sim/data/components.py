"""Principal components of centred dosages: Z = U S Vᵀ, and the scores are Z V."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.archives import check_format, reading_archive, write_archive

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.genotypes import Genotypes
    from breeding_sim.data.markers import Markers
    from breeding_sim.data.relationships import MarkerTerm

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Components(ABC):
    """Scores Z V that stand for the markers. Subclasses differ in how they hold the loadings V."""

    scores: Floats  # individuals × components
    squared_singular_values: Floats
    total_sum_of_squares: float  # of Z, and so of all components, held here or not
    exhaustive: bool  # the genotypes have no further component

    def __len__(self) -> int:
        return len(self.squared_singular_values)

    @property
    def cumulative_share(self) -> Floats:
        """Of the markers' variance, in the first 1, 2, … components."""
        return np.cumsum(self.squared_singular_values) / self.total_sum_of_squares

    @property
    def left_out(self) -> float:
        """The markers' variance that the components miss, over what they hold."""
        return 0.0 if self.exhaustive else float(1 / self.cumulative_share[-1] - 1)

    @abstractmethod
    def marker_effects(self, markers: Markers, effects: Floats) -> Floats:
        """V `effects`: what a unit of each marker's code adds, given effects of the unscaled scores.

        `effects` is a vector, or components × draws.
        """

    @abstractmethod
    def spanned(self, markers: Markers, marker_effects: Floats) -> Floats:
        """Vᵀ `marker_effects`: the effects of the unscaled scores that those imply."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PrincipalComponents(Components):
    """The leading components, largest first. Columns of `scores` are centred and mutually orthogonal.

    The loadings V are markers × components, too large to keep, so they are recomputed as Zᵀ `weights`.
    Components of a ready matrix are in its units: the matrix stands for Z Zᵀ.
    """

    weights: Floats  # individuals × components
    vanraden_divisor: float | None = None  # 2 Σ p(1 − p); None without markers
    term: MarkerTerm = "additive"  # whose codes Z holds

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

    def holding(self, share: float | None) -> Self:
        """The fewest that hold this share of the markers' variance, or else all."""
        return self.first(int(np.searchsorted(self.cumulative_share, share)) + 1) if share else self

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
        combined = self.weights @ effects
        return np.concatenate([codes.T @ combined for _, codes in markers.codes(self.term)])

    def spanned(self, markers: Markers, marker_effects: Floats) -> Floats:
        return self.weights.T @ sum(
            codes @ marker_effects[block] for block, codes in markers.codes(self.term)
        )

    def project(self, markers: Markers, aligned: Genotypes) -> tuple[Floats, Floats]:
        """Scores of new individuals, whose genotypes `match_markers` has aligned with `markers`.

        Also each one's sum of squares that the components miss.
        """
        scores, squares = np.zeros((len(aligned.ids), len(self))), np.zeros(len(aligned.ids))
        for block, new, training in aligned.blocks_beside(markers.genotypes):
            codes = [markers.centre(side, block, self.term) for side in (new, training)]
            scores += np.linalg.multi_dot([codes[0], codes[1].T, self.weights])
            squares += np.einsum("ij,ij->i", codes[0], codes[0])
        missed = squares - np.einsum("ij,ij->i", scores, scores)
        return scores, np.where(missed > 1e-5 * squares, missed, 0)  # the rest is rounding


def save_components(components: PrincipalComponents, path: Path) -> None:
    fields = {name: value for name, value in vars(components).items() if value is not None}
    write_archive(path, format_version=FORMAT_VERSION, **fields)


def load_components(path: Path) -> PrincipalComponents:
    with reading_archive(path, "saved principal components") as arrays:
        fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        check_format(path, fields.pop("format_version"), FORMAT_VERSION)
        return PrincipalComponents(**fields)
