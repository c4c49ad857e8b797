"""Founders, genome and traits. The defaults are those of Hem et al. (2021)."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from breeding_sim.data.options import DecimalMark, MapUnit, TableOptions, genotype_files
from breeding_sim.settings import Name, Settings
from breeding_sim.simulate.species import WHEAT_SIZE_HISTORY
from breeding_sim.simulate.steps import (
    AtLeastTwo,
)

StatedCorrelation = float | tuple[tuple[float, ...], ...]

FIRST_TRAIT = "yield"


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
    """A trait that trials measure."""

    residual_variance: PositiveFloat = 6.0  # of one replicate
    heritability: Annotated[float, Field(gt=0, lt=1)] | None = None  # replaces residual_variance

    @property
    def plot_variance(self) -> float:
        """The residual variance. A heritability is the founders' additive variance over itself plus this."""
        if self.heritability is None:
            return self.residual_variance
        return self.additive_variance * (1 / self.heritability - 1)


class FirstTraitSettings(TraitSettings):
    """The trait that is meant wherever none is named."""

    name: Name = FIRST_TRAIT


class EffectCorrelations(Settings):
    """Between the traits' effects of each kind: one number for every pair of traits, or the matrix."""

    additive: StatedCorrelation = 0.0
    dominance: StatedCorrelation = 0.0  # of the degrees
    epistasis: StatedCorrelation = 0.0
    gxe: StatedCorrelation = 0.0
    residual: StatedCorrelation = 0.0  # within a plot
