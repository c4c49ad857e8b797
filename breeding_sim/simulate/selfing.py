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
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import kernel
from breeding_sim.simulate.genotypes import Words
from breeding_sim.simulate.meiosis import LocusIndices
from breeding_sim.simulate.trait import Trait

Codes = NDArray[np.uint8]  # per QTL: 2 × the first haplotype's allele + the second's

_SIBS_AT_ONCE = 32  # their gametes fill one word
_ONE, _TWO, _THREE, _SIX, _LAST_BIT = (np.uint64(number) for number in (1, 2, 3, 6, 63))
_T = np.array([-1.0, 0.0, 0.0, 1.0])  # u by a QTL's code, and t by the strands of two gametes
_S = np.array([0.0, 1.0, -1.0, 0.0])  # s by a QTL's code
_BITS_TO_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


def departures_from_parents(trait: Trait, parents: Words, starts: Integers, switches: LocusIndices) -> Floats:
    """g(progeny) − g(parent), parents × sibs. The gametes come in order of parent, sib and haplotype."""
    partner, epistatic = trait.partners
    effects = np.column_stack([trait.additive, trait.dominance, epistatic])
    return _departures(parents, effects.ravel(), partner, starts, switches)


def _population_count(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_count_ones: Any = intrinsic(_population_count)  # one processor instruction, for which numba has no name


@kernel
def _lowest_bit(word: np.uint64) -> np.uint64:
    return _count_ones(~word & (word - _ONE))


@kernel
def _rank(heterozygous: Words, before_word: Words, locus: np.uint64) -> np.uint64:
    """How many heterozygous QTL come before this one."""
    word = locus >> _SIX
    return before_word[word] + _count_ones(heterozygous[word] & ((_ONE << (locus & _LAST_BIT)) - _ONE))


@kernel
def _departures(
    parents: Words, effects: Floats, partner: LocusIndices, starts: Integers, switches: LocusIndices
) -> Floats:
    """`effects` holds a, d and e of each QTL in turn."""
    families, _, words = parents.shape
    sibs = (len(starts) - 1) // (2 * families)
    departures = np.zeros((families, sibs))
    # Working space, which each family overwrites.
    heterozygous, before_word = np.zeros(words + 1, np.uint64), np.zeros(words + 1, np.uint64)
    totals, strands = np.zeros(2 * len(partner) + 2), np.empty(len(partner) + 2, np.uint64)
    codes, paired = np.empty(64 * words, np.uint8), np.empty(words, np.uint64)
    for family in range(families):
        first, second = parents[family, 0], parents[family, 1]
        _spell_out(first, second, codes)
        for word in range(words):
            heterozygous[word] = first[word] ^ second[word]
            before_word[word + 1] = before_word[word] + _count_ones(heterozygous[word])
        count = before_word[words]
        _running_totals(heterozygous[:words], codes, effects, partner, totals, paired)
        pair_ranks, pair_effects = _list_pairs(paired, codes, effects, partner, heterozygous, before_word)

        for sib in range(0, sibs, _SIBS_AT_ONCE):
            sums = departures[family, sib : sib + _SIBS_AT_ONCE]
            gametes = starts[2 * (family * sibs + sib) :][: 2 * len(sums) + 1]
            ranks = switches[gametes[0] : gametes[-1]].copy()
            for switch in range(len(ranks)):
                ranks[switch] = _rank(heterozygous, before_word, ranks[switch])
            offsets = gametes - gametes[0]
            _trace_strands(offsets, ranks, strands[: count + _TWO])
            _add_pairs(sums, pair_effects, pair_ranks, strands[1:])
            _add_segments(sums, offsets, ranks, strands, totals[: _TWO * count + _TWO])
    return departures


@kernel
def _spell_out(first: Words, second: Words, codes: Codes) -> None:
    """Fill in a byte per QTL, which is quicker to look up at random than two bits."""
    first_bytes, second_bytes = first.view(np.uint8), second.view(np.uint8)
    eight_codes = codes.view(np.uint64)
    for byte in range(len(first_bytes)):
        eight_codes[byte] = _TWO * _BITS_TO_BYTES[first_bytes[byte]] + _BITS_TO_BYTES[second_bytes[byte]]


@kernel
def _running_totals(
    heterozygous: Words, codes: Codes, effects: Floats, partner: LocusIndices, totals: Floats, paired: Words
) -> None:
    """Fill `totals` with the coefficients of t and t² in turn, summed along the heterozygous QTL.

    Also mark in `paired` the first QTL of each pair that is heterozygous at both.
    """
    written, linear, square = _TWO, 0.0, 0.0
    for word in range(len(heterozygous)):
        remaining, marked = heterozygous[word], np.uint64(0)
        while remaining:
            bit = _lowest_bit(remaining)
            remaining &= remaining - _ONE
            i = np.uint64(64 * word) + bit
            j = np.uint64(partner[i])
            code = codes[j]
            linear += _S[codes[i]] * (effects[_THREE * i] + effects[_THREE * i + _TWO] * _T[code])
            square -= effects[_THREE * i + _ONE]
            totals[written], totals[written + _ONE] = linear, square
            written += _TWO
            marked |= ((code ^ (code >> _ONE)) & np.uint64(i < j)) << bit
        paired[word] = marked


@kernel
def _list_pairs(
    paired: Words,
    codes: Codes,
    effects: Floats,
    partner: LocusIndices,
    heterozygous: Words,
    before_word: Words,
) -> tuple[LocusIndices, Floats]:
    """The two ranks, and eᵢⱼsᵢsⱼ, of each pair that is heterozygous at both QTL."""
    most = np.int64(before_word[-1] >> _ONE)
    ranks, coefficients, count = np.empty((most, 2), np.uint32), np.empty(most), 0
    for word in range(len(paired)):
        remaining = paired[word]
        while remaining:
            i = np.uint64(64 * word) + _lowest_bit(remaining)
            remaining &= remaining - _ONE
            j = np.uint64(partner[i])
            ranks[count, 0] = _rank(heterozygous, before_word, i)
            ranks[count, 1] = _rank(heterozygous, before_word, j)
            coefficients[count] = effects[_THREE * i + _TWO] * _S[codes[i]] * _S[codes[j]]
            count += 1
    return ranks[:count], coefficients[:count]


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
def _add_pairs(sums: Floats, effects: Floats, ranks: LocusIndices, strands: Words) -> None:
    """Add Σ effect × tᵢtⱼ over pairs of QTL, given by their ranks."""
    alike, opposite = np.empty(len(effects), np.uint64), np.empty(len(effects), np.uint64)
    for pair in range(len(effects)):
        at_i, at_j = strands[ranks[pair, 0]], strands[ranks[pair, 1]]
        homozygous = ~(at_i ^ (at_i >> _ONE)) & ~(at_j ^ (at_j >> _ONE))
        alike[pair], opposite[pair] = homozygous & ~(at_i ^ at_j), homozygous & (at_i ^ at_j)
    for sib in range(len(sums)):
        bit, total = _ONE << np.uint64(2 * sib), 0.0
        for pair in range(len(effects)):
            effect = effects[pair]
            total += (effect if alike[pair] & bit else 0.0) - (effect if opposite[pair] & bit else 0.0)
        sums[sib] += total


@kernel
def _add_segments(
    sums: Floats, starts: Integers, ranks: LocusIndices, strands: Words, totals: Floats
) -> None:
    """Add the sums over t and t²: each switch changes t from its QTL to the end of the genome.

    `strands` is used up: applying each switch to it lets several switches share one interval.
    """
    linear, square = totals[-2], totals[-1]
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
                linear_onwards = linear - totals[_TWO * rank]
                square_onwards = square - totals[_TWO * rank + _ONE]
                total += (new - old) * (linear_onwards + (new + old) * square_onwards)
        sums[sib] += total
