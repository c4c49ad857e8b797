"""A user's own founders, and whether they can carry a programme."""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.simulate.genome import Loci
from breeding_sim.simulate.population_settings import GenomeSettings
from breeding_sim.simulate.settings import WheatProgramme


@dataclass(frozen=True, eq=False, repr=False)
class FounderPanel(Displayed):
    """Phased founders at their segregating, mapped sites."""

    ids: tuple[str, ...]  # sorted
    alleles: NDArray[np.bool_]  # founders × 2 × sites; True is the file's counted allele
    sites: Loci
    boundaries: Floats  # of the chromosomes, as in Genome
    notes: tuple[str, ...] = ()  # what was read, left out or filled in

    def loci_needed(self, genome: GenomeSettings) -> tuple[int, int]:
        """The numbers of QTL and of markers in the whole genome."""
        chromosomes, sites = len(self.boundaries) - 1, len(self.sites)
        if genome.chromosomes not in (chromosomes, GenomeSettings().chromosomes):
            raise InputError(
                f"genome.chromosomes is {genome.chromosomes}, but the founders' map has {chromosomes}. "
                "Leave it out."
            )
        qtl, markers = chromosomes * genome.qtl_per_chromosome, chromosomes * genome.markers_per_chromosome
        if qtl + markers > sites:
            most = sites // chromosomes
            advice = (
                f"Make them add up to at most {most}, as in "
                f"genome: {{qtl_per_chromosome: {most // 2}, markers_per_chromosome: {most - most // 2}}}."
            )
            raise InputError(
                f"The founders have {sites:,} usable sites on {chromosomes} chromosomes, but "
                f"genome.qtl_per_chromosome and genome.markers_per_chromosome need {qtl + markers:,}. "
                + (advice if most > 1 else "The files need at least two sites for each chromosome.")
            )
        return qtl, markers

    def check(self, settings: WheatProgramme) -> None:
        """Refuse settings that these founders cannot serve, before anything is simulated."""
        self.loci_needed(settings.genome)
        pairs = comb(len(self.ids), 2)
        if not settings.has_own_scheme and settings.stages.crosses > pairs:
            raise InputError(
                f"stages.crosses is {settings.stages.crosses}, but {len(self.ids)} founders make only "
                f"{pairs} distinct pairs. Set it to at most {pairs}, and raise stages.f1_per_cross to keep "
                "as many lines."
            )

    def _headline(self) -> str:
        return f"{counted(len(self.ids), 'founder')}, {counted(len(self.sites), 'site')}"

    def _table(self) -> dict[str, Any]:
        return {"id": self.ids, "heterozygosity": np.mean(self.alleles[:, 0] != self.alleles[:, 1], axis=1)}
