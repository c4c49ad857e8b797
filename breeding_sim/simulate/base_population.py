"""One replicate's founders: its own chromosomes from the bank, its own loci and its own trait."""

from collections.abc import Sequence

import numpy as np

from breeding_sim.arrays import Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.genotypes import Genotypes, pack
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.settings import GenomeSettings, TraitSettings
from breeding_sim.simulate.streams import named_streams
from breeding_sim.simulate.trait import draw_trait


def draw_founders(
    genome: GenomeSettings, trait: TraitSettings, bank: Sequence[Chromosome], rng: np.random.Generator
) -> Population:
    """Fully inbred founders. Only the chromosomes that are drawn are read from `bank`."""
    if len(bank) < genome.chromosomes:
        raise InputError(f"genome.chromosomes is {genome.chromosomes}, but the bank holds only {len(bank)}.")
    stream = named_streams(rng)
    drawn = [bank[int(index)] for index in stream("chromosomes").permutation(len(bank))[: genome.chromosomes]]
    shuffle, site_rng = stream("haplotypes").permutation, stream("sites")
    chromosomes = [Chromosome(shuffle(one.alleles), one.positions, one.base_pairs) for one in drawn]
    sites = [_draw_sites(genome, chromosome, site_rng) for chromosome in chromosomes]
    boundaries = genome.morgans_per_chromosome * np.arange(genome.chromosomes + 1.0)

    def panel(columns: slice) -> tuple[Loci, np.ndarray]:
        chosen = [(one, np.sort(own[columns])) for one, own in zip(chromosomes, sites, strict=True)]
        numbers = np.arange(genome.chromosomes).repeat(len(chosen[0][1]))
        fractions = np.concatenate([one.positions[own] for one, own in chosen])
        base_pairs = np.concatenate([one.positions[own] * one.base_pairs for one, own in chosen])
        morgans = boundaries[numbers] + genome.morgans_per_chromosome * fractions
        alleles = np.hstack([one.alleles.take(own, axis=1) for one, own in chosen])
        return Loci(numbers, morgans, base_pairs.astype(np.int64) + 1), np.stack([alleles, alleles], axis=1)

    qtl, qtl_alleles = panel(slice(genome.qtl_per_chromosome))
    markers, marker_alleles = panel(slice(-genome.markers_per_chromosome, None))
    return Population.from_alleles(
        Genome(boundaries, qtl, markers, genome.interference),
        draw_trait(trait, Genotypes.from_haplotypes(pack(qtl_alleles), len(qtl)), stream("trait")),
        qtl=qtl_alleles,
        markers=marker_alleles,
    )


def _draw_sites(genome: GenomeSettings, chromosome: Chromosome, rng: np.random.Generator) -> Integers:
    needed, available = genome.qtl_per_chromosome + genome.markers_per_chromosome, len(chromosome.positions)
    if available < needed:
        raise InputError(
            f"A founder chromosome has only {available} segregating sites, but genome.qtl_per_chromosome and "
            f"genome.markers_per_chromosome need {needed}. Lower them, or raise founders.mutation_rate."
        )
    # QTL come from the front and markers from the back, so the number of either leaves the other alone.
    return rng.permutation(available)
