"""A model of independent effects as a regression, split into parts between and within individuals.

A permanent individual effect only adds to the variance of each individual's mean record. So it needs no
columns of its own, and no matrix is as large as the number of individuals squared.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.model.model import Model

_MOST_GRAM_ENTRIES = 40_000_000


class Regressors:
    """Columns: each genetic term's scores, each grouping's levels, the fixed effects' basis, the response.

    `between` has a row per recorded individual: its weighted mean times the root of its total weight.
    `within` is the cross-product of the records' deviations from those means, in the later columns.

    A row of variances follows the model's names, but a term that is split has one for each chromosome.
    `blocks` are the columns of each of them, and `columns` those of each term.
    """

    def __init__(self, model: Model) -> None:
        records = model.records
        self.recorded, individual = np.unique(records.individual, return_inverse=True)
        self.totals = np.bincount(individual, records.weights)
        rows, root_weights = np.arange(len(records)), np.sqrt(records.weights)
        self.permanent: int | None = None
        self.columns: dict[str, slice] = {}
        self.blocks: dict[int, slice] = {}
        end = 0
        for term in model.terms:
            index = len(self.blocks) + (self.permanent is not None)
            if term.name == "individual":
                self.permanent = index
                continue
            ends = (end + np.cumsum([0, *term.effect_counts])).tolist()
            self.blocks |= {index + at: slice(*bounds) for at, bounds in enumerate(pairwise(ends))}
            self.columns[term.name], end = slice(end, ends[-1]), ends[-1]
        scores = {term.name: term.scores for term in model.terms if term.scores is not None}
        groupings = [term for term in model.terms if term.name not in (*scores, "individual")]
        self.fixed = slice(end, end + records.fixed.shape[1])
        self.scores = slice(0, sum(own.shape[1] for own in scores.values()))
        self.after_scores = slice(self.scores.stop, None)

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
        self.between = np.hstack([*(own[self.recorded] for own in scores.values()), means.toarray()])
        self.between[:, self.scores] *= np.sqrt(self.totals)[:, np.newaxis]
        self.within_count = len(records) - len(self.recorded)
        self.within = (rest.T @ rest - means.T @ means).toarray() * (self.within_count > 0)
        self.sums_of_squares = np.asarray(rest.power(2).sum(axis=0))  # of the later columns

    def mean_variances(self, variances: Floats) -> Floats:
        """Of each row of `between`, apart from the regression. For rows of variances, individuals × rows."""
        permanent = (
            np.zeros_like(variances[..., 0]) if self.permanent is None else variances[..., self.permanent]
        )
        return np.multiply.outer(self.totals, permanent) + variances[..., -1]

    def effect_variances(self, variances: Floats) -> Floats:
        """Before any records, of each column up to the fixed ones. For rows of variances, columns × rows."""
        sizes = [block.stop - block.start for block in self.blocks.values()]
        return np.repeat(variances.T[list(self.blocks)], sizes, axis=0)

    def cross_product(self, weights: Floats, within_weight: float) -> Floats:
        """`weights` are by individual, and may depend on nothing but its total weight."""
        examples, grams, others = self.alike
        loose = self.between[others] * np.sqrt(weights[others])[:, np.newaxis]
        product = np.tensordot(weights[examples], grams, axes=1)
        if len(loose):
            product += loose.T @ loose
        product[self.after_scores, self.after_scores] += within_weight * self.within
        return product

    @cached_property
    def alike(self) -> tuple[Integers, Floats, Integers]:
        """Individuals with the same total weight have the same variance, so their cross-product is reused.

        These are a member of each large group, the groups' cross-products, and the other individuals.
        """
        keys = np.zeros_like(self.totals) if self.permanent is None else self.totals
        _, first, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        width = self.between.shape[1]
        largest = np.argsort(-sizes, kind="stable")[: max(1, _MOST_GRAM_ENTRIES // width**2)]
        reused = [index for index in largest if sizes[index] >= 32]
        grams = np.empty((len(reused), width, width))
        for gram, index in zip(grams, reused, strict=True):
            members = self.between if len(sizes) == 1 else self.between[group == index]
            np.matmul(members.T, members, out=gram)
        return first[reused], grams, np.flatnonzero(~np.isin(group, reused))
