"""The random terms of the mixed model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.errors import InputError

if TYPE_CHECKING:  # numba is slow to import
    from breeding_sim.data.chromosome_components import ChromosomeComponents
    from breeding_sim.data.marker_relationships import MarkerRelationship


@dataclass(frozen=True, eq=False)
class Relatives:
    """How candidates outside a dataset relate to it through one genetic term."""

    to_training: Floats  # the dataset's individuals × candidates
    own: Floats  # each candidate's relationship with itself


@dataclass(frozen=True, eq=False)
class Term:
    """Effects on `size` levels, with covariance: the term's variance times `relationship`.

    With `scores` that matrix is scores · scores′, and need not be formed. With `products` it is known only
    by those, and `conversion` is yet to be applied. With none of the three, it is the identity.

    It has one variance. For several traits or environments, `Layout` makes `LayeredTerm`s of its matrix.
    """

    name: str
    size: int
    level: Integers  # of each record
    relationship: Floats | None = None
    scores: Floats | None = None  # levels × principal components
    # The term's variance over that of one effect, on the scale for which a Gamma prior is stated.
    variance_per_effect: float = 1.0
    # What the dataset's relationships, or each of its components' scores, were multiplied by.
    conversion: Floats | float = 1.0
    products: "MarkerRelationship | None" = None
    chromosomes: "ChromosomeComponents | None" = None  # whose scores these are; each has its own variance

    @property
    def effect_counts(self) -> Sequence[int]:
        """Of independent effects with one variance, for a term that has scores or the identity."""
        if self.chromosomes is not None:
            return self.chromosomes.counts.tolist()
        return [self.size if self.scores is None else self.scores.shape[1]]

    def chromosome_sums(self, by_component: Floats | float) -> Floats:
        """Of the last axis, each weighted by the variance of its component's scores."""
        assert self.chromosomes is not None
        variances = self.chromosomes.squared_singular_values * self.conversion**2 / (self.size - 1)
        return np.add.reduceat(by_component * variances, np.cumsum([0, *self.effect_counts[:-1]]), axis=-1)

    def times(self, columns: Floats) -> Floats:
        """The matrix times `columns`."""
        if self.scores is not None and self.relationship is None:
            return self.scores @ (self.scores.T @ columns)
        if self.products is not None:
            return self.conversion * (self.products @ columns)
        return columns if self.relationship is None else self.relationship @ columns

    @property
    def diagonal(self) -> Floats:
        if self.products is not None:
            return self.conversion * self.products.diagonal()
        if self.scores is not None:
            return np.einsum("ij,ij->i", self.scores, self.scores)
        return np.ones(self.size) if self.relationship is None else np.diag(self.relationship)

    def candidate_scores(self, candidates: Relatives | Floats) -> Floats:
        assert self.scores is not None and not isinstance(candidates, Relatives)
        return candidates[:, : self.scores.shape[1]] * self.conversion

    def own_relationships(self, candidates: Relatives | Floats) -> Floats:
        if isinstance(candidates, Relatives):
            return self.conversion * candidates.own
        return (self.candidate_scores(candidates) ** 2).sum(axis=1)

    def relatives(self, candidates: Relatives | Floats) -> Relatives:
        """Candidates come on the dataset's scale: as relationships or, for a term with scores, as scores."""
        if isinstance(candidates, Relatives):
            to_training = self.conversion * candidates.to_training
        else:
            assert self.scores is not None
            to_training = self.scores @ self.candidate_scores(candidates).T
        return Relatives(to_training, self.own_relationships(candidates))


def matrix_terms(data: Dataset, names: Sequence[str], *, matrix_free: bool = False) -> tuple[Term, ...]:
    """Those of these genetic terms that the data have matrices for.

    Dominance is left out where the records cannot show it: if the only hybrids are untested, or are alone
    in their level of a factor.
    """
    records, count = data.records, len(data.ids)
    if matrix_free or data.products:
        known = [Term(n, count, records.individual, products=p) for n, p in _products(data, names).items()]
    else:
        present = [name for name in names if name in data.relationships]
        known = [Term(name, count, records.individual, data.relationships[name]) for name in present]
    terms = tuple(term for term in known if term.name != "dominance" or shows_in_records(term, records))
    if not terms:
        raise InputError(f"The data have no relationship matrix for {' or '.join(names)}.")
    return terms


def _products(data: Dataset, names: Sequence[str]) -> Mapping[str, "MarkerRelationship"]:
    from breeding_sim.data.marker_relationships import marker_products

    if data.products:
        return {term: products for term, products in data.products.items() if term in names}
    assert data.markers is not None
    return marker_products(data.markers, names)


def shows_in_records(term: Term, records: Records) -> bool:
    """Whether the fixed effects leave any of a term's variance."""
    basis = np.zeros((term.size, records.fixed.shape[1]))
    np.add.at(basis, records.individual, np.linalg.qr(records.fixed)[0])
    whole = term.diagonal[records.individual].sum()
    return bool(whole - np.vdot(basis, term.times(basis)) > 1e-8 * whole)


def independent_terms(data: Dataset) -> tuple[Term, ...]:
    """The data's groupings. Repeated records share more than their genes, and bring in `individual` first."""
    records = data.records
    repeated = records.permanent and np.bincount(records.individual).max() > 1
    return (
        *([Term("individual", len(data.ids), records.individual)] if repeated else []),
        *(Term(name, len(group.levels), group.codes) for name, group in records.groupings.items()),
    )
