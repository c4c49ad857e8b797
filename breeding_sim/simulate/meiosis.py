"""Meiosis: drawing crossovers, and turning them into gametes.

A gamete starts on its parent's first haplotype and changes strand at each of its switches. A switch is
a crossover, or the start of a chromosome with probability 1/2, which is independent assortment.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.genotypes import Words

LocusIndices = NDArray[np.uint32]

MORGANS_PER_CHIASMA = 0.5


@dataclass(frozen=True, eq=False)
class Meioses:
    """Gamete g has the crossovers[starts[g]:starts[g + 1]], as map positions in no order."""

    starts: Integers
    crossovers: Floats
    assorts: NDArray[np.bool_]  # gametes × chromosomes: whether it switches at the chromosome's start
    boundaries: Floats  # the genome's

    def locate(self, gametes: Integers, loci: Loci) -> tuple[Integers, LocusIndices]:
        """Where each of these gametes' switches start, and each switch as the first locus at or after it."""
        first_loci = np.searchsorted(loci.morgans, self.boundaries).astype(np.uint32)
        return _locate(self.starts, self.crossovers, self.assorts, gametes, first_loci, *loci.grid)

    def recombine(self, gametes: Integers, loci: Loci, haplotypes: Words, parents: Integers) -> Words:
        """The packed alleles of each of `gametes`, made by the matching one of `haplotypes[parents]`."""
        return _recombine(haplotypes, parents, *self.locate(gametes, loci))


def draw_meioses(genome: Genome, gametes: int, rng: np.random.Generator) -> Meioses:
    counts: Integers
    if genome.interference == 1:
        counts = rng.poisson(genome.boundaries[-1], gametes)
        crossovers = rng.random(counts.sum())
        crossovers *= genome.boundaries[-1]
    else:
        counts, crossovers = _interfering_crossovers(genome, gametes, rng)
    assorts = rng.integers(2, size=(gametes, len(genome.boundaries) - 1), dtype=np.bool_)
    return Meioses(np.append(0, counts.cumsum()), crossovers, assorts, genome.boundaries)


def _interfering_crossovers(
    genome: Genome, gametes: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Chiasmata are a stationary renewal process with gamma gaps; half of them involve a given gamete."""
    shape, chromosomes = genome.interference, len(genome.boundaries) - 1
    scale = MORGANS_PER_CHIASMA / shape
    gamete, chromosome = np.divmod(np.arange(gametes * chromosomes), chromosomes)
    # A chromosome begins at a uniform point of a gap, and longer gaps are likelier to hold that point.
    first_gap = rng.random(len(gamete)) * rng.gamma(shape + 1, scale, len(gamete))
    position, end = genome.boundaries[chromosome] + first_gap, genome.boundaries[chromosome + 1]
    owners, crossovers = [gamete[:0]], [position[:0]]
    while (inside := position < end).any():
        gamete, position, end = gamete[inside], position[inside], end[inside]
        involved = rng.integers(2, size=len(gamete), dtype=np.bool_)
        owners.append(gamete[involved])
        crossovers.append(position[involved])
        position = position + rng.gamma(shape, scale, len(gamete))
    owner = np.concatenate(owners)
    return np.bincount(owner, minlength=gametes), np.concatenate(crossovers)[np.argsort(owner, kind="stable")]


@kernel
def _locate(
    starts: Integers,
    crossovers: Floats,
    assorts: NDArray[np.bool_],
    gametes: Integers,
    first_loci: LocusIndices,
    cells_per_morgan: float,
    loci_before: LocusIndices,
    morgans: Floats,
) -> tuple[Integers, LocusIndices]:
    most = (starts[gametes + 1] - starts[gametes]).sum() + len(gametes) * assorts.shape[1]
    new_starts, located = np.zeros(len(gametes) + 1, np.int64), np.empty(most, np.uint32)
    written = 0
    for index in range(len(gametes)):
        gamete = np.uint64(gametes[index])
        for crossover in range(starts[gamete], starts[gamete + np.uint64(1)]):
            position = crossovers[np.uint64(crossover)]
            cell = min(int(position * cells_per_morgan), len(loci_before) - 1)
            locus = np.uint64(loci_before[np.uint64(cell)])
            locus += np.uint64(morgans[locus] < position)  # nearly always enough, and needs no branch
            while morgans[locus] < position:
                locus += np.uint64(1)
            located[np.uint64(written)] = locus
            written += 1
        for chromosome in range(assorts.shape[1]):
            # Always written and only sometimes kept: a branch on a coin toss cannot be predicted.
            located[np.uint64(written)] = first_loci[chromosome]
            written += assorts[gamete, chromosome]
        new_starts[index + 1] = written
    return new_starts, located[:written]


@kernel
def _recombine(haplotypes: Words, parents: Integers, starts: Integers, switches: LocusIndices) -> Words:
    words = haplotypes.shape[2]
    gametes = np.empty((len(parents), words), np.uint64)
    changes = np.empty(words + 2, np.uint64)  # how each word's strand mask differs from the one before
    for gamete in range(len(parents)):
        changes[:] = 0
        for switch in range(starts[gamete], starts[gamete + 1]):
            locus = switches[np.uint64(switch)]
            word, onwards = locus >> np.uint64(6), ~np.uint64(0) << (locus & np.uint64(63))
            changes[word] ^= onwards
            changes[word + np.uint64(1)] ^= ~onwards
        first, second = haplotypes[parents[gamete], 0], haplotypes[parents[gamete], 1]
        on_second = np.uint64(0)
        for index in range(words):
            on_second ^= changes[index]
            gametes[gamete, index] = (first[index] & ~on_second) | (second[index] & on_second)
    return gametes
