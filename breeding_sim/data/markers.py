"""The markers that enter a model: filtered, imputed and centred."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

MarkerTerm = Literal["additive", "dominance"]
MARKER_TERMS: tuple[MarkerTerm, ...] = ("additive", "dominance")

# A panel is inbred if this share of it has less than this fraction of the Hardy-Weinberg heterozygosity.
_INBRED_SHARE = 0.95
_INBRED_HETEROZYGOSITY = 0.25


def heterozygosity(dosages: Floats) -> Floats:
    """1 for a heterozygote, 0 for either homozygote, and linear between them."""
    return 1 - np.abs(dosages - 1)


@dataclass(frozen=True, eq=False)
class Markers:
    """Genotypes at the kept markers, with the means that centre and impute them."""

    genotypes: Genotypes
    mean_dosage: Floats
    mean_heterozygosity: Floats
    whole: bool  # every call is 0, 1, 2 or missing
    complete: bool  # no call is missing

    @property
    def vanraden_divisor(self) -> float:
        """2 Σ p(1 − p)."""
        return float(np.sum(self.mean_dosage * (1 - self.mean_dosage / 2)))

    def codes(self, term: MarkerTerm = "additive") -> Iterator[tuple[slice, Floats]]:
        """Consecutive markers and their centred codes, individuals × markers."""
        for block, dosages in self.genotypes.blocks():
            yield block, self.centre(dosages, block, term)

    def matrix(self, term: MarkerTerm = "additive") -> Floats:
        """All those codes at once."""
        return np.hstack([codes for _, codes in self.codes(term)])

    def centre(self, dosages: Floats, block: slice, term: MarkerTerm) -> Floats:
        """Codes of any individuals at a block of these markers. A missing call takes the mean: zero."""
        if term == "additive":
            codes = dosages - self.mean_dosage[block]
        else:
            codes = heterozygosity(dosages) - self.mean_heterozygosity[block]
        np.copyto(codes, 0.0, where=np.isnan(dosages))
        return codes


@dataclass(frozen=True)
class MarkerSummary:
    """What became of a genotype file's markers. The first five counts add up to the file's."""

    kept: int
    multiallelic: int
    never_called: int
    monomorphic: int
    rare: int
    min_maf: float
    imputed_calls: int
    imputed_share: float
    inbred: bool
    uncalled_ids: tuple[str, ...]  # left out: no call at any kept marker
    poorly_called_ids: tuple[str, ...]  # kept, with most calls imputed

    def notes(self) -> list[str]:
        dropped = {
            "multi-allelic": self.multiallelic,
            "never called": self.never_called,
            "monomorphic": self.monomorphic,
            f"with a minor allele frequency below {self.min_maf:g}": self.rare,
        }
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
        notes = [f"Kept {counted(self.kept, 'marker')}" + (f"; dropped {reasons}." if reasons else ".")]
        if self.imputed_calls:
            notes.append(
                f"Imputed {counted(self.imputed_calls, 'missing call')} ({100 * self.imputed_share:.2g}% "
                "of all), each with its marker's mean."
            )
        if self.uncalled_ids:
            notes.append(f"Left out individuals without any called marker: {listed(self.uncalled_ids)}.")
        if self.poorly_called_ids:
            notes.append(
                f"Most calls are missing for {listed(self.poorly_called_ids)}, "
                "whose values are therefore pulled towards the mean and look more certain than they are."
            )
        return notes


def select_markers(genotypes: Genotypes, *, min_maf: float = 0.0) -> tuple[Markers, MarkerSummary]:
    """Keep the markers that vary and reach `min_maf`, in one pass over the genotypes."""
    individuals, total = len(genotypes.ids), len(genotypes.markers)
    calls, mean, mean_heterozygosity = np.zeros((3, total))
    varies, kept = np.zeros((2, total), dtype=bool)
    own_calls, own_heterozygosity = np.zeros((2, individuals))
    whole = True
    for block, dosages in genotypes.blocks():
        missing = np.isnan(dosages)
        varies[block] = np.fmax.reduce(dosages, axis=0) > np.fmin.reduce(dosages, axis=0)
        np.copyto(dosages, 0, where=missing)
        heterozygous = heterozygosity(dosages)
        calls[block] = individuals - np.count_nonzero(missing, axis=0)
        divisor = np.maximum(calls[block], 1)
        mean[block] = dosages.sum(axis=0, dtype=float) / divisor
        mean_heterozygosity[block] = heterozygous.sum(axis=0, dtype=float) / divisor
        # The margin keeps a marker exactly at the threshold, whichever allele is counted.
        kept[block] = varies[block] & (1 - np.abs(mean[block] - 1) >= 2 * min_maf - 1e-7)
        own_calls += np.count_nonzero(~missing & kept[block], axis=1)
        own_heterozygosity += heterozygous @ kept[block].astype(np.float32)
        whole = whole and np.array_equal(dosages, np.rint(dosages))
    if not kept.any():
        cause = f"reaches a minor allele frequency of {min_maf:g}" if varies.any() else "varies"
        raise InputError(f"None of the {counted(total, 'biallelic marker')} {cause}.")

    count, called, ids = int(kept.sum()), own_calls > 0, np.array(genotypes.ids)
    expected = np.mean(mean[kept] * (1 - mean[kept] / 2))
    homozygous = own_heterozygosity[called] < _INBRED_HETEROZYGOSITY * expected * own_calls[called]
    imputed = int((count - own_calls[called]).sum())
    summary = MarkerSummary(
        kept=count,
        multiallelic=genotypes.multiallelic,
        never_called=int((calls == 0).sum()),
        monomorphic=int(((calls > 0) & ~varies).sum()),
        rare=int((varies & ~kept).sum()),
        min_maf=min_maf,
        imputed_calls=imputed,
        imputed_share=imputed / (count * int(called.sum())),
        inbred=bool(homozygous.mean() >= _INBRED_SHARE),
        uncalled_ids=tuple(ids[~called].tolist()),
        poorly_called_ids=tuple(ids[called & (own_calls < count / 2)].tolist()),
    )
    selected = genotypes.of_markers(np.flatnonzero(kept)).of_individuals(np.flatnonzero(called))
    return Markers(selected, mean[kept], mean_heterozygosity[kept], whole, imputed == 0), summary
