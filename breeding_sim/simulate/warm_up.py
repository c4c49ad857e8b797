"""Compile the kernels once, before parallel jobs would each do so."""

import numpy as np

from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.settings import GenomeSettings, TraitSettings
from breeding_sim.simulate.verbs import cross, phenotype, self_pollinate


def warm_up() -> None:
    """Fill numba's cache by breeding a few tiny plants, which calls every kernel."""
    rng = np.random.default_rng(0)
    bank = [Chromosome(np.eye(4, dtype=np.bool_), np.arange(4) / 4, base_pairs=100)]
    genome = GenomeSettings(chromosomes=1, qtl_per_chromosome=2, markers_per_chromosome=2)
    f1 = cross(draw_founders(genome, TraitSettings(), bank, rng), crosses=2, progeny=2, rng=rng)
    phenotype(self_pollinate(f1, progeny=10, rng=rng), residual_variance=1, rng=rng)
    f1.pedigree().relationships()
