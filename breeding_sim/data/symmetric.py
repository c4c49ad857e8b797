"""Forming, centring and factorising symmetric matrices, with as few copies as possible."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg import blas, lapack

from breeding_sim.arrays import Floats, Integers

_MOST_SUMMED = 8192  # markers, before their sum is moved to double precision


class PivotedRoot:
    """The pivoted Cholesky factor R of a semi-definite matrix R Rᵀ, with as few columns as its rank.

    Pivots up to `tolerance` count as zero. A negative one leaves the choice to LAPACK.
    """

    def __init__(self, matrix: Floats, tolerance: float = -1.0) -> None:
        factor, pivots, rank, _ = lapack.dpstrf(matrix, lower=True, tol=tolerance)
        if matrix.diagonal().max(initial=0) <= tolerance:  # LAPACK keeps the first pivot, however small
            rank = 0
        self.basis: Integers = pivots[:rank] - 1  # the matrix's rows that span the others
        self.triangle: Floats = factor[:rank, :rank]  # R's rows at `basis`; ignore what is above the diagonal
        self._others, self._other_rows = pivots[rank:] - 1, factor[rank:, :rank]

    def times(self, columns: Floats) -> Floats:
        product = np.empty((len(self.basis) + len(self._others), columns.shape[1]))
        if len(self.basis):
            product[self.basis] = blas.dtrmm(1.0, self.triangle, columns, lower=True)
        product[self._others] = self._other_rows @ columns
        return product


def cross_product(blocks: Iterable[Floats]) -> Floats:
    """Σ C Cᵀ over at least one block. Single precision is twice as fast, and is exact for whole codes."""
    sums = _upper_triangles(blocks)
    total = next(sums).T.astype(np.float64, copy=False)
    for upper in sums:
        total += upper.T
    return mirrored(total)


def mirrored(matrix: Floats) -> Floats:
    """Symmetric to the last bit, from its lower triangle. Row by row in place, to spare a second matrix."""
    for row in range(len(matrix)):
        matrix[row, row:] = matrix[row:, row]
    return matrix


def _upper_triangles(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Parts of the sum, each short enough for its precision."""
    upper, summed = None, 0
    for codes in blocks:
        if upper is None:
            upper, summed = np.zeros((len(codes), len(codes)), codes.dtype, order="F"), 0
        by_rows, add_product = codes.flags.c_contiguous, blas.get_blas_funcs("syrk", [codes])
        add_product(1.0, codes.T if by_rows else codes, beta=1.0, c=upper, trans=by_rows, overwrite_c=True)
        summed += codes.shape[1]
        if upper.dtype == np.float32 and summed >= _MOST_SUMMED:
            yield upper
            upper = None
    if upper is not None:
        yield upper


def double_centre(matrix: Floats) -> Floats:
    """H M H in place, where H subtracts the mean."""
    matrix -= matrix.mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    return matrix
