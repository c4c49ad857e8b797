"""Every number of the wheat programme. The defaults are those of Hem et al. (2021)."""

from collections.abc import Mapping
from itertools import pairwise
from math import comb
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from breeding_sim.data.options import DecimalMark, MapUnit, TableOptions, genotype_files
from breeding_sim.settings import Name, Settings
from breeding_sim.simulate.species import SPECIES, WHEAT_SIZE_HISTORY

AtLeastTwo = Annotated[int, Field(ge=2)]
StatedCorrelation = float | tuple[tuple[float, ...], ...]

FIRST_TRAIT = "yield"
YIELD_TRIALS = ("preliminary", "advanced", "elite")
SELECTIONS = (*YIELD_TRIALS, "parents")  # who enters each trial, and who is crossed


def _at_most(key: str, wanted: int, available: int, what: str) -> None:
    if wanted > available:
        raise ValueError(f"{key} asks for {wanted}, but there are only {available} {what}")


class FounderSettings(Settings):
    """All that a chromosome of the bank depends on. Rates are per base pair and generation."""

    lines: AtLeastTwo = 50  # founders, in all the pools together
    inbred: bool = True
    pools: PositiveInt = 1  # of equal size, one after another
    split_generations: PositiveInt | None = None  # ago, since when the pools have been apart
    base_pairs: AtLeastTwo = 800_000_000
    mutation_rate: PositiveFloat = 2e-9
    recombination_rate: NonNegativeFloat = 1.8e-9
    effective_size: PositiveFloat = 50.0
    size_history: tuple[tuple[PositiveInt, PositiveInt], ...] = WHEAT_SIZE_HISTORY
    sites: AtLeastTwo = 10_000  # the most that are kept, for replicates to draw their loci from

    @model_validator(mode="after")
    def _history_runs_backwards(self) -> Self:
        if any(later[0] >= earlier[0] for later, earlier in pairwise(self.size_history)):
            raise ValueError("size_history must list [generations ago, size] by increasing generations")
        return self

    @model_validator(mode="after")
    def _pools_agree(self) -> Self:
        if self.lines % self.pools:
            raise ValueError(f"{self.lines} lines do not make {self.pools} pools of equal size")
        if self.pools > 1 and not self.split_generations:
            raise ValueError("pools needs split_generations, the time since they split")
        if self.pools == 1 and self.split_generations:
            raise ValueError("split_generations needs at least 2 pools")
        return self


class FounderFiles(TableOptions):
    """A user's own founders: a phased VCF, or inbred lines in any genotype format, with a genetic map."""

    genotypes: Path
    map: Path
    map_unit: MapUnit | None = None  # None: as the map's heading says
    cm_per_mb: PositiveFloat | None = None  # for a map in megabases
    decimal: DecimalMark | None = None  # of the map
    missing_codes: tuple[str | float, ...] = ()  # of the map

    def files(self) -> list[Path]:
        """Every file that is read."""
        return list(dict.fromkeys([*genotype_files(self.genotypes), self.map]))


class GenomeSettings(Settings):
    chromosomes: PositiveInt = 21
    morgans_per_chromosome: PositiveFloat = 1.43
    qtl_per_chromosome: PositiveInt = 1000
    markers_per_chromosome: PositiveInt = 1000
    interference: Annotated[float, Field(ge=1)] = 1.0  # shape of the gaps between chiasmata; 1 is none


class GeneticSettings(Settings):
    """A trait in the founders.

    Inbred founders have no dominance variance, so `dominance_by` says what `dominance_variance` is the
    variance of: the QTL's dominance degrees, or the dominance values if the founders mated at random.
    """

    mean: float = 0.0
    additive_variance: PositiveFloat = 1.0
    dominance_by: Literal["degree", "variance"] = "degree"
    dominance_variance: NonNegativeFloat = 0.5
    epistatic_variance: NonNegativeFloat = 0.1  # sets the spread of the effects, so it is only roughly met
    dominance_mean: float = 0.0  # of the degrees; above 0, hybrids have heterosis
    effect_degrees_of_freedom: Annotated[float, Field(gt=2)] | None = None  # of Student's t; None is normal
    gxe_variance: NonNegativeFloat = 0.0
    environment_variance: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _degrees_keep_their_mean(self) -> Self:
        if self.dominance_mean and self.dominance_by == "variance":
            raise ValueError(
                "dominance_mean needs dominance_by: degree, because variance rescales the degrees"
            )
        return self


class TraitSettings(GeneticSettings):
    """The first trait, which the built-in stages measure."""

    residual_variance: PositiveFloat = 6.0  # of one replicate
    heritability: Annotated[float, Field(gt=0, lt=1)] | None = None  # replaces residual_variance

    @property
    def plot_variance(self) -> float:
        """The residual variance. A heritability is the founders' additive variance over itself plus this."""
        if self.heritability is None:
            return self.residual_variance
        return self.additive_variance * (1 / self.heritability - 1)


class EffectCorrelations(Settings):
    """Between the traits' effects of each kind: one number for every pair of traits, or the matrix."""

    additive: StatedCorrelation = 0.0
    dominance: StatedCorrelation = 0.0  # of the degrees
    epistasis: StatedCorrelation = 0.0
    gxe: StatedCorrelation = 0.0


class PreliminaryTrial(Settings):
    lines: AtLeastTwo = 1000
    replicates: PositiveFloat = 2.0


class AdvancedTrial(Settings):
    lines: AtLeastTwo = 100
    replicates: PositiveFloat = 5.0


class EliteTrial(Settings):
    lines: PositiveInt = 10
    replicates: PositiveFloat = 10.0


class StageSettings(Settings):
    parents: AtLeastTwo = 50
    crosses: PositiveInt = 100
    f1_per_cross: PositiveInt = 10
    f2_per_f1: PositiveInt = 1
    f3_per_f2: PositiveInt = 10
    headrow_replicates: PositiveFloat = 0.2
    preliminary: PreliminaryTrial = PreliminaryTrial()
    advanced: AdvancedTrial = AdvancedTrial()
    elite: EliteTrial = EliteTrial()

    @model_validator(mode="after")
    def _stages_narrow(self) -> Self:
        f3_lines = self.crosses * self.f1_per_cross * self.f2_per_f1 * self.f3_per_f2
        in_trials = self.preliminary.lines + self.advanced.lines + self.elite.lines
        _at_most("preliminary.lines", self.preliminary.lines, f3_lines, "F3 lines")
        _at_most("advanced.lines", self.advanced.lines, self.preliminary.lines, "preliminary.lines")
        _at_most("elite.lines", self.elite.lines, self.advanced.lines, "advanced.lines")
        _at_most("parents", self.parents, in_trials, "lines in the three trials")
        _at_most("crosses", self.crosses, comb(self.parents, 2), "pairs of parents")
        return self


class AnalysedTrials(Settings):
    """Which trials become datasets. Nothing here changes the course of the programme."""

    stage: str = "advanced"
    years: tuple[PositiveInt, ...] = tuple(range(21, 31))
    lines: tuple[Annotated[int, Field(ge=3)], ...] = ()  # sizes of nested random samples; none: every line
    min_maf: Annotated[float, Field(ge=0, le=0.5)] = 0.05

    @model_validator(mode="after")
    def _no_repeats(self) -> Self:
        for key, values in (("years", self.years), ("lines", self.lines)):
            if len(set(values)) < len(values):
                raise ValueError(f"{key} lists a number twice")
        return self

    def name(self, year: int, lines: int | None) -> str:
        return f"year{year}" if lines is None else f"year{year}-lines{lines}"


class WheatProgramme(Settings):
    founders: FounderSettings | FounderFiles = FounderSettings()
    bank_size: PositiveInt = 42  # chromosomes simulated together, from which each replicate draws its own
    genome: GenomeSettings = GenomeSettings()
    trait: TraitSettings = TraitSettings()
    other_traits: dict[Name, GeneticSettings] = Field(default_factory=dict)
    correlations: EffectCorrelations = EffectCorrelations()
    stages: StageSettings = StageSettings()
    years: PositiveInt = 30
    burn_in: NonNegativeInt = 0  # the first years, in which every selection is on phenotype
    shortlist: AtLeastTwo = 1110  # the most candidates a model ranks, unless twice the number kept is more
    trials: AnalysedTrials = AnalysedTrials()

    @property
    def has_own_scheme(self) -> bool:
        """Whether a user's scheme replaces `stages`, which then need not agree with the other settings."""
        return False

    @model_validator(mode="before")
    @classmethod
    def _with_species(cls, content: Any) -> Any:
        """`species` is shorthand for keys of `founders` and `genome`. Those that are stated prevail."""
        if not (isinstance(content, Mapping) and "species" in content):
            return content
        content = dict(content)
        if (species := str(content.pop("species"))) not in SPECIES:
            raise ValueError(f"species must be one of {', '.join(SPECIES)}, not {species!r}")
        for key, kind in (("founders", FounderSettings), ("genome", GenomeSettings)):
            stated = content.get(key, {})
            if not isinstance(stated, Mapping) or stated.keys() >= kind.model_fields.keys():
                raise ValueError(
                    f"species has no effect on {key} unless that is a mapping which leaves keys to it. "
                    f"In a scenario, set source.{key} as a whole beside source.species"
                )
            if "genotypes" in stated:
                raise ValueError("species is for simulated founders, and founders names your own")
            content[key] = {**SPECIES[species][key], **stated}
        return content

    @field_validator("founders", mode="before")
    @classmethod
    def _kind_of_founders(cls, content: Any) -> Any:
        """Chosen here, so that an error names the keys of one kind only."""
        if isinstance(content, FounderFiles):
            return content
        are_files = isinstance(content, Mapping) and ("genotypes" in content or "map" in content)
        return (FounderFiles if are_files else FounderSettings).model_validate(content)

    @model_validator(mode="after")
    def _genome_fits_founders(self) -> Self:
        genome = self.genome
        if isinstance(self.founders, FounderFiles):  # the rest is checked once the files are read
            if genome.morgans_per_chromosome != GenomeSettings().morgans_per_chromosome:
                raise ValueError(
                    "genome.morgans_per_chromosome has no effect: founders.map gives the lengths"
                )
            return self
        _at_most("genome.chromosomes", genome.chromosomes, self.bank_size, "in the bank (bank_size)")
        _at_most(
            "genome.qtl_per_chromosome + genome.markers_per_chromosome",
            genome.qtl_per_chromosome + genome.markers_per_chromosome,
            self.founders.sites,
            "founders.sites",
        )
        if self.trait.epistatic_variance and genome.chromosomes * genome.qtl_per_chromosome % 2:
            raise ValueError(
                "genome.chromosomes × genome.qtl_per_chromosome must be even, "
                "because epistasis pairs the QTL (or set trait.epistatic_variance to 0)"
            )
        return self

    @model_validator(mode="after")
    def _traits_agree(self) -> Self:
        if FIRST_TRAIT in self.other_traits:
            raise ValueError(f"other_traits cannot hold {FIRST_TRAIT}, which is the name of the first trait")
        if self.other_traits and not self.has_own_scheme:
            raise ValueError(
                "other_traits needs a programme of your own: the built-in stages measure one trait"
            )
        if not self.other_traits and self.correlations != EffectCorrelations():
            raise ValueError("correlations are between traits, and other_traits names none")
        if self.other_traits:
            from breeding_sim.simulate.correlations import (
                correlation_matrix,
            )  # reading settings needs no numpy

            for kind, stated in self.correlations:
                correlation_matrix(stated, 1 + len(self.other_traits), f"correlations.{kind}")
        return self

    @model_validator(mode="after")
    def _years_agree(self) -> Self:
        _at_most("trials.years", max(self.trials.years, default=0), self.years, "years")
        _at_most("burn_in", self.burn_in, self.years, "years")
        return self

    @model_validator(mode="after")
    def _built_in_stages_agree(self) -> Self:
        if self.has_own_scheme:
            return self
        stages, trials = self.stages, self.trials
        if isinstance(self.founders, FounderSettings):
            _at_most(
                "stages.crosses", stages.crosses, comb(self.founders.lines, 2), "pairs of founders.lines"
            )
        if trials.stage not in ("advanced", "preliminary"):
            raise ValueError(f"trials.stage must be advanced or preliminary, not {trials.stage!r}")
        stage_lines = getattr(stages, trials.stage).lines
        _at_most("trials.lines", max(trials.lines, default=0), stage_lines, f"stages.{trials.stage}.lines")
        return self
