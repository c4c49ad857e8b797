"""A trait with additive, dominance and additive × additive effects, and its true decomposition."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.genotypes import (
    PackedGenotypes,
    Words,
    across_individuals,
    sum_where,
    unlike_pairs,
)
from breeding_sim.simulate.settings import TraitSettings


@dataclass(frozen=True, eq=False, repr=False)
class Trait(Displayed):
    """g = intercept + Σ aᵢuᵢ + Σ dᵢhᵢ + Σ eᵢⱼuᵢuⱼ, where u is the dosage − 1 and h marks heterozygotes."""

    intercept: float
    additive: Floats
    dominance: Floats
    pairs: Integers  # pairs × 2; a QTL is in at most one
    epistatic: Floats  # by pair

    @cached_property
    def partners(self) -> tuple[NDArray[np.uint32], Floats]:
        """Each QTL's partner and their epistatic effect. An unpaired QTL has itself, and no effect."""
        partner, effect = np.arange(len(self.additive), dtype=np.uint32), np.zeros(len(self.additive))
        partner[self.pairs], effect[self.pairs] = self.pairs[:, ::-1], self.epistatic[:, None]
        return partner, effect

    @cached_property
    def heterozygote_effects(self) -> Floats:
        """For each QTL, the effect of an allele where its partner's dosage is 0, 1 and 2; then d."""
        return np.column_stack([*(self.additive + u * self.partners[1] for u in (-1, 0, 1)), self.dominance])

    def inbred_values(self, haplotypes: Words) -> Floats:
        """The values of lines that carry each haplotype twice."""
        ones = across_individuals(np.ascontiguousarray(haplotypes), len(self.additive))
        without_ones = self.intercept - self.additive.sum() + self.epistatic.sum()
        sums = sum_where(ones, self.additive) - sum_where(unlike_pairs(ones, self.pairs), self.epistatic)
        return without_ones + 2 * sums[: len(haplotypes)]

    def values(self, qtl: PackedGenotypes) -> Floats:
        return (
            self.intercept
            + qtl.locus_sums(self.additive, self.dominance)
            + qtl.pair_sums(self.pairs, self.epistatic)
        )

    def decompose(self, qtl: PackedGenotypes, values: Floats | None = None) -> dict[str, Floats]:
        """Genetic, additive, dominance and epistatic values, centred on these individuals.

        The parts refer to these individuals' own genotype frequencies, as in AlphaSimR. They add up to the
        genetic value but are correlated, so their variances do not add up. Known `values` save work.
        """
        mean_u, mean_h = qtl.allele_counts / qtl.individuals - 1, qtl.heterozygosity
        variance_u = 1 - mean_h - mean_u**2
        varies = variance_u > 0
        h_on_u = np.divide(-mean_h * mean_u, variance_u, out=np.zeros_like(mean_u), where=varies)
        partner, epistatic = self.partners
        substitution = self.additive + h_on_u * self.dominance + epistatic * mean_u[partner]

        genetic = _centred(self.values(qtl) if values is None else values)
        additive = _centred(qtl.locus_sums(substitution * varies, np.zeros_like(mean_u)))
        dominance = _centred(qtl.locus_sums(-h_on_u * self.dominance, self.dominance))
        # Without pairs the remainder is rounding error, which must not pass for a true value.
        epistasis = genetic - additive - dominance if self.epistatic.any() else np.zeros_like(genetic)
        return {"genetic": genetic, "additive": additive, "dominance": dominance, "epistasis": epistasis}

    def genic_variance(self, qtl: PackedGenotypes) -> float:
        """Σ 2pqα²: the additive variance at these allele frequencies, without inbreeding or linkage."""
        mean_u = qtl.allele_counts / qtl.individuals - 1
        partner, epistatic = self.partners
        substitution = self.additive - mean_u * self.dominance + epistatic * mean_u[partner]
        return float(np.sum(qtl.expected_heterozygosity * substitution**2))

    def random_mating_dominance_variance(self, qtl: PackedGenotypes) -> float:
        """Σ(2pqd)²: the dominance variance at these allele frequencies, without inbreeding or linkage."""
        return float(np.sum((qtl.expected_heterozygosity * self.dominance) ** 2))

    def _headline(self) -> str:
        return (
            f"{len(self.additive):,} QTL, {counted(int(np.count_nonzero(self.epistatic)), 'epistatic pair')}"
        )

    def _table(self) -> dict[str, Any]:
        partner, epistatic = self.partners
        return {
            "additive": self.additive,
            "dominance": self.dominance,
            "partner": partner,
            "epistatic": epistatic,
        }


def draw_trait(settings: TraitSettings, founders: PackedGenotypes, rng: np.random.Generator) -> Trait:
    """Draw normal effects, and scale them to the founders' mean and variances."""
    loci = len(founders.allele_counts)
    stream = named_streams(rng)
    additive = stream("additive").standard_normal(loci)
    dominance = np.abs(additive) * stream("dominance").normal(0, np.sqrt(settings.dominance_variance), loci)
    pair_count = loci // 2 if settings.epistatic_variance else 0
    pairs = stream("pairs").permutation(loci)[: 2 * pair_count].reshape(pair_count, 2)
    # AlphaSimR's rule, exact for unlinked loci at frequency 1/2 under random mating.
    epistatic_sd = np.sqrt(4 * settings.epistatic_variance / settings.additive_variance)
    epistatic = stream("epistasis").normal(0, epistatic_sd, pair_count)

    unscaled = Trait(0.0, additive, dominance, pairs, epistatic)
    variance = unscaled.decompose(founders)["additive"].var()
    if not variance > 1e-12:
        raise InputError("The founders do not differ at any QTL, so the trait cannot vary.")
    scale = np.sqrt(settings.additive_variance / variance)
    trait = Trait(0.0, scale * additive, scale * dominance, pairs, scale * epistatic)
    if settings.dominance_by == "variance" and settings.dominance_variance:
        ratio = settings.dominance_variance / trait.random_mating_dominance_variance(founders)
        trait = replace(trait, dominance=np.sqrt(ratio) * trait.dominance)
        if founders.heterozygosity.any():
            trait = _with_additive_variance(trait, founders, settings.additive_variance)
    return replace(trait, intercept=settings.mean - float(trait.values(founders).mean()))


def _with_additive_variance(trait: Trait, founders: PackedGenotypes, variance: float) -> Trait:
    """Rescale a and e alone. Among heterozygous founders, d gives a part of the additive values too."""
    whole = trait.decompose(founders)["additive"]
    scalable = replace(trait, dominance=np.zeros_like(trait.dominance)).decompose(founders)["additive"]
    fixed = whole - scalable
    if fixed.var() >= variance:
        raise InputError(
            "In these heterozygous founders, trait.dominance_variance alone gives more additive variance "
            "than trait.additive_variance. Lower the first, or raise the second."
        )
    scale = np.roots([scalable.var(), 2 * np.mean(scalable * fixed), fixed.var() - variance]).max()
    return replace(trait, additive=scale * trait.additive, epistatic=scale * trait.epistatic)


def _centred(values: Floats) -> Floats:
    return values - values.mean()
