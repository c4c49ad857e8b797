"""Genetic values of selfed progeny from their crossovers alone, without building their genotypes.

A selfed progeny differs from its parent only at the parent's heterozygous QTL. There, let t be +1 where
both its gametes copy the parent's second haplotype, −1 where both copy the first, and otherwise 0; and let
s be +1 if the second haplotype carries allele 1, otherwise −1. Then exactly

    g(progeny) − g(parent) = Σ sᵢ(aᵢ + eᵢⱼuⱼ) tᵢ − Σ dᵢ tᵢ² + Σ eᵢⱼ sᵢsⱼ tᵢtⱼ

where uⱼ is the parent's, and the last sum is over pairs with both QTL heterozygous. t changes only at
switches, so the first two sums come from running totals that a whole family shares. Values are measured
from the inbred line of the first haplotype (t = −1 throughout), which is half the work of the parent.

Indices are unsigned throughout, because numba checks signed ones for wrap-around at every access.
"""

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import count_ones, fused_kernel, kernel
from breeding_sim.simulate.genotypes import Words
from breeding_sim.simulate.meiosis import LocusIndices
from breeding_sim.simulate.trait import Trait

Dosages = NDArray[np.uint8]
Strands = NDArray[np.uint32]  # bit g is the haplotype that gamete g copies

_SIBS_AT_ONCE = 16  # their gametes fill one element of Strands
_ZERO, _ONE, _TWO, _THREE, _FOUR, _SIX, _LAST_BIT = map(np.uint64, (0, 1, 2, 3, 4, 6, 63))
_LOW_BITS = np.uint64(0x0101010101010101)
_S = np.array([-1.0, 1.0])  # by the second haplotype's allele
_T = np.array([-1.0, 0.0, 0.0, 1.0])  # by the strands of two gametes


def selfed_values(trait: Trait, parents: Words, starts: Integers, switches: LocusIndices) -> Floats:
    """Genetic values, parents × sibs. The gametes come in order of parent, sib and haplotype."""
    effects = trait.heterozygote_effects.ravel()
    departures = _departures(parents, effects, *trait.partners, starts, switches)
    return trait.inbred_values(parents[:, 0])[:, None] + departures


@kernel
def _rank(heterozygous: Words, before_word: Words, locus: np.uint64) -> np.uint64:
    """How many heterozygous QTL come before this one."""
    word = locus >> _SIX
    return before_word[word] + count_ones(heterozygous[word] & ((_ONE << (locus & _LAST_BIT)) - _ONE))


@kernel
def _departures(
    parents: Words,
    effects: Floats,
    partner: LocusIndices,
    epistatic: Floats,
    starts: Integers,
    switches: LocusIndices,
) -> Floats:
    """g(progeny) − g(inbred line of the first haplotype). `effects` holds the heterozygote effects, flat."""
    families, _, words = parents.shape
    sibs, loci = (len(starts) - 1) // (2 * families), len(partner)
    departures = np.zeros((families, sibs))
    partner_place = (partner % 8 * (8 * words) + partner // 8).astype(np.uint32)  # in `dosages`
    # Working space, which each family overwrites.
    heterozygous, before_word = np.zeros(words + 1, np.uint64), np.zeros(words + 1, np.uint64)
    dosages, totals = np.empty(64 * words, np.uint8), np.zeros(2 * loci + 2)
    strands, ranks = np.empty(loci + 2, np.uint32), np.empty(len(switches), np.uint32)
    paired, pair_effects = np.empty(loci + 1, np.uint32), np.empty(loci)
    pair_ranks, pair_strands = np.empty((2, loci), np.uint32), np.empty((2, loci), np.uint64)
    for family in range(families):
        first, second = parents[family, 0], parents[family, 1]
        for word in range(words):
            heterozygous[word] = first[word] ^ second[word]
            before_word[word + 1] = before_word[word] + count_ones(heterozygous[word])
        count = before_word[words]
        _spell_out(first, second, dosages)
        found = _running_totals(heterozygous, second, dosages, effects, partner_place, totals, paired)
        pairs = _list_pairs(
            paired[:found], second, epistatic, partner, heterozygous, before_word, pair_ranks, pair_effects
        )

        for sib in range(0, sibs, _SIBS_AT_ONCE):
            sums = departures[family, sib : sib + _SIBS_AT_ONCE]
            gametes = starts[2 * (family * sibs + sib) :][: 2 * len(sums) + 1]
            own = switches[gametes[0] : gametes[-1]]
            for switch in range(len(own)):
                ranks[switch] = _rank(heterozygous, before_word, own[switch])
            _trace_strands(gametes, ranks, strands[: count + _TWO])
            _add_pairs(sums, pair_effects[:pairs], pair_ranks, strands, pair_strands)
            _add_segments(sums, gametes, ranks, strands, totals[: _TWO * count + _TWO])
    return departures


@kernel
def _spell_out(first: Words, second: Words, dosages: Dosages) -> None:
    """Fill in a byte per QTL, which is quicker to look up at random than two bits.

    The first QTL of every eight come first, then the second and so on, which takes only shifts.
    """
    words, eights = np.uint64(len(second)), dosages.view(np.uint64)
    for bit in range(8):
        shift = np.uint64(bit)
        for word in range(words):
            one, other = first[word] >> shift & _LOW_BITS, second[word] >> shift & _LOW_BITS
            eights[shift * words + word] = one + other


@fused_kernel  # every product is with ±1, so fusing rounds no differently
def _running_totals(
    heterozygous: Words,
    second: Words,
    dosages: Dosages,
    effects: Floats,
    partner_place: LocusIndices,
    totals: Floats,
    paired: LocusIndices,
) -> np.uint64:
    """Fill `totals` with the coefficients of t and t² in turn, summed along the heterozygous QTL.

    Also list in `paired` those whose partner is heterozygous too, and return their number.
    """
    written, found, linear, square = _TWO, _ZERO, 0.0, 0.0
    for word in range(len(second)):
        remaining, alleles = heterozygous[word], second[word]
        while remaining:
            bit = count_ones(~remaining & (remaining - _ONE))
            remaining &= remaining - _ONE
            i = np.uint64(64 * word) + bit
            dosage = np.uint64(dosages[partner_place[i]])
            linear += _S[alleles >> bit & _ONE] * effects[_FOUR * i + dosage]
            square -= effects[_FOUR * i + _THREE]
            totals[written], totals[written + _ONE] = linear, square
            written += _TWO
            paired[found] = i  # always written and only sometimes kept, which needs no branch
            found += dosage & _ONE
    return found


@kernel
def _list_pairs(
    paired: LocusIndices,
    second: Words,
    epistatic: Floats,
    partner: LocusIndices,
    heterozygous: Words,
    before_word: Words,
    ranks: LocusIndices,
    coefficients: Floats,
) -> np.uint64:
    """Fill in the two ranks, and eᵢⱼsᵢsⱼ, of each pair that is heterozygous at both QTL, and count them."""
    count = _ZERO
    for index in range(len(paired)):
        i = paired[index]
        paired[count] = i
        count += np.uint64(i < partner[i])
    for pair in range(count):
        i = np.uint64(paired[pair])
        j = np.uint64(partner[i])
        ranks[0, pair] = _rank(heterozygous, before_word, i)
        ranks[1, pair] = _rank(heterozygous, before_word, j)
        alike = ~(second[i >> _SIX] >> (i & _LAST_BIT) ^ second[j >> _SIX] >> (j & _LAST_BIT)) & _ONE
        coefficients[pair] = epistatic[i] * _S[alike]
    return count


@kernel
def _trace_strands(starts: Integers, ranks: LocusIndices, strands: Strands) -> None:
    """Set strands[k + 1] to the strands at the heterozygous QTL of rank k."""
    strands[:] = 0
    for gamete in range(len(starts) - 1):
        for switch in range(starts[gamete] - starts[0], starts[gamete + 1] - starts[0]):
            strands[ranks[np.uint64(switch)] + _ONE] ^= _ONE << np.uint64(gamete)
    current = np.uint32(0)
    for rank in range(len(strands)):
        current ^= strands[rank]
        strands[rank] = current


@kernel
def _add_pairs(sums: Floats, effects: Floats, ranks: LocusIndices, strands: Strands, space: Words) -> None:
    """Add Σ effect × (tᵢtⱼ − 1) over pairs of QTL, given by their ranks."""
    alike, opposite, inbred = space[0], space[1], 0.0
    for pair in range(len(effects)):
        at_i, at_j = np.uint64(strands[ranks[0, pair] + _ONE]), np.uint64(strands[ranks[1, pair] + _ONE])
        homozygous = ~(at_i ^ (at_i >> _ONE)) & ~(at_j ^ (at_j >> _ONE))
        alike[pair], opposite[pair] = homozygous & ~(at_i ^ at_j), homozygous & (at_i ^ at_j)
        inbred += effects[pair]
    for sib in range(len(sums)):
        bit, total = _ONE << np.uint64(2 * sib), 0.0
        for pair in range(len(effects)):
            effect = effects[pair]
            total += (effect if alike[pair] & bit else 0.0) - (effect if opposite[pair] & bit else 0.0)
        sums[sib] += total - inbred


@kernel
def _add_segments(
    sums: Floats, starts: Integers, ranks: LocusIndices, strands: Strands, totals: Floats
) -> None:
    """Add the sums over t and t²: each switch changes t from its QTL to the end of the genome.

    `strands` is used up: applying each switch to it lets several switches share one interval.
    """
    linear, square = totals[-2], totals[-1]
    for sib in range(len(sums)):
        total, shift = 0.0, np.uint64(2 * sib)
        for gamete in range(2 * sib, 2 * sib + 2):
            for switch in range(starts[gamete] - starts[0], starts[gamete + 1] - starts[0]):
                rank = ranks[np.uint64(switch)]
                before = np.uint64(strands[rank])
                after = before ^ (_ONE << np.uint64(gamete))
                strands[rank] = after
                old, new = _T[(before >> shift) & _THREE], _T[(after >> shift) & _THREE]
                linear_onwards = linear - totals[_TWO * rank]
                square_onwards = square - totals[_TWO * rank + _ONE]
                total += (new - old) * (linear_onwards + (new + old) * square_onwards)
        sums[sib] += total
