"""A wild population on islands, and traits of the kind that Aspheim et al. (2024) simulate and analyse."""

import math
from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from breeding_sim.settings import Settings
from breeding_sim.simulate.key_types import MOST_INDIVIDUALS, AtLeastTwo
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.simulate.settings import Programme

MAX_CALLS = 2 * 10**9  # individuals × markers, held at a byte each


class WildFounders(FounderSettings):
    """A small outbred population that was once larger. `inbred` and `pools` do not apply."""

    lines: Annotated[int, Field(ge=4)] = 400
    """The number of haplotypes, two to a founder."""
    base_pairs: AtLeastTwo = 100_000_000
    mutation_rate: PositiveFloat = 2e-8
    recombination_rate: NonNegativeFloat = 2e-8
    effective_size: PositiveFloat = 300.0
    size_history: tuple[tuple[PositiveInt, PositiveInt], ...] = ((500, 2000),)
    sites: AtLeastTwo = 2000


class Metapopulation(Settings):
    """Each year's adults pair up on their island, and their young replace them."""

    founders: WildFounders = WildFounders()
    """The population from which the first adults come."""
    chromosomes: PositiveInt = 10
    """The number of chromosomes. Each has the founders' `base_pairs` × `recombination_rate` Morgans."""
    islands: PositiveInt = 8
    """The number of islands."""
    pairs_per_island: PositiveInt = 20
    """The monogamous pairs on each island, in each year."""
    migration: Annotated[float, Field(ge=0, le=1)] = 0.1
    """The chance that an adult hatched on another island."""
    years: PositiveInt = 15
    """The number of generations."""
    sampled_years: PositiveInt = 4
    """The last generations, from which the individuals are drawn."""
    individuals: Annotated[int, Field(ge=3)] = 800
    """How many are genotyped and recorded."""
    markers: PositiveInt = 5000
    """The number of markers. Individuals × markers can be at most 2 × 10⁹."""
    min_maf: Annotated[float, Field(ge=0, lt=0.5)] = 0.01
    """Markers are drawn from the sites with this minor allele frequency among the genotyped."""

    @property
    def adults(self) -> int:
        """In any one year."""
        return 2 * self.islands * self.pairs_per_island

    def programme(self) -> Programme:
        """Its scheme. The founders' genotypes are not a programme's, as markers are chosen in the sample."""
        mating = self.model_dump(include={"islands", "pairs_per_island", "migration"})
        scheme = {"adults": {"island_mating": "last adults", "start": "founders", **mating}}
        return Programme.model_validate(
            {"males": self.founders.lines // 4, "years": self.years, "scheme": scheme}
        )

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not self.founders.inbred or self.founders.pools > 1:
            raise ValueError(
                "founders.inbred and founders.pools do not apply: lines counts one pool's haplotypes"
            )
        if self.adults > MOST_INDIVIDUALS:
            raise ValueError(f"islands × pairs_per_island can be at most {MOST_INDIVIDUALS // 2:,}")
        if self.sampled_years > self.years:
            raise ValueError(f"sampled_years is {self.sampled_years}, but there are only {self.years} years")
        if self.individuals > (alive := self.adults * self.sampled_years):
            raise ValueError(f"individuals asks for {self.individuals}, but the sampled years have {alive}")
        if self.markers > (sites := self.chromosomes * self.founders.sites):
            raise ValueError(f"markers asks for {self.markers}, but chromosomes × founders.sites is {sites}")
        if self.individuals * self.markers > MAX_CALLS:
            raise ValueError(f"individuals × markers can be at most {MAX_CALLS:,}")
        return self


class WildTrait(Settings):
    """An additive trait that the markers themselves cause. The defaults are those of Aspheim et al. (2024).

    An effect that is not zero also enters the models.
    """

    name: str = Field(min_length=1)
    """Its name in the scores."""
    marker_shares: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (
        0.95,
        0.04,
        0.008,
        0.002,
    )
    """The shares of markers whose effects have the relative variances 0, 0.0001, 0.001 and 0.01. They sum to
    1.
    """
    additive_variance: PositiveFloat = 0.33
    """The sample variance of the breeding values, which is met exactly."""
    residual_variance: PositiveFloat = 0.67
    """The residual variance of one record."""
    records_per_individual: Annotated[float, Field(ge=1, le=40)] = 1.0
    """The mean of a geometric number of records. Each individual has at least one."""
    individual_variance: NonNegativeFloat = 0.0
    """The variance of what an individual's records share besides its genes."""
    island_variance: NonNegativeFloat = 0.0
    """The variance of the islands' random effects."""
    year_variance: NonNegativeFloat = 0.0
    """The variance of the years' random effects."""
    sex_effect: float = 0.0
    """The fixed effect of sex: males less females."""
    age_effect: float = 0.0
    """The fixed effect of one year of age."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not math.isclose(sum(self.marker_shares), 1) or not any(self.marker_shares[1:]):
            raise ValueError("marker_shares must sum to 1, and give some markers an effect")
        if self.individual_variance and self.records_per_individual == 1:
            raise ValueError("individual_variance needs records_per_individual above 1")
        return self
