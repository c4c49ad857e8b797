"""Trials of single-cross hybrids and their parents. The defaults are the design of Hem et al. (2021)."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from breeding_sim.settings import Settings
from breeding_sim.simulate.key_types import AtLeastTwo, Count
from breeding_sim.simulate.population_settings import FounderSettings, GenomeSettings, TraitSettings
from breeding_sim.simulate.settings import Programme


class HybridTrial(Settings):
    """One trial of the hybrids and their parents. They have the same genetic values in every trial."""

    name: str = Field(min_length=1)
    """Its name in the scores."""
    records: Annotated[int, Field(ge=3)]
    """How many entries have a record. The others' plots are missing at random."""
    heritability: Annotated[float, Field(gt=0, lt=1)] = 0.6
    """The broad-sense heritability, over all entries."""


class HybridParents(FounderSettings):
    """As many inbred lines as the paper has."""

    lines: AtLeastTwo = 135


class HybridGenome(GenomeSettings):
    """About as many markers as the paper has."""

    markers_per_chromosome: PositiveInt = 827


class HybridDesign(Settings):
    """The parents are the founders: the last `males`, and the rest as females."""

    founders: HybridParents = HybridParents()
    """The parents, which must be one pool of inbred lines."""
    males: PositiveInt = 15
    """How many of the parents are males: the last ones. The others are females."""
    hybrids: Count = 1604
    """The number of distinct crosses, drawn from all of female × male."""
    genome: HybridGenome = HybridGenome()
    """The chromosomes, QTL and markers."""
    trait: TraitSettings = TraitSettings()
    """The trait's genetics. Each trial's `heritability` sets its residual variance, and there are no
    environments.
    """
    trials: tuple[HybridTrial, ...] = Field(
        min_length=1,
        default=(
            HybridTrial(name="full", records=1739),
            HybridTrial(name="half", records=834),
            HybridTrial(name="noisy", records=1738, heritability=0.3),
        ),
    )
    """The trials. Default: `full`, `half` and `noisy`, with 1739, 834 and 1738 records and heritabilities of
    0.6, 0.6 and 0.3.
    """

    @property
    def females(self) -> int:
        return self.founders.lines - self.males

    def programme(self) -> Programme:
        """Its scheme. The trials follow it, as their residual variances depend on the entries."""
        scheme = {
            "hybrids": {"cross": "founders", "crosses": self.hybrids},
            "entries": {"select": ["founders", "hybrids"]},
        }
        return Programme.model_validate({"males": self.males, "years": 1, "scheme": scheme})

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not self.founders.inbred or self.founders.pools > 1:
            raise ValueError("founders must be one pool of inbred lines here")
        entries = self.founders.lines + self.hybrids
        if self.hybrids > (crosses := max(self.females, 0) * self.males):
            raise ValueError(f"hybrids asks for {self.hybrids}, but the parents allow only {crosses} crosses")
        if (most := max(trial.records for trial in self.trials)) > entries:
            raise ValueError(f"a trial asks for {most} records, but there are only {entries} entries")
        if len({trial.name for trial in self.trials}) < len(self.trials):
            raise ValueError("two trials have the same name")
        if self.trait.plot_variance != TraitSettings().plot_variance:
            raise ValueError(
                "trait.residual_variance and trait.heritability have no effect here; "
                "set each trial's heritability"
            )
        if self.trait.gxe_variance or self.trait.environment_variance:
            raise ValueError("trait.gxe_variance and trait.environment_variance have no effect here")
        return self
