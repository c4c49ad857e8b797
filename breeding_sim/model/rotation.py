"""The records, rotated into as few coordinates as the model's effects can reach.

The rotation is orthogonal, so the likelihood is unchanged. Its first coordinates span the fixed effects.
The next, the *contrasts*, are all that the random terms reach beyond those. The remaining ones hold only
residual noise, and enter through their number and their sum of squares. So no matrix is larger than the
smaller of the number of records and the number of effects.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Records
from breeding_sim.data.symmetric import PivotedRoot
from breeding_sim.errors import InputError
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.terms import Term

_SUBSAMPLE = 256  # individuals


@dataclass(frozen=True, eq=False)
class RotatedRecords:
    """Covariances are per unit of each term's variance, stacked along the first axis; residuals have I."""

    contrasts: Floats
    covariances: Floats  # contrasts × contrasts
    effect_covariances: tuple[Floats, ...]  # contrasts × a term's levels
    noise_count: int
    noise_squares: float
    least_squares: Floats  # the fixed effects, estimated as if there were no random terms
    least_squares_variances: Floats  # fixed × fixed, with the residual's last
    least_squares_covariances: Floats  # contrasts × fixed
    # What effects (levels × any) on the term with this index add to `least_squares` and to `contrasts`.
    impact: Callable[[int, Floats], tuple[Floats, Floats]]
    # From each term's variance times the solved contrasts (terms × contrasts) to its `Loadings`.
    loadings: Callable[[Floats], list[Floats]]

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.contrasts) + self.noise_count


def rotate(records: Records, terms: Sequence[Term], least_squares: LeastSquares) -> RotatedRecords:
    unexplained, fixed_count = least_squares.unexplained, len(least_squares.effects)
    coordinates, fixed, designs = compress(records, terms, unexplained, least_squares.basis)
    (reflectors, scales), signs = linalg.qr(fixed, mode="raw", check_finite=False)

    def turn(columns: Floats, *, back: bool = False) -> Floats:
        room = 64 * (columns.shape[1] + 65)  # the workspace that lets LAPACK work in blocks of 64
        return linalg.lapack.dormqr("L", "N" if back else "T", reflectors, scales, columns, room)[0]

    with_effects = [
        turn(design.toarray() if term.relationship is None else design @ term.relationship)
        for term, design in zip(terms, designs, strict=True)
    ]
    covariances = [turn(design @ rows.T) for design, rows in zip(designs, with_effects, strict=True)]
    contrasts = turn(coordinates[:, np.newaxis])[fixed_count:, 0]
    head, tail = slice(fixed_count), slice(fixed_count, None)
    for term, covariance in zip(terms, covariances, strict=True):
        if covariance[tail, tail].trace() <= 1e-9 * covariance.trace():
            raise InputError(f"The {term.name} term cannot be told apart from the fixed effects.")

    to_effects = least_squares.to_effects @ np.linalg.inv(signs)
    fixed_blocks = np.stack([*(whole[head, head] for whole in covariances), np.eye(fixed_count)])
    noise_count = len(records) - len(coordinates)

    def impact(term: int, effects: Floats) -> tuple[Floats, Floats]:
        turned = turn(designs[term] @ effects)
        return to_effects @ turned[head], turned[tail]

    def loadings(solutions: Floats) -> list[Floats]:
        columns = turn(np.pad(solutions.T, [(fixed_count, 0), (0, 0)]), back=True)
        return [design.T @ column for design, column in zip(designs, columns.T, strict=True)]

    return RotatedRecords(
        contrasts=contrasts,
        covariances=np.array([whole[tail, tail] for whole in covariances], order="C"),
        effect_covariances=tuple(rows[tail] for rows in with_effects),
        noise_count=noise_count,
        noise_squares=max(float(unexplained @ unexplained - contrasts @ contrasts), 0) if noise_count else 0,
        least_squares=least_squares.effects,
        least_squares_variances=to_effects @ fixed_blocks @ to_effects.T,
        least_squares_covariances=np.stack([whole[tail, head] for whole in covariances]) @ to_effects.T,
        impact=impact,
        loadings=loadings,
    )


def compress(
    records: Records, terms: Sequence[Term], response: Floats, fixed: Floats, most_effects: float = np.inf
) -> tuple[Floats, Floats, list[sparse.csr_array]]:
    """The response, fixed basis and terms' designs, in an orthonormal basis of the designs' joint span.

    The basis is each individual's weighted mean, then what the other effects reach within individuals.
    That takes a dense matrix of those effects, so with more than `most_effects` it is the records themselves.
    """
    rows, root_weights = np.arange(len(records)), np.sqrt(records.weights)
    recorded, individual = np.unique(records.individual, return_inverse=True)
    totals = np.bincount(individual, records.weights)

    def incidence(values: Floats, level: Integers, term: Term, rows: int) -> sparse.csr_array:
        """A value in each of the first rows."""
        starts = np.minimum(np.arange(rows + 1), len(level))
        return sparse.csr_array((values, level, starts), shape=(rows, term.size))

    within_individuals = [term for term in terms if not np.array_equal(term.level, records.individual)]
    effects = fixed.shape[1] + sum(term.size for term in within_individuals)
    if len(recorded) == len(records) or effects > most_effects:
        return response, fixed, [incidence(root_weights, term.level, term, len(rows)) for term in terms]

    varying = {term: incidence(root_weights, term.level, term, len(rows)) for term in within_individuals}
    means = sparse.csr_array((root_weights / np.sqrt(totals[individual]), (individual, rows)))
    others = sparse.hstack([sparse.csr_array(fixed), *varying.values()]).tocsr()
    others.data /= np.sqrt(np.maximum(np.bincount(others.indices, others.data**2), 1e-300))[others.indices]
    between = means @ others
    within = (others.T @ others - between.T @ between).toarray()
    root = PivotedRoot(within, 1e-10)

    def inside(products: Floats) -> Floats:
        """From the products of `others` with some columns, less those of their means."""
        return linalg.solve_triangular(root.triangle, products[root.basis], lower=True)

    def design(term: Term) -> sparse.csr_array:
        if term not in varying:
            return incidence(np.sqrt(totals), recorded, term, len(recorded) + len(root.basis))
        at_means = means @ varying[term]
        inner = inside((others.T @ varying[term] - between.T @ at_means).toarray())
        return sparse.vstack([at_means, sparse.csr_array(inner)]).tocsr()

    columns = np.column_stack([response, fixed])
    at_means = means @ columns
    dense = np.vstack([at_means, inside(others.T @ columns - between.T @ at_means)])
    return dense[:, 0], dense[:, 1:], [design(term) for term in terms]


def rotated_subsample(records: Records, terms: Sequence[Term]) -> RotatedRecords:
    """Stands in for a model without matrices, where its prior needs them.

    It has all records of a few hundred evenly spaced individuals, and only an intercept. A PC prior keeps its
    median whatever the matrices, and beside so many records its shape hardly counts.
    """
    recorded = np.unique(records.individual)
    kept = np.isin(records.individual, recorded[:: max(1, len(recorded) // _SUBSAMPLE)])
    intercept = np.ones((kept.sum(), 1)), ("intercept",)
    individual = np.unique(records.individual[kept], return_inverse=True)[1]
    few = Records(individual, records.response[kept], records.weights[kept], *intercept)

    def among_few(term: Term) -> Term:
        levels, level = np.unique(term.level[kept], return_inverse=True)
        matrix = None if term.products is None else term.conversion * term.products.among(levels)
        return Term(term.name, len(levels), level, matrix)

    return rotate(few, [among_few(term) for term in terms], LeastSquares.of(few))
