"""Simulated trials of hybrids and their parents, cut into folds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from breeding_sim.data.dataset import Truth
from breeding_sim.data.wording import counted
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.study.sources.base import SourceFolder
from breeding_sim.study.sources.simulated import CoalescentSource

if TYPE_CHECKING:
    from breeding_sim.study.store.folds import Material


class HybridsSource(HybridDesign, CoalescentSource):
    """A cross-validation of simulated single-cross hybrids and their inbred parents. The defaults are the
    design of Hem et al. (2021).
    """

    kind: Literal["hybrids"] = "hybrids"

    @property
    def founder_bank(self) -> tuple[FounderSettings, int]:
        return self.founders, self.genome.chromosomes

    @property
    def genotype_calls(self) -> int:
        markers = self.genome.chromosomes * self.genome.markers_per_chromosome
        return (self.founders.lines + self.hybrids) * markers

    @property
    def has_varieties(self) -> bool:
        return True

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.genotypes import numbered_genotypes
        from breeding_sim.data.markers import select_markers
        from breeding_sim.simulate.hybrids import simulate_hybrids
        from breeding_sim.study.store.folds import FoldedTrial, Material

        bank = self.founder_chromosomes(folder)
        simulated = simulate_hybrids(self, bank, random_stream(folder.seed, "hybrids"))
        ids, entries = simulated.ids, simulated.entries
        chromosomes = entries.genome.markers.chromosomes + 1
        markers, summary = select_markers(numbered_genotypes(ids, entries.dosages("markers"), chromosomes))
        values = entries.trait.decompose(entries.genotypes("qtl"))
        trials = [
            FoldedTrial.simulated(
                name,
                records,
                ids,
                Truth(values, simulated.residual_variances[name]),
                self.folds,
                trait="yield",
            )
            for name, records in simulated.records.groupby("trial", sort=False)
        ]
        variances = ", ".join(f"{effect} {true.var(ddof=1):.3g}" for effect, true in values.items())
        return Material(
            markers=markers,
            trials=trials,
            notes=(*summary.notes(), f"The variances among the entries' true values are: {variances}."),
            disclaimer=(
                f"These data are simulated: {self._entries()}. They stand in for the hybrid wheat of "
                "Hem et al. (2021), which breeding-sim does not include, and say nothing about those trials."
            ),
        )

    def generation(self) -> str:
        trials = counted(len(self.trials), "trial")
        return f"{self.opening_words()} {self._entries()}, in {trials}. {self.folds_sentence()}"

    def _entries(self) -> str:
        hybrids = counted(self.hybrids, "hybrid")
        return f"{self.females} female and {self.males} male inbred lines, and {hybrids} of theirs"
