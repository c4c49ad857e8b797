"""One replicate's founders: its own loci and trait, on chromosomes from the bank or on a user's panel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Integers
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.seeds import Streams, named_streams
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.founders import Chromosome, SimulatedBank
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.genotypes import PackedGenotypes, pack
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.population_settings import (
    FIRST_TRAIT,
    EffectCorrelations,
    GeneticSettings,
    GenomeSettings,
)
from breeding_sim.simulate.scheme import founder_groups
from breeding_sim.simulate.season import Stages
from breeding_sim.simulate.settings import Programme
from breeding_sim.simulate.trait import draw_traits
from breeding_sim.simulate.verbs import assign_sexes

Bank = Sequence[Chromosome] | SimulatedBank | FounderPanel
_Drawn = tuple[Genome, NDArray[np.bool_], NDArray[np.bool_]]  # with the alleles at QTL, and at markers


class Founders(NamedTuple):
    """As a scheme knows them: by name, sex and pool."""

    population: Population
    names: Sequence[str]  # as in a user's file, or else their numbers
    pools: int = 1

    @classmethod
    def of(cls, settings: Programme, population: Population, names: Sequence[str] = ()) -> Self:
        founders = cls(population, names or [str(number) for number in population.ids], settings.pools)
        if settings.males is None:
            return founders
        males = settings.males if isinstance(settings.males, int) else founders.matching(settings.males)
        return founders._replace(population=assign_sexes(population, males=males))

    @property
    def groups(self) -> Stages:
        size = len(self.population) // self.pools
        pools = [self.population[number * size : (number + 1) * size] for number in range(self.pools)]
        return dict(zip(founder_groups(self.pools), [self.population, *pools], strict=False))

    def ids_named(self, patterns: Sequence[str]) -> Integers:
        return self.population.ids[self.matching(patterns)]

    def matching(self, patterns: Sequence[str]) -> NDArray[np.bool_]:
        """A pattern is a founder's name, or has * and ? for any letters."""
        found = np.zeros(len(self.names), np.bool_)
        for pattern in patterns:
            own = [name == pattern for name in self.names]
            own = own if any(own) else [fnmatchcase(name, pattern) for name in self.names]
            if not any(own):
                raise InputError(f"No founder is named {pattern}. The founders are {listed(self.names)}.")
            found |= own
        return found


def draw_founders(
    genome: GenomeSettings,
    trait: GeneticSettings,
    bank: Bank,
    rng: np.random.Generator,
    *,
    name: str = FIRST_TRAIT,
    other_traits: Mapping[str, GeneticSettings] = MappingProxyType({}),
    correlations: EffectCorrelations | None = None,
) -> Population:
    """Draw founders and their traits outside a programme.

    QTL come from the front of the shuffled sites and markers from the back, so that the number of either
    leaves the other alone.

    Args:
        genome: The settings' `genome`.
        trait: The settings of the first trait.
        bank: Chromosomes from `simulate_chromosome`, of which only those that are drawn are read, or what
            `read_founders` returns.
        name: The first trait's name.
        other_traits: The settings of more traits, by name.
        correlations: The correlations between the traits' effects.
    """
    stream = named_streams(rng)
    layout, qtl, markers = (
        _from_panel(genome, bank, stream)
        if isinstance(bank, FounderPanel)
        else _from_bank(genome, bank, stream)
    )
    traits = draw_traits(
        {name: trait, **other_traits},
        correlations or EffectCorrelations(),
        PackedGenotypes.from_haplotypes(pack(qtl), len(layout.qtl)),
        named_streams(stream("trait")),
    )
    return Population.from_alleles(layout, traits, qtl=qtl, markers=markers)


def _from_panel(genome: GenomeSettings, panel: FounderPanel, stream: Streams) -> _Drawn:
    qtl_count, marker_count = panel.loci_needed(genome)
    sites, shuffled = panel.sites, stream("sites").permutation(len(panel.sites))
    qtl, markers = np.sort(shuffled[:qtl_count]), np.sort(shuffled[-marker_count:])

    def loci(own: Integers) -> Loci:
        return Loci(sites.chromosomes[own], sites.morgans[own], sites.base_pairs[own])

    layout = Genome(panel.boundaries, loci(qtl), loci(markers), genome.interference)
    return layout, panel.alleles.take(qtl, axis=2), panel.alleles.take(markers, axis=2)


def _from_bank(genome: GenomeSettings, bank: Sequence[Chromosome] | SimulatedBank, stream: Streams) -> _Drawn:
    if len(bank) < genome.chromosomes:
        raise InputError(f"genome.chromosomes is {genome.chromosomes}, but the bank holds only {len(bank)}.")
    drawn = [bank[int(index)] for index in stream("chromosomes").permutation(len(bank))[: genome.chromosomes]]
    haplotype_rng, site_rng = stream("haplotypes"), stream("sites")
    chromosomes = [_shuffled_haplotypes(one, haplotype_rng) for one in drawn]
    sites = [_shuffled_sites(genome, chromosome, site_rng) for chromosome in chromosomes]
    boundaries = genome.morgans_per_chromosome * np.arange(genome.chromosomes + 1.0)

    def at_sites(columns: slice) -> tuple[Loci, NDArray[np.bool_]]:
        chosen = [(one, np.sort(own[columns])) for one, own in zip(chromosomes, sites, strict=True)]
        numbers = np.arange(genome.chromosomes).repeat(len(chosen[0][1]))
        fractions = np.concatenate([one.positions[own] for one, own in chosen])
        base_pairs = np.concatenate([one.positions[own] * one.base_pairs for one, own in chosen])
        morgans = boundaries[numbers] + genome.morgans_per_chromosome * fractions
        alleles = np.hstack([one.alleles.take(own, axis=1) for one, own in chosen])
        paired = (alleles.repeat(2, axis=0) if drawn[0].inbred else alleles).reshape(-1, 2, len(morgans))
        return Loci(numbers, morgans, base_pairs.astype(np.int64) + 1), paired

    qtl, qtl_alleles = at_sites(slice(genome.qtl_per_chromosome))
    markers, marker_alleles = at_sites(slice(-genome.markers_per_chromosome, None))
    return Genome(boundaries, qtl, markers, genome.interference), qtl_alleles, marker_alleles


def _shuffled_haplotypes(chromosome: Chromosome, rng: np.random.Generator) -> Chromosome:
    pools = np.split(chromosome.alleles, chromosome.pools)
    return replace(chromosome, alleles=np.concatenate([rng.permutation(pool) for pool in pools]))


def _shuffled_sites(genome: GenomeSettings, chromosome: Chromosome, rng: np.random.Generator) -> Integers:
    needed, available = genome.qtl_per_chromosome + genome.markers_per_chromosome, len(chromosome.positions)
    if available < needed:
        raise InputError(
            f"A founder chromosome has only {available} segregating sites, but genome.qtl_per_chromosome and "
            f"genome.markers_per_chromosome need {needed}. Lower them, or raise founders.mutation_rate."
        )
    return rng.permutation(available)
