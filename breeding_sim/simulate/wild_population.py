"""An island metapopulation with relatives: coalescent founders, then pairs, meioses and migrants."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breeding_sim.arrays import Integers
from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.base_population import Founders
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.genotypes import PackedGenotypes, unpack
from breeding_sim.simulate.individuals import numbered
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.runner import history_for, seasons
from breeding_sim.simulate.trait import Trait
from breeding_sim.simulate.verbs import pool
from breeding_sim.simulate.wild_settings import Metapopulation


@dataclass(frozen=True, eq=False)
class WildSample:
    """The genotyped individuals."""

    # Sorted by the index, id. Columns sex, island (where it lives), hatched (the year), mother and father.
    histories: pd.DataFrame
    dosages: NDArray[np.int8]  # individuals × markers
    chromosomes: Integers  # of each marker, from 1


def simulate_metapopulation(
    settings: Metapopulation, bank: Sequence[Chromosome], rng: np.random.Generator
) -> WildSample:
    """The founders are one population, so the islands differ only by the drift of `years` generations."""
    stream, programme = named_streams(rng), settings.programme()
    founders = Founders.of(programme, _founders(settings, bank))
    years = seasons(programme, founders, stream, {}, history_for(programme, whole=False))
    alive = pool(*deque((season.stages["adults"] for season in years), maxlen=settings.sampled_years))
    caught = alive[np.sort(stream("caught").choice(len(alive), settings.individuals, replace=False))]
    names = partial(numbered, "w", highest=caught.genome.ids.last)
    histories = {
        "id": names(caught.ids),
        "sex": caught.sexes,
        "island": caught.islands,
        "hatched": caught.generations,
        "mother": names(caught.mothers),
        "father": names(caught.fathers),
    }
    return WildSample(
        pd.DataFrame(histories).set_index("id"), *_genotype(settings, caught, stream("markers"))
    )


def _founders(settings: Metapopulation, bank: Sequence[Chromosome]) -> Population:
    """Every site may become a marker. The map is as long as the coalescent's recombination rate makes it."""
    founders, sites = settings.founders, [len(chromosome.positions) for chromosome in bank]
    if sum(sites) < settings.markers:
        raise _too_few_sites(sum(sites), settings)
    morgans = max(founders.base_pairs * founders.recombination_rate, 1e-6)
    numbers = np.arange(len(bank)).repeat(sites)
    fractions = np.concatenate([chromosome.positions for chromosome in bank])
    loci = Loci(numbers, morgans * (numbers + fractions), (fractions * founders.base_pairs).astype(int) + 1)
    alleles = np.hstack([chromosome.alleles for chromosome in bank])[: founders.lines // 2 * 2]
    alleles = alleles.reshape(-1, 2, len(loci))
    # Nothing is selected, and the traits are drawn later on the markers. So one idle QTL will do.
    qtl = Loci(loci.chromosomes[:1], loci.morgans[:1], loci.base_pairs[:1])
    genome = Genome(morgans * np.arange(len(bank) + 1.0), qtl, markers=loci)
    return Population.from_alleles(
        genome, Trait.from_additive(np.zeros(1)), qtl=alleles[..., :1], markers=alleles
    )


def _genotype(
    settings: Metapopulation, caught: Population, rng: np.random.Generator
) -> tuple[NDArray[np.int8], Integers]:
    haplotypes, sites = caught.haplotypes("markers"), len(caught.genome.markers)
    common = np.flatnonzero(PackedGenotypes.from_haplotypes(haplotypes, sites).segregating(settings.min_maf))
    if len(common) < settings.markers:
        raise _too_few_sites(len(common), settings)
    markers = np.sort(rng.choice(common, settings.markers, replace=False))
    dosages = np.empty((len(haplotypes), len(markers)), dtype=np.int8)
    for row, own in zip(dosages, haplotypes, strict=True):
        first, second = unpack(own[np.newaxis], sites)[0]
        row[:] = (first + second)[markers]
    return dosages, caught.genome.markers.chromosomes[markers] + 1


def _too_few_sites(available: int, settings: Metapopulation) -> InputError:
    return InputError(
        f"Only {available:,} sites are common enough to be markers, not {settings.markers:,}. Lower markers "
        "or min_maf, or raise founders.sites and founders.mutation_rate."
    )
