"""The stages of Hem et al. (2021): seven cohorts at once, each advancing one stage a year."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.seeds import Streams
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.selection import Selector, model_values, shortlisted
from breeding_sim.simulate.settings import YIELD_TRIALS, WheatProgramme
from breeding_sim.simulate.verbs import cross, phenotype, pool, select, self_pollinate

STAGES = ("f1", "f2", "f3", "headrow", *YIELD_TRIALS)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The candidates of one selection."""

    criterion: Floats
    genetic_values: Floats


@dataclass(frozen=True, eq=False)
class Season:
    """The programme at the end of one year."""

    parents: Population
    parents_from: dict[str, float]  # how many came from each yield trial; NaN for the founders
    stages: dict[str, Population]
    rankings: dict[str, Ranking]  # by selection; the founders become parents without one


def seasons(
    settings: WheatProgramme, founders: Population, stream: Streams, selectors: Mapping[str, Selector]
) -> Iterator[Season]:
    """Run the programme from these founders, year by year."""
    cohorts = [_first_cohort(settings, founders, stream, age) for age in range(1, len(STAGES))]
    parents, parents_from = founders, dict.fromkeys(YIELD_TRIALS, np.nan)
    stages: dict[str, Population] = {}
    for year in range(1, settings.years + 1):
        work = _Work(settings, partial(stream, "year", year), selectors if year > settings.burn_in else {})
        if stages:
            parents, parents_from = work.choose_parents(stages)
        stages = {
            stage: work.make(stage, cohort) for stage, cohort in zip(STAGES, [parents, *cohorts], strict=True)
        }
        yield Season(parents, parents_from, stages, work.rankings)
        cohorts = list(stages.values())[:-1]


def _first_cohort(settings: WheatProgramme, founders: Population, stream: Streams, age: int) -> Population:
    """Independent cohorts from the founders fill the pipeline before year 1."""
    work, cohort = _Work(settings, partial(stream, "first cohort", age), {}), founders
    for stage in STAGES[:age]:
        cohort = work.make(stage, cohort)
    return cohort


@dataclass(frozen=True, eq=False)
class _Work:
    """The breeder's steps, each with its own random stream and each taken once."""

    settings: WheatProgramme
    stream: Streams
    selectors: Mapping[str, Selector]
    rankings: dict[str, Ranking] = field(default_factory=dict)

    @cached_property
    def environment(self) -> float:
        """All the trials of a year share it."""
        return self.stream("environment").random()

    def make(self, stage: str, before: Population) -> Population:
        """A stage from the one before it."""
        plan, rng = self.settings.stages, self.stream(stage)
        variance = self.settings.trait.plot_variance
        environment = self.environment if before.trait.slope else None
        grow = partial(phenotype, residual_variance=variance, environment=environment, rng=rng)
        match stage:
            case "f1":
                return cross(before, crosses=plan.crosses, progeny=plan.f1_per_cross, rng=rng)
            case "f2":
                return self_pollinate(before, progeny=plan.f2_per_f1, rng=rng)
            case "f3":
                return self_pollinate(before, progeny=plan.f3_per_f2, rng=rng)
            case "headrow":
                return grow(before, replicates=plan.headrow_replicates)
            case _:
                trial = getattr(plan, stage)
                lines = grow(self._select(stage, before, trial.lines), replicates=trial.replicates)
                # The advanced trial's alleles are read several times: for statistics, datasets and parents.
                return lines.stored() if stage == "advanced" else lines

    def choose_parents(self, stages: Mapping[str, Population]) -> tuple[Population, dict[str, float]]:
        trials = [stages[stage] for stage in YIELD_TRIALS]
        parents = self._select("parents", pool(*trials), self.settings.stages.parents)
        origins = np.repeat(YIELD_TRIALS, [len(trial) for trial in trials])[parents.rows]
        return parents.stored(), {stage: float(np.sum(origins == stage)) for stage in YIELD_TRIALS}

    def _select(self, name: str, candidates: Population, count: int) -> Population:
        criterion = candidates.phenotypes
        if name in self.selectors:
            candidates = shortlisted(candidates, max(self.settings.shortlist, 2 * count))
            criterion = model_values(candidates, self.selectors[name], rng=self.stream(name, "model"))
        assert criterion is not None
        self.rankings[name] = Ranking(criterion, candidates.genetic_values)
        return select(candidates, count, on=criterion)
