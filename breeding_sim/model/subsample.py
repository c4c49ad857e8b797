"""A model of a few hundred individuals that stands in for a large one, where its prior needs matrices."""

from collections.abc import Sequence

import numpy as np

from breeding_sim.data.dataset import Records
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.rotation import RotatedRecords, rotate
from breeding_sim.model.terms import Term

_INDIVIDUALS = 256


def rotated_subsample(records: Records, terms: Sequence[Term]) -> RotatedRecords:
    """All records of evenly spaced individuals, with only an intercept.

    A PC prior keeps its median whatever the matrices, and beside so many records its shape hardly counts.
    """
    recorded = np.unique(records.individual)
    kept = np.isin(records.individual, recorded[:: max(1, len(recorded) // _INDIVIDUALS)])
    intercept = np.ones((kept.sum(), 1)), ("intercept",)
    individual = np.unique(records.individual[kept], return_inverse=True)[1]
    few = Records(individual, records.response[kept], records.weights[kept], *intercept)

    def among_few(term: Term) -> Term:
        levels, level = np.unique(term.level[kept], return_inverse=True)
        matrix = None if term.products is None else term.conversion * term.products.among(levels)
        return Term(term.name, len(levels), level, matrix)

    return rotate(few, [among_few(term) for term in terms], LeastSquares.of(few))
