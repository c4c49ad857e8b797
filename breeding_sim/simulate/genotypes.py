"""Alleles packed into 64-bit words: along the genome for meiosis, across individuals for sums."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel

Words = NDArray[np.uint64]


def pack(alleles: np.ndarray) -> Words:
    """Haplotypes from 0/1 alleles, individuals × 2 × loci. Locus i is bit i % 64 of word i // 64."""
    padded = np.pad(alleles, [(0, 0), (0, 0), (0, -alleles.shape[2] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=2, bitorder="little")).view(np.uint64)


def unpack(haplotypes: Words, loci: int) -> NDArray[np.int8]:
    """The inverse of `pack`."""
    return np.unpackbits(haplotypes.view(np.uint8), axis=2, count=loci, bitorder="little").view(np.int8)


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Who is homozygous at each locus. Individual k is bit k % 64 of row k // 64; columns are loci."""

    high: Words  # dosage 2
    low: Words  # dosage 0
    individuals: int

    @classmethod
    def from_haplotypes(cls, haplotypes: Words, loci: int) -> Self:
        high, low = _homozygotes(haplotypes, loci)
        return cls(high, low, len(haplotypes))

    @cached_property
    def allele_counts(self) -> Integers:
        return self.individuals + _count(self.high) - _count(self.low)

    @cached_property
    def heterozygosity(self) -> Floats:
        return (self.individuals - _count(self.high | self.low)) / self.individuals

    @property
    def expected_heterozygosity(self) -> Floats:
        frequency = self.allele_counts / (2 * self.individuals)
        return 2 * frequency * (1 - frequency)

    def segregating(self, min_maf: float = 0.0) -> NDArray[np.bool_]:
        """Which loci have both alleles, the rarer with a frequency of at least `min_maf`."""
        minor = np.minimum(self.allele_counts, 2 * self.individuals - self.allele_counts)
        return (minor > 0) & (minor / (2 * self.individuals) >= min_maf)

    def locus_sums(self, per_allele: Floats, if_heterozygous: Floats) -> Floats:
        """Each individual's Σ per_allele × (dosage − 1) + Σ if_heterozygous × (dosage = 1)."""
        sums = _sum_where(self.high, per_allele - if_heterozygous)
        sums -= _sum_where(self.low, per_allele + if_heterozygous)
        return sums[: self.individuals] + if_heterozygous.sum()

    def pair_sums(self, pairs: Integers, weights: Floats) -> Floats:
        """Each individual's Σ weight × (dosage − 1) × (partner's dosage − 1)."""
        alike, opposite = _homozygous_pairs(self.high, self.low, pairs)
        return (_sum_where(alike, weights) - _sum_where(opposite, weights))[: self.individuals]


def _count(members: Words) -> Integers:
    return np.bitwise_count(members).sum(axis=0, dtype=np.int64)


@kernel
def _homozygotes(haplotypes: Words, loci: int) -> tuple[Words, Words]:
    individuals, _, words = haplotypes.shape
    blocks = (individuals + 63) // 64
    high, low = np.empty((blocks, loci), np.uint64), np.empty((blocks, loci), np.uint64)
    squares = np.empty((64, 2 * words), np.uint64)
    for block in range(blocks):
        members = haplotypes[64 * block : 64 * block + 64]
        squares[len(members) :] = 0
        for row in range(len(members)):
            first, second = members[row, 0], members[row, 1]
            both, neither = squares[row, :words], squares[row, words:]
            for word in range(words):
                both[word] = first[word] & second[word]
                neither[word] = ~(first[word] | second[word])
        _transpose_bits(squares)
        for locus in range(loci):
            high[block, locus] = squares[locus & 63, locus >> 6]
            low[block, locus] = squares[locus & 63, words + (locus >> 6)]
    return high, low


@kernel
def _transpose_bits(squares: Words) -> None:
    """Each column is a 64 × 64 matrix of bits. Transpose them all, by swapping ever smaller corners."""
    width, mask = 32, np.uint64(0xFFFFFFFF)
    while width:
        shift = np.uint64(width)
        for row in range(64):
            if not row & width:
                upper, lower = squares[row], squares[row + width]
                for column in range(len(upper)):
                    difference = ((upper[column] >> shift) ^ lower[column]) & mask
                    upper[column] ^= difference << shift
                    lower[column] ^= difference
        width //= 2
        mask ^= mask << np.uint64(width)


@kernel
def _homozygous_pairs(high: Words, low: Words, pairs: Integers) -> tuple[Words, Words]:
    alike = np.empty((len(high), len(pairs)), np.uint64)
    opposite = np.empty_like(alike)
    for block in range(len(high)):
        up, down = high[block], low[block]
        for pair in range(len(pairs)):
            i, j = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            alike[block, pair] = (up[i] & up[j]) | (down[i] & down[j])
            opposite[block, pair] = (up[i] & down[j]) | (down[i] & up[j])
    return alike, opposite


@kernel
def _sum_where(members: Words, weights: Floats) -> Floats:
    """Each individual's total weight over the columns in which its bit is set.

    One addition serves eight individuals: weights are totalled by the pattern of each byte, and only the
    256 totals are shared out.
    """
    sums = np.zeros(64 * len(members))
    for block in range(len(members)):
        totals = np.zeros((256, 8))
        patterns = members[block].view(np.uint8)
        for column in range(len(weights)):
            weight = weights[column]
            for byte in range(8):
                totals[patterns[np.uint64(8 * column + byte)], byte] += weight
        for pattern in range(256):
            for bit in range(8):
                if pattern >> bit & 1:
                    for byte in range(8):
                        sums[64 * block + 8 * byte + bit] += totals[pattern, byte]
    return sums
