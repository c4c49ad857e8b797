"""An island metapopulation with relatives: coalescent founders, then pairs, meioses and migrants."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breeding_sim.arrays import Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.genotypes import PackedGenotypes, Words, pack, unpack
from breeding_sim.simulate.meiosis import draw_meioses
from breeding_sim.simulate.wild_settings import Metapopulation


@dataclass(frozen=True, eq=False)
class WildSample:
    """The genotyped individuals."""

    # Sorted by the index, id. Columns sex, island (where it lives), hatched (the year), mother and father.
    histories: pd.DataFrame
    dosages: NDArray[np.int8]  # individuals × markers


def simulate_metapopulation(
    settings: Metapopulation, bank: Sequence[Chromosome], rng: np.random.Generator
) -> WildSample:
    """The founders are one population, so the islands differ only by the drift of `years` generations."""
    genome, haplotypes = _founders(settings, bank)
    # Adults are in order of island, then pair; the female of a pair comes first.
    adults = np.arange(settings.adults)
    island = adults // (2 * settings.pairs_per_island)
    haplotypes = haplotypes[rng.permutation(np.resize(rng.permutation(len(haplotypes)), len(adults)))]
    sampled: deque[tuple[pd.DataFrame, Words]] = deque(maxlen=settings.sampled_years)
    for year in range(1, settings.years + 1):
        parents = _parents(settings, island, rng)
        gametes = np.arange(parents.size)
        meioses = draw_meioses(genome, len(gametes), rng)
        haplotypes = meioses.recombine(gametes, genome.markers, haplotypes, parents.ravel())
        haplotypes = haplotypes.reshape(len(adults), 2, -1)
        history = {
            "id": _ids(settings, year, adults),
            "sex": np.where(adults % 2, "M", "F"),
            "island": island + 1,
            "hatched": year,
            "mother": _ids(settings, year - 1, parents[:, 0]),
            "father": _ids(settings, year - 1, parents[:, 1]),
        }
        sampled.append((pd.DataFrame(history).set_index("id"), haplotypes))
    histories, cohorts = zip(*sampled, strict=True)
    caught = np.sort(rng.choice(len(adults) * len(cohorts), settings.individuals, replace=False))
    dosages = _genotype(settings, np.concatenate(cohorts)[caught], len(genome.markers), rng)
    return WildSample(pd.concat(histories).iloc[caught], dosages)


def _founders(settings: Metapopulation, bank: Sequence[Chromosome]) -> tuple[Genome, Words]:
    """The map is as long as the coalescent's recombination rate makes it."""
    founders, sites = settings.founders, [len(chromosome.positions) for chromosome in bank]
    if sum(sites) < settings.markers:
        raise _too_few_sites(sum(sites), settings)
    morgans = max(founders.base_pairs * founders.recombination_rate, 1e-6)
    numbers = np.arange(len(bank)).repeat(sites)
    fractions = np.concatenate([chromosome.positions for chromosome in bank])
    loci = Loci(numbers, morgans * (numbers + fractions), (fractions * founders.base_pairs).astype(int) + 1)
    alleles = np.hstack([chromosome.alleles for chromosome in bank])[: founders.lines // 2 * 2]
    genome = Genome(morgans * np.arange(len(bank) + 1.0), qtl=loci, markers=loci)
    return genome, pack(alleles.reshape(-1, 2, len(loci)))


def _parents(settings: Metapopulation, island: Integers, rng: np.random.Generator) -> Integers:
    """The mother and father of each adult that will live on `island`."""
    count, pairs = len(island), settings.pairs_per_island
    moves = (rng.random(count) < settings.migration) * rng.integers(1, max(settings.islands, 2), count)
    pair = (island + moves) % settings.islands * pairs + rng.integers(pairs, size=count)
    return np.column_stack([2 * pair, 2 * pair + 1])


def _ids(settings: Metapopulation, year: int, adults: Integers) -> list[str]:
    """Padded, so that the order of hatching is also the order of the text."""
    year_width, width = len(str(settings.years)), len(str(settings.adults))
    return [f"y{year:0{year_width}}-{adult + 1:0{width}}" for adult in adults]


def _genotype(
    settings: Metapopulation, haplotypes: Words, sites: int, rng: np.random.Generator
) -> NDArray[np.int8]:
    common = np.flatnonzero(PackedGenotypes.from_haplotypes(haplotypes, sites).segregating(settings.min_maf))
    if len(common) < settings.markers:
        raise _too_few_sites(len(common), settings)
    markers = np.sort(rng.choice(common, settings.markers, replace=False))
    dosages = np.empty((len(haplotypes), len(markers)), dtype=np.int8)
    for row, own in zip(dosages, haplotypes, strict=True):
        first, second = unpack(own[np.newaxis], sites)[0]
        row[:] = (first + second)[markers]
    return dosages


def _too_few_sites(available: int, settings: Metapopulation) -> InputError:
    return InputError(
        f"Only {available:,} sites are common enough to be markers, not {settings.markers:,}. Lower markers "
        "or min_maf, or raise founders.sites and founders.mutation_rate."
    )
