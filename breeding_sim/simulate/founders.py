"""The bank of founder chromosomes, simulated with the coalescent."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.population_settings import FounderSettings

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Chromosome(Displayed):
    """Segregating sites of one chromosome in every founder."""

    alleles: NDArray[np.bool_]  # haplotypes × sites; True is derived
    positions: Floats  # increasing, as fractions of the chromosome's length
    base_pairs: int
    inbred: bool = True  # then a founder has one of the haplotypes, and otherwise two
    pools: int = 1  # equal runs of the haplotypes

    def _headline(self) -> str:
        founders = len(self.alleles) // (1 if self.inbred else 2)
        return f"{counted(founders, 'founder')}, {counted(len(self.positions), 'site')}"

    def _table(self) -> dict[str, Any]:
        return {"position": self.positions, "derived_frequency": self.alleles.mean(axis=0)}


@dataclass(frozen=True)
class SimulatedBank:
    """Chromosomes that are simulated when they are drawn. A larger bank begins with a smaller one."""

    settings: FounderSettings
    seed: int
    size: int
    first: int = 1  # the number of its first chromosome

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Chromosome:
        number = range(self.first, self.first + self.size)[index]
        return simulate_chromosome(self.settings, random_stream(self.seed, "chromosome", number))


def simulate_chromosome(settings: FounderSettings, rng: np.random.Generator) -> Chromosome:
    """One chromosome for a bank: the founders' haplotypes under SMC' with infinite sites.

    `settings` are a programme's `founders`.
    """
    import msprime  # slow to import, and jobs that only read the bank do not need it

    ancestry_seed, mutation_seed = rng.integers(1, 2**32, size=2)
    demography = msprime.Demography()
    for _ in range(settings.pools):  # each is as large as the population that it split from
        demography.add_population(initial_size=settings.effective_size)
    for generations_ago, size in settings.size_history:
        demography.add_population_parameters_change(generations_ago, initial_size=size)
    for pool in range(1, settings.pools):
        demography.add_mass_migration(settings.split_generations, source=pool, dest=0, proportion=1)
    demography.sort_events()
    haplotypes = settings.lines // settings.pools * (1 if settings.inbred else 2)
    ancestry = msprime.sim_ancestry(
        [msprime.SampleSet(haplotypes, population=pool, ploidy=1) for pool in range(settings.pools)],
        ploidy=2,
        demography=demography,
        sequence_length=settings.base_pairs,
        recombination_rate=settings.recombination_rate,
        discrete_genome=False,
        model=msprime.SMCK(1),
        random_seed=ancestry_seed,
    )
    mutated = msprime.sim_mutations(
        ancestry,
        rate=settings.mutation_rate,
        model=msprime.BinaryMutationModel(),
        discrete_genome=False,
        random_seed=mutation_seed,
    )
    # Wheat has about 180,000 sites a chromosome: drop most before decoding their genotypes.
    kept = mutated.delete_sites(rng.permutation(mutated.num_sites)[settings.sites :], record_provenance=False)
    positions = kept.sites_position / settings.base_pairs
    return Chromosome(
        kept.genotype_matrix().T == 1, positions, settings.base_pairs, settings.inbred, settings.pools
    )


def save_chromosome(chromosome: Chromosome, path: Path) -> None:
    with Path(path).open("wb") as file:  # given a name, numpy would append .npz to it
        np.savez(
            file,
            format_version=FORMAT_VERSION,
            alleles=np.packbits(chromosome.alleles, axis=1),
            positions=chromosome.positions,
            base_pairs=chromosome.base_pairs,
            inbred=chromosome.inbred,
            pools=chromosome.pools,
        )


def load_chromosome(path: Path) -> Chromosome:
    with np.load(path) as stored:
        if stored.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{path} is not a founder chromosome of format version {FORMAT_VERSION}.")
        positions = stored["positions"]
        alleles = np.unpackbits(stored["alleles"], axis=1, count=len(positions)).view(np.bool_)
        inbred, pools = bool(stored.get("inbred", True)), int(stored.get("pools", 1))
        return Chromosome(alleles, positions, int(stored["base_pairs"]), inbred, pools)
