"""Inbreeding and relationships by descent, with founders taken as unrelated.

The relationship matrix is T D Tᵀ, where T passes half of each parent's value to its progeny and D holds the
Mendelian sampling variances. The products with it are those of data/pedigree.py. D is worked out here,
because parents alone do not show who is a doubled haploid, a clone or an inbred founder.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel
from breeding_sim.data import pedigree as of_datasets
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.simulate.individuals import Origin, Rows, parent_positions

_ONE_GAMETE, _CLONED = int(Origin.ONE_GAMETE), int(Origin.CLONED)
# Clones, and the F1 of inbred lines, have no Mendelian sampling, which would leave A without an inverse.
_LEAST_SAMPLING = 1e-6


class Variances(NamedTuple):
    ids: Integers  # rising
    own: Floats  # the diagonal of the relationship matrix
    sampling: Floats  # that of D


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithKnownVariances(of_datasets.Pedigree):
    own: Floats = field(repr=False)
    sampling: Floats = field(repr=False)

    @property
    def inbreeding(self) -> Floats:
        return self.own - 1

    @property
    def mendelian(self) -> Floats:
        return self.sampling


@dataclass(frozen=True, eq=False, repr=False)
class Pedigree(Displayed):
    """A population's members and their ancestors."""

    rows: Rows  # oldest first
    members: Integers
    """The members' ids, in the population's order."""
    known: Variances | None = None  # those of an earlier pedigree, which need not be worked out again

    @cached_property
    def variances(self) -> Variances:
        ids = self.rows["id"]
        own, sampling = np.full((2, len(ids)), np.nan)
        if known := self.known:
            _, here, there = np.intersect1d(ids, known.ids, assume_unique=True, return_indices=True)
            own[here], sampling[here] = known.own[there], known.sampling[there]
        _fill_in_variances(self._parents, self.rows["origin"].astype(np.int64), own, sampling)
        return Variances(ids, own, sampling)

    @property
    def inbreeding(self) -> Floats:
        """Each member's probability that its two alleles at a locus are identical by descent."""
        return self.variances.own[self._positions] - 1

    def relationships(self) -> Floats:
        """Members × members: twice the coancestry."""
        return self._in_order(np.arange(len(self.rows)), self.variances.sampling).among(self._positions)

    def coancestry(self, shares: Floats) -> float:
        """cᵀAc/2 for these shares of the members, without the matrix."""
        weights = np.bincount(self._positions, shares, len(self.rows))
        return float(_passed_up(self._parents, weights) ** 2 @ self.variances.sampling) / 2

    def for_dataset(self) -> of_datasets.Pedigree:
        """The members and then their other ancestors, with an invertible relationship matrix."""
        others = np.setdiff1d(np.arange(len(self.rows)), self._positions)
        order = np.append(self._positions, others)
        return self._in_order(order, self.variances.sampling.clip(_LEAST_SAMPLING))

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of a data frame of the members and their ancestors, oldest first."""
        names = ("id", "mother", "father", "family", "sex", "generation")
        return {name: self.rows[name].copy() for name in names} | {"inbreeding": self.variances.own - 1}

    @cached_property
    def _positions(self) -> Integers:
        return self.rows["id"].searchsorted(self.members)

    @cached_property
    def _parents(self) -> Integers:
        return parent_positions(self.rows)

    def _in_order(self, order: Integers, sampling: Floats) -> of_datasets.Pedigree:
        places = np.full(len(self.rows) + 1, of_datasets.UNKNOWN)  # the last is that of a founder's parents
        places[order] = np.arange(len(order))
        dam, sire = places[self._parents[order]].T.copy()
        return _WithKnownVariances(sire, dam, own=self.variances.own[order], sampling=sampling[order])

    def _headline(self) -> str:
        members = len(np.unique(self.members))
        return f"{counted(members, 'individual')}, {counted(len(self.rows) - members, 'ancestor')}"

    def _table(self) -> dict[str, Any]:
        return self.columns()


@kernel
def _passed_up(parents: Integers, weights: Floats) -> Floats:
    """Tᵀ weights, in place: each ancestor's share of the genes of the weighted individuals."""
    for row in range(len(weights) - 1, -1, -1):
        if weights[row] and parents[row, 0] >= 0:
            weights[parents[row, 0]] += weights[row] / 2
            weights[parents[row, 1]] += weights[row] / 2
    return weights


@kernel
def _relationship(parents: Integers, sampling: Floats, first: int, second: int) -> float:
    """From the shares of the two individuals' genes that each ancestor gave."""
    shares = np.zeros((2, max(first, second) + 1))
    shares[0, first] = shares[1, second] = 1
    of_first, of_second = _passed_up(parents, shares[0]), _passed_up(parents, shares[1])
    return (of_first * of_second * sampling[: len(of_first)]).sum()


@kernel
def _fill_in_variances(parents: Integers, origins: Integers, own: Floats, sampling: Floats) -> None:
    """The diagonals of the relationship matrix and of D, wherever they are NaN."""
    pair, between = (-1, -1), 0.0  # the latest parents and their relationship, which full sibs share
    for row in np.flatnonzero(np.isnan(own)):
        mother, father = parents[row, 0], parents[row, 1]
        if mother < 0:
            own[row] = sampling[row] = 2.0 if origins[row] == _ONE_GAMETE else 1.0
            continue
        if mother == father:
            pair, between = (mother, father), own[mother]
        elif pair != (mother, father):
            pair, between = (mother, father), _relationship(parents, sampling, mother, father)
        if origins[row] == _CLONED:
            own[row] = own[mother]
        else:
            own[row] = 2.0 if origins[row] == _ONE_GAMETE else 1 + between / 2
        sampling[row] = own[row] - (own[mother] + own[father] + 2 * between) / 4
