"""Comparing a study with its store, to find the work that is left. Planning writes nothing."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.publishing import check_replaceable, is_intact
from breeding_sim.study import batches, costs
from breeding_sim.study.blueprint import Blueprint, ScenarioRecipes
from breeding_sim.study.costs import Cost
from breeding_sim.study.damage import is_prepared, is_whole
from breeding_sim.study.plan import Job, Plan, Stage
from breeding_sim.study.recipes import (
    BankRecipe,
    FitRecipe,
    FoldsRecipe,
    Recipe,
    SourceRecipe,
)
from breeding_sim.study.shards import ESTIMATES, ONCE, missing_spans, shard_path
from breeding_sim.study.spec import Study
from breeding_sim.study.store import STORE, check_store

RECEIPT = "all.done"
# These are quick, and share most of their work on a trial, so they share their jobs.
_QUICK_ENGINES = ("quadrature", "reml", "ml", "ml-lbfgs", "phenotype")
_MOST_IN_A_JOB = 64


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
        for job in self.plan.jobs:
            # Snakemake would take a damaged file for a finished job.
            (store / job.output).unlink(missing_ok=True)
            # A receipt says that its results are the published ones, which is about to change.
            if job.output.name == RECEIPT:
                for receipt in store.glob(f"{job.folder.name.partition('-')[0]}-*/{RECEIPT}"):
                    receipt.unlink()


def plan_study(study: Study, out: Path, *, cores: int, queued: bool = False) -> Work:
    """The work of `breeding-sim run`. Jobs that are `queued` on a cluster are longer."""
    planner = _Planner(study, out, cores, queued, {"scores": ["scores.parquet"], "report": ["report.html"]})
    blueprint = Blueprint(study)
    scenarios = list(blueprint.scenarios.values())
    planner.add_sources(scenarios)
    planner.add_fits(scenarios)
    planner.add_metrics(scenarios)
    fits = study.replicates * sum(len(one.fits) * costs.datasets_of(one.source.source) for one in scenarios)
    return planner.finish(Stage.SUMMARISE, blueprint.summary(), costs.of_summary(fits))


def plan_simulation(study: Study, out: Path, *, cores: int, with_trials: bool, queued: bool = False) -> Work:
    """The work of `breeding-sim simulate`."""
    planner = _Planner(study, out, cores, queued, {"simulation": ["years.csv"]})
    blueprint = Blueprint(study)
    export = blueprint.export(with_trials=with_trials)
    planner.add_sources(blueprint.scenarios.values())
    cost = [Cost(seconds=5)]
    for _, source in export.sources if with_trials else ():
        planner.add_chromosomes(source.bank, source.chromosomes(planner.replicates))
        cost.append(Cost.together([costs.of_programme(source.source)], times=study.replicates))
    return planner.finish(Stage.EXPORT, export, Cost.together(cost))


@dataclass(frozen=True)
class _Need:
    """A recipe that lacks some replicates. Needs with the same `company` and gaps share their jobs."""

    recipe: Recipe
    folder: Path
    shards: Path  # the folder of the last file that a job writes
    gaps: tuple[range, ...]
    cost: Cost  # of one replicate
    inputs: tuple[Path, ...]  # files, and folders of shards
    company: Hashable


class _Planner:
    def __init__(
        self, study: Study, out: Path, cores: int, queued: bool, results: dict[str, list[str]]
    ) -> None:
        check_store(out)
        for name, files in results.items():
            check_replaceable(out, name, files)
        self.out, self.cores, self.queued, self.results = out.resolve(), cores, queued, results
        self.store, self.batch_size = self.out / STORE, study.batch_size
        self.replicates = range(1, study.replicates + 1)
        self.jobs: dict[Path, Job] = {}
        self.recipes: dict[Path, Recipe] = {}
        # By folder of shards: each planned batch, in order, with the output of its job.
        self.batches: dict[Path, list[tuple[range, Path]]] = defaultdict(list)

    def add_sources(self, scenarios: Iterable[ScenarioRecipes]) -> None:
        needs = {}
        for scenario in scenarios:
            source = scenario.source
            if isinstance(source, FoldsRecipe):
                fits = [*scenario.fits, *scenario.whole_fits]
                self._add_preparation(source, decompose=any(fit.datasets.components for fit in fits))
            elif (folder := source.folder) not in needs:
                trials, cost = source.datasets.path, costs.of_programme(source.source)
                needs[folder] = self._need(source, [source.notes, source.years, trials], cost)
        self._add_batches(Stage.SIMULATE, needs.values())

    def add_fits(self, scenarios: Iterable[ScenarioRecipes]) -> None:
        needs = {}
        for scenario in scenarios:
            for fit in [*scenario.fits, *scenario.whole_fits]:
                if (folder := fit.folder) not in needs:
                    needs[folder] = self._fit_need(fit, folder, scenario.source)
        self._add_batches(Stage.FIT, needs.values())

    def add_metrics(self, scenarios: Iterable[ScenarioRecipes]) -> None:
        metrics = {metric.folder: metric for scenario in scenarios for metric in scenario.metrics}
        needs = [
            self._need(
                metric,
                [folder],
                costs.METRIC,
                inputs=(metric.fits, metric.datasets.path),
                company=metric.datasets,
            )
            for folder, metric in metrics.items()
        ]
        self._add_batches(Stage.MEASURE, needs)

    def add_chromosomes(self, bank: BankRecipe | None, files: Iterable[Path]) -> tuple[Path, ...]:
        """Plan those that are missing, and return them."""
        missing = tuple(file for file in files if file in self.jobs or not is_whole(self.store / file))
        for file in missing:
            if bank and file not in self.jobs:
                self._add_job(Stage.FOUNDERS, bank, file, (), costs.of_chromosome(bank.founders))
        return missing

    def finish(self, stage: Stage, recipe: Recipe, cost: Cost) -> Work:
        """Add the job that publishes the results, unless they are published already."""
        receipt = recipe.folder / RECEIPT
        published = (self.store / receipt).exists() and all(
            is_intact(self.out, name) for name in self.results
        )
        if self.jobs or not published:
            self._add_job(stage, recipe, receipt, tuple(self.jobs), cost)
        return Work(Plan(out=self.out, jobs=tuple(self.jobs.values())), list(self.recipes.values()))

    def _add_preparation(self, source: FoldsRecipe, *, decompose: bool) -> None:
        data, components = source.datasets.path, source.components
        if not is_prepared(self.store / data):
            chromosomes = self.add_chromosomes(source.bank, source.chromosomes)
            self._add_job(Stage.PREPARE, source, data, chromosomes, costs.PREPARATION)
        if decompose and not is_whole(self.store / components):
            after = (data,) if data in self.jobs else ()
            self._add_job(Stage.DECOMPOSE, source, components, after, costs.PREPARATION)

    def _add_job(
        self, stage: Stage, recipe: Recipe, output: Path, after: tuple[Path, ...], cost: Cost
    ) -> None:
        self.recipes[output.parent] = recipe
        self.jobs[output] = Job(
            stage=stage, folders=(output.parent,), part=output.stem, output=output, after=after, cost=cost
        )

    def _fit_need(self, fit: FitRecipe, folder: Path, source: SourceRecipe | FoldsRecipe) -> _Need:
        datasets = fit.datasets
        inputs = (datasets.path, *([datasets.components] if datasets.components else []))
        if datasets.layout == "whole":
            return self._need(fit, [folder], costs.REPEAT_OF_FOLDS, inputs=inputs, replicates=ONCE)
        shards = [folder / ESTIMATES, folder]
        if isinstance(source, FoldsRecipe):
            return self._need(fit, shards, costs.REPEAT_OF_FOLDS, inputs=inputs)
        quick = all(method.engine in _QUICK_ENGINES for method in fit.methods)
        cost = costs.of_fits(fit.methods, source.source)
        return self._need(
            fit, shards, cost, inputs=inputs, company=(datasets, fit.method.needs_markers) if quick else None
        )

    def _need(
        self,
        recipe: Recipe,
        shards: Sequence[Path],
        cost: Cost,
        *,
        inputs: tuple[Path, ...] = (),
        company: Hashable = None,
        replicates: range | None = None,
    ) -> _Need:
        folder = recipe.folder
        gaps = tuple(missing_spans((self.store / one for one in shards), replicates or self.replicates))
        measured = cost.unless_measured(self.store / folder)
        return _Need(recipe, folder, shards[-1], gaps, measured, inputs, company or folder)

    def _add_batches(self, stage: Stage, needs: Iterable[_Need]) -> None:
        groups = defaultdict(list)
        for need in needs:
            if need.gaps:
                self.recipes[need.folder] = need.recipe
                groups[need.company, need.gaps].append(need)
        stage_seconds = sum(
            need.cost.seconds * len(gap) for group in groups.values() for need in group for gap in need.gaps
        )
        for group in groups.values():
            for start in range(0, len(group), _MOST_IN_A_JOB):
                self._add_group(stage, group[start : start + _MOST_IN_A_JOB], stage_seconds)

    def _add_group(self, stage: Stage, needs: Sequence[_Need], stage_seconds: float) -> None:
        last, cost = needs[-1], Cost.together([need.cost for need in needs])
        size = self.batch_size or batches.batch_size(
            cost.seconds, stage_seconds, self.cores, queued=self.queued
        )
        rounds = 1 if self.batch_size else self.cores
        folders = tuple(need.folder for need in needs)
        inputs = dict.fromkeys(path for need in needs for path in need.inputs)
        for span in (span for gap in last.gaps for span in batches.split(gap, size, multiple_of=rounds)):
            after = dict.fromkeys(output for path in inputs for output in self._making(path, span))
            if isinstance(last.recipe, SourceRecipe):
                after = dict.fromkeys(self.add_chromosomes(last.recipe.bank, last.recipe.chromosomes(span)))
            output = shard_path(last.shards, span)
            self.jobs[output] = Job(
                stage=stage,
                folders=folders,
                part=output.stem,
                output=output,
                after=tuple(after),
                cost=Cost.together([cost], times=len(span)),
            )
            for need in needs:
                self.batches[need.shards].append((span, output))

    def _making(self, path: Path, span: range) -> list[Path]:
        """The outputs of the planned jobs that make this file, or these replicates of this folder."""
        if path in self.jobs:
            return [path]
        planned = self.batches.get(path, [])
        first = bisect_right(planned, span.start, key=lambda batch: batch[0].stop)
        stop = bisect_left(planned, span.stop, key=lambda batch: batch[0].start)
        return [output for _, output in planned[first:stop]]
