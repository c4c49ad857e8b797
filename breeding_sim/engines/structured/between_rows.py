"""A term's covariance between any two sets of rows, cell by cell, without forming a Kronecker product."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.compiled import kernel
from breeding_sim.model.structure.covariances import Kronecker
from breeding_sim.model.structure.layered import Entries

_Side = tuple[np.ndarray, ...]  # row, layer, outer level, inner level, value


def covariance_between(
    first: Entries, second: Entries, layers: Floats, levels: Kronecker, out: Floats
) -> None:
    """Add it to `out`."""
    _visit(*_sides(first, second, levels), layers, out, False)


def layer_traces(first: Entries, second: Entries, count: int, levels: Kronecker, weights: Floats) -> Floats:
    """The derivative of Σ weights ∘ that covariance, in each cell of the covariance between layers."""
    traces = np.zeros((count, count))
    _visit(*_sides(first, second, levels), traces, np.ascontiguousarray(weights), True)
    return traces


def _sides(first: Entries, second: Entries, levels: Kronecker) -> tuple[_Side, _Side, Floats, Floats]:
    (first_outer, first_inner), (second_outer, second_inner) = (
        np.divmod(entries.level, levels.inner.size) for entries in (first, second)
    )
    inner, rows, columns = levels.inner.table(first_inner, second_inner)
    return (
        (first.row, first.layer, first_outer, rows, first.value),
        (second.row, second.layer, second_outer, columns, second.value),
        levels.outer,
        inner,
    )


@kernel
def _visit(
    first: _Side, second: _Side, outer: Floats, inner: Floats, layers: Floats, rows: Floats, gather: bool
) -> None:
    """From `layers` into `rows`, or back if `gather`. An empty `inner` is the identity."""
    column, layer, outer_level, inner_level, value = second
    products = np.empty(len(column))
    for entry in range(len(first[0])):
        row, between, level = rows[first[0][entry]], layers[first[1][entry]], first[3][entry]
        across, scale = outer[first[2][entry]], first[4][entry]
        if inner.size:
            related = inner[level]
            for other in range(len(column)):
                products[other] = related[np.uint64(inner_level[other])]
        else:
            for other in range(len(column)):
                products[other] = inner_level[other] == level
        # Unsigned indices spare the test for negative ones.
        for other in range(len(column)):
            if products[other] != 0:
                product = products[other] * across[np.uint64(outer_level[other])] * scale * value[other]
                if gather:
                    between[np.uint64(layer[other])] += product * row[np.uint64(column[other])]
                else:
                    row[np.uint64(column[other])] += product * between[np.uint64(layer[other])]
