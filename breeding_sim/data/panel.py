"""A training panel: relationships among its individuals, and between them and new ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import blas

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.counted_alleles import CountedAllele
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.marker_matching import MIN_MATCHED_SHARE, MarkerMatch, match_markers
from breeding_sim.data.markers import Markers, heterozygosity
from breeding_sim.data.relationships import MARKER_TERMS, LazyRelationships, MarkerTerm
from breeding_sim.data.symmetric import cross_product, mirrored
from breeding_sim.data.wording import listed
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class NewRelationships(Displayed):
    """New individuals on a panel's scale."""

    ids: tuple[str, ...]
    """The new individuals."""
    to_training: Mapping[str, Floats]
    """By genetic term, the matrix of new × training individuals."""
    to_self: Mapping[str, Floats]
    """By genetic term, each one's relationship with itself."""
    genotypes: Genotypes  # at the panel's markers
    match: MarkerMatch
    notes: tuple[str, ...]
    """What was matched and left out, in plain sentences."""

    def _headline(self) -> str:
        return f"{len(self.ids):,} individuals at {self.match.matched:,} markers"

    def _table(self) -> dict[str, Any]:
        return {"id": self.ids, **self.to_self}


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Displayed):
    """Markers with the scaling of their matrices.

    For additive and dominance, the matrix is C Cᵀ / divisors[term], where C is `markers.codes(term)`.
    """

    markers: Markers
    """The kept markers."""
    divisors: Mapping[str, float]
    """By term, what each matrix that was built was divided by."""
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
        """Relate `new` genotypes to the panel, with the panel's centring, imputation and scaling.
        `min_matched` and `counted_allele` are as for `predict`.
        """
        most = limits.MAX_INDIVIDUALS**2 // len(self.ids)
        if len(new.ids) > most:
            raise InputError(f"This fit can score {most:,} new individuals at once, not {len(new.ids):,}.")
        aligned, match = match_markers(
            new.sorted_by_id(), self.markers, min_matched=min_matched, counted_allele=counted_allele
        )
        return self.relate_matched(aligned, match)

    def relate_matched(self, aligned: Genotypes, match: MarkerMatch) -> NewRelationships:
        """The same for any of the individuals that `match_markers` has aligned."""
        rows, own, calls = self._marker_rows(aligned)
        if "epistasis" in self.divisors:
            squares, means = rows["additive"] ** 2, self.mean_squared_additive
            new_means, divisor = squares.mean(axis=1), self.divisors["epistasis"]
            squares -= new_means[:, np.newaxis]
            squares -= means - means.mean()
            rows["epistasis"] = np.divide(squares, divisor, out=squares)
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
            {term: matrix if called.all() else matrix[called] for term, matrix in rows.items()},
            {term: diagonal[called] for term, diagonal in own.items()},
            aligned.of_individuals(np.flatnonzero(called)),
            match,
            tuple(notes),
        )

    def _marker_rows(self, aligned: Genotypes) -> tuple[dict[str, Floats], dict[str, Floats], Floats]:
        """By term, the relationships to the panel and to themselves; and each one's number of calls."""
        markers, calls = self.markers, np.zeros(len(aligned.ids))
        means = {"additive": markers.mean_dosage - 1, "dominance": markers.mean_heterozygosity}
        terms = [term for term in MARKER_TERMS if term in self.divisors]
        products = {term: _CentredProducts(len(aligned.ids), len(self.ids)) for term in terms}
        for block, new, training in aligned.blocks_beside(markers.genotypes):
            calls += np.count_nonzero(~np.isnan(new), axis=1)
            whole = markers.whole and markers.complete and np.array_equal(new, np.rint(new))
            for term, sums in products.items():
                if whole:
                    sums.add_whole(_whole_codes(new, term), _whole_codes(training, term), means[term][block])
                else:
                    sums.add(markers.centre(new, block, term), markers.centre(training, block, term))
        return (
            {term: sums.between(self.divisors[term]) for term, sums in products.items()},
            {term: sums.own / self.divisors[term] for term, sums in products.items()},
            calls,
        )

    def _headline(self) -> str:
        return self.markers._headline()

    def _table(self) -> dict[str, list]:
        return {"matrix": list(self.divisors), "divisor": list(self.divisors.values())}


class _CentredProducts:
    """New individuals' centred codes times the panel's, and times their own, summed over markers."""

    def __init__(self, new: int, training: int) -> None:
        self.own = np.zeros(new)
        self._products = dict[np.dtype, Floats]()  # training × new, in each precision that came
        self._of_new, self._of_training = np.zeros(new), np.zeros(training)

    def add(self, new: Floats, training: Floats) -> None:
        sums = self._products.setdefault(new.dtype, np.zeros((len(training), len(new)), new.dtype, order="F"))
        blas.get_blas_funcs("gemm", [sums])(1, training, new, beta=1, c=sums, trans_b=True, overwrite_c=True)
        self.own += np.einsum("ij,ij->i", new, new)

    def add_whole(self, new: Floats, training: Floats, means: Floats) -> None:
        """Centring the sums in place of the codes keeps the products in single precision."""
        self.add(new, training)
        of_new = np.einsum("ij,j->i", new, means) - means @ means / 2
        self._of_new += of_new
        self._of_training += np.einsum("ij,j->i", training, means) - means @ means / 2
        self.own -= 2 * of_new

    def between(self, divisor: float) -> Floats:
        """New × training individuals."""
        sums = reduce(np.add, self._products.values()).T - self._of_new[:, np.newaxis]
        sums -= self._of_training
        sums *= 1 / divisor
        return sums


def _whole_codes(dosages: Floats, term: MarkerTerm) -> Floats:
    """Their products are exact in single precision, and they are alike for either allele."""
    return dosages - 1 if term == "additive" else heterozygosity(dosages)


def build_panel(
    markers: Markers,
    terms: Collection[str] = GENETIC_TERMS,
    *,
    known_divisors: Mapping[str, float] | None = None,
) -> tuple[Panel, dict[str, Floats]]:
    """The panel and its matrices for `terms`, with additive if there is any.

    A term whose matrix would be zero is left out, and so is the dominance of inbred lines. A saved panel's
    matrices are made again with its `known_divisors`.
    """

    def product(term: MarkerTerm) -> Floats:
        if markers.whole and markers.complete:
            return cross_product(_whole_codes(dosages, term) for _, dosages in markers.genotypes.blocks())
        return cross_product(codes for _, codes in markers.codes(term))

    lazy = LazyRelationships(product, markers.possible_terms(terms), known_divisors)
    # All are built first, since epistasis is made from the additive matrix as it is before mirroring.
    matrices = {term: mirrored(matrix) for term, matrix in dict(lazy).items()}
    return Panel(markers, lazy.divisors, lazy.mean_squared_additive), matrices
