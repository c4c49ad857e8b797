"""A training panel: relationships among its individuals, and between them and new ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.counted_alleles import CountedAllele
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.marker_matching import MIN_MATCHED_SHARE, MarkerMatch, match_markers
from breeding_sim.data.markers import MARKER_TERMS, Markers, MarkerTerm, heterozygosity
from breeding_sim.data.relationships import typical_variance
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError

_MOST_RELATIVE_DOMINANCE = 100  # of any individual's variance to the unit


@dataclass(frozen=True, eq=False)
class NewRelationships:
    """New individuals on the panel's scale. Both mappings are by genetic term."""

    ids: tuple[str, ...]
    to_training: Mapping[str, Floats]  # new × training individuals
    to_self: Mapping[str, Floats]
    genotypes: Genotypes  # at the panel's markers
    match: MarkerMatch
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Panel:
    """Markers with the scaling of their matrices.

    For additive and dominance, the matrix is C Cᵀ / divisors[term], where C is `markers.codes(term)`.
    """

    markers: Markers
    divisors: Mapping[str, float]  # of each matrix that was built
    mean_squared_additive: Floats  # each individual's mean of A ∘ A, which centres epistasis

    @property
    def ids(self) -> tuple[str, ...]:
        return self.markers.genotypes.ids

    def relate(
        self,
        new: Genotypes,
        *,
        min_matched: float = MIN_MATCHED_SHARE,
        counted_allele: CountedAllele | None = None,
    ) -> NewRelationships:
        """Relate new genotypes to the panel, with the panel's centring, imputation and scaling."""
        most = limits.MAX_INDIVIDUALS**2 // len(self.ids)
        if len(new.ids) > most:
            raise InputError(f"This fit can score {most:,} new individuals at once, not {len(new.ids):,}.")
        aligned, match = match_markers(
            new.sorted_by_id(), self.markers, min_matched=min_matched, counted_allele=counted_allele
        )
        return self.relate_matched(aligned, match)

    def relate_matched(self, aligned: Genotypes, match: MarkerMatch) -> NewRelationships:
        """The same for any of the individuals that `match_markers` has aligned."""
        terms = [term for term in MARKER_TERMS if term in self.divisors]
        rows: dict[str, Floats] = {term: np.zeros((len(aligned.ids), len(self.ids))) for term in terms}
        own: dict[str, Floats] = {term: np.zeros(len(aligned.ids)) for term in terms}
        calls = np.zeros(len(aligned.ids))
        for block, scored, training in aligned.blocks_beside(self.markers.genotypes):
            calls += np.count_nonzero(~np.isnan(scored), axis=1)
            for term in terms:
                codes = self.markers.centre(scored, block, term)
                rows[term] += codes @ self.markers.centre(training, block, term).T / self.divisors[term]
                own[term] += np.einsum("ij,ij->i", codes, codes) / self.divisors[term]
        if "epistasis" in self.divisors:
            squares, means = rows["additive"] ** 2, self.mean_squared_additive
            new_means, divisor = squares.mean(axis=1), self.divisors["epistasis"]
            rows["epistasis"] = (squares - new_means[:, None] - means + means.mean()) / divisor
            own["epistasis"] = (own["additive"] ** 2 - 2 * new_means + means.mean()) / divisor

        ids, called = np.array(aligned.ids), calls > 0
        notes = [*aligned.notes, *match.notes()]
        if missing := int((match.matched - calls[called]).sum()):
            notes.append(
                f"Missing calls at matched markers took the training mean, and widen the sd: {missing:,}."
            )
        if not called.all():
            notes.append(f"Left out individuals without any called marker: {listed(ids[~called])}.")
        if (poor := called & (calls < match.matched / 2)).any():
            notes.append(f"Most calls are missing for {listed(ids[poor])}.")
        return NewRelationships(
            tuple(ids[called].tolist()),
            {term: matrix[called] for term, matrix in rows.items()},
            {term: diagonal[called] for term, diagonal in own.items()},
            aligned.of_individuals(np.flatnonzero(called)),
            match,
            tuple(notes),
        )


def build_panel(
    markers: Markers,
    terms: Collection[str] = GENETIC_TERMS,
    *,
    inbred: bool = False,
    known_divisors: Mapping[str, float] | None = None,
) -> tuple[Panel, dict[str, Floats]]:
    """The panel and its matrices for `terms`, with additive if there is any.

    A term whose matrix would be zero is left out, and so is the dominance of `inbred` lines. A saved panel's
    matrices are made again with its `known_divisors`.
    """
    matrices: dict[str, Floats] = {}
    divisors: dict[str, float] = {}
    mean_squares = np.empty(0)

    def keep(term: str, covariance: Floats) -> None:
        _double_centre_in_place(covariance)
        if covariance.diagonal().max() > 1e-9:
            divisors[term] = known_divisors[term] if known_divisors else _divisor(term, covariance)
            covariance /= divisors[term]
            matrices[term] = covariance

    if terms:
        keep("additive", _cross_product(markers, "additive"))
    if "dominance" in terms and not inbred:
        keep("dominance", _cross_product(markers, "dominance"))
    if "epistasis" in terms:
        squares = matrices["additive"] ** 2
        mean_squares = squares.mean(axis=0)
        keep("epistasis", squares)
    return Panel(markers, divisors, mean_squares), matrices


def _divisor(term: str, covariance: Floats) -> float:
    # Beside a few hybrids, inbred lines have next to no dominance variance. As the unit, theirs would give
    # a hybrid without records an sd far beyond any heterosis.
    least = covariance.diagonal().max() / _MOST_RELATIVE_DOMINANCE if term == "dominance" else 0
    return max(typical_variance(covariance), float(least))


def _cross_product(markers: Markers, term: MarkerTerm) -> Floats:
    """C Cᵀ, up to centring."""
    count = len(markers.genotypes.ids)
    # Uncentred whole codes sum exactly in single precision, at twice the speed.
    exact = markers.whole and markers.complete and len(markers.mean_dosage) < 2**24
    upper = np.zeros((count, count), dtype=np.float32 if exact else np.float64, order="F")
    add_product = blas.ssyrk if exact else blas.dsyrk
    for block, dosages in markers.genotypes.blocks():
        if exact:
            codes = dosages - 1 if term == "additive" else heterozygosity(dosages)
        else:
            codes = markers.centre(dosages, block, term)
        upper = add_product(1.0, codes, beta=1.0, c=upper, overwrite_c=True)
    product = upper.T.astype(np.float64, copy=False)
    for row in range(count):
        product[row, row:] = product[row:, row]
    return product


def _double_centre_in_place(symmetric: Floats) -> None:
    # Row by row: no second matrix is needed, and the result is symmetric to the last bit.
    means = symmetric.mean(axis=1)
    shifts = means - means.mean() / 2
    for row, shift in zip(symmetric, shifts, strict=True):
        row -= shifts + shift
