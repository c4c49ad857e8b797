"""Simulated traits, on a simulated wild population or on a user's genotypes, cut into folds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from breeding_sim.data.dataset import Truth
from breeding_sim.data.wording import counted
from breeding_sim.files import write_text
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.settings import FounderSettings
from breeding_sim.simulate.wild_settings import Metapopulation, WildTrait
from breeding_sim.study.sources.base import SourceFolder
from breeding_sim.study.sources.folds import FoldsSource, GenotypeFile
from breeding_sim.study.store.layout import ONCE, SIMULATED_RECORDS

if TYPE_CHECKING:
    import pandas as pd

    from breeding_sim.data.markers import Markers
    from breeding_sim.study.store.folds import FoldedTrial, Material


class SimulatedTraits(FoldsSource):
    """Each trait is a trial."""

    traits: tuple[WildTrait, ...] = Field(min_length=1, default=(WildTrait(name="simulated"),))

    @model_validator(mode="after")
    def _traits_are_distinct(self) -> Self:
        if len({trait.name for trait in self.traits}) < len(self.traits):
            raise ValueError("two traits have the same name")
        return self

    def causes(self) -> str:
        return f"The markers cause {counted(len(self.traits), 'additive trait')}. {self.folding()}"

    def trials(self, folder: SourceFolder, markers: Markers, histories: pd.DataFrame) -> list[FoldedTrial]:
        """The models get the effects that were simulated, and no others."""
        import pandas as pd

        from breeding_sim.simulate.wild_trait import draw_breeding_values, draw_records
        from breeding_sim.study.store.folds import FoldedTrial

        trials, tables = [], {}
        for trait in self.traits:
            rng = random_stream(folder.seed, "wild trait", trait.name)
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
        for_the_user = pd.concat(tables, names=["trait"]).reset_index("trait")
        write_text(folder.path / SIMULATED_RECORDS, for_the_user.to_csv(index=False, lineterminator="\n"))
        return trials


class WildSource(SimulatedTraits, Metapopulation):
    kind: Literal["wild"] = "wild"

    @property
    def bank(self) -> FounderSettings:
        return self.founders

    def bank_numbers(self, replicates: range) -> Iterable[int]:
        return range(1, self.chromosomes + 1)

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.genotypes import numbered_genotypes
        from breeding_sim.data.markers import select_markers
        from breeding_sim.simulate.wild_population import simulate_metapopulation
        from breeding_sim.study.store.folds import Material

        bank = folder.load_chromosomes(self.bank_numbers(ONCE))
        sample = simulate_metapopulation(self, bank, random_stream(folder.seed, "wild"))
        markers, summary = select_markers(numbered_genotypes(sample.histories.index, sample.dosages))
        return Material(
            markers=markers,
            inbred=False,
            trials=self.trials(folder, markers, sample.histories),
            notes=summary.notes(),
            disclaimer=(
                f"These data are simulated: {self._sample()}. They stand in for the house sparrows of "
                "Aspheim et al. (2024), which breeding-sim does not include, and say nothing about those "
                "birds."
            ),
        )

    def generation(self) -> str:
        return f"One simulation gives {self._sample()}. {self.causes()}"

    def _sample(self) -> str:
        return (
            f"{counted(self.individuals, 'individual')} from {counted(self.sampled_years, 'generation')} on "
            f"{counted(self.islands, 'island')}, with {counted(self.markers, 'marker')}"
        )


class GenotypesSource(SimulatedTraits, GenotypeFile):
    """Islands and years of hatching are dealt at random."""

    kind: Literal["genotypes"] = "genotypes"
    islands: PositiveInt = 8
    years: PositiveInt = 4

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.load import load_markers
        from breeding_sim.simulate.wild_trait import random_histories
        from breeding_sim.study.store.folds import Material

        markers, summary = load_markers(self.genotypes, self, terms)
        histories = random_histories(
            markers.genotypes.ids, self.islands, self.years, random_stream(folder.seed, "wild")
        )
        return Material(
            markers=markers,
            inbred=summary.inbred,
            trials=self.trials(folder, markers, histories),
            notes=(*markers.genotypes.notes, *summary.notes()),
            disclaimer=(
                f"The traits are simulated, on the genotypes in {self.genotypes.name}: "
                f"{counted(len(histories), 'individual')} and {counted(summary.kept, 'marker')}. Any sex, "
                "age, island and year are drawn at random."
            ),
        )

    def generation(self) -> str:
        return f"The traits are simulated once, on the genotypes in {self.genotypes.name}. {self.causes()}"


def _present(**sizes: float) -> list[str]:
    return [column for column, size in sizes.items() if size]
