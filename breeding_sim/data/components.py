"""Principal components of centred dosages: Z = U S Vᵀ, and the scores are Z V."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.archives import check_format, reading_archive
from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.chromosome_components import ChromosomeComponents
    from breeding_sim.data.genotypes import Genotypes
    from breeding_sim.data.markers import Markers
    from breeding_sim.data.relationships import MarkerTerm

FORMAT_VERSION = 1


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
    term: MarkerTerm = "additive"  # whose codes Z holds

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

    def holding(self, share: float | None) -> Self:
        """The fewest that hold this share of the markers' variance, or else all."""
        return self.first(int(np.searchsorted(self.cumulative_share, share)) + 1) if share else self

    @property
    def cumulative_share(self) -> Floats:
        """Of the markers' variance, in the first 1, 2, … components."""
        return np.cumsum(self.squared_singular_values) / self.total_sum_of_squares

    @property
    def left_out(self) -> float:
        """The markers' variance that the components miss, over what they hold."""
        return 0.0 if self.exhaustive else float(1 / self.cumulative_share[-1] - 1)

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
        """V `effects`: what a unit of each marker's code adds, given effects of the unscaled scores.

        `effects` is a vector, or components × draws.
        """
        combined = self.weights @ effects
        return np.concatenate([codes.T @ combined for _, codes in markers.codes(self.term)])

    def spanned(self, markers: Markers, marker_effects: Floats) -> Floats:
        """Vᵀ `marker_effects`: the effects of the unscaled scores that those imply."""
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


@dataclass(eq=False)
class ComponentCache:
    """One decomposition for every fold and every number of components.

    Copies of a dataset share it. A copy with other genotypes gets components of its own.
    """

    source: Markers | Floats | None = None
    held: PrincipalComponents | None = None
    summed: tuple[Markers, float] | None = None  # a total that was needed before any component
    dominance: ComponentCache | None = None
    # By the markers, the most components and the share to explain.
    chromosomes: dict[tuple[Markers, int, float | None], ChromosomeComponents] = field(default_factory=dict)

    def leading(
        self,
        count: int,
        ids: Sequence[str],
        markers: Markers | None,
        additive: Floats | None,
        term: MarkerTerm = "additive",
    ) -> PrincipalComponents:
        if count < 1:
            raise InputError(f"The number of principal components must be at least 1, not {count}.")
        source, held = markers or additive, self.held
        if held is None or source is not self.source or (len(held) < count and not held.exhaustive):
            coded = markers.as_heterozygosity() if markers and term == "dominance" else markers
            held = replace(_decompose(min(count, len(ids)), coded, additive), term=term)
            _fix_signs(held, ids)
            held.scores.flags.writeable = held.weights.flags.writeable = False
            self.source, self.held = source, held
        return held.first(count)

    def of_dominance(self, count: int, markers: Markers) -> PrincipalComponents:
        """There are none if heterozygosity does not vary."""
        self.dominance = self.dominance or ComponentCache()
        return self.dominance.leading(count, markers.genotypes.ids, markers, None, "dominance")

    def by_chromosome(self, markers: Markers, most: int, explained: float | None) -> ChromosomeComponents:
        from breeding_sim.data.chromosome_components import ChromosomeComponents

        if (key := (markers, most, explained)) not in self.chromosomes:
            self.chromosomes[key] = ChromosomeComponents.of(*key)
        return self.chromosomes[key]

    def vanraden_trace(self, markers: Markers, additive: Floats | None) -> float:
        """Of Z Zᵀ / 2 Σ p(1 − p). Nothing is decomposed for it."""
        from breeding_sim.data.decompositions import total_sum_of_squares

        if markers is self.source and self.held is not None and self.held.vanraden_divisor:
            return self.held.total_sum_of_squares / self.held.vanraden_divisor
        if self.summed is None or self.summed[0] is not markers:
            self.summed = markers, total_sum_of_squares(markers, additive)
        return self.summed[1] / markers.vanraden_divisor


def _decompose(count: int, markers: Markers | None, additive: Floats | None) -> PrincipalComponents:
    # Imported on use: most jobs hold a dataset without ever needing scipy's solvers.
    from breeding_sim.data.decompositions import exact_components, matrix_components, randomised_components

    if markers is None:
        if additive is None:
            raise InputError("Principal components need genotypes or an additive relationship matrix.")
        return matrix_components(additive, count)
    individuals = len(markers.genotypes.ids)
    if individuals <= limits.MAX_INDIVIDUALS:
        return exact_components(markers, count, additive)
    most = limits.MAX_COMPONENT_CELLS // individuals
    if min(count, len(markers.mean_dosage)) > most:
        raise InputError(f"{individuals:,} individuals allow {most:,} principal components, not {count:,}.")
    return randomised_components(markers, count)


def _fix_signs(components: PrincipalComponents, ids: Sequence[str]) -> None:
    """The most extreme individual scores above zero; of several, the first by id."""
    by_id = np.argsort(ids)
    for scores, weights in zip(components.scores.T, components.weights.T, strict=True):
        sizes = np.abs(scores[by_id])
        if scores[by_id[np.argmax(sizes > 0.9999 * sizes.max())]] < 0:
            scores *= -1
            weights *= -1


def save_components(components: PrincipalComponents, path: Path) -> None:
    """As one NumPy archive, without pickles."""
    fields = {name: value for name, value in vars(components).items() if value is not None}
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **fields)


def load_components(path: Path) -> PrincipalComponents:
    with reading_archive(path, "saved principal components") as arrays:
        fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        check_format(path, fields.pop("format_version"), FORMAT_VERSION)
        return PrincipalComponents(vanraden_divisor=fields.pop("vanraden_divisor", None), **fields)
