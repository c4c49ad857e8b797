"""What each kind of step does with the candidates that it has chosen, and what that costs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, singledispatch
from itertools import compress
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError
from breeding_sim.seeds import Streams
from breeding_sim.simulate import designs, steps, verbs
from breeding_sim.simulate.accounts import Accounts
from breeding_sim.simulate.base_population import Founders
from breeding_sim.simulate.contributions import cross_contributions, optimal_contributions
from breeding_sim.simulate.correlations import correlation_matrix
from breeding_sim.simulate.history import History
from breeding_sim.simulate.islands import island_mating
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.settings import Programme

# A selection this small is read again and again, so its alleles are worth writing out.
_MOST_STORED = 200


@dataclass(frozen=True, eq=False)
class Task:
    """One step's surroundings in one year."""

    name: str
    year: int
    settings: Programme
    founders: Founders
    history: History
    accounts: Accounts
    stream: Streams
    environment: Callable[[int], float]  # of a location
    find: Callable[[tuple[str, ...]], Population]  # the named populations, pooled
    choose: Callable[[Population, Streams], tuple[Population, Floats | None]]
    held: Population | None  # what the step made last year

    def chosen(self, names: tuple[str, ...]) -> Population:
        candidates = self.find(names)
        chosen = self.choose(candidates, self.stream)[0]
        return chosen.stored() if len(chosen) <= _MOST_STORED and len(chosen) < len(candidates) else chosen


class Outcome(NamedTuple):
    population: Population
    cost: float = 0.0
    added: int | None = None  # the individuals that `cost_each` is paid for, unless they are the population


@singledispatch
def act(step: steps.PopulationStep, task: Task) -> Outcome:
    raise NotImplementedError(step.verb)


@act.register
def _select(step: steps.Select, task: Task) -> Outcome:
    return Outcome(task.chosen(step.select))


@act.register
def _renew(step: steps.Renew, task: Task) -> Outcome:
    newcomers, held = task.chosen(step.renew), task.held
    assert held is not None
    stays = ~np.isin(held.ids, newcomers.ids)
    for sex in np.unique(newcomers.sexes):  # each pushes off its own sex
        places, count = np.count_nonzero(held.sexes == sex), np.count_nonzero(newcomers.sexes == sex)
        if count > places:
            of_sex = f" of sex {sex}" if sex else ""
            raise InputError(f"{count} newcomers are too many for a list of {places}{of_sex}. Give best.")
        others = np.flatnonzero(stays & (held.sexes == sex))
        stays[others[: len(others) + count - places]] = False
    return Outcome(verbs.pool(held[stays], newcomers).stored(), added=len(newcomers))


@act.register
def _cross(step: steps.Cross, task: Task) -> Outcome:
    population, prices = task.find(step.cross), task.settings.costs
    added = 0
    for cycle in range(step.cycles):
        stream = partial(task.stream, "cycle", cycle) if cycle else task.stream
        population = _mated(step, task, population, stream)
        added += len(population)
    return Outcome(population, added * (prices.individual + prices.cross / step.progeny), added)


def _mated(step: steps.Cross, task: Task, candidates: Population, stream: Streams) -> Population:
    (parents, merit), rng = task.choose(candidates, stream), stream()
    fathers = task.find(step.fathers) if step.fathers else None
    if step.inbreeding_rate and step.crosses:
        shares = optimal_contributions(
            parents, inbreeding_rate=step.inbreeding_rate, on=merit, chosen_from=candidates
        )
        return cross_contributions(parents, shares, crosses=step.crosses, progeny=step.progeny, rng=rng)
    if step.crosses:
        return verbs.cross(parents, fathers, crosses=step.crosses, progeny=step.progeny, rng=rng)
    if step.plan:
        sides = (parents, fathers or parents)
        places = [
            [_place(*one, task.founders) for one in zip(pair, sides, strict=True)] for pair in step.plan
        ]
        return verbs.mate_between(*sides, np.array(places), step.progeny, rng)
    mothers, fathers = (parents, fathers) if fathers else verbs.by_sex(parents)
    design = designs.cross_factorial if step.design == "factorial" else designs.cross_nested
    return design(mothers, fathers, progeny=step.progeny, rng=rng)


def _place(parent: int | str, parents: Population, founders: Founders) -> int:
    if isinstance(parent, int):
        if parent > len(parents):
            raise InputError(f"The plan has parent number {parent}, and there are only {len(parents)}.")
        return parent - 1
    places = np.flatnonzero(np.isin(parents.ids, founders.ids_named([parent])))
    if len(places) != 1:
        raise InputError(f"{len(places)} of the parents are named {parent}, and the plan needs one.")
    return int(places[0])


@act.register
def _doubled_haploids(step: steps.DoubledHaploids, task: Task) -> Outcome:
    lines = verbs.doubled_haploids(
        task.chosen(step.doubled_haploids), progeny=step.progeny, rng=task.stream()
    )
    return Outcome(lines, len(lines) * task.settings.costs.doubled_haploid)


@act.register
def _self_pollinate(step: steps.SelfPollinate, task: Task) -> Outcome:
    lines = designs.single_seed_descent(
        task.chosen(step.self_pollinate),
        generations=step.generations,
        progeny=step.progeny,
        rng=task.stream(),
    )
    return Outcome(lines, len(lines) * step.generations * task.settings.costs.individual)


@act.register
def _backcross(step: steps.Backcross, task: Task) -> Outcome:
    parents, prices = task.chosen(step.backcross), task.settings.costs
    lines = designs.backcross(
        parents,
        task.find(step.recurrent),
        generations=step.generations,
        progeny=step.progeny,
        rng=task.stream(),
    )
    crosses = len(parents) + len(lines) * (step.generations - 1)
    return Outcome(lines, crosses * prices.cross + len(lines) * step.generations * prices.individual)


@act.register
def _clone(step: steps.Clone, task: Task) -> Outcome:
    clones = verbs.clone(task.chosen(step.clone), copies=step.progeny)
    task.accounts.note_clones(clones.ids, clones.mothers)
    return Outcome(clones, len(clones) * task.settings.costs.individual)


@act.register
def _island_mating(step: steps.IslandMating, task: Task) -> Outcome:
    young = island_mating(
        task.chosen(step.island_mating),
        islands=step.islands,
        pairs_per_island=step.pairs_per_island,
        migration=step.migration,
        rng=task.stream(),
    )
    return Outcome(young, len(young) * task.settings.costs.individual)


@act.register
def _trial(step: steps.YieldTrial, task: Task) -> Outcome:
    entries, prices = task.chosen(step.trial), task.settings.costs
    grow, plots, seed_cost = partial(verbs.phenotype, entries), len(entries) * step.replicates, 0.0
    if step.testers:
        testers = task.find(step.testers)
        if (count := step.tester_count or len(testers)) > len(testers):
            raise InputError(f"tester_count is {count}, and there are only {len(testers)} testers.")
        grow = partial(designs.grow_testcrosses, entries, designs.testcross_with(testers[:count], entries))
        plots, seed_cost = plots * count, len(entries) * count * prices.testcross
    trial: dict[str, Any] = {"replicates": step.replicates, "field": step.field, "rng": task.stream()}
    trial |= _residuals(task.settings, step.traits)
    grown = []
    for location in range(1, step.locations + 1):
        environment = task.environment(location) if any(trait.slope for trait in entries.traits) else None
        here = grow(environment=environment, **trial)
        task.history.add(here, year=task.year, stage=task.name, location=location)
        grown.append(_against_checks(here, task.founders, environment))
    tested = verbs.over_trials(grown)
    if step.traits and tested.plots and entries.plots:
        tested = replace(tested, plots=tested.plots.with_other_traits_of(entries.plots))
    return Outcome(tested, seed_cost + plots * step.locations * prices.plot)


def _against_checks(trial: Population, founders: Founders, environment: float | None) -> Population:
    """The phenotypes less what this environment and these testers do to the founders' mean.

    The founders stand for a trial's check varieties, through which different trials can be pooled.
    """
    assert trial.plots is not None
    if environment is None and trial.plots.testcross is None:
        return trial
    checks, deviate = founders.population.genotypes("qtl"), NormalDist().inv_cdf(environment or 0.5)
    effects = [
        (0 if measured is own else measured.mean(checks) - own.mean(checks))
        + (measured.slope.mean(checks) * own.environment_sd * deviate if measured.slope else 0)
        for measured, own in zip(trial.measured_traits, trial.traits, strict=True)
    ]
    return replace(trial, plots=trial.plots.less(effects))


def _residuals(settings: Programme, measured: tuple[str, ...] | None) -> dict[str, Any]:
    """The keywords of `phenotype` for these traits, or for all."""
    traits = settings.traits
    kept = [measured is None or name in measured for name in traits]
    correlations = correlation_matrix(settings.correlations.residual, len(traits), "correlations.residual")
    return {
        "residual_variance": {name: traits[name].plot_variance for name in compress(traits, kept)},
        "residual_correlation": correlations[np.ix_(kept, kept)],
    }
