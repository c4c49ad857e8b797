"""Founders, genome and traits. The defaults are those of Hem et al. (2021)."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from breeding_sim.data.options import DecimalMark, MapUnit, TableOptions, genotype_files
from breeding_sim.settings import Name, Settings
from breeding_sim.simulate.key_types import AtLeastTwo
from breeding_sim.simulate.species import WHEAT_SIZE_HISTORY

StatedCorrelation = float | tuple[tuple[float, ...], ...]

FIRST_TRAIT = "yield"


class FounderSettings(Settings):
    """Founders from a coalescent simulation. A chromosome of the bank depends on these keys alone."""

    lines: AtLeastTwo = 50
    """The number of founders, in all pools together."""
    inbred: bool = True
    """Whether they are inbred. Otherwise each has two haplotypes of its own."""
    pools: PositiveInt = 1
    """The number of pools. They have equal sizes, and follow one another among the founders."""
    split_generations: PositiveInt | None = None
    """How many generations ago the pools split. Several pools need it."""
    base_pairs: AtLeastTwo = 800_000_000
    """The length of a chromosome."""
    mutation_rate: PositiveFloat = 2e-9
    """Mutations per base pair and generation, in the coalescent."""
    recombination_rate: NonNegativeFloat = 1.8e-9
    """Crossovers per base pair and generation, in the coalescent."""
    effective_size: PositiveFloat = 50.0
    """Today's diploid effective size, of each pool."""
    size_history: tuple[tuple[PositiveInt, PositiveInt], ...] = WHEAT_SIZE_HISTORY
    """Earlier effective sizes, as `[generations ago, size]` by increasing generations."""
    sites: AtLeastTwo = 10_000
    """The most segregating sites that are kept of a chromosome. Replicates draw their QTL and markers from
    them.
    """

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
    """Founders of your own, with their own haplotypes. The map gives the chromosomes and their lengths."""

    genotypes: Path
    """A phased VCF, or inbred lines in any genotype format."""
    map: Path
    """The genetic map: a table of marker, chromosome and position, or a PLINK `.map` or `.bim`."""
    map_unit: MapUnit | None = None
    """The unit of the map's positions. Default: as the map's heading says."""
    cm_per_mb: PositiveFloat | None = None
    """The recombination rate, which a map in megabases needs."""
    decimal: DecimalMark | None = None
    """The map's decimal mark. Default: told from the contents."""
    missing_codes: tuple[str | float, ...] = ()
    """The map's further codes for no value."""

    def files(self) -> list[Path]:
        """Every file that is read."""
        return list(dict.fromkeys([*genotype_files(self.genotypes), self.map]))


class GenomeSettings(Settings):
    """The chromosomes and their loci. No site is both a QTL and a marker.

    With your own founders, the map decides the chromosomes, and the numbers per chromosome are averages.
    """

    chromosomes: PositiveInt = 21
    """The number of chromosomes, at most `bank_size`."""
    morgans_per_chromosome: PositiveFloat = 1.43
    """The genetic length of each."""
    qtl_per_chromosome: PositiveInt = 1000
    """The QTL on each. Epistasis pairs them, so it needs an even number in all."""
    markers_per_chromosome: PositiveInt = 1000
    """The markers on each."""
    interference: Annotated[float, Field(ge=1)] = 1.0
    """The shape ν of the gamma distribution of the gaps between chiasmata. 1 is no interference."""


class GeneticSettings(Settings):
    """A trait in the founders.

    Inbred founders have no dominance variance, so `dominance_by` says what `dominance_variance` is the
    variance of: the QTL's dominance degrees, or the dominance values if the founders mated at random.
    """

    mean: float = 0.0
    """The founders' genetic mean, which is met exactly."""
    additive_variance: PositiveFloat = 1.0
    """The founders' additive variance, which is met exactly."""
    dominance_by: Literal["degree", "variance"] = "degree"
    """What `dominance_variance` is the variance of, since inbred founders have no dominance variance.
    `degree` means the QTL's dominance degrees, as in AlphaSimR. `variance` means the dominance values if the
    founders mated at random.
    """
    dominance_variance: NonNegativeFloat = 0.5
    """The variance that `dominance_by` names."""
    epistatic_variance: NonNegativeFloat = 0.1
    """Sets the spread of the effects of pairs of QTL, so it is only roughly met."""
    dominance_mean: float = 0.0
    """The mean dominance degree. Above 0, hybrids have heterosis. It needs `dominance_by: degree`."""
    effect_degrees_of_freedom: Annotated[float, Field(gt=2)] | None = None
    """Draw the additive effects from Student's t with these degrees of freedom. Default: normal effects."""
    gxe_variance: NonNegativeFloat = 0.0
    """The founders' variance of genotype × environment, as in AlphaSimR."""
    environment_variance: NonNegativeFloat = 0.0
    """The variance of the environments' main effects, as in AlphaSimR."""

    @model_validator(mode="after")
    def _degrees_keep_their_mean(self) -> Self:
        if self.dominance_mean and self.dominance_by == "variance":
            raise ValueError(
                "dominance_mean needs dominance_by: degree, because variance rescales the degrees"
            )
        return self


class TraitSettings(GeneticSettings):
    """A trait that trials measure. With a `scheme`, `dominance_variance` and `epistatic_variance` are 0
    unless they are stated.
    """

    residual_variance: PositiveFloat = 6.0
    """The residual variance of one replicate."""
    heritability: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Replaces `residual_variance`. It is `additive_variance` over itself plus the residual variance of one
    replicate.
    """

    @property
    def plot_variance(self) -> float:
        """The residual variance. A heritability is the founders' additive variance over itself plus this."""
        if self.heritability is None:
            return self.residual_variance
        return self.additive_variance * (1 / self.heritability - 1)


class FirstTraitSettings(TraitSettings):
    """The trait that is meant wherever none is named."""

    name: Name = FIRST_TRAIT
    """What steps, records and columns call it."""


class EffectCorrelations(Settings):
    """Correlations between traits. Each is one number for every pair, or a matrix in the traits' order.

    They are those of the draws, so the founders' genetic correlation only scatters around the setting.
    """

    additive: StatedCorrelation = 0.0
    """Between the additive effects of a QTL."""
    dominance: StatedCorrelation = 0.0
    """Between its dominance degrees."""
    epistasis: StatedCorrelation = 0.0
    """Between the effects of a pair of QTL."""
    gxe: StatedCorrelation = 0.0
    """Between a QTL's effects on the response to the environment."""
    residual: StatedCorrelation = 0.0
    """Between the residuals of one plot."""
