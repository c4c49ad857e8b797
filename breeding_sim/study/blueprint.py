"""Every recipe that a study needs, whatever its store holds already."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from breeding_sim.errors import InputError
from breeding_sim.simulate.settings import FounderSettings
from breeding_sim.study.fingerprints import fingerprint
from breeding_sim.study.method_entries import StudyMethod
from breeding_sim.study.recipes import (
    BankRecipe,
    Datasets,
    ExportRecipe,
    FitRecipe,
    FoldsRecipe,
    MetricRecipe,
    Recipe,
    ScenarioFolders,
    SourceRecipe,
    SummaryRecipe,
)
from breeding_sim.study.scenarios import Scenario, scenarios_of
from breeding_sim.study.sources import ProgrammeSource
from breeding_sim.study.spec import Metric, Study


@dataclass(frozen=True)
class ScenarioRecipes:
    levels: dict[str, str]
    source: SourceRecipe | FoldsRecipe
    fits: list[FitRecipe]
    whole_fits: list[FitRecipe]
    metrics: list[MetricRecipe]

    def __iter__(self) -> Iterator[Recipe]:
        yield from [self.source.bank] if self.source.bank else []
        yield from [self.source, *self.fits, *self.whole_fits, *self.metrics]

    def folders(self, name: str) -> ScenarioFolders:
        scores = []
        for folder in (fit.folder for fit in self.fits):
            scores += [folder, *(metric.folder for metric in self.metrics if metric.fits == folder)]
        decomposed = (fit.datasets for fit in self.fits if fit.datasets.components)
        return ScenarioFolders(
            name=name,
            levels=self.levels,
            datasets=next(decomposed, self.source.datasets),
            years=self.source.years if isinstance(self.source, SourceRecipe) else None,
            notes=self.source.notes if isinstance(self.source, SourceRecipe) else None,
            scores=tuple(scores),
            whole_fits=tuple(fit.folder for fit in self.whole_fits),
        )


class Blueprint:
    """Scenarios that come to the same source, or the same method on it, get the same recipes."""

    def __init__(self, study: Study) -> None:
        self.study, self._fingerprint = study, cache(fingerprint)
        self.scenarios = {name: self._recipes(scenario) for name, scenario in scenarios_of(study).items()}

    def summary(self) -> SummaryRecipe:
        folders = tuple(recipes.folders(name) for name, recipes in self.scenarios.items())
        unbatched = self.study.model_copy(update={"batch_size": None})
        return SummaryRecipe(study=unbatched, scenarios=folders).stamped()

    def export(self, *, with_trials: bool) -> ExportRecipe:
        sources = tuple(
            (name, one.source) for name, one in self.scenarios.items() if isinstance(one.source, SourceRecipe)
        )
        if not sources:
            raise InputError(
                f"This needs a source of kind programme, and the study's is {self.study.source.kind}."
            )
        return ExportRecipe(
            sources=sources, replicates=self.study.replicates, with_trials=with_trials
        ).stamped()

    def _recipes(self, scenario: Scenario) -> ScenarioRecipes:
        study = scenario.study
        source = self._source(study)
        datasets = source.datasets
        whole = datasets.model_copy(update={"layout": "whole"})
        fits = [self._fit(study, source, datasets, method) for method in study.methods]
        return ScenarioRecipes(
            scenario.levels,
            source,
            fits,
            [self._fit(study, source, whole, method) for method in study.whole_methods],
            [self._metric(fit, datasets, metric) for fit in fits for metric in study.metrics],
        )

    def _source(self, study: Study) -> SourceRecipe | FoldsRecipe:
        bank = None
        if isinstance(founders := getattr(study.source, "founders", None), FounderSettings):
            bank = BankRecipe(seed=study.seed, founders=founders).stamped(self._fingerprint)
        if isinstance(study.source, ProgrammeSource):
            return SourceRecipe(seed=study.seed, source=study.source, bank=bank).stamped(self._fingerprint)
        return FoldsRecipe(seed=study.seed, source=study.source, bank=bank).stamped(self._fingerprint)

    def _fit(
        self, study: Study, source: SourceRecipe | FoldsRecipe, datasets: Datasets, method: StudyMethod
    ) -> FitRecipe:
        if isinstance(source, FoldsRecipe) and method.decomposes:
            datasets = datasets.model_copy(update={"components": source.components})
        return FitRecipe(
            seed=study.seed,
            datasets=datasets,
            method=method.unlabelled(),
            reference=method.reference(),
            top=study.top,
        ).stamped(self._fingerprint)

    def _metric(self, fit: FitRecipe, datasets: Datasets, metric: Metric) -> MetricRecipe:
        return MetricRecipe(
            datasets=datasets,
            fits=fit.folder,
            method=fit.method.name,
            name=metric.name,
            function=metric.function,
            options=metric.options,
            files=metric.files,
        ).stamped(self._fingerprint)
