"""A model of independent effects as a regression, split into parts between and within individuals.

A permanent individual effect only adds to the variance of each individual's mean record. So it needs no
columns of its own, and no matrix is as large as the number of individuals squared.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats
from breeding_sim.model.model import Model

_MOST_GRAM_ENTRIES = 40_000_000


class Regressors:
    """Columns: the scores, each grouping's levels, the fixed effects' basis, and last the response.

    `between` has a row per recorded individual: its weighted mean times the root of its total weight.
    `within` is the cross-product of the records' deviations from those means, in the later columns.
    """

    def __init__(self, model: Model) -> None:
        records, (genetic, *others) = model.records, model.terms
        assert genetic.scores is not None
        self.recorded, individual = np.unique(records.individual, return_inverse=True)
        self.totals = np.bincount(individual, records.weights)
        rows, root_weights = np.arange(len(records)), np.sqrt(records.weights)
        self.permanent = model.names.index("individual") if "individual" in model.names else None
        groupings = [term for term in others if term.name != "individual"]
        ends = np.cumsum([0, genetic.scores.shape[1], *(term.size for term in groupings)])
        self.blocks = {
            model.names.index(term.name): slice(*bounds)
            for term, bounds in zip([genetic, *groupings], pairwise(ends), strict=True)
        }
        self.fixed = slice(ends[-1], ends[-1] + records.fixed.shape[1])
        self.after_scores = slice(ends[1], None)

        least_squares = model.least_squares
        rest = sparse.hstack(
            [
                *(
                    sparse.csr_array((root_weights, (rows, t.level)), shape=(len(rows), t.size))
                    for t in groupings
                ),
                sparse.csr_array(np.column_stack([least_squares.basis, least_squares.unexplained])),
            ]
        ).tocsr()
        means = sparse.csr_array((root_weights / np.sqrt(self.totals[individual]), (individual, rows))) @ rest
        self.between = np.hstack([genetic.scores[self.recorded], means.toarray()])
        self.between[:, : ends[1]] *= np.sqrt(self.totals)[:, np.newaxis]
        self.within_count = len(records) - len(self.recorded)
        self.within = (rest.T @ rest - means.T @ means).toarray() * (self.within_count > 0)

        # Individuals with the same total weight have the same variance, so their cross-product is reused.
        keys = np.zeros_like(self.totals) if self.permanent is None else self.totals
        _, first, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        width = self.between.shape[1]
        largest = np.argsort(-sizes, kind="stable")[: max(1, _MOST_GRAM_ENTRIES // width**2)]
        reused = [index for index in largest if sizes[index] >= 32]
        self._examples, self._loose = first[reused], np.flatnonzero(~np.isin(group, reused))
        self._grams = np.empty((len(reused), width, width))
        for gram, index in zip(self._grams, reused, strict=True):
            members = self.between[group == index]
            np.matmul(members.T, members, out=gram)

    def mean_variances(self, variances: Floats) -> Floats:
        """Of each row of `between`, apart from the regression. For rows of variances, individuals × rows."""
        permanent = (
            np.zeros_like(variances[..., 0]) if self.permanent is None else variances[..., self.permanent]
        )
        return np.multiply.outer(self.totals, permanent) + variances[..., -1]

    def cross_product(self, weights: Floats, within_weight: float) -> Floats:
        """`weights` are by individual, and may depend on nothing but its total weight."""
        loose = self.between[self._loose] * np.sqrt(weights[self._loose])[:, np.newaxis]
        product = np.tensordot(weights[self._examples], self._grams, axes=1)
        if len(loose):
            product += loose.T @ loose
        product[self.after_scores, self.after_scores] += within_weight * self.within
        return product
