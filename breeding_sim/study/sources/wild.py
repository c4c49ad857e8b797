"""Simulated traits, on a simulated wild population or on a user's genotypes, cut into folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from breeding_sim.data.dataset import Truth
from breeding_sim.data.wording import counted
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.simulate.wild_settings import Metapopulation, WildTrait
from breeding_sim.study.sources.base import SourceFolder
from breeding_sim.study.sources.folds import GenotypeFile
from breeding_sim.study.sources.simulated import CoalescentSource, SimulatedSource
from breeding_sim.study.store.layout import PANEL

if TYPE_CHECKING:
    import pandas as pd

    from breeding_sim.data.markers import Markers
    from breeding_sim.study.store.folds import Material


class SimulatedTraits(SimulatedSource):
    """Each trait is a trial."""

    traits: tuple[WildTrait, ...] = Field(min_length=1, default=(WildTrait(name="simulated"),))
    """The traits to simulate. Each is a trial. Default: one trait, `simulated`."""

    @model_validator(mode="after")
    def _traits_are_distinct(self) -> Self:
        if len({trait.name for trait in self.traits}) < len(self.traits):
            raise ValueError("two traits have the same name")
        return self

    def traits_sentence(self) -> str:
        return f"The markers cause {counted(len(self.traits), 'additive trait')}. {self.folds_sentence()}"

    def with_traits(self, markers: Markers, histories: pd.DataFrame, seed: int) -> Material:
        """The models get the effects that were simulated, and no others."""
        import pandas as pd

        from breeding_sim.simulate.wild_trait import draw_breeding_values, draw_records
        from breeding_sim.study.store.folds import FoldedTrial, Material

        trials, tables = [], {}
        for trait in self.traits:
            rng = random_stream(seed, "wild trait", trait.name)
            values = draw_breeding_values(trait, markers, rng)
            records = tables[trait.name] = draw_records(trait, histories, values, rng)
            trials.append(
                FoldedTrial.simulated(
                    trait.name,
                    records,
                    markers.genotypes.ids,
                    Truth({"genetic": values, "additive": values}, trait.residual_variance),
                    self.folds,
                    trait="value",
                    factors=_present(sex=trait.sex_effect),
                    covariates=_present(age=trait.age_effect),
                    random=_present(island=trait.island_variance, year=trait.year_variance),
                )
            )
        table = pd.concat(tables, names=["trait"]).reset_index("trait")
        return Material(markers=markers, trials=trials, notes=(), table=table)


class WildSource(Metapopulation, SimulatedTraits, CoalescentSource):
    """A cross-validation of a simulated wild population. Each year's adults pair up on their island, and
    their young replace them.
    """

    kind: Literal["wild"] = "wild"

    @property
    def founder_bank(self) -> tuple[FounderSettings, int]:
        return self.founders, self.chromosomes

    @property
    def genotype_calls(self) -> int:
        return self.individuals * self.markers

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.genotypes import numbered_genotypes
        from breeding_sim.data.markers import select_markers
        from breeding_sim.simulate.wild_population import simulate_metapopulation

        bank = self.founder_chromosomes(folder)
        sample = simulate_metapopulation(self, bank, random_stream(folder.seed, "wild"))
        genotypes = numbered_genotypes(sample.histories.index, sample.dosages, sample.chromosomes)
        markers, summary = select_markers(genotypes)
        return replace(
            self.with_traits(markers, sample.histories, folder.seed),
            notes=summary.notes(),
            disclaimer=(
                f"These data are simulated: {self._sample()}. They stand in for the house sparrows of "
                "Aspheim et al. (2024), which breeding-sim does not include, and say nothing about those "
                "birds."
            ),
        )

    def generation(self) -> str:
        return f"{self.opening_words()} {self._sample()}. {self.traits_sentence()}"

    def _sample(self) -> str:
        return (
            f"{counted(self.individuals, 'individual')} from {counted(self.sampled_years, 'generation')} on "
            f"{counted(self.islands, 'island')}, with {counted(self.markers, 'marker')}"
        )


class GenotypesSource(SimulatedTraits, GenotypeFile):
    """A cross-validation of simulated traits on your own genotypes."""

    kind: Literal["genotypes"] = "genotypes"
    islands: PositiveInt = 8
    """Each individual is dealt one of this many islands, at random."""
    years: PositiveInt = 4
    """Each individual is dealt one of this many years of hatching, at random."""

    shares_genotypes: ClassVar[bool] = True

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.individuals import load_markers

        markers, summary = load_markers(self.genotypes, self, terms)
        notes = (*markers.genotypes.notes, *summary.notes())
        return replace(self._on(markers, folder.seed), notes=notes)

    def population(self, folder: SourceFolder) -> Material:
        from breeding_sim.data.panel_file import load_panel
        from breeding_sim.study.store.folds import Description

        material = self._on(load_panel(folder.path / PANEL).markers, folder.seed)
        return replace(material, notes=Description.read(folder.path).notes)

    def generation(self) -> str:
        when = "anew in each replicate" if self.is_replicated else "once"
        opening = f"The traits are simulated {when}, on the genotypes in {self.genotypes.name}."
        return f"{opening} {self.traits_sentence()}"

    def _on(self, markers: Markers, seed: int) -> Material:
        from breeding_sim.simulate.wild_trait import random_histories

        ids = markers.genotypes.ids
        histories = random_histories(ids, self.islands, self.years, random_stream(seed, "wild"))
        disclaimer = (
            f"The traits are simulated, on the genotypes in {self.genotypes.name}: "
            f"{counted(len(ids), 'individual')} and {counted(len(markers.mean_dosage), 'marker')}. Any sex, "
            "age, island and year are drawn at random."
        )
        shared = " Every population has these genotypes and new traits, so errors hold for these genotypes."
        return replace(
            self.with_traits(markers, histories, seed), disclaimer=disclaimer + shared * self.is_replicated
        )


def _present(**sizes: float) -> list[str]:
    return [column for column, size in sizes.items() if size]
