"""What the numbers in a table of genotypes stand for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.options import Coding
from breeding_sim.errors import InputError

DECLARE_NO_CALL = "If this means no call, declare it (option missing_calls)."
_RANGES: dict[Coding, tuple[int, int]] = {"0/1/2": (0, 2), "-1/0/1": (-1, 1), "0/1": (0, 1), "dart": (0, 2)}
MEANINGS: dict[Coding, str] = {
    "0/1/2": "copies of one allele",
    "-1/0/1": "-1 and 1 are the homozygotes, 0 the heterozygote",
    "0/1": "the two homozygotes of inbred lines",
    "dart": "0 and 1 are the homozygotes, 2 the heterozygote",
}


@dataclass
class Extremes:
    """A table's lowest and highest number, each with a sentence that says where it is."""

    lowest: tuple[float, str] = (np.inf, "")
    highest: tuple[float, str] = (-np.inf, "")

    def check(self, declared: Coding) -> None:
        for value, where in (self.lowest, self.highest):
            if where and not _RANGES[declared][0] <= value <= _RANGES[declared][1]:
                raise InputError(f"{where}, which is outside the coding {declared}. {DECLARE_NO_CALL}")

    def coding(self) -> Coding | None:
        """None if no value is outside 0 to 1."""
        if self.lowest[0] < 0 and self.highest[0] > 1:
            raise InputError(
                f"{self.lowest[1]}. {self.highest[1]}. That is neither 0/1/2 nor -1/0/1 coding. "
                "If -1 means no call, declare it (option missing_calls)."
            )
        return "-1/0/1" if self.lowest[0] < 0 else "0/1/2" if self.highest[0] > 1 else None


def as_dosages(numbers: Floats, coding: Coding) -> Floats:
    if coding == "dart":
        return np.where(numbers == 2, 1, 2 * numbers)
    low, high = _RANGES[coding]
    return numbers if coding == "0/1/2" else (numbers - low) * (2 / (high - low))


def check_homozygotes(sample: Floats, coding: Coding, origin: str) -> None:
    """Stop where one homozygote behaves like a code for no call beside the two classes of inbred lines.

    A true homozygote is common at the markers where its allele is; failed calls fall anywhere.
    `sample` is individuals × markers.
    """
    low, high = _RANGES[coding]
    lows, middles, highs = (np.count_nonzero(sample == value, axis=0) for value in (low, low + 1, high))
    called = lows + middles + highs
    if coding == "-1/0/1":
        # An F2 has one frequency throughout, with both homozygotes alike and at most half heterozygous.
        is_family = (
            lows.sum() > 0.6 * highs.sum() and np.mean(middles > called / 2 + 1.5 * np.sqrt(called)) < 0.1
        )
        # Many failed calls can pass for either, but leave the other two classes alike, or vary less.
        like_two_classes = 0.8 < middles.sum() / max(highs.sum(), 1) < 1.25 or highs.std() > 2 * lows.std()
        plausible = (is_family or lows.sum() > 1.5 * middles.sum()) and not like_two_classes
        suspects = [] if plausible else [(low, lows, highs)]
    elif called.sum() > 0.9 * np.count_nonzero(~np.isnan(sample)) and np.mean(middles > 0.75 * called) > 0.1:
        # 0 and 2 are seldom such codes, so they need whole calls and many markers that are mostly 1.
        ends = [(low, lows, highs), (high, highs, lows)]
        suspects = [end for end in ends if end[1].sum() < middles.sum() / 2]
    else:
        suspects = []
    for code, rare, opposite in suspects:
        if rare.any() and not _follows_allele(rare, middles, opposite):
            raise InputError(
                f"In {origin}, {code} is {rare.sum() / called.sum():.1%} of the calls and does not follow "
                "the allele frequencies, so it seems to mean no call and not a homozygote. If so, declare it "
                f"(option missing_calls); if the coding is {coding}, say that (option coding)."
            )


def _follows_allele(homozygotes: np.ndarray, middles: np.ndarray, opposite: np.ndarray) -> bool:
    """By the rank correlation of their share with the middle class's share of the other calls."""
    others = pd.Series(middles + opposite).replace(0, np.nan)
    shares = pd.DataFrame({"own": homozygotes / (homozygotes + others), "middle": middles / others})
    return bool(shares.corr("spearman").iloc[0, 1] > 0.3)
