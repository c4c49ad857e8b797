"""A sparse symmetric matrix as L D L′, and its inverse on the pattern of L (Takahashi et al. 1973).

Columns with few neighbours are eliminated one by one. What is left is nearly full, such as the sires of a
pedigree, and goes to LAPACK. One array holds both parts: the sparse columns, then the dense core by columns.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel

_CORE_DENSITY = 1 / 12  # from here on, a column costs less in LAPACK
_MOST_FILL = 30_000_000  # cells, after which the rest is taken for the core


@dataclass(frozen=True, eq=False)
class Elimination:
    """An order, and the rows of each sparse column in it. A column's first row is its diagonal."""

    place: Integers  # of each equation in the order
    starts: Integers
    rows: Integers

    @classmethod
    def of(cls, pattern: sparse.csr_array) -> Self:
        """Minimum degree, in rounds: each takes many equations that are not neighbours."""
        graph, left = sparse.csr_array(pattern != 0), np.arange(pattern.shape[0])
        most = graph.nnz + _MOST_FILL
        order = []
        columns = [(left[:0], left[:0])]
        while len(left) and graph.nnz < most:
            degree = np.diff(graph.indptr).astype(np.int64)
            if degree.min() > _CORE_DENSITY * len(left):
                break
            # Ties are broken out of order, or a chain would lose one link a round.
            key = degree * len(left) + np.random.default_rng(0).permutation(len(left))
            taken = np.minimum.reduceat(key[graph.indices], graph.indptr[:-1]) == key
            taken &= degree <= max(1.5 * degree.min(), degree.min() + 2)
            own = graph[taken]
            order.append(left[taken])
            columns.append((degree[taken], left[own.indices]))
            neighbours = own[:, ~taken]
            graph = graph[~taken][:, ~taken] + sparse.csr_array(neighbours.T @ neighbours)
            left = left[~taken]
        place = np.argsort(np.concatenate([*order, left]))
        counts, rows = map(np.concatenate, zip(*columns, strict=True))
        by_column = np.lexsort((place[rows], np.repeat(np.arange(len(counts)), counts)))
        return cls(place, np.concatenate([[0], np.cumsum(counts)]), place[rows][by_column])

    @property
    def core(self) -> int:
        return len(self.place) - len(self.starts) + 1

    @property
    def arrays(self) -> tuple[Integers, Integers, int]:
        return self.starts, self.rows, self.core


class SparseFactor:
    def __init__(self, elimination: Elimination, matrix: sparse.sparray) -> None:
        """The matrix's pattern lies within that which `elimination` was made for."""
        self._order = order = elimination
        cells = matrix.tocoo()
        self._values = np.zeros(len(order.rows) + order.core**2)
        _factorise(*order.arrays, self._values, order.place[cells.row], order.place[cells.col], cells.data)
        pivots = self._values[order.starts[:-1]]
        if not (pivots > 0).all():
            raise np.linalg.LinAlgError("The equations are not positive definite.")
        self._core = linalg.cholesky(
            self._core_of(self._values), lower=True, overwrite_a=True, check_finite=False
        )
        self.log_determinant = float(np.log(pivots).sum() + 2 * np.log(self._core.diagonal()).sum())

    def _core_of(self, values: Floats) -> Floats:
        return values[len(self._order.rows) :].reshape(self._order.core, self._order.core).T

    def solve(self, columns: Floats) -> Floats:
        order = self._order
        ordered, head = np.empty(columns.shape), len(order.starts) - 1
        ordered[order.place] = columns
        _forward(order.starts, order.rows, self._values, ordered)
        ordered[head:] = linalg.cho_solve((self._core, True), ordered[head:], check_finite=False)
        _backward(order.starts, order.rows, self._values, ordered)
        return ordered[order.place]

    @cached_property
    def _inverse(self) -> Floats:
        inverse = self._values.copy()
        if self._order.core:
            linalg.lapack.dpotri(self._core_of(inverse), lower=True, overwrite_c=True)
        _invert(*self._order.arrays, self._values, inverse)
        return inverse

    def inverse_at(self, rows: Integers, columns: Integers) -> Floats:
        """These cells, which must be in the pattern."""
        place = self._order.place
        return _gather(*self._order.arrays, self._inverse, place[rows], place[columns])

    def inverse_between(self, design: sparse.csr_array, first: Integers, second: Integers) -> Floats:
        """These cells of design · inverse · design′, which must need only cells in the pattern."""
        rows = design.indptr.astype(np.intp), self._order.place[design.indices], design.data
        return _between(*self._order.arrays, self._inverse, *rows, first, second)


@kernel
def _position(starts: Integers, rows: Integers, core: int, first: int, second: int) -> int:
    row, column, head = max(first, second), min(first, second), len(starts) - 1
    if column >= head:
        return len(rows) + (column - head) * core + row - head
    low, high = starts[column], starts[column + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    assert rows[low] == row
    return low


@kernel
def _positions(starts: Integers, rows: Integers, core: int, entry: int, stop: int, found: Integers) -> None:
    """Of the rows from `entry` to `stop`, in the column of the first of them. That column has them all."""
    column, head = rows[entry], len(starts) - 1
    if column >= head:
        for other in range(entry, stop):
            found[other - entry] = len(rows) + (column - head) * core + rows[other] - head
    else:
        position = starts[column]
        for other in range(entry, stop):
            while rows[position] != rows[other]:
                position += 1
            found[other - entry] = position


@kernel
def _factorise(
    starts: Integers,
    rows: Integers,
    core: int,
    values: Floats,
    first: Integers,
    second: Integers,
    cells: Floats,
) -> None:
    """Leaves D on the diagonal and L below it, and the core ready for LAPACK."""
    for cell in range(len(cells)):
        if first[cell] >= second[cell]:
            values[_position(starts, rows, core, first[cell], second[cell])] += cells[cell]
    found = np.empty(len(starts) + core, np.intp)
    for column in range(len(starts) - 1):
        pivot, stop = values[starts[column]], starts[column + 1]
        for entry in range(starts[column] + 1, stop):
            _positions(starts, rows, core, entry, stop, found)
            multiplier = values[entry] / pivot
            for other in range(entry, stop):
                values[found[other - entry]] -= multiplier * values[other]
            values[entry] = multiplier


@kernel
def _invert(starts: Integers, rows: Integers, core: int, values: Floats, inverse: Floats) -> None:
    """The sparse columns, from the last. The core's inverse is there already."""
    found = np.empty(len(starts) + core, np.intp)
    for column in range(len(starts) - 2, -1, -1):
        start, stop = starts[column], starts[column + 1]
        inverse[start:stop] = 0
        for entry in range(start + 1, stop):
            _positions(starts, rows, core, entry, stop, found)
            inverse[entry] -= inverse[found[0]] * values[entry]
            for other in range(entry + 1, stop):
                known = inverse[found[other - entry]]
                inverse[entry] -= known * values[other]
                inverse[other] -= known * values[entry]
        inverse[start] = 1 / values[start]
        for entry in range(start + 1, stop):
            inverse[start] -= inverse[entry] * values[entry]


@kernel
def _forward(starts: Integers, rows: Integers, values: Floats, columns: Floats) -> None:
    for column in range(len(starts) - 1):
        source = columns[column]
        for entry in range(starts[column] + 1, starts[column + 1]):
            target, multiplier = columns[rows[entry]], values[entry]
            for each in range(len(source)):
                target[each] -= multiplier * source[each]


@kernel
def _backward(starts: Integers, rows: Integers, values: Floats, columns: Floats) -> None:
    for column in range(len(starts) - 2, -1, -1):
        target = columns[column]
        for each in range(len(target)):
            target[each] /= values[starts[column]]
        for entry in range(starts[column] + 1, starts[column + 1]):
            source, multiplier = columns[rows[entry]], values[entry]
            for each in range(len(target)):
                target[each] -= multiplier * source[each]


@kernel
def _gather(
    starts: Integers, rows: Integers, core: int, inverse: Floats, first: Integers, second: Integers
) -> Floats:
    cells = np.empty(len(first))
    for cell in range(len(cells)):
        cells[cell] = inverse[_position(starts, rows, core, first[cell], second[cell])]
    return cells


@kernel
def _between(
    starts: Integers,
    rows: Integers,
    core: int,
    inverse: Floats,
    bounds: Integers,
    equations: Integers,
    weights: Floats,
    first: Integers,
    second: Integers,
) -> Floats:
    cells = np.zeros(len(first))
    for cell in range(len(cells)):
        for one in range(bounds[first[cell]], bounds[first[cell] + 1]):
            for other in range(bounds[second[cell]], bounds[second[cell] + 1]):
                position = _position(starts, rows, core, equations[one], equations[other])
                cells[cell] += weights[one] * inverse[position] * weights[other]
    return cells
