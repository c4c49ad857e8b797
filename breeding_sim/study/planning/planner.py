"""Comparing a study with its store, to find the work that is left and cut it into jobs."""

import itertools
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.model.engines import ENGINES
from breeding_sim.model.methods import Method
from breeding_sim.publishing import check_replaceable, is_intact
from breeding_sim.study.planning import costs
from breeding_sim.study.planning.checksums import save_checksums
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.plan import Job, Plan, Stage
from breeding_sim.study.planning.recipes import FitRecipe, MetricRecipe, Recipe, SourceRecipe, StudyRecipes
from breeding_sim.study.sources.base import Exports, Needs
from breeding_sim.study.spec.study import Study
from breeding_sim.study.store.holding import check_store
from breeding_sim.study.store.layout import (
    ESTIMATES,
    ONCE,
    RECEIPT,
    REPORT,
    SCORES,
    STORE,
    YEARS_TABLE,
    chromosome_path,
    is_whole,
    missing_spans,
    name_of,
    runs_of,
    shard_path,
    span_name,
)

# Starting a job takes over a second, and killing one loses its work.
_JOB_SECONDS = (5.0, 120.0)
# In a cluster's queue, it takes ten seconds at best.
_QUEUED_JOB_SECONDS = (120.0, 600.0)
_SHARE_OF_LIMIT = 0.2  # of a short time limit, since an estimate can be that far off
_MOST_RECIPES_IN_A_JOB = 64


@dataclass(frozen=True)
class Work:
    """A plan, and the recipes that its jobs will read."""

    plan: Plan
    recipes: dict[Path, Recipe]  # by folder

    def save(self) -> None:
        """Freeze the settings for the jobs. The caller holds the store."""
        store = self.plan.out / STORE
        for recipe in self.recipes.values():
            recipe.save(store)
        save_checksums(store, {file for recipe in self.recipes.values() for file in recipe.code().files})
        self.plan.save(store)
        for job in self.plan.jobs:
            # Snakemake would take a damaged file for a finished job.
            (store / job.output).unlink(missing_ok=True)
            # A receipt says that its results are the published ones, which is about to change.
            if job.output.name == RECEIPT:
                for receipt in store.glob(f"{name_of(job.folder)}-*/{RECEIPT}"):
                    receipt.unlink()


def job_seconds(*, queued: bool, most_minutes: int | None = None) -> tuple[float, float]:
    """The least and the most that a batch should last. In a cluster's queue they are longer."""
    shortest, longest = _QUEUED_JOB_SECONDS if queued else _JOB_SECONDS
    longest = min(longest, _SHARE_OF_LIMIT * 60 * (most_minutes or math.inf))
    return min(shortest, longest), longest


def plan_study(study: Study, out: Path, *, cores: int, seconds: tuple[float, float] = _JOB_SECONDS) -> Work:
    """The work of `breeding-sim run`. `seconds` is as `job_seconds` gives it."""
    planner = _Planner(study, out, cores, seconds, {"scores": SCORES, "report": REPORT})
    recipes = StudyRecipes(study)
    scenarios = recipes.scenarios.values()
    fits = {fit.folder: fit for one in scenarios for fit in one.fits}
    metrics = {metric.folder: metric for one in scenarios for metric in one.metrics}
    planner.add_sources((one.source for one in scenarios), fits.values(), everything=bool(metrics))
    planner.add_batches(Stage.FIT, map(planner.fit_gap, fits.values()))
    planner.add_batches(Stage.MEASURE, map(planner.metric_gap, metrics.values()))
    count = study.replicates * sum(len(one.fits) * one.source.source.cases_per_replicate for one in scenarios)
    return planner.finish(Stage.SUMMARISE, recipes.summary(), costs.of_summary(count))


def plan_simulation(
    study: Study, out: Path, *, cores: int, exports: Exports, seconds: tuple[float, float] = _JOB_SECONDS
) -> Work:
    """The work of `breeding-sim simulate`."""
    planner = _Planner(study, out, cores, seconds, {"simulation": YEARS_TABLE})
    recipes = StudyRecipes(study)
    sources = [one.source for one in recipes.scenarios.values()]
    # This also refuses a source that is no programme.
    of_trials = Cost.together([recipe.source.cost_of_export() for recipe in sources], times=study.replicates)
    planner.add_sources(sources, [], everything=False)
    cost = costs.EXPORT_OF_YEARS
    if exports.wanted:  # the job then simulates the programmes again
        cost = Cost.together([cost, of_trials])
        for source in sources:
            planner.add_chromosomes(source, planner.replicates)
    return planner.finish(Stage.EXPORT, recipes.export(exports), cost)


def split(replicates: range, size: int, *, multiple_of: int = 1) -> list[range]:
    """Batches of at most `size`, as equal as possible. Several come in whole rounds of `multiple_of`."""
    count = math.ceil(len(replicates) / size)
    if count > 1:
        count = min(multiple_of * math.ceil(count / multiple_of), len(replicates), 2 * count)
    edges = [len(replicates) * batch // count for batch in range(count + 1)]
    return [replicates[start:stop] for start, stop in itertools.pairwise(edges)]


def _batch_size(seconds: float, each: Cost) -> int:
    """The fewest that last this long. Rounding in the quotient must not add one."""
    return math.ceil(seconds / each.seconds - 1e-9)


@dataclass(frozen=True)
class _Gap:
    """The replicates that a recipe lacks."""

    recipe: Recipe
    folder: Path
    shards: Path  # the folder of the last file that a job writes
    spans: tuple[range, ...]
    cost: Cost  # of one replicate
    inputs: Sequence[Path]  # files, and folders of shards
    group: Hashable  # gaps of one group with the same spans share their jobs


class _Planner:
    def __init__(
        self, study: Study, out: Path, cores: int, seconds: tuple[float, float], results: dict[str, str]
    ) -> None:
        check_store(out)
        for name, file in results.items():
            check_replaceable(out, name, [file])
        self.out, self.cores, self.seconds, self.results = out.resolve(), cores, seconds, results
        self.store, self.batch_size = self.out / STORE, study.batch_size
        self.replicates = range(1, study.replicates + 1)
        self.jobs: dict[Path, Job] = {}
        self.recipes: dict[Path, Recipe] = {}
        self.sources: dict[Path, SourceRecipe] = {}
        # By bank and number: the output of the job that makes a chromosome, or None if it is stored.
        self.chromosomes: dict[Path, dict[int, Path | None]] = defaultdict(dict)
        self.bank_seconds: dict[Path, float] = {}  # for all of a bank's chromosomes
        # By folder of shards: each planned batch, in order, with the output of its job.
        self.batches: dict[Path, list[tuple[range, Path]]] = defaultdict(list)

    def add_sources(
        self, sources: Iterable[SourceRecipe], fits: Iterable[FitRecipe], *, everything: bool
    ) -> None:
        methods, gaps = defaultdict[Path, list[Method]](list), defaultdict(list)
        for fit in fits:
            methods[fit.source] += fit.methods
        for folder, source in {one.folder: one for one in sources}.items():
            needs = Needs.of(methods[folder], everything=everything)
            recipe = self.sources[folder] = source.model_copy(update={"needs": needs})
            earlier: list[Path] = []
            for preparation in recipe.source.preparations(needs):
                outputs = [folder / name for name in preparation.outputs]
                if preparation.by_replicate:
                    gaps[preparation.stage].append(
                        self._gap(recipe, outputs, preparation.cost, inputs=earlier)
                    )
                elif not all(is_whole(self.store / output) for output in outputs):
                    after = self._awaited(recipe, earlier, self.replicates)
                    self._add_job(preparation.stage, recipe, outputs[-1], after, preparation.cost)
                earlier = outputs[-1:]
        for stage, of_stage in gaps.items():
            self.add_batches(stage, of_stage)

    def add_chromosomes(self, recipe: SourceRecipe, replicates: range) -> list[Path]:
        """Plan those that are missing, and return the outputs of the jobs that make them."""
        if not (bank := recipe.bank):
            return []
        folder, cost = bank.folder, costs.of_chromosome(bank.founders)
        makers, numbers = self.chromosomes[folder], sorted(set(recipe.source.bank_numbers(replicates)))
        new = [number for number in numbers if number not in makers]
        makers |= dict.fromkeys(new)
        missing = [number for number in new if not is_whole(self.store / chromosome_path(folder, number))]
        if folder not in self.bank_seconds:
            self.bank_seconds[folder] = cost.seconds * len(set(recipe.source.bank_numbers(self.replicates)))
        size = _batch_size(self._job_seconds(self.bank_seconds[folder]), cost)
        for span in (span for run in runs_of(missing) for span in split(run, size, multiple_of=self.cores)):
            output = chromosome_path(folder, span[-1])
            makers |= dict.fromkeys(span, output)
            self.recipes[folder] = bank
            self.jobs[output] = Job(
                stage=Stage.FOUNDERS,
                folders=(folder,),
                part=span_name(span),
                output=output,
                cost=Cost.together([cost], times=len(span)),
                first_replicate=replicates.start,
            )
        return list(dict.fromkeys(filter(None, map(makers.get, numbers))))

    def fit_gap(self, fit: FitRecipe) -> _Gap:
        folder, source, needs = fit.folder, self.sources[fit.source].source, Needs.of(fit.methods)
        # Data that are stored by replicate lack their matrices, which the methods of one job make only once.
        by_replicate = any(one.by_replicate for one in source.preparations(needs))
        quick = by_replicate and all(ENGINES[method.engine].is_quick for method in fit.methods)
        return self._gap(
            fit,
            [folder] if fit.whole else [folder / ESTIMATES, folder],
            source.cost_of_fits(fit.methods),
            inputs=self._data_of(fit.source, needs),
            # Components differ in their last digits if another method brings the markers along.
            group=(fit.source, fit.whole, needs.components and not needs.markers) if quick else None,
            replicates=ONCE if fit.whole and not by_replicate else None,
        )

    def metric_gap(self, metric: MetricRecipe) -> _Gap:
        inputs = [metric.fits, *self._data_of(metric.source, Needs())]
        return self._gap(metric, [metric.folder], costs.METRIC, inputs=inputs, group=metric.source)

    def add_batches(self, stage: Stage, gaps: Iterable[_Gap]) -> None:
        groups, stage_seconds = defaultdict(list), 0.0
        for gap in gaps:
            if gap.spans:
                self.recipes[gap.folder] = gap.recipe
                groups[gap.group, gap.spans].append(gap)
                stage_seconds += gap.cost.seconds * sum(map(len, gap.spans))
        seconds = self._job_seconds(stage_seconds)
        for sharing in groups.values():
            for start in range(0, len(sharing), _MOST_RECIPES_IN_A_JOB):
                self._add_group(stage, sharing[start : start + _MOST_RECIPES_IN_A_JOB], seconds)

    def finish(self, stage: Stage, recipe: Recipe, cost: Cost) -> Work:
        """Add the job that publishes the results, unless they are published already."""
        receipt = recipe.folder / RECEIPT
        published = (self.store / receipt).exists() and all(
            is_intact(self.out, name) for name in self.results
        )
        if self.jobs or not published:
            self._add_job(stage, recipe, receipt, tuple(self.jobs), cost)
            self.recipes |= self.sources  # through which later jobs read the data
        return Work(Plan(out=self.out, jobs=tuple(self.jobs.values()), cores=self.cores), self.recipes)

    def _data_of(self, source: Path, needs: Needs) -> list[Path]:
        return [source / one.outputs[-1] for one in self.sources[source].source.preparations(needs)]

    def _gap(
        self,
        recipe: Recipe,
        shards: Sequence[Path],
        cost: Cost,
        *,
        inputs: Sequence[Path],
        group: Hashable = None,
        replicates: range | None = None,
    ) -> _Gap:
        folder = recipe.folder
        spans = tuple(missing_spans((self.store / one for one in shards), replicates or self.replicates))
        measured = cost.unless_measured(self.store / folder)
        return _Gap(recipe, folder, shards[-1], spans, measured, inputs, group or folder)

    def _job_seconds(self, in_all: float) -> float:
        """Some minutes' worth, or less if that would leave a core idle. No result depends on it."""
        shortest, longest = self.seconds
        return min(max(in_all / self.cores, shortest), longest)

    def _add_job(
        self, stage: Stage, recipe: Recipe, output: Path, after: tuple[Path, ...], cost: Cost
    ) -> None:
        self.recipes[output.parent] = recipe
        self.jobs[output] = Job(
            stage=stage, folders=(output.parent,), part=output.stem, output=output, after=after, cost=cost
        )

    def _add_group(self, stage: Stage, gaps: Sequence[_Gap], seconds: float) -> None:
        last, cost = gaps[-1], Cost.together([gap.cost for gap in gaps])
        size = self.batch_size or _batch_size(seconds, cost)
        rounds = 1 if self.batch_size else self.cores
        folders = tuple(gap.folder for gap in gaps)
        inputs = list(dict.fromkeys(path for gap in gaps for path in gap.inputs))
        for span in (span for lacking in last.spans for span in split(lacking, size, multiple_of=rounds)):
            output = shard_path(last.shards, span)
            self.jobs[output] = Job(
                stage=stage,
                folders=folders,
                part=output.stem,
                output=output,
                after=self._awaited(last.recipe, inputs, span),
                cost=Cost.together([cost], times=len(span)),
                first_replicate=span.start,
            )
            for gap in gaps:
                self.batches[gap.shards].append((span, output))

    def _awaited(self, recipe: Recipe, inputs: Sequence[Path], span: range) -> tuple[Path, ...]:
        """The outputs of the planned jobs that make these files, or these replicates of these folders."""
        if isinstance(recipe, SourceRecipe) and not inputs:
            return tuple(self.add_chromosomes(recipe, span))
        outputs = [path for path in inputs if path in self.jobs]
        for planned in (self.batches.get(path, []) for path in inputs):
            first = bisect_right(planned, span.start, key=lambda batch: batch[0].stop)
            stop = bisect_left(planned, span.stop, key=lambda batch: batch[0].start)
            outputs += [output for _, output in planned[first:stop]]
        return tuple(dict.fromkeys(outputs))
