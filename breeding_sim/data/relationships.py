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
    wanted = {*terms, "additive"} if terms else ()
    lazy = LazyRelationships(lambda term: cross_product(codes(term)), wanted, known_divisors)
    matrices = dict(lazy)
    return Relationships(matrices, lazy.divisors, lazy.mean_squared_additive)


class LazyRelationships(Mapping[str, Floats]):
    """The matrices of `terms`, each built when it is first asked for. One that would be zero is absent.

    `product` gives Z Z′ for a term's codes, which need not be centred.
    """

    def __init__(
        self,
        product: Callable[[MarkerTerm], Floats],
        terms: Collection[str],
        known_divisors: Mapping[str, float] | None = None,
    ) -> None:
        self._product, self._known_divisors = product, known_divisors
        self._terms = [term for term in GENETIC_TERMS if term in terms]
        self._built: dict[str, Floats | None] = {}
        self.divisors: dict[str, float] = {}
        self.mean_squared_additive = np.empty(0)

    def __getitem__(self, term: str) -> Floats:
        if term not in self._terms or (matrix := self._matrix(term)) is None:
            raise KeyError(term)
        return matrix

    def __iter__(self) -> Iterator[str]:
        return (term for term in self._terms if term in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _matrix(self, term: str) -> Floats | None:
        if term not in self._built:
            covariance = self._product(term) if term in MARKER_TERMS else self._squared_additive()
            self._built[term] = None if covariance is None else self._scaled(term, covariance)
        return self._built[term]

    def _squared_additive(self) -> Floats | None:
        if (additive := self._matrix("additive")) is None:
            return None
        squares = additive**2
        self.mean_squared_additive = squares.mean(axis=0)
        return squares

    def _scaled(self, term: str, covariance: Floats) -> Floats | None:
        if not (divisor := divisor_of(term, double_centre(covariance).diagonal())):
            return None
        self.divisors[term] = self._known_divisors[term] if self._known_divisors else divisor
        return np.divide(covariance, self.divisors[term], out=covariance)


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

    The diagonal may be given alone. An individual exactly at the mean of every marker has no variance, and is
    left out of the mean.
    """
    diagonal = covariance if covariance.ndim == 1 else covariance.diagonal()
    varying = diagonal[diagonal > 1e-9 * diagonal.max()]
    return float(np.exp(np.log(varying).mean())) if varying.size else 0.0


def divisor_of(term: str, diagonal: Floats) -> float:
    """From the diagonal of a centred cross-product. It is zero if nothing varies."""
    if diagonal.max() <= 1e-9:
        return 0.0
    # Beside a few hybrids, inbred lines have next to no dominance variance. As the unit, theirs would give
    # a hybrid without records an sd far beyond any heterosis.
    least = diagonal.max() / _MOST_RELATIVE_DOMINANCE if term == "dominance" else 0
    return max(typical_variance(diagonal), float(least))
