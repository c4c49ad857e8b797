"""What a breeder does. Each verb takes a population and returns a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.correlations import Correlation, correlated_normals, correlation_matrix
from breeding_sim.simulate.field import lay_out
from breeding_sim.simulate.individuals import FEMALE, MALE, Origin
from breeding_sim.simulate.meiosis import draw_meioses
from breeding_sim.simulate.plots import Plots
from breeding_sim.simulate.population import Population, Progeny, end_to_end
from breeding_sim.simulate.ranking import best_families, best_individuals, best_of_each_family
from breeding_sim.simulate.steps import FieldTrend

MOST_AT_ONCE = 10_000_000

# What ranks individuals: the first trait's phenotype, another's, weights by trait, or any value for each.
Criterion = str | Mapping[str, float] | ArrayLike | None


def cross(
    parents: Population,
    fathers: Population | None = None,
    *,
    crosses: int,
    progeny: int,
    rng: np.random.Generator,
) -> Population:
    """Make `crosses` distinct random pairs of different `parents`, with `progeny` from each.

    With `fathers`, `parents` are the mothers. Parents with sexes are paired female with male.
    """
    if fathers is None and parents.individuals.have_sexes:
        parents, fathers = by_sex(parents)
    if fathers is not None:
        return mate_between(parents, fathers, _pairs_between(parents, fathers, crosses, rng), progeny, rng)
    pairs = comb(len(parents), 2)
    if not 1 <= crosses <= pairs:
        raise InputError(f"Cannot make {crosses} distinct crosses among {len(parents)} parents.")
    matings = _numbered_pairs(len(parents), rng.choice(pairs, crosses, replace=False))
    return mate(parents, matings, progeny, rng)


def self_pollinate(parents: Population, *, progeny: int, rng: np.random.Generator) -> Population:
    """Self each of the `parents`, with `progeny` from each."""
    return _offspring(parents.shallow(), _twice(len(parents)), progeny, rng, selfed=True)


def doubled_haploids(parents: Population, *, progeny: int, rng: np.random.Generator) -> Population:
    """Double `progeny` gametes of each of the `parents` into fully inbred lines."""
    return _offspring(parents.shallow(), _twice(len(parents)), progeny, rng, Origin.ONE_GAMETE, selfed=True)


def clone(parents: Population, *, copies: int) -> Population:
    """`copies` of each of the `parents`: new individuals with its genotype, family and sex, but no
    phenotypes.
    """
    matings = _twice(len(parents))
    rows = parents.rows[_each(matings, copies)[:, 0]]
    individuals = parents.individuals.progeny(parents.genome.ids.take(len(rows)), matings, Origin.CLONED)
    return replace(parents, rows=rows, individuals=individuals, plots=None)


def assign_sexes(population: Population, *, males: int | NDArray[np.bool_]) -> Population:
    """Make the last `males` of `population` male, or those that a mask marks, and the others female.

    Their descendants are female and male in turn.
    """
    if not isinstance(males, np.ndarray):
        if not 0 <= males <= len(population):
            raise InputError(f"Cannot make {males} of {len(population)} individuals male.")
        males = np.arange(len(population)) >= len(population) - males
    rows = population.individuals.rows.copy()
    rows["sex"] = np.where(males, MALE, FEMALE)
    return replace(population, individuals=replace(population.individuals, rows=rows))


def phenotype(
    population: Population,
    *,
    residual_variance: float | Mapping[str, float],
    replicates: float = 1,
    residual_correlation: Correlation = 0.0,
    environment: float | None = None,
    field: FieldTrend | None = None,
    rng: np.random.Generator,
) -> Population:
    """Give every individual of `population` a fresh phenotype: its mean over plots in one environment.

    Args:
        residual_variance: That of one plot. A number measures the first trait, and a mapping the traits that
            it names.
        replicates: The plots of each individual.
        residual_correlation: Between the traits within a plot: one number, or a matrix in the order of their
            names.
        environment: A quantile of the environments, between 0 and 1. It is drawn at random unless given.
        field: A spatial trend. Each plot is then a record of its own.
    """
    stated = residual_variance
    by_trait = stated if isinstance(stated, Mapping) else {population.trait.name: stated}
    if not (by_trait and all(0 <= one < np.inf for one in by_trait.values()) and 0 < replicates < np.inf):
        raise InputError("A phenotype needs a residual variance of at least 0 and more than 0 replicates.")
    if environment is not None and not 0 < environment < 1:
        raise InputError(f"An environment is a quantile between 0 and 1, not {environment}.")
    if field and replicates % 1:
        raise InputError(f"A field needs a whole number of replicates, not {replicates}.")
    numbers = [population.trait_number(name) for name in by_trait]
    traits = [population.traits[number] for number in numbers]
    if environment is None and any(trait.slope for trait in traits):
        environment = rng.random()
    blocks, replicates = (int(replicates), 1) if field else (1, replicates)
    check_size(len(population) * blocks, "plots")
    variances = np.array([*by_trait.values()]) / replicates
    covariance = np.sqrt(np.outer(variances, variances))
    covariance *= correlation_matrix(residual_correlation, len(traits), "residual_correlation")
    values = correlated_normals(covariance, len(population) * blocks, rng).T.reshape(-1, blocks, len(traits))
    for own, trait in zip(values.T, traits, strict=True):
        own += population.values(trait)
        if trait.slope and environment:
            own += population.values(trait.slope) * trait.environment_sd * NormalDist().inv_cdf(environment)
    places: tuple[ArrayLike, ArrayLike] = (0, 0)
    if field:
        rows, columns, trend = lay_out(field, len(population), blocks, covariance, rng)
        values, variances = values + trend, variances * (1 + field.variance_ratio)
        places = (rows[..., None], columns[..., None])
    records = population.genome.record_numbers.take(values.size)
    return replace(population, plots=Plots.measured(records, numbers, values, replicates, variances, places))


def select(
    population: Population,
    count: int | Mapping[str, int],
    *,
    on: Criterion = None,
    most_per_family: int | None = None,
) -> Population:
    """Keep the highest of `population`, best first.

    Args:
        count: How many to keep, or so many of each sex, as in `{"F": 50, "M": 10}`.
        on: What ranks them: by default the first trait's phenotype. Or another trait's name, weights by
            trait, or any value for each individual.
        most_per_family: The most to keep of any one family.
    """
    return population[best_individuals(population, count, criterion_values(population, on), most_per_family)]


def select_within_families(population: Population, count: int, *, on: Criterion = None) -> Population:
    """Keep the `count` highest of every family of `population`, best first. `on` is as for `select`."""
    smallest = min(np.unique(population.families, return_counts=True)[1], default=0)
    if not 1 <= count <= smallest:
        raise InputError(f"Cannot select {count} of every family: the smallest has {smallest}.")
    return population[best_of_each_family(population, count, criterion_values(population, on))]


def select_families(population: Population, count: int, *, on: Criterion = None) -> Population:
    """Keep the whole of the `count` families of `population` with the highest means, best family first.

    `on` is as for `select`.
    """
    return population[best_families(population, count, criterion_values(population, on))]


def pool(first: Population, *others: Population) -> Population:
    """Join the population `first` and the `others`, in order. Phenotypes are kept if all of them have some.

    An individual that is in several keeps its first place, with the mean of all its plots as its phenotype.
    """
    parts = (first, *others)
    everyone = end_to_end(parts)
    measured = [part.plots for part in parts if part.plots is not None]
    plots = Plots.joined(measured) if len(measured) == len(parts) else None
    ids = everyone.ids
    if np.diff(np.sort(ids)).all():
        return replace(everyone, plots=plots)
    _, firsts, same_as = np.unique(ids, return_index=True, return_inverse=True)
    places = np.sort(firsts)
    return replace(everyone[places], plots=plots and plots.gathered(places.searchsorted(firsts)[same_as]))


def over_trials(trials: Sequence[Population]) -> Population:
    """As `pool`, of trials with the same entries in the same order."""
    plots = [trial.plots for trial in trials if trial.plots is not None]
    return replace(trials[0], plots=Plots.side_by_side(plots)) if len(trials) > 1 else trials[0]


def by_sex(parents: Population) -> tuple[Population, Population]:
    """The mothers and the fathers."""
    if "" in parents.sexes:
        raise InputError(
            "Not all of these parents have a sex. Give the fathers separately, or the founders sexes."
        )
    return parents.females, parents.males


def criterion_values(population: Population, on: Criterion) -> Floats:
    """One finite number for each individual."""
    if on is None or isinstance(on, str):
        return population.phenotypes_of(population.trait.name if on is None else on)
    if isinstance(on, Mapping):
        on = np.sum([weight * population.phenotypes_of(name) for name, weight in on.items()], axis=0)
    criterion = np.asarray(on, dtype=float)
    if criterion.shape != (len(population),) or not np.isfinite(criterion).all():
        raise InputError(f"Selection needs one finite value for each of {len(population)} individuals.")
    return criterion


def mate(parents: Population, matings: Integers, progeny: int, rng: np.random.Generator) -> Population:
    """The progeny of each row of `matings`, which holds the positions of a mother and a father."""
    return _offspring(parents.stored(), matings, progeny, rng)


def mate_between(
    mothers: Population, fathers: Population, matings: Integers, progeny: int, rng: np.random.Generator
) -> Population:
    """As `mate`, with positions in two populations."""
    return mate(end_to_end((mothers, fathers)), matings + np.array([0, len(mothers)]), progeny, rng)


def check_size(count: int, what: str) -> None:
    if count > MOST_AT_ONCE:
        raise InputError(f"That makes {count:,} {what}, and the limit is {MOST_AT_ONCE:,} at once.")


def _numbered_pairs(count: int, numbers: Integers) -> Integers:
    """Those rows of the list (0, 1), (0, 2), … (1, 2), …, which for many parents is too long to write out."""
    ends = np.arange(count - 1, 0, -1).cumsum()
    first = ends.searchsorted(numbers, side="right")
    return np.column_stack([first, count - (ends[first] - numbers)])


def _pairs_between(
    mothers: Population, fathers: Population, crosses: int, rng: np.random.Generator
) -> Integers:
    """Distinct random cells of mothers × fathers. Of those on both sides, no self and no reciprocal."""
    _, as_mother, as_father = np.intersect1d(mothers.ids, fathers.ids, return_indices=True)
    first, second = np.tril_indices(len(as_mother))
    barred = np.sort(as_mother[first] * len(fathers) + as_father[second])
    pairs = len(mothers) * len(fathers) - len(barred)
    if not 1 <= crosses <= pairs:
        raise InputError(
            f"Cannot make {crosses} distinct crosses of {len(mothers)} mothers and {len(fathers)} fathers."
        )
    numbers = rng.choice(pairs, crosses, replace=False)
    cells = numbers + (barred - np.arange(len(barred))).searchsorted(numbers, side="right")
    return np.column_stack(np.divmod(cells, len(fathers)))


def _twice(count: int) -> Integers:
    return np.arange(count).repeat(2).reshape(count, 2)


def _each(matings: Integers, progeny: int) -> Integers:
    if progeny < 1 or not len(matings):
        raise InputError("Mating needs at least one parent, and at least one progeny from each.")
    check_size(len(matings) * progeny, "progeny")
    return matings.repeat(progeny, axis=0)


def _offspring(
    parents: Population,
    matings: Integers,
    progeny: int,
    rng: np.random.Generator,
    origin: Origin = Origin.TWO_GAMETES,
    *,
    selfed: bool = False,
) -> Population:
    donors, genome = _each(matings, progeny), parents.genome
    if parents.individuals.have_sexes and (parents.sexes[matings] == [MALE, FEMALE]).any():
        raise InputError("A male cannot be a mother, nor a female a father, so neither can be selfed.")
    gametes = _twice(len(donors)) if origin == Origin.ONE_GAMETE else np.arange(donors.size).reshape(-1, 2)
    meioses = draw_meioses(genome, int(gametes[-1, 1]) + 1, rng)
    cohort = Progeny(parents, meioses, gametes, donors, selfed_sibs=progeny if selfed else 0)
    individuals = parents.individuals.progeny(genome.ids.take(len(donors)), matings, origin)
    return Population(genome, parents.traits, cohort, np.arange(len(donors)), individuals)
