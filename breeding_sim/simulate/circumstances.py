"""What surrounds a scheme: the environments of its trials, its prices and its budget."""

from __future__ import annotations

from math import sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from breeding_sim.settings import Settings
from breeding_sim.simulate.key_types import Names
from breeding_sim.simulate.scheme import Scheme

if TYPE_CHECKING:  # reading settings needs no numpy
    from breeding_sim.seeds import Streams

_Share = Annotated[float, Field(ge=0, le=1)]


class Environments(Settings):
    """How an environment's covariate splits into its location's part, its year's, and a part of its own."""

    location_share: _Share = 0.0
    """The share of an environment's variance that is common to its location."""
    year_share: _Share = 0.0
    """The share that is common to its year. The two shares add up to at most 1."""
    years: tuple[Annotated[float, Field(ge=-5, le=5)], ...] = ()
    """Each year's part, in standard deviations. Default: drawn at random."""

    @model_validator(mode="after")
    def _shares_agree(self) -> Self:
        if self.location_share + self.year_share > 1 + 1e-9:
            raise ValueError("location_share and year_share can add up to at most 1")
        if self.years and not self.year_share:
            raise ValueError("years needs a year_share above 0")
        return self

    def quantile(self, stream: Streams, season: Streams, year: int, location: int) -> float:
        """`stream` is the programme's, and `season` that of the year. Year 0 fills the pipeline."""
        own_share = max(1 - self.location_share - self.year_share, 0)
        covariate = sqrt(own_share) * season("environment", location).standard_normal()
        if self.location_share:
            covariate += sqrt(self.location_share) * stream("location", location).standard_normal()
        if self.year_share:
            weather = self.years[year - 1] if self.years and year else season("weather").standard_normal()
            covariate += sqrt(self.year_share) * weather
        return NormalDist().cdf(covariate)


class UnitCosts(Settings):
    """Prices, in any one currency. A step's `cost_each` replaces all but that of genotyping."""

    cross: NonNegativeFloat = 0.0
    """For each mating."""
    individual: NonNegativeFloat = 0.0
    """For each progeny of a cross, selfing or backcross, and each clone."""
    doubled_haploid: NonNegativeFloat = 0.0
    """For each line."""
    plot: NonNegativeFloat = 0.0
    """For each replicate at each location, with each tester. It covers all of the trial's traits."""
    testcross: NonNegativeFloat = 0.0
    """For the seed of each entry with each tester, in each trial."""
    genotype: NonNegativeFloat = 0.0
    """For each individual that a model ranks or is trained on, once for itself and all its clones."""


class Budget(Settings):
    """After the burn-in, some numbers are made as large as the mean cost of a year allows."""

    per_year: PositiveFloat
    """The limit on the mean cost of the years after the burn-in."""
    adjust: Names
    """The numbers to set, each as a step and its key, such as `dh.progeny`. All get the largest whole value
    that the limit allows.
    """

    @property
    def numbers(self) -> list[list[str]]:
        """Each one's step and key."""
        return [number.split(".") for number in self.adjust]

    def value_in(self, scheme: Scheme) -> float:
        """Of the first number."""
        step, key = self.numbers[0]
        return getattr(scheme[step], key)
