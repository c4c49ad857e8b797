"""Inbreeding and relationships by descent, with founders taken as unrelated.

The relationship matrix is T D Tᵀ, where T passes half of each parent's value to its progeny and D holds the
Mendelian sampling variances. One of its columns is a pass up the pedigree and a pass down, so the matrix of
all the ancestors is never built.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.simulate.individuals import Origin, Rows, parent_positions

_ONE_GAMETE, _CLONED = int(Origin.ONE_GAMETE), int(Origin.CLONED)


@dataclass(frozen=True, eq=False, repr=False)
class Pedigree(Displayed):
    """A population's members and their ancestors."""

    rows: Rows  # oldest first
    members: Integers  # ids, in the population's order
    known: tuple[Integers, Floats, Floats] | None = None  # the `findings` of an earlier one

    @property
    def findings(self) -> tuple[Integers, Floats, Floats]:
        """What a pedigree of later generations need not work out again."""
        return self.rows["id"], *self._variances

    @property
    def inbreeding(self) -> Floats:
        """Of each member: the probability that its two alleles at a locus are identical by descent."""
        return self._variances[0][self._positions] - 1

    def relationships(self) -> Floats:
        """Members × members: twice the coancestry."""
        return _relationships(self._parents, self._variances[1], self._positions)

    def coancestry(self, shares: Floats) -> float:
        """cᵀAc/2 for these shares of the members, without the matrix."""
        weights = np.bincount(self._positions, shares, len(self.rows))
        return float(_passed_up(self._parents, weights) ** 2 @ self._variances[1]) / 2

    def columns(self) -> dict[str, np.ndarray]:
        """Of members and ancestors, oldest first, to make a data frame of."""
        names = ("id", "mother", "father", "family", "sex", "generation")
        return {name: self.rows[name].copy() for name in names} | {"inbreeding": self._variances[0] - 1}

    @cached_property
    def _positions(self) -> Integers:
        return self.rows["id"].searchsorted(self.members)

    @cached_property
    def _parents(self) -> Integers:
        return parent_positions(self.rows)

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        own, sampling = np.full((2, len(self.rows)), np.nan)
        if self.known:
            ids, *variances = self.known
            there = ids.searchsorted(self.rows["id"]).clip(max=len(ids) - 1)
            own, sampling = (np.where(ids[there] == self.rows["id"], one[there], np.nan) for one in variances)
        _fill_in_variances(self._parents, self.rows["origin"].astype(np.int64), own, sampling)
        return own, sampling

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
def _column(parents: Integers, sampling: Floats, individual: int, size: int) -> Floats:
    """The relationships of `individual` to the oldest `size`, of which it is one."""
    column = np.zeros(size)
    column[individual] = 1
    _passed_up(parents, column[: individual + 1])
    for row in range(size):
        column[row] *= sampling[row]
        if parents[row, 0] >= 0:
            column[row] += (column[parents[row, 0]] + column[parents[row, 1]]) / 2
    return column


@kernel
def _relationship(parents: Integers, sampling: Floats, first: int, second: int) -> float:
    """From the shares of the two individuals' genes that each ancestor gave."""
    shares = np.zeros((2, max(first, second) + 1))
    shares[0, first] = shares[1, second] = 1
    return (
        _passed_up(parents, shares[0]) * _passed_up(parents, shares[1]) * sampling[: shares.shape[1]]
    ).sum()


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


@kernel
def _relationships(parents: Integers, sampling: Floats, members: Integers) -> Floats:
    matrix = np.empty((len(members), len(members)))
    for row in range(len(members)):
        column = _column(parents, sampling, members[row], len(parents))
        for other in range(len(members)):
            matrix[row, other] = column[members[other]]
    return matrix
