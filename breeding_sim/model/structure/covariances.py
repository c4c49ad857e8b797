"""Covariances between the levels of a term, per unit of its variance. Arrays of effects are levels × any."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy import linalg, sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.symmetric import PivotedRoot
from breeding_sim.model.terms import Relatives

if TYPE_CHECKING:  # numba is slow to import
    from breeding_sim.data.pedigree import Pedigree

BLOCK_CELLS = 4_000_000  # of the columns that a relationship multiplies at once


class Relationship(ABC):
    @property
    @abstractmethod
    def diagonal(self) -> Floats: ...

    @cached_property
    def size(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def times(self, columns: Floats) -> Floats: ...

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def table(self, first: Integers, second: Integers) -> tuple[Floats, Integers, Integers]:
        """A matrix that relates these levels, and their rows and columns in it. An identity is empty."""

    @property
    def precision(self) -> tuple[sparse.csr_array, float] | None:
        """The inverse, if it is sparse, and the log determinant of the relationships themselves."""
        return None


@dataclass(frozen=True, eq=False)
class Independent(Relationship):
    count: int

    @property
    def diagonal(self) -> Floats:
        return np.ones(self.count)

    def times(self, columns: Floats) -> Floats:
        return columns

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((self.count, count))

    def table(self, first: Integers, second: Integers) -> tuple[Floats, Integers, Integers]:
        return np.empty((0, 0)), first, second

    @property
    def precision(self) -> tuple[sparse.csr_array, float]:
        return sparse.eye_array(self.count, format="csr"), 0.0


@dataclass(frozen=True, eq=False)
class Dense(Relationship):
    """It may be singular."""

    matrix: Floats

    @property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    def times(self, columns: Floats) -> Floats:
        return self.matrix @ columns

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._root.times(rng.standard_normal((len(self._root.basis), count)))

    def table(self, first: Integers, second: Integers) -> tuple[Floats, Integers, Integers]:
        return self.matrix, first, second

    def extended(self, relatives: Relatives) -> "Dense":
        """With candidates as further levels. They are related to each other only through the first ones."""
        scores = linalg.solve_triangular(
            self._root.triangle, relatives.to_training[self._root.basis], lower=True
        )
        among = scores.T @ scores
        np.fill_diagonal(among, np.maximum(relatives.own, among.diagonal()))
        return Dense(np.block([[self.matrix, relatives.to_training], [relatives.to_training.T, among]]))

    @cached_property
    def _root(self) -> PivotedRoot:
        return PivotedRoot(self.matrix, 1e-9 * self.diagonal.max())


@dataclass(frozen=True, eq=False)
class Descent(Relationship):
    """A pedigree's relationships, with or without a single step."""

    pedigree: "Pedigree"
    recorded: Integers  # the sorted members that records depend on, whose block is worth keeping

    @property
    def diagonal(self) -> Floats:
        return self.pedigree.diagonal

    def times(self, columns: Floats) -> Floats:
        return self.pedigree.times(columns)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        pedigree = self.pedigree
        # The last row stands for an unknown parent.
        values = rng.standard_normal((self.size + 1, count))
        values *= np.sqrt(np.append(pedigree.mendelian, 0))[:, np.newaxis]
        for generation in range(1, pedigree.generation.max() + 1):
            born = np.flatnonzero(pedigree.generation == generation)
            values[born] += (values[pedigree.sire[born]] + values[pedigree.dam[born]]) / 2
        if not pedigree.genomic:
            return values[:-1]
        # The genotyped are drawn again from their markers, and their relatives follow by regression.
        members, root = pedigree.genomic.members, self._genomic_root
        change = np.zeros((self.size, count))
        redrawn = root @ rng.standard_normal((len(members), count))
        change[members] = linalg.cho_solve((root, True), redrawn - values[members], check_finite=False)
        return values[:-1] + pedigree.times(change)

    def table(self, first: Integers, second: Integers) -> tuple[Floats, Integers, Integers]:
        if (self._place[first] >= 0).all() and (self._place[second] >= 0).all():
            return self._among_recorded, self._place[first], self._place[second]
        (rows, first), (columns, second) = (np.unique(one, return_inverse=True) for one in (first, second))
        blocks = []
        for block in np.array_split(columns, 1 + self.size * len(columns) // BLOCK_CELLS):
            blocks.append(self.times(np.equal.outer(np.arange(self.size), block).astype(float))[rows])
        return np.hstack(blocks), first, second

    @property
    def precision(self) -> tuple[sparse.csr_array, float]:
        return self.pedigree.precision, self.pedigree.log_determinant

    @cached_property
    def _place(self) -> Integers:
        place = np.full(self.size, -1)
        place[self.recorded] = np.arange(len(self.recorded))
        return place

    @cached_property
    def _among_recorded(self) -> Floats:
        return self.pedigree.among(self.recorded)

    @cached_property
    def _genomic_root(self) -> Floats:
        assert self.pedigree.genomic is not None
        return linalg.cholesky(self.pedigree.genomic.by_markers, lower=True)


@dataclass(frozen=True, eq=False)
class Kronecker:
    """`outer` ⊗ `inner`. Arrays of effects are layers × outer × inner × any."""

    outer: Floats
    inner: Relationship
    are_copies: bool = False  # `outer` is an identity
    parameters: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def copies(cls, inner: Relationship, count: int = 1) -> Self:
        """Independent ones."""
        return cls(np.eye(count), inner, are_copies=True)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.outer), self.inner.size

    @property
    def diagonal(self) -> Floats:
        return np.kron(self.outer.diagonal(), self.inner.diagonal)

    def at(self, correlations: Floats) -> Self:
        return self

    def slopes(self, here: "Kronecker", correlations: Floats) -> tuple["Kronecker", ...]:
        return ()

    def times(self, effects: Floats) -> Floats:
        if not isinstance(self.inner, Independent):
            by_level = effects.transpose(2, 0, 1, 3)
            product = self.inner.times(by_level.reshape(len(by_level), -1))
            effects = product.reshape(by_level.shape).transpose(1, 2, 0, 3)
        return effects if self.are_copies else _mixed(self.outer, effects)

    def draw(self, layers: int, count: int, rng: np.random.Generator) -> Floats:
        outer, inner = self.shape
        draws = self.inner.draw(layers * outer * count, rng).reshape(inner, layers, outer, count)
        draws = draws.transpose(1, 2, 0, 3)
        return draws if self.are_copies else _mixed(np.linalg.cholesky(self.outer), draws)


def _mixed(outer: Floats, effects: Floats) -> Floats:
    return (outer @ effects.reshape(*effects.shape[:2], -1)).reshape(effects.shape)


@dataclass(frozen=True, eq=False)
class Field:
    """AR1 × AR1 on a grid: two plots correlate less by a constant factor for each row and column between."""

    shape: tuple[int, int]
    parameters: ClassVar[tuple[str, ...]] = ("row_correlation", "column_correlation")

    @property
    def diagonal(self) -> Floats:
        return np.ones(self.shape).ravel()

    @cached_property
    def _lags(self) -> list[Integers]:
        return [linalg.toeplitz(np.arange(length)) for length in self.shape]

    def at(self, correlations: Floats) -> Kronecker:
        rows, columns = ((rho ** lags[0])[lags] for rho, lags in zip(correlations, self._lags, strict=True))
        return Kronecker(rows, Dense(columns))

    def slopes(self, here: Kronecker, correlations: Floats) -> tuple[Kronecker, ...]:
        """The derivative in each correlation."""
        rows, columns = (
            (lags[0] * rho ** np.maximum(lags[0] - 1, 0))[lags]
            for rho, lags in zip(correlations, self._lags, strict=True)
        )
        return Kronecker(rows, here.inner), Kronecker(here.outer, Dense(columns))
