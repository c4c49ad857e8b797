"""Recipes: everything that decides what a folder of the store holds.

A recipe's hash names its folder, so results of different settings or code never meet. The recipe is kept
in the folder, where it is the only configuration that a job reads.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Literal, Self

from breeding_sim.errors import InputError
from breeding_sim.files import write_text
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.settings import FounderSettings
from breeding_sim.study import stage_code
from breeding_sim.study.fingerprints import Code, fingerprint
from breeding_sim.study.sources import FoldedSource, HybridsSource, ProgrammeSource, WildSource
from breeding_sim.study.spec import Study
from breeding_sim.user_code import Options, Reference

RECIPE = "recipe.json"


class Recipe(Settings):
    """Folders are relative to the store."""

    code: str = ""  # the fingerprint of the code and files that this was planned for

    def needs(self) -> Code:
        raise NotImplementedError

    def folder_stem(self) -> str:
        raise NotImplementedError

    def stamped(self, fingerprint_of: Callable[[Code], str] = fingerprint) -> Self:
        return self.model_copy(update={"code": fingerprint_of(self.needs())})

    @property
    def folder(self) -> Path:
        # A user's file counts by its content alone, so that moving a project reruns nothing.
        placeless = self.with_paths(lambda path: Path() if path.is_absolute() else path)
        content = placeless.model_dump_json()
        return Path(f"{self.folder_stem()}-{hashlib.sha256(content.encode()).hexdigest()[:12]}")

    def save(self, store: Path) -> None:
        write_text(store / self.folder / RECIPE, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.load_all([folder])[0]

    @classmethod
    def load_all(cls, folders: Iterable[Path]) -> list[Self]:
        recipes = [cls.model_validate_json((folder / RECIPE).read_bytes()) for folder in folders]
        check_unchanged(recipes)
        return recipes


def check_unchanged(recipes: Iterable[Recipe]) -> None:
    """For a job to call again before it stores what a user's files took part in."""
    current = cache(fingerprint)
    if any(recipe.code != current(recipe.needs()) for recipe in recipes):
        raise InputError(
            "Code or input files changed while the study was running. Run the same command again."
        )


class BankRecipe(Recipe):
    """Founder chromosomes, numbered from 1. A larger bank begins with those of a smaller one."""

    seed: int
    founders: FounderSettings

    def needs(self) -> Code:
        return stage_code.of_founders()

    def folder_stem(self) -> str:
        return "founders"

    def chromosomes(self, numbers: Iterable[int]) -> list[Path]:
        folder = self.folder
        return [folder / f"{number}.npz" for number in numbers]


class Datasets(Settings):
    """Where a source's datasets are. The layout says how they are read and judged."""

    layout: Literal["trials", "folds", "whole"]
    path: Path
    components: Path | None = None  # stored principal components, for a method that needs them


class SourceRecipe(Recipe):
    """The datasets of every replicate, and the programme's statistics by year."""

    seed: int
    source: ProgrammeSource
    bank: BankRecipe | None  # None if the founders are a user's

    def needs(self) -> Code:
        return stage_code.of_simulation(self.source)

    def folder_stem(self) -> str:
        return "source"

    def chromosomes(self, replicates: range) -> list[Path]:
        starts = {*replicates[:: self.source.replicates_per_bank], replicates[-1]}
        numbers = {number for replicate in starts for number in self.source.bank_numbers(replicate)}
        return self.bank.chromosomes(sorted(numbers)) if self.bank else []

    @property
    def datasets(self) -> Datasets:
        return Datasets(layout="trials", path=self.folder / "trials")

    @property
    def years(self) -> Path:
        return self.folder / "years"

    @property
    def notes(self) -> Path:
        return self.folder / "notes"


class FoldsRecipe(Recipe):
    """The data from which every replicate's folds are cut."""

    seed: int
    source: FoldedSource
    bank: BankRecipe | None  # None unless the genotypes are simulated

    def needs(self) -> Code:
        return stage_code.of_preparation(self.source)

    def folder_stem(self) -> str:
        return "source"

    @property
    def chromosomes(self) -> list[Path]:
        if self.bank is None or not isinstance(source := self.source, HybridsSource | WildSource):
            return []
        count = source.genome.chromosomes if isinstance(source, HybridsSource) else source.chromosomes
        return self.bank.chromosomes(range(1, count + 1))

    @property
    def datasets(self) -> Datasets:
        return Datasets(layout="folds", path=self.folder / "data.json")

    @property
    def components(self) -> Path:
        return self.folder / "components.npz"


class FitRecipe(Recipe):
    """One method's scores and estimates on one source."""

    seed: int
    datasets: Datasets
    method: Method
    reference: Method | None  # whose fit of the same dataset each fit is compared with
    top: int

    @property
    def methods(self) -> list[Method]:
        """All that are fitted."""
        return [self.method] if self.reference is None else [self.method, self.reference]

    def needs(self) -> Code:
        return stage_code.of_fits(self.methods)

    def folder_stem(self) -> str:
        whole = ".whole" if self.datasets.layout == "whole" else ""
        return f"{self.datasets.path.parent}/fits/{self.method.name}{whole}"


class MetricRecipe(Recipe):
    """A user's metric of one method's stored estimates."""

    datasets: Datasets
    fits: Path
    method: str
    name: str
    function: Reference
    options: Options
    files: tuple[Path, ...]

    def needs(self) -> Code:
        return stage_code.of_metric(self.function, self.files)

    def folder_stem(self) -> str:
        return f"{self.fits}/metrics/{self.name}"


class ScenarioFolders(Settings):
    name: str
    levels: dict[str, str]
    datasets: Datasets
    years: Path | None  # only programmes have these two
    notes: Path | None
    scores: tuple[Path, ...]  # each method's, followed by those of the user's metrics
    whole_fits: tuple[Path, ...]


class SummaryRecipe(Recipe):
    """The scores and the report of a whole study."""

    study: Study
    scenarios: tuple[ScenarioFolders, ...]

    def needs(self) -> Code:
        return stage_code.of_summary(self.study.analyses)

    def folder_stem(self) -> str:
        return "summary"


class ExportRecipe(Recipe):
    """The files that `breeding-sim simulate` writes."""

    sources: tuple[tuple[str, SourceRecipe], ...]  # each with its scenario
    replicates: int
    with_trials: bool

    def needs(self) -> Code:
        return stage_code.of_export()

    def folder_stem(self) -> str:
        return "export"
