"""Random mating within islands, between which some of the young migrate."""

from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import FEMALE, MALE
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import mate


def island_mating(
    adults: Population, *, islands: int, pairs_per_island: int, migration: float, rng: np.random.Generator
) -> Population:
    """The young of `adults`: on each of `islands`, `pairs_per_island` females and as many males.

    Each is the young of a random pair of its own island, or with the chance `migration` of another. An island
    without a pair is settled from the others. Adults that have no island yet are dealt out at random. Islands
    are numbered from 1.
    """
    if islands < 1 or pairs_per_island < 1 or not 0 <= migration <= 1:
        raise InputError("Island mating needs an island, a pair on each, and a migration between 0 and 1.")
    if "" in adults.sexes:
        raise InputError("Island mating needs adults with sexes. Give the founders some males.")
    if (highest := adults.islands.max(initial=0)) > islands:
        raise InputError(f"Some of these adults live on island {highest}, and there are only {islands}.")
    females, males = (_residents(adults, sex, islands, pairs_per_island, rng) for sex in (FEMALE, MALE))
    pairs = list(map(_paired, females, males))
    counts = np.array([len(own) for own in pairs])
    if not counts.any():
        raise InputError("No island has both a female and a male.")
    home = np.arange(islands).repeat(2 * pairs_per_island)
    hatched = _natal_islands(home, np.flatnonzero(counts), migration, rng)
    pair = (counts.cumsum() - counts)[hatched] + rng.integers(counts[hatched])
    young = mate(adults, matings := np.concatenate(pairs)[pair], 1, rng)

    rows = young.individuals.rows.copy()
    _, firsts, family = np.unique(matings @ [len(adults), 1], return_index=True, return_inverse=True)
    rows["island"], rows["family"] = home + 1, rows["id"][firsts[family]]
    rows["sex"] = np.resize([FEMALE, MALE], len(rows))  # in turn on each island, whoever the fathers are
    return replace(young, individuals=replace(young.individuals, rows=rows))


def _residents(
    adults: Population, sex: str, islands: int, room: int, rng: np.random.Generator
) -> list[Integers]:
    """The positions of each island's adults of one sex, in random order."""
    positions = rng.permutation(np.flatnonzero(adults.sexes == sex))
    if len(positions) and not adults.islands.any():
        # Founders fill every island, if need be by standing on several.
        positions = rng.permutation(np.resize(positions, max(len(positions), islands * room)))
    homes = adults.islands[positions] - 1
    homes[homes < 0] = np.resize(rng.permutation(islands), np.count_nonzero(homes < 0))
    by_island = positions[np.argsort(homes, kind="stable")]
    return np.split(by_island, np.bincount(homes, minlength=islands).cumsum()[:-1])


def _paired(females: Integers, males: Integers) -> Integers:
    """Everyone gets a mate, so pairs are monogamous only if the sexes are equally many."""
    count = max(len(females), len(males)) if len(females) and len(males) else 0
    return np.column_stack([np.resize(females, count), np.resize(males, count)])


def _natal_islands(
    home: Integers, breeding: Integers, migration: float, rng: np.random.Generator
) -> Integers:
    """Of those who will live on `home`, given the islands that have pairs."""
    has_pairs = np.isin(home, breeding)
    others = len(breeding) - has_pairs
    moves = ~has_pairs | ((rng.random(len(home)) < migration) & (others > 0))
    # Counting on from home never comes back to it.
    elsewhere = breeding.searchsorted(home, side="right") + rng.integers(np.maximum(others, 1))
    return np.where(moves, breeding[elsewhere % len(breeding)], home)
