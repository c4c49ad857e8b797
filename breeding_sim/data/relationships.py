"""Relationship matrices from marker codes, centred and scaled as in Hem et al. (2021)."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import blas

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS

MarkerTerm = Literal["additive", "dominance"]
MARKER_TERMS: tuple[MarkerTerm, ...] = ("additive", "dominance")

_MOST_RELATIVE_DOMINANCE = 100  # of any individual's variance to the unit
_MOST_SUMMED = 8192  # markers, before their sum is moved to double precision


class Relationships(NamedTuple):
    """Both mappings are by genetic term."""

    matrices: dict[str, Floats]
    divisors: dict[str, float]
    mean_squared_additive: Floats  # each individual's mean of A ∘ A, which centres epistasis


def relationships_from_dosages(
    dosages: Integers, terms: Collection[str] = GENETIC_TERMS
) -> dict[str, Floats]:
    """A, D and X, or those in `terms`, from complete 0/1/2 dosages, individuals × markers.

    Inbred lines get no D.
    """

    def codes(term: MarkerTerm) -> list[Floats]:
        return [(dosages if term == "additive" else dosages == 1).astype(np.float32)]

    matrices = relationships_from_codes(codes, terms).matrices
    return {term: matrix for term, matrix in matrices.items() if term in terms}


def relationships_from_codes(
    codes: Callable[[MarkerTerm], Iterable[Floats]],
    terms: Collection[str],
    known_divisors: Mapping[str, float] | None = None,
) -> Relationships:
    """The matrices of `terms`, with additive if there is any. One that would be zero is left out.

    `codes` gives blocks of individuals × markers, which need not be centred.
    """
    matrices: dict[str, Floats] = {}
    divisors: dict[str, float] = {}
    mean_squares = np.empty(0)

    def keep(term: str, covariance: Floats) -> None:
        double_centre(covariance)
        if covariance.diagonal().max() > 1e-9:
            divisors[term] = known_divisors[term] if known_divisors else _divisor(term, covariance)
            matrices[term] = np.divide(covariance, divisors[term], out=covariance)

    if terms:
        keep("additive", cross_product(codes("additive")))
    if "dominance" in terms:
        keep("dominance", cross_product(codes("dominance")))
    if "epistasis" in terms and "additive" in matrices:
        squares = matrices["additive"] ** 2
        mean_squares = squares.mean(axis=0)
        keep("epistasis", squares)
    return Relationships(matrices, divisors, mean_squares)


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


def typical_variance(covariance: Floats) -> float:
    """The geometric mean of the diagonal (Sørbye and Rue), by which each matrix is divided.

    An individual exactly at the mean of every marker has no variance, and is left out of the mean.
    """
    diagonal = np.diag(covariance)
    varying = diagonal[diagonal > 1e-9 * diagonal.max()]
    return float(np.exp(np.log(varying).mean())) if varying.size else 0.0


def _divisor(term: str, covariance: Floats) -> float:
    # Beside a few hybrids, inbred lines have next to no dominance variance. As the unit, theirs would give
    # a hybrid without records an sd far beyond any heterosis.
    least = covariance.diagonal().max() / _MOST_RELATIVE_DOMINANCE if term == "dominance" else 0
    return max(typical_variance(covariance), float(least))
