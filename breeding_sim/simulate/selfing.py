"""Genetic values of selfed progeny from their crossovers alone, without building their genotypes.

A selfed progeny differs from its parent only at the parent's heterozygous QTL. There, let t be +1 where
both its gametes copy the parent's second haplotype, −1 where both copy the first, and otherwise 0; and let
s be +1 if the second haplotype carries allele 1, otherwise −1. Then exactly

    g(progeny) − g(parent) = Σ sᵢ(aᵢ + eᵢⱼuⱼ) tᵢ − Σ dᵢ tᵢ² + Σ eᵢⱼ sᵢsⱼ tᵢtⱼ

where uⱼ is the parent's, and the last sum is over pairs with both QTL heterozygous. t changes only at
switches, so the first two sums come from running totals that a whole family shares.

Indices are unsigned throughout, because numba checks signed ones for wrap-around at every access.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from breeding_sim.arrays import Floats, Integers
from breeding_sim.simulate.compiled import kernel
from breeding_sim.simulate.genotypes import Words
from breeding_sim.simulate.meiosis import LocusIndices
from breeding_sim.simulate.trait import Trait

_SIBS_AT_ONCE = 32  # two gametes each fill one word
_ONE, _TWO, _THREE, _SIX, _LAST_BIT = (np.uint64(number) for number in (1, 2, 3, 6, 63))
_FIRST_GAMETES = np.uint64(0x5555555555555555)
_T = np.array([-1.0, 0.0, 0.0, 1.0])  # by the two gametes' strands
_SIGN = np.array([-1.0, 1.0])


def departures_from_parents(trait: Trait, parents: Words, starts: Integers, switches: LocusIndices) -> Floats:
    """g(progeny) − g(parent), parents × sibs. The gametes come in order of parent, sib and haplotype."""
    loci = len(trait.additive)
    partner = np.arange(loci, dtype=np.uint32)
    partner[trait.pairs] = trait.pairs[:, ::-1]
    effects = np.column_stack([trait.additive, trait.dominance, np.zeros(loci)])
    effects[trait.pairs, 2] = trait.epistatic[:, None]
    return _departures(parents, effects, partner, starts, switches)


@intrinsic
def _count_ones(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel
def _lowest_bit(word: np.uint64) -> np.uint64:
    return _count_ones(~word & (word - _ONE))


@kernel
def _bit(words: Words, index: np.uint64) -> np.uint64:
    return (words[index >> _SIX] >> (index & _LAST_BIT)) & _ONE


@kernel
def _rank(heterozygous: Words, before_word: Words, locus: np.uint64) -> np.uint64:
    """How many heterozygous QTL come before this one."""
    word = locus >> _SIX
    return before_word[word] + _count_ones(heterozygous[word] & ((_ONE << (locus & _LAST_BIT)) - _ONE))


@kernel
def _departures(
    parents: Words, effects: Floats, partner: LocusIndices, starts: Integers, switches: LocusIndices
) -> Floats:
    families, _, words = parents.shape
    sibs = (len(starts) - 1) // (2 * families)
    departures = np.zeros((families, sibs))
    heterozygous, before_word = np.zeros(words + 1, np.uint64), np.zeros(words + 1, np.uint64)
    totals = np.zeros((len(partner) + 1, 2))
    paired = np.empty(len(partner) + 1, np.uint32)
    strands = np.empty(len(partner) + 2, np.uint64)
    for family in range(families):
        first, second = parents[family, 0], parents[family, 1]
        for word in range(words):
            heterozygous[word] = first[word] ^ second[word]
            before_word[word + 1] = before_word[word] + _count_ones(heterozygous[word])
        count = before_word[words]
        pair_count = _running_totals(first, second, effects, partner, totals, paired)

        for sib in range(0, sibs, _SIBS_AT_ONCE):
            sums = departures[family, sib : sib + _SIBS_AT_ONCE]
            gametes = starts[2 * (family * sibs + sib) :][: 2 * len(sums) + 1]
            ranks = switches[gametes[0] : gametes[-1]].copy()
            for switch in range(len(ranks)):
                ranks[switch] = _rank(heterozygous, before_word, ranks[switch])
            offsets = gametes - gametes[0]
            _trace_strands(offsets, ranks, strands[: count + _TWO])
            for i in paired[:pair_count]:
                j = partner[i]
                _add_pair(
                    sums,
                    effects[i, 2] * _SIGN[_ONE ^ _bit(second, i) ^ _bit(second, j)],
                    strands[_rank(heterozygous, before_word, i) + _ONE],
                    strands[_rank(heterozygous, before_word, j) + _ONE],
                )
            _add_segments(sums, offsets, ranks, strands[: count + _TWO], totals[: count + _ONE])
    return departures


@kernel
def _running_totals(
    first: Words, second: Words, effects: Floats, partner: LocusIndices, totals: Floats, paired: LocusIndices
) -> np.uint64:
    """Fill `totals` with the coefficients of t and t², summed along the heterozygous QTL.

    Also list in `paired` one QTL of each pair that is heterozygous at both, and return their number.
    """
    rank = pair_count = np.uint64(0)
    linear = square = 0.0
    for word in range(len(first)):
        remaining = first[word] ^ second[word]
        while remaining:
            bit = _lowest_bit(remaining)
            remaining &= remaining - _ONE
            i = (np.uint64(word) << _SIX) + bit
            j = np.uint64(partner[i])
            on_first, on_second = _bit(first, j), _bit(second, j)
            slope = effects[i, 0] + effects[i, 2] * _T[_TWO * on_first + on_second]
            linear += _SIGN[(second[word] >> bit) & _ONE] * slope
            square -= effects[i, 1]
            rank += _ONE
            totals[rank, 0], totals[rank, 1] = linear, square
            paired[pair_count] = i
            pair_count += (on_first ^ on_second) & np.uint64(i < j)
    return pair_count


@kernel
def _trace_strands(starts: Integers, ranks: LocusIndices, strands: Words) -> None:
    """Set bit g of strands[k + 1] to the strand that gamete g copies at the heterozygous QTL of rank k."""
    strands[:] = 0
    for gamete in range(len(starts) - 1):
        for switch in range(starts[gamete], starts[gamete + 1]):
            strands[ranks[np.uint64(switch)] + _ONE] ^= _ONE << np.uint64(gamete)
    current = np.uint64(0)
    for rank in range(len(strands)):
        current ^= strands[rank]
        strands[rank] = current


@kernel
def _add_pair(sums: Floats, effect: float, at_i: np.uint64, at_j: np.uint64) -> None:
    """Add effect × tᵢtⱼ, visiting only the sibs that are homozygous at both QTL."""
    sibs = _FIRST_GAMETES >> np.uint64(64 - 2 * len(sums))
    remaining = sibs & ~(at_i ^ (at_i >> _ONE)) & ~(at_j ^ (at_j >> _ONE))
    while remaining:
        bit = _lowest_bit(remaining)
        remaining &= remaining - _ONE
        sums[bit >> _ONE] -= effect * _SIGN[((at_i ^ at_j) >> bit) & _ONE]


@kernel
def _add_segments(
    sums: Floats, starts: Integers, ranks: LocusIndices, strands: Words, totals: Floats
) -> None:
    """Add the sums over t and t²: each switch changes t from its QTL to the end of the genome.

    `strands` is used up: applying each switch to it lets several switches share one interval.
    """
    linear, square = totals[-1, 0], totals[-1, 1]
    for sib in range(len(sums)):
        total = square - linear  # t = −1 before any switch
        shift = np.uint64(2 * sib)
        for gamete in range(2 * sib, 2 * sib + 2):
            for switch in range(starts[gamete], starts[gamete + 1]):
                rank = ranks[np.uint64(switch)]
                before = strands[rank]
                after = before ^ (_ONE << np.uint64(gamete))
                strands[rank] = after
                old, new = _T[(before >> shift) & _THREE], _T[(after >> shift) & _THREE]
                total += (new - old) * (linear - totals[rank, 0] + (new + old) * (square - totals[rank, 1]))
        sums[sib] += total
