"""Meiosis: drawing crossovers, and turning them into gametes.

A gamete starts on its parent's first haplotype and changes strand at each of its switches. A switch is
a crossover, or the start of a chromosome with probability 1/2, which is independent assortment.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.genotypes import Words

LocusIndices = NDArray[np.uint32]

MORGANS_PER_CHIASMA = 0.5
_QUANTILES = 2**14  # between which distances are interpolated
_FARTHEST = 15.0  # Morgans; one gap in three million is longer


@dataclass(frozen=True, eq=False)
class Meioses:
    """Gamete g has the crossovers[starts[g]:starts[g + 1]], as map positions in no order."""

    starts: Integers
    crossovers: Floats
    assorts: NDArray[np.bool_]  # gametes × chromosomes: whether it switches at the chromosome's start
    boundaries: Floats  # the genome's

    def locate(self, gametes: Integers, loci: Loci) -> tuple[Integers, LocusIndices]:
        """Where each of these gametes' switches start, and each switch as the first locus at or after it."""
        first_loci = loci.morgans.searchsorted(self.boundaries).astype(np.uint32)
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


@lru_cache(maxsize=8)
def _distances_to_crossovers(shape: float, longest: float) -> Floats:
    """Evenly spaced quantiles of the distance to the next crossover: from a chromosome's start, and from one.

    Chiasmata are a stationary renewal process with gamma gaps, and half of them involve a given gamete. So
    its crossovers are one too, and their gaps span k chiasmata with probability 1/2ᵏ.
    """
    from scipy.special import gammainc  # slow to import

    morgans, spans = np.linspace(0, min(longest, _FARTHEST), 2**12 + 1), np.arange(1, 31)[:, None]
    after_one = 0.5 ** spans[:, 0] @ gammainc(shape * spans, morgans * shape / MORGANS_PER_CHIASMA)
    # The start lies at a uniform point of a gap, whose mean is one Morgan.
    from_start = np.append(0, np.cumsum(1 - (after_one[1:] + after_one[:-1]) / 2) * morgans[1])
    levels = np.linspace(0, 1, _QUANTILES + 1)
    return np.column_stack([np.interp(levels, shares, morgans) for shares in (from_start, after_one)])


def _interfering_crossovers(
    genome: Genome, gametes: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    lengths = genome.boundaries[1:] - genome.boundaries[:-1]
    distances = _distances_to_crossovers(genome.interference, 1.01 * lengths.max())  # to beyond any end
    expected = gametes * genome.boundaries[-1]
    # One for each crossover, whose number varies less than Poisson, and one that overshoots each chromosome.
    uniforms = rng.random(gametes * len(lengths) + int(expected + 10 * np.sqrt(expected)) + 50)
    return _walk_chromosomes(genome.boundaries, distances, gametes, uniforms)


@kernel
def _walk_chromosomes(
    boundaries: Floats, distances: Floats, gametes: int, uniforms: Floats
) -> tuple[Integers, Floats]:
    """Without a branch on where a chromosome ends, which cannot be predicted."""
    chromosomes, crossovers = len(boundaries) - 1, np.empty(len(uniforms))
    ends = np.zeros(gametes + 1, np.int64)
    written, gamete, chromosome, within, position = 0, 0, 0, 0, 0.0
    for uniform in uniforms:
        below = np.uint32(uniform * _QUANTILES)
        share, above = uniform * _QUANTILES - below, below + np.uint32(1)
        # Both are looked up, so that neither has to wait for the step before.
        from_start = distances[below, 0] + share * (distances[above, 0] - distances[below, 0])
        from_crossover = distances[below, 1] + share * (distances[above, 1] - distances[below, 1])
        position += from_start + within * (from_crossover - from_start)
        end = boundaries[np.uint64(chromosome + 1)]
        within, position = int(position < end), min(position, end)
        crossovers[np.uint64(written)] = position
        written, chromosome = written + within, chromosome + 1 - within
        if chromosome == chromosomes:
            gamete, chromosome, position = gamete + 1, 0, 0.0
            ends[gamete] = written
            if gamete == gametes:
                break
    return np.diff(ends), crossovers[:written].copy()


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
