"""Recipes: everything that decides what a folder of the store holds.

A recipe's hash names its folder, so results of different settings or code never meet. The recipe is kept
in the folder, where it is the only configuration that a job reads.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Literal, Self

from breeding_sim.errors import InputError
from breeding_sim.files import write_text
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.settings import FounderSettings, GenomeSettings
from breeding_sim.study import stage_code
from breeding_sim.study.sources import FoldedSource, HybridsSource, ProgrammeSource, WildSource
from breeding_sim.study.spec import Study, StudyMethod

RECIPE = "recipe.json"

# How a source's datasets are stored, and so how they are read and judged.
Layout = Literal["trials", "folds", "whole"]


class Recipe(Settings):
    """Folders are relative to the store."""

    code: str = ""  # the fingerprint of the code that this was planned for

    def current_code(self) -> str:
        raise NotImplementedError

    def folder_stem(self) -> str:
        raise NotImplementedError

    def stamped(self) -> Self:
        return self.model_copy(update={"code": self.current_code()})

    @property
    def folder(self) -> Path:
        content = json.dumps(self.model_dump(mode="json"), sort_keys=True)
        return Path(f"{self.folder_stem()}-{hashlib.sha256(content.encode()).hexdigest()[:12]}")

    def save(self, store: Path) -> None:
        write_text(store / self.folder / RECIPE, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> Self:
        recipe = cls.model_validate_json((folder / RECIPE).read_bytes())
        if recipe.code != recipe.current_code():
            raise InputError("The code changed while the study was running. Run the same command again.")
        return recipe


class BankRecipe(Recipe):
    """Founder chromosomes, numbered from 1. A larger bank begins with those of a smaller one."""

    seed: int
    founders: FounderSettings

    def current_code(self) -> str:
        return stage_code.of_founders()

    def folder_stem(self) -> str:
        return "founders"

    def chromosomes(self, count: int) -> list[Path]:
        folder = self.folder
        return [folder / f"{number}.npz" for number in range(1, count + 1)]


class SourceRecipe(Recipe):
    """The datasets of every replicate, and the programme's statistics by year."""

    layout: ClassVar[Layout] = "trials"
    seed: int
    source: ProgrammeSource
    bank: BankRecipe
    with_markers: bool = False  # they take far more room than the matrices

    @classmethod
    def of(cls, study: Study, *, with_markers: bool = False) -> Self:
        if not isinstance(study.source, ProgrammeSource):
            raise InputError(
                f"This needs a source of kind programme, and the study's is {study.source.kind}."
            )
        bank = BankRecipe(seed=study.seed, founders=study.source.founders).stamped()
        return cls(seed=study.seed, source=study.source, bank=bank, with_markers=with_markers).stamped()

    def current_code(self) -> str:
        return stage_code.of_simulation()

    def folder_stem(self) -> str:
        return "source"

    @property
    def chromosomes(self) -> list[Path]:
        return self.bank.chromosomes(self.source.bank_size)

    @property
    def trials(self) -> Path:
        return self.folder / "trials"

    @property
    def years(self) -> Path:
        return self.folder / "years"


class FoldsRecipe(Recipe):
    """The data from which every replicate's folds are cut."""

    layout: ClassVar[Layout] = "folds"
    seed: int
    source: FoldedSource
    checksums: tuple[str, ...]  # of the source's files
    bank: BankRecipe | None  # None unless the genotypes are simulated

    @classmethod
    def of(cls, study: Study) -> Self:
        assert not isinstance(study.source, ProgrammeSource)
        # Jobs run in the store, where a relative path would lead elsewhere.
        source, bank = study.source.beside(Path.cwd()), None
        if isinstance(source, HybridsSource | WildSource):
            bank = BankRecipe(seed=study.seed, founders=source.founders).stamped()
        return cls(
            seed=study.seed, source=source, checksums=checksums_of(source.files()), bank=bank
        ).stamped()

    def current_code(self) -> str:
        return stage_code.of_preparation()

    def folder_stem(self) -> str:
        return "source"

    @property
    def chromosomes(self) -> list[Path]:
        genome = self.source.genome if isinstance(self.source, HybridsSource) else self.source
        if self.bank is None or not isinstance(genome, GenomeSettings | WildSource):
            return []
        return self.bank.chromosomes(genome.chromosomes)

    @property
    def trials(self) -> Path:
        return self.folder / "data.json"

    @property
    def components(self) -> Path:
        return self.folder / "components.npz"


def checksums_of(files: Iterable[Path]) -> tuple[str, ...]:
    checksums = []
    for file in files:
        if not file.is_file():
            raise InputError(f"The study's source names {file.name}, but there is no file {file}.")
        with file.open("rb") as content:
            checksums.append(hashlib.file_digest(content, "sha256").hexdigest())
    return tuple(checksums)


class FitRecipe(Recipe):
    """One method's scores on one source."""

    seed: int
    layout: Layout
    trials: Path
    method: Method
    reference: Method | None  # whose fit of the same dataset each fit is compared with
    top: int
    components: Path | None = None  # stored principal components, for a method that needs them

    @classmethod
    def of(
        cls, study: Study, source: SourceRecipe | FoldsRecipe, method: StudyMethod, *, whole: bool = False
    ) -> Self:
        return cls(
            seed=study.seed,
            layout="whole" if whole else source.layout,
            trials=source.trials,
            method=method.unlabelled(),
            reference=method.reference(),
            top=study.top,
            components=source.components if isinstance(source, FoldsRecipe) and method.decomposes else None,
        ).stamped()

    @property
    def methods(self) -> list[Method]:
        """All that are fitted."""
        return [self.method] if self.reference is None else [self.method, self.reference]

    def current_code(self) -> str:
        return stage_code.of_fits(method.engine for method in self.methods)

    def folder_stem(self) -> str:
        return f"{self.trials.parent}/fits/{self.method.name}{'.whole' if self.layout == 'whole' else ''}"


class ScenarioFolders(Settings):
    layout: Layout
    trials: Path
    years: Path | None = None  # only programmes have them
    fits: tuple[Path, ...]
    whole_fits: tuple[Path, ...] = ()
    components: Path | None = None


class SummaryRecipe(Recipe):
    """The scores and the report of a whole study."""

    study: Study
    scenarios: dict[str, ScenarioFolders]

    def current_code(self) -> str:
        return stage_code.of_summary(self.study.analyses)

    def folder_stem(self) -> str:
        return "summary"


class ExportRecipe(Recipe):
    """The files that `breeding-sim simulate` writes."""

    source: SourceRecipe
    replicates: int
    with_trials: bool

    def current_code(self) -> str:
        return stage_code.of_export()

    def folder_stem(self) -> str:
        return "export"
