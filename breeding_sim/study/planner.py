"""Comparing a study with its store, to find the work that is left. Planning writes nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.publishing import check_replaceable, is_intact
from breeding_sim.study import batches
from breeding_sim.study.plan import Job, Plan, Stage
from breeding_sim.study.recipes import (
    ExportRecipe,
    FitRecipe,
    Recipe,
    ScenarioFolders,
    SourceRecipe,
    SummaryRecipe,
)
from breeding_sim.study.shards import missing_spans, parse_span, shard_path
from breeding_sim.study.spec import Study
from breeding_sim.study.store import STORE, check_store

RECEIPT = "all.done"


@dataclass(frozen=True)
class Work:
    """A plan, and the recipes that its jobs will read."""

    plan: Plan
    recipes: Sequence[Recipe]

    def save(self) -> None:
        """Freeze the settings for the jobs. The caller holds the store."""
        store = self.plan.out / STORE
        for recipe in self.recipes:
            recipe.save(store)
        self.plan.save(store)
        # A receipt says that its results are the published ones, which is about to change.
        for job in self.plan.jobs:
            if job.output.name == RECEIPT:
                for receipt in store.glob(f"{job.folder.name.partition('-')[0]}-*/{RECEIPT}"):
                    receipt.unlink()


def plan_study(study: Study, out: Path, *, cores: int) -> Work:
    """The work of `breeding-sim run`."""
    planner = _Planner(out, cores, {"scores": ["scores.parquet"], "report": ["report.html"]})
    folders = {}
    for name, scenario in study.scenarios().items():
        source = SourceRecipe.of(scenario)
        fits = [FitRecipe.of(scenario, source, method) for method in scenario.methods]
        planner.add_fits(scenario, fits, planner.add_source(scenario, source))
        folders[name] = ScenarioFolders(
            trials=source.trials, years=source.years, fits=tuple(fit.folder for fit in fits)
        )
    unbatched = study.model_copy(update={"batch_size": None})
    return planner.finish(Stage.SUMMARISE, SummaryRecipe(study=unbatched, scenarios=folders).stamped())


def plan_simulation(study: Study, out: Path, *, cores: int, with_trials: bool) -> Work:
    """The work of `breeding-sim simulate`."""
    planner = _Planner(out, cores, {"simulation": ["years.csv"]})
    source = SourceRecipe.of(study)
    planner.add_source(study, source)
    export = ExportRecipe(source=source, replicates=study.replicates, with_trials=with_trials)
    return planner.finish(Stage.EXPORT, export.stamped())


class _Planner:
    def __init__(self, out: Path, cores: int, results: dict[str, list[str]]) -> None:
        check_store(out)
        for name, files in results.items():
            check_replaceable(out, name, files)
        self.out, self.cores, self.results = out.resolve(), cores, results
        self.store = self.out / STORE
        self.jobs: dict[Path, Job] = {}
        self.recipes: list[Recipe] = []

    def add_source(self, study: Study, recipe: SourceRecipe) -> list[Job]:
        """Plan the missing chromosomes and replicates, and return the replicates' jobs in order."""
        self.recipes += [recipe.bank, recipe]
        chromosomes = tuple(file for file in recipe.chromosomes if not (self.store / file).exists())
        for file in chromosomes:
            self.jobs[file] = Job(
                stage=Stage.FOUNDERS,
                folder=file.parent,
                part=file.stem,
                output=file,
                seconds=batches.CHROMOSOME_SECONDS,
            )
        folder, trials, cost = recipe.folder, recipe.trials, batches.PROGRAMME_SECONDS
        gaps = self._gaps(study, trials, recipe.years)
        return [
            self._add_batch(Stage.SIMULATE, folder, trials, span, cost, chromosomes)
            for span in self._batches(study, gaps, cost, cost * sum(map(len, gaps)))
        ]

    def add_fits(self, study: Study, recipes: Sequence[FitRecipe], simulations: Sequence[Job]) -> None:
        sizes = study.source.trial_sizes()
        needs = [
            (recipe, self._gaps(study, recipe.folder), batches.fit_seconds(recipe.methods, sizes))
            for recipe in recipes
        ]
        stage_seconds = sum(cost * sum(map(len, gaps)) for _, gaps, cost in needs)
        simulated = [parse_span(job.part) for job in simulations]
        for recipe, gaps, cost in needs:
            self.recipes += [recipe] if gaps else []
            folder = recipe.folder
            for span in self._batches(study, gaps, cost, stage_seconds):
                first = bisect_right(simulated, span.start, key=lambda batch: batch.stop)
                stop = bisect_left(simulated, span.stop, key=lambda batch: batch.start)
                after = tuple(job.output for job in simulations[first:stop])
                self._add_batch(Stage.FIT, folder, folder, span, cost, after)

    def finish(self, stage: Stage, recipe: Recipe) -> Work:
        """Add the job that publishes the results, unless they are published already."""
        receipt = recipe.folder / RECEIPT
        published = (self.store / receipt).exists() and all(
            is_intact(self.out, name) for name in self.results
        )
        if self.jobs or not published:
            self.jobs[receipt] = Job(
                stage=stage,
                folder=recipe.folder,
                part="all",
                output=receipt,
                after=tuple(self.jobs),
                seconds=1,
            )
        return Work(Plan(out=self.out, jobs=tuple(self.jobs.values())), [*self.recipes, recipe])

    def _gaps(self, study: Study, *folders: Path) -> list[range]:
        return missing_spans((self.store / folder for folder in folders), range(1, study.replicates + 1))

    def _batches(self, study: Study, gaps: Sequence[range], cost: float, stage_seconds: float) -> list[range]:
        size = study.batch_size or batches.batch_size(cost, stage_seconds, self.cores)
        return [batch for gap in gaps for batch in batches.split(gap, size)]

    def _add_batch(
        self, stage: Stage, folder: Path, shards: Path, span: range, cost: float, after: tuple[Path, ...]
    ) -> Job:
        output = shard_path(shards, span)
        self.jobs[output] = Job(
            stage=stage, folder=folder, part=output.stem, output=output, after=after, seconds=cost * len(span)
        )
        return self.jobs[output]
