"""Recipes: everything that decides what a folder of the store holds.

A recipe's hash names its folder, so results of different settings or code never meet. The recipe is kept
in the folder, where it is the only configuration that a job reads.
"""

import hashlib
import json
from pathlib import Path
from typing import Self

from breeding_sim.errors import InputError
from breeding_sim.files import write_text
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.settings import FounderSettings
from breeding_sim.study import stage_code
from breeding_sim.study.spec import ProgrammeSource, Study, StudyMethod

RECIPE = "recipe.json"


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

    seed: int
    source: ProgrammeSource
    bank: BankRecipe

    @classmethod
    def of(cls, study: Study) -> Self:
        bank = BankRecipe(seed=study.seed, founders=study.source.founders).stamped()
        return cls(seed=study.seed, source=study.source, bank=bank).stamped()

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


class FitRecipe(Recipe):
    """One method's scores on one source."""

    seed: int
    trials: Path
    method: Method
    reference: Method | None  # whose fit of the same dataset each fit is compared with
    top: int

    @classmethod
    def of(cls, study: Study, source: SourceRecipe, method: StudyMethod) -> Self:
        return cls(
            seed=study.seed,
            trials=source.trials,
            method=method.unlabelled(),
            reference=method.reference(),
            top=study.top,
        ).stamped()

    @property
    def methods(self) -> list[Method]:
        """All that are fitted."""
        return [self.method] if self.reference is None else [self.method, self.reference]

    def current_code(self) -> str:
        return stage_code.of_fits(method.engine for method in self.methods)

    def folder_stem(self) -> str:
        return f"{self.trials.parent}/fits/{self.method.name}"


class ScenarioFolders(Settings):
    trials: Path
    years: Path
    fits: tuple[Path, ...]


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
