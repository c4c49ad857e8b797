"""The positions of the best in a population, by any criterion. The best come first."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import FEMALE, MALE
from breeding_sim.simulate.population import Population


def best_individuals(
    population: Population, count: int | Mapping[Any, int], criterion: Floats, most_per_family: int | None
) -> Integers:
    """`count` may be by sex."""

    def best(positions: Integers, wanted: int, what: str) -> Integers:
        if most_per_family is not None:
            ranks = _ranks_within(population.families[positions], criterion[positions])
            positions = positions[ranks < most_per_family]
            what += f" that are among the best {most_per_family} of their family"
        return positions[_highest(criterion[positions], wanted, what)]

    if not isinstance(count, Mapping):
        return best(np.arange(len(population)), count, "individuals")
    if not count or not count.keys() <= {FEMALE, MALE}:
        raise InputError(f"The sexes are {FEMALE} and {MALE}, so {dict(count)} selects nobody.")
    return np.concatenate(
        [
            best(np.flatnonzero(population.sexes == sex), wanted, f"individuals of sex {sex}")
            for sex, wanted in count.items()
        ]
    )


def best_of_each_family(population: Population, most: int, criterion: Floats) -> Integers:
    sizes = np.unique(population.families, return_counts=True)[1]
    return best_individuals(population, np.minimum(sizes, most).sum(), criterion, most)


def best_families(population: Population, count: int, criterion: Floats) -> Integers:
    """All members of those with the highest means."""
    _, family, sizes = np.unique(population.families, return_inverse=True, return_counts=True)
    best = _highest(np.bincount(family, criterion) / sizes, count, "families")
    places = np.full(len(sizes), count)
    places[best] = np.arange(count)
    return np.argsort(places[family], kind="stable")[: sizes[best].sum()]


def _highest(criterion: Floats, count: int, what: str) -> Integers:
    if not 1 <= count <= len(criterion):
        raise InputError(f"Cannot select {count} of {len(criterion)} {what}.")
    contenders = (criterion >= np.partition(criterion, -count)[-count]).nonzero()[0]
    return contenders[(-criterion[contenders]).argsort(kind="stable")[:count]]


def _ranks_within(groups: Integers, criterion: Floats) -> Integers:
    """From 0 for the highest of each group."""
    order, ranks = np.lexsort((-criterion, groups)), np.empty_like(groups)
    ranks[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
    return ranks
