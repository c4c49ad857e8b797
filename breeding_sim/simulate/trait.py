"""A trait with additive, dominance and additive × additive effects, and its true decomposition."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.seeds import Streams
from breeding_sim.simulate.correlations import correlated_normals, correlation_matrix
from breeding_sim.simulate.genotypes import (
    PackedGenotypes,
    Words,
    across_individuals,
    sum_where,
    unlike_pairs,
)
from breeding_sim.simulate.population_settings import FIRST_TRAIT, EffectCorrelations, GeneticSettings


@dataclass(frozen=True, eq=False, repr=False)
class Trait(Displayed):
    """g = intercept + Σ aᵢuᵢ + Σ dᵢhᵢ + Σ eᵢⱼuᵢuⱼ, where u is the dosage − 1 and h marks heterozygotes."""

    intercept: float
    additive: Floats
    dominance: Floats
    pairs: Integers  # pairs × 2; a QTL is in at most one
    epistatic: Floats  # by pair
    name: str = FIRST_TRAIT
    slope: Self | None = None  # in an environment with covariate w, the value is g + slope × w
    environment_sd: float = 1.0  # of w

    @classmethod
    def from_additive(cls, effects: Floats, intercept: float = 0.0) -> Self:
        return cls(intercept, effects, np.zeros_like(effects), np.empty((0, 2), np.int64), np.empty(0))

    def with_mean(self, mean: float, among: PackedGenotypes) -> Self:
        return replace(self, intercept=self.intercept + (mean - float(self.values(among).mean())))

    @cached_property
    def has_dominance(self) -> bool:
        return bool(self.dominance.any())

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

    def mean(self, qtl: PackedGenotypes) -> float:
        """Of `values`, without working each out."""
        of_loci = self.additive @ qtl.mean_codes + self.dominance @ qtl.heterozygosity
        return float(
            self.intercept + of_loci + qtl.pair_sums(self.pairs, self.epistatic).sum() / qtl.individuals
        )

    def in_testcross(self, testers: PackedGenotypes) -> Self:
        """The trait whose value is the mean of an individual's hybrids with these testers, over many seeds.

        In a heterozygous parent, the two QTL of an epistatic pair are taken to be unlinked.
        """
        mean_u, (partner, epistatic) = testers.mean_codes, self.partners
        of_testers = (
            self.additive @ mean_u / 2
            + testers.pair_sums(self.pairs, self.epistatic).sum() / testers.individuals / 4
        )
        return replace(
            self,
            intercept=self.intercept + self.dominance.sum() / 2 + of_testers,
            additive=(self.additive - self.dominance * mean_u) / 2 + epistatic * mean_u[partner] / 4,
            dominance=np.zeros_like(self.dominance),
            epistatic=self.epistatic / 4,
            slope=self.slope and self.slope.in_testcross(testers),
        )

    def decompose(self, qtl: PackedGenotypes, values: Floats | None = None) -> dict[str, Floats]:
        """Genetic, additive, dominance and epistatic values, centred on these individuals.

        The parts refer to these individuals' own genotype frequencies, as in AlphaSimR. They add up to the
        genetic value but are correlated, so their variances do not add up. Known `values` save work.
        """
        mean_u, mean_h = qtl.mean_codes, qtl.heterozygosity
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
        mean_u = qtl.mean_codes
        partner, epistatic = self.partners
        substitution = self.additive - mean_u * self.dominance + epistatic * mean_u[partner]
        return float(qtl.expected_heterozygosity @ substitution**2)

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


def draw_traits(
    settings: Mapping[str, GeneticSettings],
    correlations: EffectCorrelations,
    founders: PackedGenotypes,
    stream: Streams,
) -> tuple[Trait, ...]:
    """Draw correlated effects at shared QTL, and scale each trait to the founders' mean and variances."""
    loci = len(founders.allele_counts)
    pairs = stream("pairs").permutation(loci)[: loci // 2 * 2].reshape(-1, 2)

    def normals(kind: str, count: int) -> Floats:
        matrix = correlation_matrix(getattr(correlations, kind), len(settings), f"correlations.{kind}")
        return correlated_normals(matrix, count, stream(kind))

    additive, degrees, slopes = (normals(kind, loci) for kind in ("additive", "dominance", "gxe"))
    epistatic, traits = normals("epistasis", len(pairs)), []
    for number, (name, own) in enumerate(settings.items()):
        effects = additive[number] * _tail_factors(own.effect_degrees_of_freedom, loci, stream("tails"))
        dominance = np.abs(effects) * (own.dominance_mean + np.sqrt(own.dominance_variance) * degrees[number])
        paired = slice(None if own.epistatic_variance else 0)
        # AlphaSimR's rule, exact for unlinked loci at frequency 1/2 under random mating.
        epistatic_sd = np.sqrt(4 * own.epistatic_variance / own.additive_variance)
        unscaled = Trait(0.0, effects, dominance, pairs[paired], epistatic_sd * epistatic[number, paired])
        trait = replace(_scaled(unscaled, own, founders), name=name)
        traits.append(_with_slope(trait, slopes[number], own, founders))
    return tuple(traits)


def _tail_factors(degrees_of_freedom: float | None, loci: int, rng: np.random.Generator) -> Floats | float:
    """What turns standard normals into Student's t of variance 1. All traits use the same quantiles."""
    if degrees_of_freedom is None:
        return 1.0
    from scipy.special import chdtri  # slow to import

    return np.sqrt((degrees_of_freedom - 2) / chdtri(degrees_of_freedom, rng.random(loci)))


def _with_slope(trait: Trait, normals: Floats, settings: GeneticSettings, founders: PackedGenotypes) -> Trait:
    """With a mean slope of 1, the covariate is also the environment's effect on the mean."""
    if not (settings.gxe_variance or settings.environment_variance):
        return trait
    covariate_variance = settings.environment_variance or 1.0
    unscaled = Trait.from_additive(normals).values(founders).var()
    slope = Trait.from_additive(normals * np.sqrt(settings.gxe_variance / covariate_variance / unscaled))
    slope = slope.with_mean(1.0 if settings.environment_variance else 0.0, founders)
    return replace(trait, slope=slope, environment_sd=np.sqrt(covariate_variance))


def _scaled(unscaled: Trait, settings: GeneticSettings, founders: PackedGenotypes) -> Trait:
    variance = unscaled.decompose(founders)["additive"].var()
    if not variance > 1e-12:
        raise InputError("The founders do not differ at any QTL, so the trait cannot vary.")
    scale = np.sqrt(settings.additive_variance / variance)
    trait = Trait(
        0.0, scale * unscaled.additive, scale * unscaled.dominance, unscaled.pairs, scale * unscaled.epistatic
    )
    if settings.dominance_by == "variance" and settings.dominance_variance:
        ratio = settings.dominance_variance / trait.random_mating_dominance_variance(founders)
        trait = replace(trait, dominance=np.sqrt(ratio) * trait.dominance)
        if founders.heterozygosity.any():
            trait = _with_additive_variance(trait, founders, settings.additive_variance)
    return trait.with_mean(settings.mean, founders)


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
