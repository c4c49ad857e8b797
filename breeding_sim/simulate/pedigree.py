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
from breeding_sim.simulate.individuals import Origin, Rows

_ONE_GAMETE, _CLONED = int(Origin.ONE_GAMETE), int(Origin.CLONED)


@dataclass(frozen=True, eq=False, repr=False)
class Pedigree(Displayed):
    """A population's members and their ancestors."""

    rows: Rows  # oldest first
    members: Integers  # ids, in the population's order

    @property
    def inbreeding(self) -> Floats:
        """Of each member: the probability that its two alleles at a locus are identical by descent."""
        return self._variances[0][self._positions] - 1

    def relationships(self) -> Floats:
        """Members × members: twice the coancestry."""
        return _relationships(self._parents, self._variances[1], self._positions)

    def columns(self) -> dict[str, np.ndarray]:
        """Of members and ancestors, oldest first, to make a data frame of."""
        names = ("id", "mother", "father", "family", "sex", "generation")
        return {name: self.rows[name].copy() for name in names} | {"inbreeding": self._variances[0] - 1}

    @cached_property
    def _positions(self) -> Integers:
        return self.rows["id"].searchsorted(self.members)

    @cached_property
    def _parents(self) -> Integers:
        """Positions, and −1 for a founder's."""
        ids = np.column_stack([self.rows["mother"], self.rows["father"]])
        return np.where(ids > 0, self.rows["id"].searchsorted(ids), -1)

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        return _own_and_sampling_variances(self._parents, self.rows["origin"].astype(np.int64))

    def _headline(self) -> str:
        members = len(np.unique(self.members))
        return f"{counted(members, 'individual')}, {counted(len(self.rows) - members, 'ancestor')}"

    def _table(self) -> dict[str, Any]:
        return self.columns()


@kernel
def _column(parents: Integers, sampling: Floats, individual: int, size: int) -> Floats:
    """The relationships of `individual` to the oldest `size`, of which it is one."""
    column = np.zeros(size)
    column[individual] = 1
    for row in range(individual, -1, -1):
        if column[row] and parents[row, 0] >= 0:
            column[parents[row, 0]] += column[row] / 2
            column[parents[row, 1]] += column[row] / 2
    for row in range(size):
        column[row] *= sampling[row]
        if parents[row, 0] >= 0:
            column[row] += (column[parents[row, 0]] + column[parents[row, 1]]) / 2
    return column


@kernel
def _own_and_sampling_variances(parents: Integers, origins: Integers) -> tuple[Floats, Floats]:
    """The diagonals of the relationship matrix and of D."""
    own, sampling = np.empty(len(parents)), np.empty(len(parents))
    between = 0.0  # the parents' relationship, which full sibs share
    for row in range(len(parents)):
        mother, father = parents[row, 0], parents[row, 1]
        if mother < 0:
            own[row] = sampling[row] = 2.0 if origins[row] == _ONE_GAMETE else 1.0
            continue
        if mother == father:
            between = own[mother]
        elif mother != parents[row - 1, 0] or father != parents[row - 1, 1]:
            between = _column(parents, sampling, father, max(mother, father) + 1)[mother]
        if origins[row] == _CLONED:
            own[row] = own[mother]
        else:
            own[row] = 2.0 if origins[row] == _ONE_GAMETE else 1 + between / 2
        sampling[row] = own[row] - (own[mother] + own[father] + 2 * between) / 4
    return own, sampling


@kernel
def _relationships(parents: Integers, sampling: Floats, members: Integers) -> Floats:
    matrix = np.empty((len(members), len(members)))
    for row in range(len(members)):
        column = _column(parents, sampling, members[row], len(parents))
        for other in range(len(members)):
            matrix[row, other] = column[members[other]]
    return matrix
