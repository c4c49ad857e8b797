"""The random terms of the mixed model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset
from breeding_sim.errors import InputError


@dataclass(frozen=True, eq=False)
class Relatives:
    """How candidates outside a dataset relate to it through one genetic term."""

    to_training: Floats  # the dataset's individuals × candidates
    own: Floats  # each candidate's relationship with itself


@dataclass(frozen=True, eq=False)
class Term:
    """Effects on `size` levels, with covariance: the term's variance times `relationship`.

    With `scores` that matrix is scores · scores′, and need not be formed. With neither, it is the identity.
    """

    name: str
    size: int
    level: Integers  # of each record
    relationship: Floats | None = None
    scores: Floats | None = None  # levels × principal components
    # The term's variance over that of one effect, on the scale for which a Gamma prior is stated.
    variance_per_effect: float = 1.0

    @property
    def diagonal(self) -> Floats:
        return np.ones(self.size) if self.relationship is None else np.diag(self.relationship)

    def relatives(self, candidates: Relatives | Floats) -> Relatives:
        """Candidates come as their relationships or, for a term with scores, as their own scores."""
        if isinstance(candidates, Relatives):
            return candidates
        return Relatives(self.scores @ candidates.T, (candidates**2).sum(axis=1))


def terms_for(data: Dataset, genetic_terms: Sequence[str]) -> tuple[Term, ...]:
    """The genetic terms that the data have matrices for, then `individual`, then the data's groupings.

    Repeated records share more than their genes, so they bring in a permanent individual effect.
    """
    records, individuals = data.records, len(data.ids)
    terms = [
        Term(name, individuals, records.individual, data.relationships[name])
        for name in genetic_terms
        if name in data.relationships
    ]
    if not terms:
        raise InputError(f"The data have no relationship matrix for {' or '.join(genetic_terms)}.")
    if np.bincount(records.individual).max() > 1:
        terms.append(Term("individual", individuals, records.individual))
    terms += [Term(name, len(group.levels), group.codes) for name, group in records.groupings.items()]
    return tuple(terms)
