"""Alleles packed into 64-bit words: along the genome for meiosis, across individuals for sums."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel

Words = NDArray[np.uint64]

_TILE = 32  # words of 64 individuals that are transposed together, within the fastest cache


def pack(alleles: np.ndarray) -> Words:
    """Haplotypes from 0/1 alleles, individuals × 2 × loci. Locus i is bit i % 64 of word i // 64."""
    packed = np.packbits(np.ascontiguousarray(alleles), axis=2, bitorder="little")
    return np.pad(packed, [(0, 0), (0, 0), (0, -packed.shape[2] % 8)]).view(np.uint64)


def unpack(haplotypes: Words, loci: int) -> NDArray[np.int8]:
    """The inverse of `pack`."""
    return np.unpackbits(haplotypes.view(np.uint8), axis=2, count=loci, bitorder="little").view(np.int8)


@dataclass(frozen=True, eq=False)
class PackedGenotypes:
    """Who is homozygous at each locus. Individual k is bit k % 64 of row k // 64; columns are loci."""

    high: Words  # dosage 2
    low: Words  # dosage 0
    individuals: int

    @classmethod
    def from_haplotypes(cls, haplotypes: Words, loci: int) -> Self:
        first, second = haplotypes[:, 0], haplotypes[:, 1]
        high, low = across_individuals(first & second, loci), across_individuals(~(first | second), loci)
        return cls(high, low, len(haplotypes))

    @cached_property
    def _homozygotes(self) -> tuple[Integers, Integers]:
        return _count(self.high), _count(self.low)

    @cached_property
    def allele_counts(self) -> Integers:
        return self.individuals + self._homozygotes[0] - self._homozygotes[1]

    @cached_property
    def mean_codes(self) -> Floats:
        """Of the dosage − 1."""
        return self.allele_counts / self.individuals - 1

    @cached_property
    def heterozygosity(self) -> Floats:
        return (self.individuals - self._homozygotes[0] - self._homozygotes[1]) / self.individuals

    @cached_property
    def expected_heterozygosity(self) -> Floats:
        frequency = self.allele_counts / (2 * self.individuals)
        return 2 * frequency * (1 - frequency)

    def segregating(self, min_maf: float = 0.0) -> NDArray[np.bool_]:
        """Which loci have both alleles, the rarer with a frequency of at least `min_maf`."""
        minor = np.minimum(self.allele_counts, 2 * self.individuals - self.allele_counts)
        return (minor > 0) & (minor / (2 * self.individuals) >= min_maf)

    def locus_sums(self, per_allele: Floats, if_heterozygous: Floats) -> Floats:
        """Each individual's Σ per_allele × (dosage − 1) + Σ if_heterozygous × (dosage = 1)."""
        sums = sum_where(self.high, per_allele - if_heterozygous)
        sums -= sum_where(self.low, per_allele + if_heterozygous)
        return sums[: self.individuals] + if_heterozygous.sum()

    def pair_sums(self, pairs: Integers, weights: Floats) -> Floats:
        """Each individual's Σ weight × (dosage − 1) × (partner's dosage − 1)."""
        if not len(pairs):
            return np.zeros(self.individuals)
        alike, opposite = _homozygous_pairs(self.high, self.low, pairs)
        return (sum_where(alike, weights) - sum_where(opposite, weights))[: self.individuals]


def _count(members: Words) -> Integers:
    return np.bitwise_count(members).sum(axis=0, dtype=np.int64)


@kernel
def across_individuals(bits: Words, loci: int) -> Words:
    """From individuals × words along the genome, to words across the individuals × loci."""
    individuals, words = bits.shape
    across = np.empty(((individuals + 63) // 64, loci), np.uint64)
    squares = np.zeros(64 * _TILE, np.uint64)
    for block in range(len(across)):
        members = min(64, individuals - 64 * block)
        for start in range(0, words, _TILE):
            squares[_TILE * members :] = 0
            for row in range(members):
                for word in range(min(_TILE, words - start)):
                    own = bits[np.uint64(64 * block + row), np.uint64(start + word)]
                    squares[np.uint64(_TILE * row + word)] = own
            _transpose_bits(squares)
            for locus in range(min(64 * _TILE, loci - 64 * start)):
                place = np.uint64(_TILE * (locus & 63) + (locus >> 6))
                across[block, np.uint64(64 * start + locus)] = squares[place]
    return across


@kernel
def _transpose_bits(squares: Words) -> None:
    """Transpose the 64 × 64 bits in each of `_TILE` columns, by swapping ever smaller corners."""
    width, mask = 32, np.uint64(0xFFFFFFFF)
    while width:
        shift, half = np.uint64(width), np.uint64(width * _TILE)
        for row in range(0, 64, 2 * width):
            start = np.uint64(row * _TILE)
            for upper in range(start, start + half):
                difference = ((squares[upper] >> shift) ^ squares[upper + half]) & mask
                squares[upper] ^= difference << shift
                squares[upper + half] ^= difference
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
def unlike_pairs(ones: Words, pairs: Integers) -> Words:
    """Who has different bits at the two loci of each pair."""
    unlike = np.empty((len(ones), len(pairs)), np.uint64)
    for block in range(len(ones)):
        for pair in range(len(pairs)):
            i, j = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            unlike[block, pair] = ones[block, i] ^ ones[block, j]
    return unlike


@kernel
def sum_where(members: Words, weights: Floats) -> Floats:
    """Each individual's total weight over the columns in which its bit is set.

    One addition serves eight individuals: weights are totalled by the pattern of each byte, and only the
    256 totals are shared out.
    """
    sums, totals, by_bit = np.empty(64 * len(members)), np.empty((256, 8)), np.empty((8, 8))
    for block in range(len(members)):
        totals[:], by_bit[:] = 0, 0
        patterns = members[block].view(np.uint8)
        for column in range(len(weights)):
            weight = weights[column]
            for byte in range(8):
                totals[patterns[np.uint64(8 * column + byte)], byte] += weight
        for bit in range(8):
            for first in range(1 << bit, 256, 2 << bit):  # of each run of patterns that have this bit set
                for pattern in range(first, first + (1 << bit)):
                    for byte in range(8):
                        by_bit[bit, byte] += totals[np.uint64(pattern), byte]
        sums[64 * block : 64 * block + 64] = by_bit.T.ravel()
    return sums
