"""Relationship matrices from marker codes, centred and scaled as in Hem et al. (2021)."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Literal

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.symmetric import cross_product, double_centre

MarkerTerm = Literal["additive", "dominance"]
MARKER_TERMS: tuple[MarkerTerm, ...] = ("additive", "dominance")

_MOST_RELATIVE_DOMINANCE = 100  # of any individual's variance to the unit


def relationships_from_dosages(
    dosages: Integers, terms: Collection[str] = GENETIC_TERMS
) -> dict[str, Floats]:
    """A, D and X, or those in `terms`, from complete 0/1/2 `dosages`, individuals × markers.

    Inbred lines get no D.
    """

    def product(term: MarkerTerm) -> Floats:
        return cross_product([(dosages if term == "additive" else dosages == 1).astype(np.float32)])

    return dict(LazyRelationships(product, terms))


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
        self.mean_squared_additive = np.empty(0)  # each individual's mean of A ∘ A, which centres epistasis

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


def typical_variance(diagonal: Floats) -> float:
    """The geometric mean of a matrix's diagonal (Sørbye and Rue), by which each matrix is divided.

    An individual exactly at the mean of every marker has no variance, and is left out of the mean.
    """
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
