"""Recipes: everything that decides what a folder of the store holds.

A recipe's hash names its folder, so results of different settings or code never meet. The recipe is kept
in the folder, where it is the only configuration that a job reads.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.files import write_text
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.study.planning.checksums import load_checksums
from breeding_sim.study.planning.fingerprints import PACKAGE, Code, code_of_methods, files_under, fingerprint
from breeding_sim.study.sources.base import READERS, AnySource, Exports, Needs, SourceFolder
from breeding_sim.study.spec.scenarios import Scenario, scenarios_of
from breeding_sim.study.spec.study import Study, StudyMethod
from breeding_sim.study.store.layout import FITS, METRICS, RECIPE, YEARS, stored_spans
from breeding_sim.user_code import Options, Reference

_OF_SOURCES = ("study.sources", *READERS)  # what a fit runs of these counts through its source's folder


class Recipe(Settings):
    """Folders are relative to the store."""

    stamp: str = ""  # the fingerprint of the code and files that this was planned for

    def code(self) -> Code:
        raise NotImplementedError

    def folder_stem(self) -> str:
        raise NotImplementedError

    def stamped(self, fingerprint_of: Callable[[Code], str] = fingerprint) -> Self:
        return self.model_copy(update={"stamp": fingerprint_of(self.code())})

    @property
    def folder(self) -> Path:
        # A user's file counts by its content alone, so that moving a project reruns nothing.
        placeless = self.with_paths(lambda path: Path() if path.is_absolute() else path)
        content = placeless.model_dump_json(exclude={"needs"})
        return Path(f"{self.folder_stem()}-{hashlib.sha256(content.encode()).hexdigest()[:12]}")

    def save(self, store: Path) -> None:
        write_text(store / self.folder / RECIPE, self.model_dump_json(indent=1))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """That of an earlier stage, whose files are in the store already."""
        return cls.model_validate_json((folder / RECIPE).read_bytes())

    @classmethod
    def load(cls, *folders: Path) -> list[Self]:
        """Those of a job."""
        load_checksums(Path())
        recipes = list(map(cls.read, folders))
        check_unchanged(recipes)
        return recipes


def check_unchanged(recipes: Iterable[Recipe]) -> None:
    """For a job to call again before it stores what a user's files took part in."""
    current = cache(fingerprint)
    if any(recipe.stamp != current(recipe.code()) for recipe in recipes):
        raise InputError(
            "Code or input files changed while the study was running. Run the same command again."
        )


def _job(name: str) -> Code:
    return Code((f"{PACKAGE.name}.study.jobs.{name}",))


class BankRecipe(Recipe):
    """Founder chromosomes, numbered from 1. A larger bank begins with those of a smaller one."""

    seed: int
    founders: FounderSettings

    def code(self) -> Code:
        return _job("founders") + Code(skip=("data",))

    def folder_stem(self) -> str:
        return "founders"


class SourceRecipe(Recipe):
    """A source's data. The folders of its fits lie within, so that its code counts for them too."""

    seed: int
    source: AnySource
    bank: BankRecipe | None
    needs: Needs = Needs()  # of the present study; they add files and change none, so they are not hashed

    def code(self) -> Code:
        return _job("datasets") + self.source.code()

    def folder_stem(self) -> str:
        return "source"

    @property
    def place(self) -> SourceFolder:
        return SourceFolder(self.folder, self.seed, self.bank.folder if self.bank else None)


class FitRecipe(Recipe):
    """One method's scores and estimates on one source."""

    seed: int
    source: Path
    whole: bool  # fitted once to all records of each trial
    method: Method
    reference: Method | None  # whose fit of the same dataset each fit is compared with
    top: int

    @property
    def methods(self) -> list[Method]:
        """All that are fitted."""
        return [self.method] if self.reference is None else [self.method, self.reference]

    def code(self) -> Code:
        return _job("fit") + code_of_methods(self.methods) + Code(skip=_OF_SOURCES)

    def folder_stem(self) -> str:
        return f"{self.source}/{FITS}/{self.method.name}{'.whole' * self.whole}"


class MetricRecipe(Recipe):
    """A user's metric of one method's stored estimates."""

    source: Path
    fits: Path
    method: str
    name: str
    function: Reference
    options: Options
    files: tuple[Path, ...]

    def code(self) -> Code:
        return _job("measure") + Code(skip=_OF_SOURCES, files=self.files, own=(self.function,))

    def folder_stem(self) -> str:
        return f"{self.fits}/{METRICS}/{self.name}"


class ScenarioFolders(Settings):
    name: str
    levels: dict[str, str]
    source: Path
    scores: tuple[Path, ...]  # each method's, followed by those of the user's metrics
    whole_fits: tuple[Path, ...]


class SummaryRecipe(Recipe):
    """The scores and the report of a whole study."""

    study: Study
    scenarios: tuple[ScenarioFolders, ...]

    def code(self) -> Code:
        programs = files_under(PACKAGE / "report" / "templates") + files_under(BUNDLE / "analysis")
        return _job("summarise") + Code(programs=programs, own=self.study.analyses)

    def folder_stem(self) -> str:
        return "summary"

    def finished_spans(self, store: Path) -> list[range]:
        """The replicates that every scenario has scored in full, or simulated if it has no datasets."""
        folders = {store / folder for one in self.scenarios for folder in one.scores or [one.source / YEARS]}
        return stored_spans(folders, range(1, self.study.replicates + 1))


class ExportRecipe(Recipe):
    """The files that `breeding-sim simulate` writes."""

    sources: dict[str, Path]  # by scenario
    replicates: int
    exports: Exports

    def code(self) -> Code:
        return _job("export") + Code((f"{PACKAGE.name}.simulate.export",))

    def folder_stem(self) -> str:
        return "export"


@dataclass(frozen=True)
class ScenarioRecipes:
    levels: dict[str, str]
    source: SourceRecipe
    fits: list[FitRecipe]  # whole ones too
    metrics: list[MetricRecipe]

    def __iter__(self) -> Iterator[Recipe]:
        yield from [self.source.bank] if self.source.bank else []
        yield from [self.source, *self.fits, *self.metrics]

    def folders(self, name: str) -> ScenarioFolders:
        scores = []
        for folder in (fit.folder for fit in self.fits if not fit.whole):
            scores += [folder, *(metric.folder for metric in self.metrics if metric.fits == folder)]
        whole_fits = tuple(fit.folder for fit in self.fits if fit.whole)
        return ScenarioFolders(
            name=name,
            levels=self.levels,
            source=self.source.folder,
            scores=tuple(scores),
            whole_fits=whole_fits,
        )


class StudyRecipes:
    """All that a study needs, whatever its store holds. Scenarios share those that they do not change."""

    def __init__(self, study: Study) -> None:
        self.study, self._fingerprint = study, cache(fingerprint)
        self.scenarios = {name: self._of(scenario) for name, scenario in scenarios_of(study).items()}

    def summary(self) -> SummaryRecipe:
        folders = tuple(recipes.folders(name) for name, recipes in self.scenarios.items())
        unbatched = self.study.model_copy(update={"batch_size": None})
        return SummaryRecipe(study=unbatched, scenarios=folders).stamped()

    def export(self, exports: Exports) -> ExportRecipe:
        sources = {name: recipes.source.folder for name, recipes in self.scenarios.items()}
        return ExportRecipe(sources=sources, replicates=self.study.replicates, exports=exports).stamped()

    def _of(self, scenario: Scenario) -> ScenarioRecipes:
        study, founders = scenario.study, scenario.study.source.bank
        bank = BankRecipe(seed=study.seed, founders=founders).stamped(self._fingerprint) if founders else None
        source = SourceRecipe(seed=study.seed, source=study.source, bank=bank).stamped(self._fingerprint)
        folder = source.folder

        def fit(method: StudyMethod, *, whole: bool) -> FitRecipe:
            return FitRecipe(
                seed=study.seed,
                source=folder,
                whole=whole,
                method=method.unlabelled(),
                reference=method.reference(),
                top=study.top,
            ).stamped(self._fingerprint)

        fits = [fit(method, whole=False) for method in study.methods if study.source.cases_per_replicate]
        metrics = [
            MetricRecipe(
                source=folder,
                fits=one.folder,
                method=one.method.name,
                **metric.model_dump(exclude={"better"}),
            ).stamped(self._fingerprint)
            for one in fits
            for metric in study.metrics
        ]
        fits += [fit(method, whole=True) for method in study.whole_methods]
        return ScenarioRecipes(scenario.levels, source, fits, metrics)
