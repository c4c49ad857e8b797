"""Between a grid's cells and its polynomials × stations. A cell takes *taps* of consecutive stations."""

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import fused_kernel

_TAPS = 6


def resampled(values: Floats, positions: Floats) -> Floats:
    """Of a smooth function that is known at even steps along the last axis, at fractional indices."""
    firsts, taps = lagrange_taps(positions, values.shape[-1])
    return (values[..., firsts[:, np.newaxis] + np.arange(_TAPS)] * taps).sum(axis=-1)


@fused_kernel
def lagrange_taps(positions: Floats, count: int) -> tuple[Integers, Floats]:
    """For each position among so many even steps: the first of its neighbours, and their weights."""
    firsts, taps = np.empty(len(positions), np.int64), np.ones((len(positions), _TAPS))
    for cell, position in enumerate(positions):
        firsts[cell] = first = min(max(int(position) + 1 - _TAPS // 2, 0), count - _TAPS)
        for tap in range(_TAPS):
            for other in range(_TAPS):
                if other != tap:
                    taps[cell, tap] *= (position - first - other) * (1 / (tap - other))
    return firsts, taps


@fused_kernel
def gathered(basis: Floats, firsts: Integers, taps: Floats, coefficients: Floats) -> Floats:
    """The value at each cell, from stations × polynomials."""
    values = np.empty(len(basis))
    for cell in range(len(basis)):
        value, first = 0.0, firsts[cell]
        for k in range(basis.shape[1]):
            along = 0.0
            for tap in range(_TAPS):
                along += taps[cell, tap] * coefficients[np.uint64(first + tap), k]
            value += basis[cell, k] * along
        values[cell] = value
    return values


@fused_kernel
def scattered_sums(
    basis: Floats, directions: Integers, rows: Integers, taps: Floats, weights: Floats, count: int
) -> Floats:
    """Both kinds of weights × `count` rows × polynomials. Each cell adds to its row and the following."""
    sums = np.zeros((2, count, basis.shape[1]))
    for cell in range(len(rows)):
        direction = np.uint64(directions[cell])
        for tap in range(taps.shape[1]):
            row = np.uint64(rows[cell] + tap)
            plain, scaled = taps[cell, tap] * weights[0, cell], taps[cell, tap] * weights[1, cell]
            for k in range(basis.shape[1]):
                sums[0, row, k] += plain * basis[direction, k]
                sums[1, row, k] += scaled * basis[direction, k]
    return sums
