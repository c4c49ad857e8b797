"""Whether new genotypes count the same alleles as the training ones, where the files name none.

Counting the other allele reverses every prediction, so it is never assumed: the data must show it.
"""

from typing import Literal

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.markers import Markers
from breeding_sim.errors import InputError

CountedAllele = Literal["same", "other"]

_REMEDY = (
    "Give both files in a format that names alleles, such as VCF, PLINK or HapMap. Or, if you know that at "
    "every marker the new file counts the same allele as the fit's, or the other, say so: "
    "option counted_allele, same or other."
)
_MOST_COMPARED = 50  # individuals that are in both files
_MOST_SAMPLED = 4000  # markers
_CONVINCING = 4  # standard errors
_LEAST_SLOPE = 0.6  # as if a fifth of the markers counted the other allele


def check_counted_alleles(new: Genotypes, new_means: Floats, training: Markers, unnamed: Integers) -> None:
    """`new` and its mean dosages are at the training markers, of which those `unnamed` are in doubt."""
    if _same_individuals_agree(new.of_markers(unnamed), training.genotypes.of_markers(unnamed)):
        return
    # How far each file leans towards the counted allele, from -1 to 1.
    before, now = training.mean_dosage[unnamed] - 1, new_means[unnamed] - 1
    sampled = slice(None, None, len(unnamed) // _MOST_SAMPLED + 1)
    evidence, slope = _leaning_alike(training.genotypes.of_markers(unnamed[sampled]), now[sampled])
    if abs(evidence) < _CONVINCING:
        cause = "Their frequencies do not show which one the new file counts, as in a two-parent family."
    elif evidence < 0 or slope < _LEAST_SLOPE:
        cause = "The files seem to count different alleles: those rare in one are often common in the other."
    elif len(new.ids) > 2 and _each_counts_its_own(before, now):
        cause = "Each file seems to count its own minor, or major, allele, which need not be the other's."
    else:
        return
    raise InputError(f"Alleles are not named for {len(unnamed):,} markers. {cause} {_REMEDY}")


def _same_individuals_agree(new: Genotypes, training: Genotypes) -> bool:
    """Parents and checks that are in both files settle it. Heterozygotes look alike under either coding."""
    _, ours, theirs = np.intersect1d(new.ids, training.ids, return_indices=True)
    if not ours.size:
        return False
    new, training = (
        new.of_individuals(ours[:_MOST_COMPARED]),
        training.of_individuals(theirs[:_MOST_COMPARED]),
    )
    agreement = np.concatenate(
        [np.nansum((first - 1) * (second - 1), axis=0) for _, first, second in new.blocks_beside(training)]
    )
    agreeing, opposed = int(np.sum(agreement > 0)), int(np.sum(agreement < 0))
    return agreeing >= max(10, len(agreement) / 5, 100 * opposed)


def _leaning_alike(training: Genotypes, now: Floats) -> tuple[float, float]:
    """By how many standard errors the training individuals lean as the new file does, and the most that the
    slope of its leaning on theirs can be: 1 for the same alleles, 0 if half of them differ.

    A family leans by chance, and along whole chromosomes. An error over individuals allows for both.
    """
    count, scores = len(training.ids), np.zeros(len(training.ids))
    before, noise = np.zeros((2, len(now)))
    for block, dosages in training.blocks():
        leanings = np.nan_to_num(dosages - 1)
        scores += leanings @ now[block]
        before[block], noise[block] = leanings.mean(axis=0), leanings.var(axis=0) / (count - 1)
    evidence = scores.mean() / max(scores.std(ddof=1) / np.sqrt(count), 1e-12)
    spread = max(before @ before - noise.sum(), 1e-12)
    slope = before @ now / spread
    error = np.linalg.norm(before * (now - np.clip(slope, -1, 1) * before)) / spread
    return float(evidence), float(slope + error)


def _each_counts_its_own(before: Floats, now: Floats) -> bool:
    """Under one coding, chance takes some markers with even frequencies to the other side of one half."""
    side = np.sign(np.median(before))
    if np.any(side * before < -1e-6) or np.any(side * now < -1e-6):
        return False
    return bool(np.sum(np.abs(before) < 0.7 * np.std(now - before)) >= 20)
