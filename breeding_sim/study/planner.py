"""Comparing a study with its store, to find the work that is left. Planning writes nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.model.methods import MARKER_ENGINES
from breeding_sim.publishing import check_replaceable, is_intact
from breeding_sim.study import batches
from breeding_sim.study.plan import Job, Plan, Stage
from breeding_sim.study.recipes import (
    ExportRecipe,
    FitRecipe,
    FoldsRecipe,
    Recipe,
    ScenarioFolders,
    SourceRecipe,
    SummaryRecipe,
)
from breeding_sim.study.shards import missing_spans, parse_span, shard_path
from breeding_sim.study.sources import ProgrammeSource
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
        add = planner.add_programmes if isinstance(scenario.source, ProgrammeSource) else planner.add_folds
        folders[name] = add(scenario)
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

    def add_programmes(self, study: Study) -> ScenarioFolders:
        """Methods that need markers get a source of their own, so that adding one refits no other."""
        fits: dict[str, Path] = {}
        for with_markers in sorted(
            {method.engine in MARKER_ENGINES for method in study.methods}, reverse=True
        ):
            source = SourceRecipe.of(study, with_markers=with_markers)
            methods = [
                method for method in study.methods if (method.engine in MARKER_ENGINES) == with_markers
            ]
            recipes = [FitRecipe.of(study, source, method) for method in methods]
            self._add_trial_fits(study, source, recipes)
            fits |= {recipe.method.name: recipe.folder for recipe in recipes}
        folders = tuple(fits[method.name] for method in study.methods)
        return ScenarioFolders(layout=source.layout, trials=source.trials, years=source.years, fits=folders)

    def _add_trial_fits(self, study: Study, source: SourceRecipe, recipes: Sequence[FitRecipe]) -> None:
        simulations, sizes = self.add_source(study, source), source.source.trial_sizes()
        simulated = [parse_span(job.part) for job in simulations]

        def after(_: FitRecipe, span: range) -> tuple[Path, ...]:
            first = bisect_right(simulated, span.start, key=lambda batch: batch.stop)
            stop = bisect_left(simulated, span.stop, key=lambda batch: batch.start)
            return tuple(job.output for job in simulations[first:stop])

        self._add_fits(study, recipes, lambda fit: batches.fit_seconds(fit.methods, sizes), after)

    def add_folds(self, study: Study) -> ScenarioFolders:
        source = FoldsRecipe.of(study)
        self.recipes += [source.bank, source] if source.bank else [source]
        data = source.trials
        fits = [FitRecipe.of(study, source, method) for method in study.methods]
        whole_fits = [FitRecipe.of(study, source, method, whole=True) for method in study.whole_methods]
        components = source.components if any(fit.components for fit in [*fits, *whole_fits]) else None
        if not (self.store / data).exists():
            self._add_preparation(Stage.PREPARE, data, self._add_chromosomes(source.chromosomes))
        if components and not (self.store / components).exists():
            self._add_preparation(Stage.DECOMPOSE, components, self._planned(data))

        for recipes, repeats in ((fits, study.replicates), (whole_fits, 1)):
            self._add_fits(
                study.model_copy(update={"replicates": repeats}),
                recipes,
                lambda fit: batches.REPEAT_SECONDS,
                lambda fit, span: self._planned(data, fit.components),
            )
        return ScenarioFolders(
            layout=source.layout,
            trials=data,
            fits=tuple(fit.folder for fit in fits),
            whole_fits=tuple(fit.folder for fit in whole_fits),
            components=components,
        )

    def add_source(self, study: Study, recipe: SourceRecipe) -> list[Job]:
        """Plan the missing chromosomes and replicates, and return the replicates' jobs in order."""
        self.recipes += [recipe.bank, recipe]
        chromosomes = self._add_chromosomes(recipe.chromosomes)
        folder, trials, cost = recipe.folder, recipe.trials, batches.PROGRAMME_SECONDS
        gaps = self._gaps(study, trials, recipe.years)
        return [
            self._add_batch(Stage.SIMULATE, folder, trials, span, cost, chromosomes)
            for span in self._batches(study, gaps, cost, cost * sum(map(len, gaps)))
        ]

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

    def _planned(self, *outputs: Path | None) -> tuple[Path, ...]:
        return tuple(output for output in outputs if output and output in self.jobs)

    def _add_preparation(self, stage: Stage, output: Path, after: tuple[Path, ...]) -> None:
        self.jobs[output] = Job(
            stage=stage,
            folder=output.parent,
            part=output.stem,
            output=output,
            after=after,
            seconds=batches.PREPARATION_SECONDS,
        )

    def _add_chromosomes(self, wanted: Sequence[Path]) -> tuple[Path, ...]:
        missing = tuple(file for file in wanted if not (self.store / file).exists())
        for file in missing:
            self.jobs[file] = Job(
                stage=Stage.FOUNDERS,
                folder=file.parent,
                part=file.stem,
                output=file,
                seconds=batches.CHROMOSOME_SECONDS,
            )
        return missing

    def _add_fits(
        self,
        study: Study,
        recipes: Sequence[FitRecipe],
        replicate_seconds: Callable[[FitRecipe], float],
        after: Callable[[FitRecipe, range], tuple[Path, ...]],
    ) -> None:
        """Plan the missing fits. `after` gives a batch's inputs."""
        needs = [(recipe, self._gaps(study, recipe.folder), replicate_seconds(recipe)) for recipe in recipes]
        stage_seconds = sum(cost * sum(map(len, gaps)) for _, gaps, cost in needs)
        for recipe, gaps, cost in needs:
            self.recipes += [recipe] if gaps else []
            folder = recipe.folder
            for span in self._batches(study, gaps, cost, stage_seconds):
                self._add_batch(Stage.FIT, folder, folder, span, cost, after(recipe, span))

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
