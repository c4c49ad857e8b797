"""A scheme run once on a token genome, which shows its mistakes, sizes and costs before any real work."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.base_population import Founders, draw_founders
from breeding_sim.simulate.circumstances import Budget
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.key_types import MOST_INDIVIDUALS
from breeding_sim.simulate.population_settings import GeneticSettings, GenomeSettings
from breeding_sim.simulate.runner import history_for, seasons
from breeding_sim.simulate.scheme import Scheme, models_of
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import Programme
from breeding_sim.simulate.trials import trial_entries

_LOCI = 32
_GENOME = GenomeSettings(
    chromosomes=1, morgans_per_chromosome=0.5, qtl_per_chromosome=_LOCI, markers_per_chromosome=_LOCI
)
_TRAIT = GeneticSettings(dominance_variance=0, epistatic_variance=0)
_AT_RANDOM = Selector(lambda dataset, rng: rng.random(len(dataset.ids)), matrices=())

AnyProgramme = TypeVar("AnyProgramme", bound=Programme)


class RehearsedYear(NamedTuple):
    sizes: dict[str, int]  # by step
    costs: dict[str, float]  # by step
    trials: list[tuple[int, int]]  # of each analysed one: its candidates, and all its individuals


class Outline(NamedTuple):
    """What a programme will do."""

    burn_in: int
    schemes: tuple[Scheme, Scheme]  # during the burn-in and after it, with any number that a budget has set
    years: list[RehearsedYear]
    budget: Budget | None


def outline(settings: Programme, names: Sequence[str], selections: Collection[str] = ()) -> Outline:
    """With founders of these `names`, and any of the wheat programme's `selections` on a model."""
    final = within_budget(settings, names)
    years = _rehearse(final, names, selections)
    return Outline(final.burn_in, final.schemes(selections), years, settings.budget)


def _rehearse(
    settings: Programme, names: Sequence[str], selections: Collection[str] = ()
) -> list[RehearsedYear]:
    rng = np.random.default_rng(0)
    bank = [Chromosome(rng.random((len(names), 2 * _LOCI)) < 0.5, np.arange(2 * _LOCI) / (2 * _LOCI), 1)]
    population = draw_founders(
        _GENOME,
        _TRAIT,
        bank,
        rng,
        name=settings.trait.name,
        other_traits=dict.fromkeys(settings.other_traits, _TRAIT),
    )
    selectors = {model.selector: _AT_RANDOM for model in models_of(*settings.schemes(selections))}
    history, years = history_for(settings, whole=False), []
    founders = Founders.of(settings, population, names)
    for season in seasons(settings, founders, named_streams(rng), selectors, history):
        entries = trial_entries(settings.trials, season, history, rng)
        sizes = {name: len(stage) for name, stage in season.stages.items()}
        trials = [(one.candidates, len(one.individuals)) for one in entries]
        years.append(RehearsedYear(sizes, dict(season.costs), trials))
    return years


def within_budget(settings: AnyProgramme, names: Sequence[str]) -> AnyProgramme:
    """The same programme, with the number to adjust at the largest value that the budget pays for."""
    if (budget := settings.budget) is None:
        return settings
    named = " and ".join(budget.adjust)

    def adjusted(value: int) -> AnyProgramme:
        changes = dict(settings.after_burn_in)
        for step, key in budget.numbers:
            changes[step] = {**(changes.get(step) or {}), key: value}
        return settings.model_copy(update={"after_burn_in": changes, "budget": None})

    @cache
    def cost(value: int) -> float:
        try:
            years = _rehearse(adjusted(value), names)[settings.burn_in :]
        except InputError as error:
            raise InputError(f"budget: with {named} at {value:,}: {error}") from None
        return round(mean_cost(years), 9)

    stated = max(int(budget.value_in(settings.schemes()[1])), 1)
    return adjusted(_most_affordable(cost, budget.per_year, stated, named))


def mean_cost(years: Iterable[RehearsedYear]) -> float:
    return fmean(sum(year.costs.values()) for year in years)


def _most_affordable(cost: Callable[[int], float], limit: float, value: int, named: str) -> int:
    """From a first `value`. Costs rise about linearly with it, so the secant method needs few rehearsals."""
    before = value - 1 if cost(value) > limit and value > 1 else value + 1
    cheap, dear = 0, MOST_INDIVIDUALS + 1
    while True:
        if (slope := (cost(value) - cost(before)) / (value - before)) <= 0:
            raise InputError(f"budget: the cost does not rise with {named}. Adjust another number.")
        cheap, dear = (value, dear) if cost(value) <= limit else (cheap, value)
        guess, at_one = value + int((limit - cost(value)) // slope), cost(value) - slope * (value - 1)
        if dear == 1 or (guess < 1 < value and at_one > limit):
            raise InputError(
                f"budget: even with {named} at 1, a year costs about {at_one:,.0f}, "
                f"which is over {limit:,.0f}."
            )
        if dear - cheap == 1 or guess == cheap:
            return cheap
        before, value = value, min(max(guess, cheap + 1), dear - 1)
