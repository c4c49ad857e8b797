"""Who each individual is, and whom it descends from.

Progeny refer to their parents and never the other way, so an individual that had no progeny is forgotten
with the last population that holds it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Integers
from breeding_sim.compiled import kernel

Rows = NDArray[np.void]

FEMALE, MALE = "F", "M"  # an individual without a sex has "", and can be either parent

_NUMBERS = ("id", "mother", "father", "family")
_SMALL_NUMBERS = ("generation", "origin", "island")
_ROW = np.dtype(
    [*((name, np.int64) for name in _NUMBERS), *((name, np.int32) for name in _SMALL_NUMBERS), ("sex", "U1")],
    align=True,
)


def stacked(parts: list[Rows]) -> Rows:
    """Concatenated as plain bytes. numpy would copy each field in turn, which takes far longer."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def numbered(prefix: str, numbers: Iterable[int], *, highest: int) -> list[str]:
    """Names with leading zeros, so that a reader that sorts them as text keeps their order."""
    digits = len(str(highest))
    return [f"{prefix}{number:0{digits}}" for number in numbers]


class Origin(IntEnum):
    """How an individual came by its two haplotypes."""

    TWO_GAMETES = 0
    ONE_GAMETE = 1  # doubled haploids, and fully inbred founders
    CLONED = 2


@dataclass(frozen=True, eq=False)
class Individuals:
    """A founder's mother and father are 0. Ids rise with the order of birth."""

    rows: Rows
    parents: tuple[Self, ...] = ()  # among them, the mother and father of every row

    @classmethod
    def founders(cls, ids: Integers, inbred: NDArray[np.bool_]) -> Self:
        rows = np.zeros(len(ids), _ROW)
        rows["id"] = rows["family"] = ids
        rows["origin"] = np.where(inbred, Origin.ONE_GAMETE, Origin.TWO_GAMETES)
        return cls(rows)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        parents = dict.fromkeys(parents for part in parts for parents in part.parents)
        return cls(stacked([part.rows for part in parts]), tuple(parents))

    def take(self, positions: Integers) -> Self:
        return type(self)(self.rows.take(positions), self.parents)

    def progeny(self, ids: Integers, matings: Integers, origin: Origin) -> Self:
        """Equally many from each mating, which is the positions of a mother and a father.

        A cross starts a family, numbered like its first member. The progeny of one parent stay in its family.
        """
        each = len(ids) // len(matings)
        mothers, fathers = self.rows.take(matings[:, 0]), self.rows.take(matings[:, 1])
        shared = mothers.copy()  # by the progeny of a mating
        shared["mother"], shared["father"], shared["origin"] = mothers["id"], fathers["id"], origin
        shared["family"] = np.where(mothers["id"] == fathers["id"], mothers["family"], ids[::each])
        if origin != Origin.CLONED:
            shared["generation"] = np.maximum(mothers["generation"], fathers["generation"]) + 1
        rows = shared.repeat(each)
        rows["id"] = ids
        if origin != Origin.CLONED and self.have_sexes:
            turns = _turns_by_father(rows["father"]) if each % 2 else np.arange(len(rows))
            rows["sex"] = np.where(turns % 2, MALE, FEMALE)
        return type(self)(rows, (self.take(np.flatnonzero(np.bincount(matings.ravel()))),))

    @property
    def have_sexes(self) -> bool:
        return bool(self.rows["sex"].view(np.uint32).any())

    @property
    def are_inbred(self) -> bool:
        return bool((self.rows["origin"] == int(Origin.ONE_GAMETE)).all())

    def with_ancestors(self) -> Rows:
        """These individuals and all their ancestors, each once, oldest first."""
        reached, waiting = {self: None}, [self]
        while waiting:
            unseen = [parents for parents in waiting.pop().parents if parents not in reached]
            reached |= dict.fromkeys(unseen)
            waiting += unseen
        known = stacked([one.rows for one in reached])
        ids, firsts = np.unique(known["id"], return_index=True)
        known = known.take(firsts)
        return known[_with_ancestors(ids.searchsorted(self.rows["id"]), parent_positions(known))]


def _turns_by_father(fathers: Integers) -> Integers:
    """Numbers whose parity is balanced overall, for each father, and in a factorial for each mother."""
    order = np.argsort(fathers, kind="stable")
    _, starts, sizes = np.unique(fathers[order], return_index=True, return_counts=True)
    odd = sizes % 2
    firsts = np.where(odd, odd.cumsum(), (1 - odd).cumsum()) - 1
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) + (firsts - starts).repeat(sizes)
    return turns


def parent_positions(rows: Rows) -> Integers:
    """Among these rows, which are sorted by id and hold all the parents; −1 for a founder's."""
    ids = np.column_stack([rows["mother"], rows["father"]])
    return np.where(ids > 0, rows["id"].searchsorted(ids), -1)


@kernel
def _with_ancestors(members: Integers, parents: Integers) -> NDArray[np.bool_]:
    wanted = np.zeros(len(parents), np.bool_)
    wanted[members] = True
    for row in range(len(parents) - 1, -1, -1):
        if wanted[row] and parents[row, 0] >= 0:
            wanted[parents[row, 0]] = wanted[parents[row, 1]] = True
    return wanted
