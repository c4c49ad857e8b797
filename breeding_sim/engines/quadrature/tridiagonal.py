"""A symmetric matrix in tridiagonal form T, and the covariances explained · T + residual · I.

Each of those factorises as L D L′ in linear time, with ones on the diagonal of L and one band below it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from breeding_sim.arrays import Floats
from breeding_sim.compiled import fused_kernel


class Factors(NamedTuple):
    """Rows × covariances."""

    multipliers: Floats  # the band of L, after a row of zeros
    precisions: Floats  # the inverse of D
    solutions: Floats  # the inverse covariance times a vector

    def quadratic_forms(self, columns: Floats) -> Floats:
        """Of each inverse covariance: covariances × columns."""
        return _quadratic_forms(self.multipliers, self.precisions, np.ascontiguousarray(columns))


class Tridiagonal:
    """`axes` are orthonormal, and T is axes′ · matrix · axes. Far cheaper than an eigendecomposition."""

    def __init__(self, semidefinite: Floats) -> None:
        """The matrix is overwritten."""
        self._room = 32 * len(semidefinite)
        self._reflectors, self._diagonal, band, self._scales, _ = lapack.dsytrd(
            semidefinite.T, lower=True, lwork=self._room, overwrite_a=True
        )
        self._band = np.append(0, band)
        # Rounding can leave a singular matrix with eigenvalues just below zero.
        self._diagonal += _shortfall(self._diagonal, self._band)

    @cached_property
    def axes(self) -> Floats:
        if len(self._band) == 1:
            return np.eye(1)
        return lapack.dorghr(self._reflectors, self._scales, lwork=self._room)[0]

    def turn(self, columns: Floats, *, back: bool = False) -> Floats:
        """axes′ · `columns`, or axes · `columns`. For a few columns of a large matrix, no axes are formed."""
        if len(columns) <= 128 + 4 * columns.shape[1]:
            return (self.axes if back else self.axes.T) @ columns
        # This workspace lets LAPACK work in blocks of 64, which does not pay for one column.
        room = 64 * (columns.shape[1] + 65) if columns.shape[1] > 1 else 1
        turned = lapack.dormqr("L", "N" if back else "T", self._below, self._scales, columns[1:], room)[0]
        return np.vstack([columns[:1], turned])

    @cached_property
    def _below(self) -> Floats:
        return np.asfortranarray(self._reflectors[1:, :-1])

    def factorise(self, explained: Floats, residual: Floats, vector: Floats) -> Factors:
        return Factors(*_factorise(self._diagonal, self._band, explained, residual, vector))


@fused_kernel
def _shortfall(diagonal: Floats, band: Floats) -> float:
    """What must be added to the diagonal to make every pivot positive, within a factor of two."""
    shift, row, pivot = 0.0, 0, 1.0
    while row < len(diagonal):
        pivot = diagonal[row] + shift - band[row] ** 2 / pivot
        row += 1
        if pivot <= 0:
            shift, row, pivot = max(2 * shift, 1e-15), 0, 1.0
    return shift


@fused_kernel
def _factorise(
    diagonal: Floats, band: Floats, explained: Floats, residual: Floats, vector: Floats
) -> tuple[Floats, Floats, Floats]:
    shape = len(diagonal), len(explained)
    multipliers, precisions, solutions = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for row in range(shape[0]):
        for k in range(shape[1]):
            # For the first row the band is zero, so the row "before" it does not matter.
            beside = explained[k] * band[row]
            multipliers[row, k] = multiplier = beside * precisions[row - 1, k]
            precisions[row, k] = 1 / (explained[k] * diagonal[row] + residual[k] - multiplier * beside)
            solutions[row, k] = vector[row] - multiplier * solutions[row - 1, k]
    for row in range(shape[0] - 1, -1, -1):
        after = (row + 1) % shape[0]
        for k in range(shape[1]):
            solutions[row, k] *= precisions[row, k]
            solutions[row, k] -= multipliers[after, k] * solutions[after, k]
    return multipliers, precisions, solutions


@fused_kernel
def _quadratic_forms(multipliers: Floats, precisions: Floats, columns: Floats) -> Floats:
    """Forward substitution. Four rows to a pass keep most of it in registers."""
    size, width = columns.shape
    forms, states = np.zeros((multipliers.shape[1], width)), np.zeros((multipliers.shape[1], width))
    for row in range(0, size - 3, 4):
        c0, c1, c2, c3 = columns[row], columns[row + 1], columns[row + 2], columns[row + 3]
        for k in range(len(forms)):
            m, p, form, state = multipliers[row:, k], precisions[row:, k], forms[k], states[k]
            m0, m1, m2, m3, p0, p1, p2, p3 = m[0], m[1], m[2], m[3], p[0], p[1], p[2], p[3]
            for j in range(width):
                w0 = c0[j] - m0 * state[j]
                w1 = c1[j] - m1 * w0
                w2 = c2[j] - m2 * w1
                state[j] = w3 = c3[j] - m3 * w2
                form[j] += p0 * w0 * w0 + p1 * w1 * w1 + p2 * w2 * w2 + p3 * w3 * w3
    for row in range(size - size % 4, size):
        for k in range(len(forms)):
            multiplier, precision = multipliers[row, k], precisions[row, k]
            for j in range(width):
                states[k, j] = whitened = columns[row, j] - multiplier * states[k, j]
                forms[k, j] += precision * whitened * whitened
    return forms
