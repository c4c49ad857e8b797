"""Mating designs, and the procedures that take several steps."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from breeding_sim.errors import InputError
from breeding_sim.simulate.plots import Testcross
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import check_size, mate, mate_between, phenotype, self_pollinate


def cross_plan(parents: Population, plan: ArrayLike, *, progeny: int, rng: np.random.Generator) -> Population:
    """Make the crosses of `plan`, each a mother's and a father's id among `parents`, with `progeny` each."""
    ids = np.asarray(plan)
    if ids.ndim != 2 or ids.shape[1] != 2:
        raise InputError("A crossing plan lists pairs of ids, as in [(mother, father), ...].")
    return mate(parents, parents.positions_of(ids), progeny, rng)


def cross_factorial(
    mothers: Population, fathers: Population, *, progeny: int, rng: np.random.Generator
) -> Population:
    """Mate all `mothers` with all `fathers`, mother by mother, with `progeny` from each cross.

    An individual that is on both sides is also selfed.
    """
    check_size(len(mothers) * len(fathers), "crosses")
    matings = np.indices((len(mothers), len(fathers))).reshape(2, -1).T
    return mate_between(mothers, fathers, matings, progeny, rng)


def cross_nested(
    mothers: Population, fathers: Population, *, progeny: int, rng: np.random.Generator
) -> Population:
    """Mate each of the `mothers` with one of the `fathers` at random, with `progeny` from each cross.

    The fathers are used as equally as their number allows.
    """
    if not 1 <= len(fathers) <= len(mothers):
        raise InputError(f"Cannot share {len(mothers)} mothers among {len(fathers)} fathers.")
    mates = rng.permutation(np.resize(rng.permutation(len(fathers)), len(mothers)))
    return mate_between(mothers, fathers, np.column_stack([np.arange(len(mothers)), mates]), progeny, rng)


def single_seed_descent(
    parents: Population, *, generations: int, progeny: int = 1, rng: np.random.Generator
) -> Population:
    """Self for some `generations`: `progeny` seeds of each of the `parents`, then one seed of each plant."""
    for seeds in _seeds_by_generation(generations, progeny):
        parents = self_pollinate(parents, progeny=seeds, rng=rng)
    return parents


def backcross(
    parents: Population,
    recurrent: Population,
    *,
    generations: int = 1,
    progeny: int = 1,
    rng: np.random.Generator,
) -> Population:
    """Cross `parents` to one `recurrent` father for some `generations`.

    Each parent has `progeny` seeds, and in later generations each plant has one.
    """
    if len(recurrent) != 1:
        raise InputError(f"A backcross has one recurrent parent, not {len(recurrent)}.")
    for seeds in _seeds_by_generation(generations, progeny):
        parents = cross_factorial(parents, recurrent, progeny=seeds, rng=rng)
    return parents


def phenotype_testcrosses(
    lines: Population, testers: Population, *, replicates: float = 1, **trial: Any
) -> Population:
    """The `lines`, each with the mean phenotype of its hybrids with the `testers`.

    Every hybrid has `replicates` plots. The keywords in `trial` are those of `phenotype`.
    """
    return grow_testcrosses(lines, testcross_with(testers, lines), replicates=replicates, **trial)


def testcross_with(testers: Population, lines: Population) -> Testcross:
    if not len(testers) or testers.genome is not lines.genome:
        raise InputError("A testcross needs at least one tester that descends from the lines' founders.")
    qtl = testers.genotypes("qtl")
    return Testcross(tuple(testers.ids.tolist()), tuple(trait.in_testcross(qtl) for trait in lines.traits))


def grow_testcrosses(
    lines: Population, testcross: Testcross, *, replicates: float, **trial: Any
) -> Population:
    """No hybrid is made: their mean is a trait of the line."""
    in_hybrids = replace(lines, traits=testcross.traits)
    plots = phenotype(in_hybrids, replicates=replicates * len(testcross.testers), **trial).plots
    assert plots is not None
    return replace(lines, plots=replace(plots, testcross=testcross))


def _seeds_by_generation(generations: int, progeny: int) -> list[int]:
    if generations < 1:
        raise InputError(f"generations must be at least 1, not {generations}.")
    return [progeny] + [1] * (generations - 1)
