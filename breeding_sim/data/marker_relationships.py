"""Relationships from packed calls: as matrices where those fit, and as products with vectors at any size."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.markers import Markers
from breeding_sim.data.packed import DOSAGES
from breeding_sim.data.relationships import MARKER_TERMS, LazyRelationships, MarkerTerm, divisor_of
from breeding_sim.errors import InputError


def lazy_relationships(markers: Markers, terms: Collection[str]) -> LazyRelationships:
    """Of calls that are whole and complete."""

    def product(term: MarkerTerm) -> Floats:
        if (count := len(markers.genotypes.ids)) > limits.MAX_INDIVIDUALS:
            raise InputError(
                f"{count:,} individuals are more than the {limits.MAX_INDIVIDUALS:,} of a dense relationship "
                "matrix. Work from dataset.markers, or select with a method such as A-REML, which needs none."
            )
        return markers.packed.cross_product(signed=term == "additive")

    return LazyRelationships(product, terms)


class MarkerRelationship:
    """Stands for a term's matrix, Z Z′ over its divisor, which is never formed. The calls must be whole."""

    def __init__(self, markers: Markers, term: MarkerTerm) -> None:
        self._markers, self._term = markers, term
        each_call = np.repeat(DOSAGES[:, np.newaxis], len(markers.mean_dosage), axis=1)
        self._codes = markers.centre(each_call, slice(None), term).T

    def __matmul__(self, columns: Floats) -> Floats:
        """In the precision of `columns`. Sixteen in single precision cost no more than one."""
        return self.values(self.marker_sums(columns)) / self.divisor

    @property
    def marker_count(self) -> int:
        return len(self._codes)

    def values(self, effects: Floats) -> Floats:
        """Z · `effects`."""
        return self._markers.packed.times(self._codes, effects)

    def marker_sums(self, columns: Floats) -> Floats:
        """Z′ · `columns`."""
        return self._markers.packed.transposed_times(self._codes, columns)

    @cached_property
    def divisor(self) -> float:
        """Zero if the term does not vary."""
        return divisor_of(self._term, self._squares)

    def diagonal(self) -> Floats:
        return self._squares / self.divisor

    def among(self, rows: Integers) -> Floats:
        """The matrix of a few individuals."""
        calls = self._markers.packed.of_individuals(rows)
        codes = self._markers.centre(calls(np.arange(len(self._codes))), slice(None), self._term)
        return codes @ codes.T / self.divisor

    def identical(self) -> list[Integers]:
        """The groups of individuals whose codes are the same, and so give the same sums of random effects."""
        effects = np.random.default_rng(0).standard_normal((self.marker_count, 2))
        _, group, sizes = np.unique(self.values(effects), axis=0, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(group.ravel(), kind="stable"), np.cumsum(sizes)[:-1])
        return sorted((own for own in members if len(own) > 1), key=min)

    @cached_property
    def _squares(self) -> Floats:
        return self._markers.packed.times(self._codes**2, np.ones(len(self._codes)))


def marker_products(markers: Markers, terms: Collection[str]) -> dict[str, MarkerRelationship]:
    """Of those terms that are sums over markers, and that vary."""
    if terms and not markers.whole:
        raise InputError(
            f"More than {limits.MAX_INDIVIDUALS:,} individuals are fitted from packed calls, which must "
            "be 0, 1, 2 or missing. Round the dosages, or use the method bpcrr."
        )
    products = {term: MarkerRelationship(markers, term) for term in MARKER_TERMS if term in terms}
    return {term: one for term, one in products.items() if one.divisor}
