"""A trial laid out in a field, whose soil varies smoothly from plot to plot."""

from math import isqrt

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.simulate.correlations import correlated_normals
from breeding_sim.simulate.steps import FieldTrend


def lay_out(
    field: FieldTrend, entries: int, blocks: int, covariance: Floats, rng: np.random.Generator
) -> tuple[Integers, Integers, Floats]:
    """The row and column of each of entries × blocks, from 1, and there each trait's trend.

    `covariance` is that of the traits' residuals in one plot.
    """
    plots = entries * blocks
    columns = min(field.columns or isqrt(plots - 1) + 1, plots)
    rows = -(-plots // columns)
    places = rng.permuted(np.arange(plots).reshape(blocks, entries), axis=1).T
    trend = correlated_normals(field.variance_ratio * covariance, rows * columns, rng).T
    grid = trend.reshape(rows, columns, -1)
    _autoregress(grid, field.row_correlation)
    _autoregress(grid.swapaxes(0, 1), field.column_correlation)
    row, column = np.divmod(places, columns)
    return row + 1, column + 1, grid[row, column]


def _autoregress(normals: Floats, correlation: float) -> None:
    """In place along the first axis, keeping the variance."""
    for line in range(1, len(normals)):
        normals[line] = correlation * normals[line - 1] + np.sqrt(1 - correlation**2) * normals[line]
