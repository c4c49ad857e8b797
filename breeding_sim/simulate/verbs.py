"""What a breeder does. Each verb takes a population and returns a new one."""

from dataclasses import replace
from math import comb

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.meiosis import draw_meioses
from breeding_sim.simulate.population import Plots, Pooled, Population, Progeny


def cross(parents: Population, *, crosses: int, progeny: int, rng: np.random.Generator) -> Population:
    """Mate distinct random pairs of different parents, with `progeny` from each cross."""
    pairs = comb(len(parents), 2)
    if not 1 <= crosses <= pairs:
        raise InputError(f"Cannot make {crosses} distinct crosses among {len(parents)} parents.")
    donors = _each(_numbered_pairs(len(parents), rng.choice(pairs, crosses, replace=False)), progeny)
    return _offspring(parents.stored(), donors, np.arange(donors.size).reshape(-1, 2), rng)


def self_pollinate(parents: Population, *, progeny: int, rng: np.random.Generator) -> Population:
    """Self every individual, with `progeny` from each."""
    donors = _each(_twice(len(parents)), progeny)
    return _offspring(parents, donors, np.arange(donors.size).reshape(-1, 2), rng, selfed_sibs=progeny)


def doubled_haploids(parents: Population, *, progeny: int, rng: np.random.Generator) -> Population:
    """Double `progeny` gametes of every individual into fully inbred lines."""
    donors = _each(_twice(len(parents)), progeny)
    return _offspring(parents, donors, _twice(len(donors)), rng, selfed_sibs=progeny)


def phenotype(
    population: Population, *, residual_variance: float, replicates: float = 1, rng: np.random.Generator
) -> Population:
    """Give every individual a fresh phenotype: the mean of `replicates` plots."""
    if not (residual_variance >= 0 and replicates > 0):
        raise InputError("A phenotype needs a residual variance of at least 0 and more than 0 replicates.")
    count, variance = len(population), residual_variance / replicates
    means = population.genetic_values + rng.normal(0, np.sqrt(variance), count)
    return replace(
        population, plots=Plots(means, np.full(count, float(replicates)), np.full(count, variance))
    )


def select(population: Population, count: int, *, on: Floats | None = None) -> Population:
    """Keep the `count` highest, best first: on the latest phenotype, or `on` any value per individual."""
    criterion = population.phenotypes if on is None else np.asarray(on, dtype=float)
    if criterion is None:
        raise InputError("These individuals have no phenotypes: phenotype them, or give values to select on.")
    if criterion.shape != (len(population),) or not np.isfinite(criterion).all():
        raise InputError(f"Selection needs one finite value for each of {len(population)} individuals.")
    if not 1 <= count <= len(population):
        raise InputError(f"Cannot select {count} of {len(population)} individuals.")
    contenders = np.flatnonzero(criterion >= np.partition(criterion, -count)[-count])
    return population[contenders[np.argsort(-criterion[contenders], kind="stable")[:count]]]


def pool(first: Population, *others: Population) -> Population:
    """Join populations in order. The phenotypes are kept if every population has them."""
    parts = (first, *others)
    if any(part.genome is not first.genome or part.trait is not first.trait for part in others):
        raise InputError("Only populations that descend from the same founders can be pooled.")
    measured = [part.plots for part in parts if part.plots is not None]
    plots = Plots(*map(np.concatenate, zip(*measured, strict=True))) if len(measured) == len(parts) else None
    return Population(first.genome, first.trait, Pooled(parts), np.arange(sum(map(len, parts))), plots)


def _numbered_pairs(count: int, numbers: Integers) -> Integers:
    """Those rows of the list (0, 1), (0, 2), … (1, 2), …, which for many parents is too long to write out."""
    ends = np.arange(count - 1, 0, -1).cumsum()
    first = ends.searchsorted(numbers, side="right")
    return np.column_stack([first, count - (ends[first] - numbers)])


def _twice(count: int) -> Integers:
    return np.arange(count).repeat(2).reshape(count, 2)


def _each(matings: Integers, progeny: int) -> Integers:
    if progeny < 1 or not len(matings):
        raise InputError("Mating needs at least one parent, and at least one progeny from each.")
    return matings.repeat(progeny, axis=0)


def _offspring(
    parents: Population, donors: Integers, gametes: Integers, rng: np.random.Generator, selfed_sibs: int = 0
) -> Population:
    meioses = draw_meioses(parents.genome, int(gametes.max()) + 1, rng)
    cohort = Progeny(parents, meioses, gametes, donors, selfed_sibs)
    return Population(parents.genome, parents.trait, cohort, np.arange(len(donors)))
