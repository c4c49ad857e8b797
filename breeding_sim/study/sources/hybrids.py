"""Simulated trials of hybrids and their parents, cut into folds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from breeding_sim.data.dataset import Truth
from breeding_sim.data.wording import counted
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.settings import FounderSettings
from breeding_sim.study.sources.base import SourceFolder
from breeding_sim.study.sources.folds import FoldsSource
from breeding_sim.study.store.layout import ONCE

if TYPE_CHECKING:
    from breeding_sim.study.store.folds import Material


class HybridsSource(FoldsSource, HybridDesign):
    kind: Literal["hybrids"] = "hybrids"

    @property
    def bank(self) -> FounderSettings:
        return self.founders

    def bank_numbers(self, replicates: range) -> Iterable[int]:
        return range(1, self.genome.chromosomes + 1)

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.genotypes import numbered_genotypes
        from breeding_sim.data.markers import select_markers
        from breeding_sim.simulate.hybrids import simulate_hybrids
        from breeding_sim.study.store.folds import FoldedTrial, Material

        bank = folder.load_chromosomes(self.bank_numbers(ONCE))
        simulated = simulate_hybrids(self, bank, random_stream(folder.seed, "hybrids"))
        ids, entries = simulated.ids, simulated.entries
        markers, summary = select_markers(numbered_genotypes(ids, entries.dosages("markers")))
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
            inbred=False,
            trials=trials,
            notes=(*summary.notes(), f"The variances among the entries' true values are: {variances}."),
            disclaimer=(
                f"These data are simulated: {self._entries()}. They stand in for the hybrid wheat of "
                "Hem et al. (2021), which breeding-sim does not include, and say nothing about those trials."
            ),
        )

    def generation(self) -> str:
        trials = counted(len(self.trials), "trial")
        return f"One simulation gives {self._entries()}, in {trials}. {self.folding()}"

    def _entries(self) -> str:
        hybrids = counted(self.hybrids, "hybrid")
        return f"{self.females} female and {self.males} male inbred lines, and {hybrids} of theirs"
