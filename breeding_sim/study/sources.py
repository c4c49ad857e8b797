"""Where a study's datasets come from. `kind` tells the sources apart."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from breeding_sim.data.options import GenotypeOptions, RecordOptions, genotype_files
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.settings import FounderFiles, WheatProgramme
from breeding_sim.simulate.wild_settings import Metapopulation, WildTrait
from breeding_sim.user_code import Options, Reference


class Selection(Settings):
    """A stage's candidates are ranked by this method's estimate of this effect."""

    method: Method
    effect: Literal["genetic", "additive"] | None = None  # additive for parents, and otherwise genetic


class ProgrammeSource(WheatProgramme):
    """Each replicate is a simulated breeding programme, and its datasets are the programme's trials."""

    kind: Literal["programme"] = "programme"
    # A new bank now and then keeps what replicates share small beside the error of their mean.
    replicates_per_bank: PositiveInt = 500
    selection: dict[Literal["preliminary", "advanced", "elite", "parents"], Selection] = Field(
        default_factory=dict
    )
    programme: Reference | None = None  # a user's own, in place of `stages`
    options: Options = Field(default_factory=dict)  # for that programme
    programme_files: tuple[Path, ...] = ()  # what else it reads

    @model_validator(mode="after")
    def _one_programme(self) -> Self:
        if self.programme and self.selection:
            raise ValueError(
                "selection is for the built-in stages; a programme of your own selects by itself"
            )
        if self.options and not self.programme:
            raise ValueError("options are for a programme of your own, and none is named")
        if self.selection and self.burn_in >= self.years:
            raise ValueError("burn_in leaves no year for the selection")
        return self

    @property
    def has_own_scheme(self) -> bool:
        return self.programme is not None

    def files(self) -> list[Path]:
        """The user's files, whose content decides the datasets."""
        founders = self.founders.files() if isinstance(self.founders, FounderFiles) else []
        return [*founders, *self.programme_files]

    def bank_numbers(self, replicate: int) -> range:
        """Of the chromosomes that this replicate draws from."""
        first = 1 + (replicate - 1) // self.replicates_per_bank * self.bank_size
        return range(first, first + self.bank_size)

    def trial_sizes(self) -> list[int]:
        """The number of lines in each dataset of a replicate; none where only a user's programme can tell."""
        whole = () if self.programme else (getattr(self.stages, self.trials.stage).lines,)
        return [size for _ in self.trials.years for size in self.trials.lines or whole]


class FoldsSource(Settings):
    """Each replicate is one repeat of a cross-validation, and its datasets are the folds of every trial."""

    folds: FoldScheme = FoldScheme()

    def files(self) -> list[Path]:
        """The user's files, whose content decides the datasets."""
        return [self.folds.file] if self.folds.file else []


class HybridsSource(FoldsSource, HybridDesign):
    """Simulated trials of hybrids and their parents."""

    kind: Literal["hybrids"] = "hybrids"


class SimulatedTraits(FoldsSource):
    """Each trait is a trial."""

    traits: tuple[WildTrait, ...] = Field(min_length=1, default=(WildTrait(name="simulated"),))

    @model_validator(mode="after")
    def _traits_are_distinct(self) -> Self:
        if len({trait.name for trait in self.traits}) < len(self.traits):
            raise ValueError("two traits have the same name")
        return self


class WildSource(SimulatedTraits, Metapopulation):
    """Simulated traits in a simulated wild population."""

    kind: Literal["wild"] = "wild"


class GenotypeFile(FoldsSource, GenotypeOptions):
    """The keys are arguments of `load_data`."""

    genotypes: Path

    def files(self) -> list[Path]:
        return [*genotype_files(self.genotypes), *super().files()]


class GenotypesSource(SimulatedTraits, GenotypeFile):
    """Simulated traits on a user's genotypes. Islands and years of hatching are dealt at random."""

    kind: Literal["genotypes"] = "genotypes"
    islands: PositiveInt = 8
    years: PositiveInt = 4


class FilesSource(GenotypeFile, RecordOptions):
    """A user's own files. A trial is a trait, or a trait at one level of `trial_column`.

    The other keys are the arguments of `load_data`.
    """

    kind: Literal["files"] = "files"
    phenotypes: Path
    traits: tuple[str, ...] = Field(min_length=1)
    trial_column: str | None = None
    only_trials: tuple[str | int, ...] = ()  # levels of trial_column; none: all of them

    @model_validator(mode="after")
    def _trials_are_distinct(self) -> Self:
        if len(set(self.traits)) < len(self.traits):
            raise ValueError("traits names a column twice")
        if self.only_trials and self.trial_column is None:
            raise ValueError("only_trials chooses among the levels of trial_column, which is not given")
        return self

    def files(self) -> list[Path]:
        return [*super().files(), self.phenotypes]


FoldedSource = HybridsSource | WildSource | GenotypesSource | FilesSource
Source = ProgrammeSource | FoldedSource
_KINDS: dict[str, type[Source]] = {
    "programme": ProgrammeSource,
    "hybrids": HybridsSource,
    "wild": WildSource,
    "genotypes": GenotypesSource,
    "files": FilesSource,
}


def source_of_its_kind(content: Any) -> Source:
    """Validate against one kind alone, so that an error names the key and not every kind's objection."""
    if isinstance(content, Source):
        return content
    kind = str(content.get("kind", "programme")) if isinstance(content, Mapping) else "programme"
    if kind not in _KINDS:
        raise ValueError(f"kind must be one of {', '.join(_KINDS)}, not {kind}")
    return _KINDS[kind].model_validate(content)
