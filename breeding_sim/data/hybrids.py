"""Hybrids as the sum of their parents' general combining abilities, and a specific one for each pair.

The first is the additive term, and the second the dominance term. Both follow from one matrix among the
parents (Technow et al. 2014); with the identity, they are the independent effects of a factorial.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.panel import Panel
from breeding_sim.data.relationships import typical_variance

HETEROSIS = "heterosis"  # the fixed effect by which hybrids exceed parent lines that have records


@dataclass(frozen=True, eq=False)
class Hybrids:
    parents: tuple[str, ...]  # including untested ones, and checks, which are their own two parents
    pairs: Integers  # the dataset's individuals × (female, male), as indices into `parents`
    is_line: np.ndarray  # of each individual: a parent, grown as itself
    relationship: Floats | None  # among the parents; None if they are unrelated
    terms: tuple[str, ...]  # that the dataset has matrices for
    panel: Panel | None = None  # the parents' genotypes, if `relationship` is theirs alone

    @cached_property
    def crosses(self) -> Integers:
        """Those of `pairs` that have two different parents."""
        return self.pairs[self.pairs[:, 0] != self.pairs[:, 1]]

    @cached_property
    def possible_parents(self) -> Integers:
        """All but the checks, of which nothing says that they are inbred."""
        checks = np.setdiff1d(self.pairs[~self.is_line], self.crosses)
        return np.setdiff1d(np.arange(len(self.parents)), checks)

    @cached_property
    def pools(self) -> Integers:
        """Of each parent: 0 for a female and 1 for a male, or 0 throughout if any line is both.

        An untested line joins the pool that it is more related to.
        """
        females, males = np.unique(self.crosses[:, 0]), np.unique(self.crosses[:, 1])
        pools = np.zeros(len(self.parents), dtype=int)
        if np.intersect1d(females, males).size:
            return pools
        if (matrix := self.relationship) is not None:
            to_female, to_male = (
                matrix[np.ix_(pool, pool)].mean() - 2 * matrix[pool].mean(axis=0) for pool in (females, males)
            )
            pools[to_male < to_female] = 1
        pools[females], pools[males] = 0, 1
        return pools

    @cached_property
    def pool_means(self) -> Floats:
        """Pools × parents: the weights that average each pool's tested parents."""
        members = np.equal.outer(np.unique(self.pools), self.pools) * np.isin(
            np.arange(len(self.parents)), self.crosses
        )
        return members / members.sum(axis=1, keepdims=True)

    def between(self, term: str, first: Integers, second: Integers) -> Floats:
        """The relationships of crosses, whose last axis is (female, male). The other axes broadcast."""
        return self._unscaled(term, first, second) / self._divisors[term]

    def relatives(self, term: str, crosses: Integers) -> tuple[Floats, Floats]:
        """The relationships of further crosses with the dataset's individuals, and each with itself."""
        return self.between(term, self.pairs[:, np.newaxis], crosses), self.between(term, crosses, crosses)

    def matrix(self, term: str) -> Floats:
        return np.array([self.between(term, pair, self.pairs) for pair in self.pairs])

    def _unscaled(self, term: str, first: Integers, second: Integers) -> Floats:
        matrix = self._among_parents[term]
        same = [matrix[first[..., side], second[..., side]] for side in (0, 1)]
        crossed = [matrix[first[..., side], second[..., 1 - side]] for side in (0, 1)]
        if term == "additive":
            return same[0] + same[1] + crossed[0] + crossed[1]
        return same[0] * same[1] + crossed[0] * crossed[1]

    @cached_property
    def _among_parents(self) -> Mapping[str, Floats]:
        if self.relationship is None:
            return dict.fromkeys(("additive", "dominance"), np.eye(len(self.parents)))
        # Unless each parent is centred on its pool, the pairs' effects would hold general ones too.
        centred = self.relationship - (self.pool_means @ self.relationship)[self.pools]
        centred -= (centred @ self.pool_means.T)[:, self.pools]
        return {"additive": self.relationship, "dominance": (centred + centred.T) / 2}

    @cached_property
    def _divisors(self) -> Mapping[str, float]:
        """The geometric mean of the hybrids' own variances, as for any other matrix."""
        own = {term: self._unscaled(term, self.crosses, self.crosses) for term in self._among_parents}
        return {term: typical_variance(diagonal) or 1.0 for term, diagonal in own.items()}
