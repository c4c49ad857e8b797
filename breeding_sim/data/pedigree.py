"""Relationships by descent (A), and with some genotypes (H), without forming either matrix.

A = T D Tᵀ, where T passes genes from parents to offspring and D holds the variances of Mendelian sampling.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel

UNKNOWN = -1
_GENOMIC_WEIGHT = 0.95  # the rest is the pedigree's, which makes the matrix invertible
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Genomic:
    """The genotyped members of a pedigree, and their relationships by each source."""

    members: Integers
    by_markers: Floats  # blended with `by_descent`, and moved to its base population
    by_descent: Floats


@dataclass(frozen=True, eq=False)
class Pedigree:
    """Every array follows the dataset's ids. Founders are unrelated and not inbred."""

    sire: Integers  # an index, or UNKNOWN
    dam: Integers
    genomic: Genomic | None = None  # makes all relationships those of a single step

    def __len__(self) -> int:
        return len(self.sire)

    @cached_property
    def generation(self) -> Integers:
        """0 for founders. Members of a loop, and their descendants, get UNKNOWN."""
        return _generations(self.sire, self.dam)

    @cached_property
    def inbreeding(self) -> Floats:
        """By descent alone."""
        order, sire, dam = self._parents_first
        return _inbreeding(sire, dam)[np.argsort(order)]

    @cached_property
    def mendelian(self) -> Floats:
        """The variance of each member's departure from its parents' mean."""
        inherited = np.append((1 + self.inbreeding) / 4, 0)
        return 1 - inherited[self.sire] - inherited[self.dam]

    @cached_property
    def precision(self) -> sparse.csr_array:
        """A⁻¹ by Henderson's rules, or H⁻¹."""
        departures = sparse.eye_array(len(self), format="csr")
        for parent in (self.sire, self.dam):
            known = np.flatnonzero(parent != UNKNOWN)
            departures -= sparse.csr_array(
                (np.full(len(known), 0.5), (known, parent[known])), departures.shape
            )
        precision = departures.T @ sparse.diags_array(1 / self.mendelian) @ departures
        if genomic := self.genomic:
            change = linalg.inv(genomic.by_markers) - linalg.inv(genomic.by_descent)
            rows, columns = np.meshgrid(genomic.members, genomic.members, indexing="ij")
            cells = (change + change.T).ravel() / 2, (rows.ravel(), columns.ravel())
            precision += sparse.csr_array(cells, precision.shape)
        return sparse.csr_array(precision)

    @cached_property
    def log_determinant(self) -> float:
        """Of A or H."""
        total = np.log(self.mendelian).sum()
        if genomic := self.genomic:
            total += np.linalg.slogdet(genomic.by_markers)[1] - np.linalg.slogdet(genomic.by_descent)[1]
        return float(total)

    @cached_property
    def diagonal(self) -> Floats:
        """Of A or H."""
        diagonal = 1 + self.inbreeding
        if self.genomic:
            sizes, directions = linalg.eigh(self._genomic_change)
            for block in self._blocks(len(sizes)):
                spread = np.zeros((len(self), len(block)))
                spread[self.genomic.members] = directions[:, block]
                diagonal = diagonal + self._by_descent(spread) ** 2 @ sizes[block]
        return diagonal

    def times(self, columns: Floats) -> Floats:
        """A or H times members × columns, in a few passes through the pedigree for each (Colleau 2002)."""
        product = self._by_descent(columns)
        if self.genomic:
            spread = np.zeros_like(product)
            spread[self.genomic.members] = self._genomic_change @ product[self.genomic.members]
            product += self._by_descent(spread)
        return product

    def among(self, members: Integers) -> Floats:
        """These members' block of A or H."""
        matrix = np.empty((len(members), len(members)))
        for block in self._blocks(len(members)):
            units = np.zeros((len(self), len(block)))
            units[members[block], np.arange(len(block))] = 1
            matrix[:, block] = self.times(units)[members]
        return (matrix + matrix.T) / 2

    def with_genotypes(self, members: Integers, vanraden: Floats, tuned_on: int | None = None) -> Self:
        """The single step. The markers' matrix gets the mean diagonal and off-diagonal of the pedigree's.

        Those means are among the first `tuned_on` members, or all.
        """
        by_descent = self.among(members)
        blended = _GENOMIC_WEIGHT * vanraden + (1 - _GENOMIC_WEIGHT) * by_descent
        target, found = by_descent[:tuned_on, :tuned_on], blended[:tuned_on, :tuned_on]
        slope = (target.diagonal().mean() - target.mean()) / (found.diagonal().mean() - found.mean())
        tuned = target.mean() + slope * (blended - found.mean())
        return replace(self, genomic=Genomic(members, tuned, by_descent))

    @cached_property
    def _parents_first(self) -> tuple[Integers, Integers, Integers]:
        """An order of the members, and their parents' places in it."""
        order = np.argsort(self.generation, kind="stable")
        place = np.append(np.argsort(order), UNKNOWN)
        return order, place[self.sire[order]], place[self.dam[order]]

    @cached_property
    def _genomic_change(self) -> Floats:
        """H = A + A[:, genotyped] · this · A[genotyped, :]."""
        assert self.genomic is not None
        inverse = linalg.inv(self.genomic.by_descent)
        return inverse @ (self.genomic.by_markers - self.genomic.by_descent) @ inverse

    def _by_descent(self, columns: Floats) -> Floats:
        order, sire, dam = self._parents_first
        rows, product = np.ascontiguousarray(columns[order], dtype=float), np.empty(columns.shape)
        _multiply(rows, sire, dam, self.mendelian[order])
        product[order] = rows
        return product

    def _blocks(self, count: int) -> Iterator[Integers]:
        step = max(1, _BLOCK_CELLS // len(self))
        return (np.arange(start, min(start + step, count)) for start in range(0, count, step))


@kernel
def _generations(sire: Integers, dam: Integers) -> Integers:
    generation = np.full(len(sire), UNKNOWN)
    visited, path = np.zeros(len(sire), np.bool_), np.empty(len(sire), np.int64)
    for start in range(len(sire)):
        if visited[start]:
            continue
        depth, path[0], visited[start] = 0, start, True
        while depth >= 0:
            member, latest, waiting = path[depth], UNKNOWN, UNKNOWN
            looped = False
            for parent in (sire[member], dam[member]):
                if parent != UNKNOWN:
                    waiting = waiting if visited[parent] else parent
                    latest, looped = max(latest, generation[parent]), looped or generation[parent] == UNKNOWN
            if waiting == UNKNOWN:
                generation[member] = UNKNOWN if looped else latest + 1
                depth -= 1
            else:
                depth += 1
                path[depth], visited[waiting] = waiting, True
    return generation


@kernel
def _inbreeding(sire: Integers, dam: Integers) -> Floats:
    """One column of A for each sire, in order: it needs only his ancestors' inbreeding (Sargolzaei 2005).

    Parents come first. The last cell of each working array stands for an unknown parent.
    """
    count, by_sire = len(sire), np.argsort(sire)
    inbreeding, column = np.zeros(count + 1), np.zeros(count + 1)
    inbreeding[UNKNOWN] = -1
    start = np.count_nonzero(sire == UNKNOWN)
    while start < count:
        male, end, last_mate = sire[by_sire[start]], start, UNKNOWN
        while end < count and sire[by_sire[end]] == male:
            last_mate, end = max(last_mate, dam[by_sire[end]]), end + 1
        column[male] = 1
        for member in range(male, -1, -1):
            share = column[member]
            if share != 0:
                column[sire[member]] += share / 2
                column[dam[member]] += share / 2
                column[member] *= 0.5 - (inbreeding[sire[member]] + inbreeding[dam[member]]) / 4
        column[UNKNOWN] = 0
        for member in range(last_mate + 1):
            column[member] += (column[sire[member]] + column[dam[member]]) / 2
        offspring = by_sire[start:end]
        inbreeding[offspring] = column[dam[offspring]] / 2
        column[: max(male, last_mate) + 1] = 0
        start = end
    return inbreeding[:count]


@kernel
def _multiply(rows: Floats, sire: Integers, dam: Integers, mendelian: Floats) -> None:
    """By A, in place. Parents come first."""
    for member in range(len(rows) - 1, -1, -1):
        for parent in (sire[member], dam[member]):
            if parent != UNKNOWN:
                for column in range(rows.shape[1]):
                    rows[parent, column] += rows[member, column] / 2
    for member in range(len(rows)):
        rows[member] *= mendelian[member]
        for parent in (sire[member], dam[member]):
            if parent != UNKNOWN:
                for column in range(rows.shape[1]):
                    rows[member, column] += rows[parent, column] / 2
