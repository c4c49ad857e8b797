"""The one runner of schemes. Every year it takes each step whose inputs are there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from breeding_sim.errors import InputError
from breeding_sim.seeds import Streams
from breeding_sim.simulate.accounts import Accounts
from breeding_sim.simulate.actions import Task, act
from breeding_sim.simulate.base_population import Founders
from breeding_sim.simulate.choosing import Chooser
from breeding_sim.simulate.history import History
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.scheme import Scheme, ages, in_order, models_of, start_of
from breeding_sim.simulate.season import Season, Stages
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import Programme
from breeding_sim.simulate.steps import Input, PopulationStep
from breeding_sim.simulate.verbs import pool


def seasons(
    settings: Programme,
    founders: Founders,
    stream: Streams,
    selectors: Mapping[str, Selector],
    history: History,
) -> Iterator[Season]:
    """Run the programme year by year, adding to `history` the trials that it wants.

    Each step of each year has its own random stream, so that scenarios differ only where they have to.
    """
    first, later = settings.schemes(selectors)
    if unknown := [model.selector for model in models_of(first, later) if model.selector not in selectors]:
        raise InputError(
            f"The simulator knows no method, so it needs selectors={{{unknown[0]!r}: ...}}. "
            "breeding_sim.simulate_programme finds the methods itself."
        )
    run = _Run(settings, founders, founders.groups, stream, selectors, Accounts(settings.costs))
    last = _Year(run, first, 0, history, "year", 0).started({})
    if settings.fills_pipeline:
        last = {**last, **_first_cohorts(run, first, last)}
    run.accounts.close_year()
    scheme, order = first, in_order(first)
    for number in range(1, settings.years + 1):
        if number == settings.burn_in + 1:
            scheme, order = later, in_order(later)
            last = _Year(run, scheme, number - 1, history, "year", number - 1).started(last)
        year = _Year(run, scheme, number, history, "year", number)
        now = year.taken(order, {}, last)
        stages = {name: now[name] for name in scheme if name in now}
        yield Season(number, stages, last, year.chooser.rankings, run.accounts.close_year())
        last = stages


def history_for(settings: Programme, *, whole: bool) -> History:
    """One that keeps the genotypes which the programme's models and analysed trials will need."""
    windows = [(model.training, model.years) for model in models_of(*settings.schemes())]
    windows.append((settings.trials.training, settings.trials.record_years))
    years = [one.years_back + span for trials, span in windows for one in trials]
    return History(
        max(years, default=1), stages={one.name for trials, _ in windows for one in trials}, whole=whole
    )


@dataclass(frozen=True, eq=False)
class _Run:
    """What lasts over the years."""

    settings: Programme
    founders: Founders
    groups: Stages  # of the founders
    stream: Streams
    selectors: Mapping[str, Selector]
    accounts: Accounts


def _first_cohorts(run: _Run, scheme: Scheme, starts: Stages) -> Stages:
    """What a year before the first would have left: for each age, a cohort of its own from the founders."""
    age_of, order = {name: age for name, age in ages(scheme, run.groups).items() if age}, in_order(scheme)
    awaited = {one.name for name in age_of for one in scheme[name].inputs if one.years_back} & age_of.keys()
    cohorts: dict[str, Population] = {}
    for age in sorted({age_of[name] for name in awaited}):
        year, made = _Year(run, scheme, 0, History(stages=(), whole=False), "first cohort", age), starts
        for reached in range(1, age + 1):
            made = year.taken([name for name in order if age_of.get(name) == reached], made, made)
        cohorts |= {name: made[name] for name in awaited if age_of[name] == age}
    return cohorts


class _Year:
    def __init__(self, run: _Run, scheme: Scheme, number: int, history: History, *names: str | int) -> None:
        """`names` begin those of its random streams."""
        self._run, self._scheme, self._number, self._history = run, scheme, number, history
        self._stream = partial(run.stream, *names)
        self._environment = cache(
            partial(run.settings.environments.quantile, run.stream, self._stream, number)
        )
        self.chooser = Chooser(scheme, run.founders, number, history, run.selectors, run.accounts)

    def started(self, last: Stages) -> Stages:
        """This year's populations, and the `start` of each step that had none."""
        first = dict(last)
        waiting = {
            name: start
            for name, step in self._scheme.items()
            if name not in last and (start := start_of(step))
        }
        while waiting:  # one may start from another's start
            made = {name: self._take(name, start, first, first, "start") for name, start in waiting.items()}
            if not any(made.values()):
                raise InputError(f"Step {min(waiting)} cannot start, as its start has not been made by then.")
            first |= {name: population for name, population in made.items() if population}
            waiting = {name: start for name, start in waiting.items() if name not in first}
        return first

    def taken(self, names: Sequence[str], given: Stages, last: Stages) -> Stages:
        """`given`, and these steps. One that lacks an input is left out, unless it has a start."""
        now = dict(given)
        for name in names:
            if isinstance(step := self._scheme[name], PopulationStep):
                made = self._take(name, step, now, last)
                if made is not None or step.start:
                    now[name] = last[name] if made is None else made
        return now

    def _take(
        self, name: str, step: PopulationStep, now: Stages, last: Stages, *purpose: str
    ) -> Population | None:
        run, by_age = self._run, [{**self._run.groups, **stages} for stages in (now, last)]
        if not all(one.name in by_age[one.years_back] for one in step.inputs):
            return None

        def find(names: tuple[str, ...]) -> Population:
            first, *others = (by_age[one.years_back][one.name] for one in Input.all_of(names))
            return pool(first, *others) if others else first

        task = Task(
            name=name,
            year=self._number,
            settings=run.settings,
            founders=run.founders,
            history=self._history,
            accounts=run.accounts,
            stream=partial(self._stream, name, *purpose),
            environment=self._environment,
            find=find,
            choose=partial(self.chooser.choose, name, step),
            held=last.get(name),
        )
        try:
            made, cost, added = act(step, task)
        except InputError as error:
            when = f"year {self._number}" if self._number else "before the first year"
            raise InputError(f"Step {name}, {when}: {error}") from None
        run.accounts.spend(name, cost if step.cost_each is None else step.cost_each * (added or len(made)))
        return made
