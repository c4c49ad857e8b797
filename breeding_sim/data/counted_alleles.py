"""Whether new genotypes count the same alleles as the training ones, where the files name none.

Counting the other allele reverses every prediction, so it is never assumed: the data must show it.
"""

from typing import Literal

import numpy as np
from scipy import special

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
_MOST_DRIFT_SAMPLE = 25  # new individuals: more say little more about drift


def check_counted_alleles(new: Genotypes, new_means: Floats, training: Markers, unnamed: Integers) -> None:
    """`new` and its mean dosages are at the training markers, of which those `unnamed` are in doubt."""
    agreeing, opposed = _in_both_files(new.of_markers(unnamed), training.genotypes.of_markers(unnamed))
    if agreeing >= max(10, len(unnamed) / 5, 100 * opposed):
        return
    # How far each file leans towards the counted allele, from -1 to 1.
    before, now = training.mean_dosage[unnamed] - 1, new_means[unnamed] - 1
    sampled = slice(None, None, len(unnamed) // _MOST_SAMPLED + 1)
    evidence = _leaning_alike(training.genotypes.of_markers(unnamed[sampled]), now[sampled])
    if abs(evidence) < _CONVINCING:
        cause = "Their frequencies do not show which one the new file counts, as in a two-parent family."
    elif evidence < 0 or _some_mirrored(
        before[sampled], now[sampled], len(training.genotypes.ids), len(new.ids)
    ):
        cause = (
            "The files seem to count different alleles: some that are rare in one are common in the other."
        )
    elif len(new.ids) > 2 and _counts_its_own(before, now):
        cause = "The new file seems to count its own minor, or major, allele, which need not be the fit's."
    else:
        return
    raise InputError(f"Alleles are not named for {len(unnamed):,} markers. {cause} {_REMEDY}")


def _in_both_files(new: Genotypes, training: Genotypes) -> tuple[int, int]:
    """At how many markers shared parents or checks are the same homozygote, and the opposite one."""
    _, ours, theirs = np.intersect1d(new.ids, training.ids, return_indices=True)
    if not ours.size:
        return 0, 0
    new, training = (
        new.of_individuals(ours[:_MOST_COMPARED]),
        training.of_individuals(theirs[:_MOST_COMPARED]),
    )
    agreement = np.concatenate(
        [np.nansum((first - 1) * (second - 1), axis=0) for _, first, second in new.blocks_beside(training)]
    )
    return int(np.sum(agreement > 0)), int(np.sum(agreement < 0))


def _leaning_alike(training: Genotypes, now: Floats) -> float:
    """By how many standard errors the training individuals lean as the new file does.

    A family leans by chance, and along whole chromosomes. An error over individuals allows for both.
    """
    scores = np.zeros(len(training.ids))
    for block, dosages in training.blocks():
        scores += np.nan_to_num(dosages - 1) @ now[block]
    return float(scores.mean() / max(scores.std(ddof=1) / np.sqrt(len(scores)), 1e-12))


def _some_mirrored(before: Floats, now: Floats, trained: int, count: int) -> bool:
    """Fit the new frequencies as the old ones after drift (Balding and Nichols), with a share mirrored."""
    alleles = 2 * min(count, _MOST_DRIFT_SAMPLE)
    old, new = (1 + before * trained / (trained + 1)) / 2, alleles * (1 + now) / 2
    drift, shares = np.geomspace(0.005, 0.95, 16), np.linspace(0, 0.5, 26)
    first, second = np.multiply.outer(1 / drift - 1, old), np.multiply.outer(1 / drift - 1, 1 - old)
    same, mirrored = (special.betaln(first + seen, second + alleles - seen) for seen in (new, alleles - new))
    plain = np.sum(same - special.betaln(first, second), axis=1)
    odds = np.exp(np.clip(mirrored - same, -300, 300))
    fits = np.array([plain + np.log1p(share * (odds - 1)).sum(axis=1) for share in shares])
    share, fitted_drift = np.unravel_index(fits.argmax(), fits.shape)
    # One family, or one line from a distant group, differs from the panel by more than drift describes.
    return bool(fits.max() > plain.max() + 5 and shares[share] > 0.03 + 0.15 * drift[fitted_drift])


def _counts_its_own(before: Floats, now: Floats) -> bool:
    """Such a file leans one way at every marker, also where chance or the fit's data say otherwise."""
    side = np.sign(now.mean()) or 1
    return bool(np.all(side * now > -1e-6) and np.sum(side * before < 0.7 * np.std(now - before)) >= 20)
