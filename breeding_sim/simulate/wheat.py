"""The wheat programme of Hem et al. (2021): seven cohorts at once, each advancing one stage a year."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.statistics import advanced_trial_statistics, parent_statistics, value_statistics
from breeding_sim.simulate.trials import Trial, analysed_trials
from breeding_sim.simulate.verbs import cross, phenotype, pool, select, self_pollinate

Step = Callable[[Population], Population]

YIELD_TRIALS = {"preliminary": "pyt", "advanced": "ayt", "elite": "eyt"}


@dataclass(frozen=True, eq=False)
class ProgrammeRun:
    years: pd.DataFrame  # one row of statistics per year
    trials: tuple[Trial, ...]


@dataclass(frozen=True, eq=False)
class Season:
    """The programme at the end of one year."""

    year: int
    parents: Population
    parents_from: dict[str, float]  # how many came from each yield trial; NaN for the founders
    stages: dict[str, Population]


def run_programme(
    settings: WheatProgramme, bank: Sequence[Chromosome], rng: np.random.Generator
) -> ProgrammeRun:
    """Simulate one replicate: its yearly statistics, and the trials that `settings.trials` asks for."""
    founder_rng, breeding_rng, *sampling_rngs = rng.spawn(2 + settings.years)
    founders = draw_founders(settings.genome, settings.trait, bank, founder_rng)
    analysed = settings.trials
    residual_variance = settings.trait.residual_variance / getattr(settings.stages, analysed.stage).replicates
    rows, trials = [], list[Trial]()
    for season, sampling_rng in zip(seasons(settings, founders, breeding_rng), sampling_rngs, strict=True):
        rows.append(_statistics(season))
        if season.year in analysed.years:
            stage = season.stages[analysed.stage]
            trials += analysed_trials(analysed, season.year, stage, residual_variance, sampling_rng)
    return ProgrammeRun(pd.DataFrame(rows), tuple(trials))


def seasons(settings: WheatProgramme, founders: Population, rng: np.random.Generator) -> Iterator[Season]:
    """Run the programme from these founders, year by year."""
    steps = _steps(settings, rng)
    # Independent cohorts from the founders fill the pipeline. None is needed for the last stage, which
    # it would leave before anything is recorded.
    cohorts = [
        reduce(lambda cohort, step: step(cohort), list(steps.values())[:age], founders)
        for age in range(1, len(steps))
    ]
    parents, parents_from = founders, dict.fromkeys(YIELD_TRIALS, np.nan)
    for year in range(1, settings.years + 1):
        stages = {
            stage: step(cohort)
            for (stage, step), cohort in zip(steps.items(), [parents, *cohorts], strict=True)
        }
        yield Season(year, parents, parents_from, stages)
        cohorts = list(stages.values())[:-1]
        parents, parents_from = _choose_parents(stages, settings.stages.parents)


def _steps(settings: WheatProgramme, rng: np.random.Generator) -> dict[str, Step]:
    """How each stage is made from the one before it."""
    plan = settings.stages

    def grow(lines: Population, replicates: float) -> Population:
        residual_variance = settings.trait.residual_variance
        return phenotype(lines, residual_variance=residual_variance, replicates=replicates, rng=rng)

    return {
        "f1": lambda parents: cross(parents, crosses=plan.crosses, progeny=plan.f1_per_cross, rng=rng),
        "f2": lambda f1: self_pollinate(f1, progeny=plan.f2_per_f1, rng=rng),
        "f3": lambda f2: self_pollinate(f2, progeny=plan.f3_per_f2, rng=rng),
        "headrow": lambda f3: grow(f3, plan.headrow_replicates),
        "preliminary": lambda lines: grow(select(lines, plan.preliminary.lines), plan.preliminary.replicates),
        "advanced": lambda lines: grow(select(lines, plan.advanced.lines), plan.advanced.replicates),
        "elite": lambda lines: grow(select(lines, plan.elite.lines), plan.elite.replicates),
    }


def _choose_parents(stages: dict[str, Population], count: int) -> tuple[Population, dict[str, float]]:
    trials = [stages[stage] for stage in YIELD_TRIALS]
    parents = select(pool(*trials), count)
    origins = np.repeat(list(YIELD_TRIALS), [len(trial) for trial in trials])[parents.rows]
    return parents.stored(), {stage: float(np.sum(origins == stage)) for stage in YIELD_TRIALS}


def _statistics(season: Season) -> dict[str, float]:
    return {
        "year": season.year,
        **parent_statistics(season.parents),
        **{f"parents_from_{YIELD_TRIALS[stage]}": count for stage, count in season.parents_from.items()},
        **value_statistics("f3", season.stages["f3"]),
        **value_statistics("pyt", season.stages["preliminary"]),
        "eyt_mean_g": season.stages["elite"].genetic_values.mean(),
        **advanced_trial_statistics(season.stages["advanced"]),
    }
