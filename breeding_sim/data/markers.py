"""The markers that enter a model: filtered, imputed and centred."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy import special

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.marker_reach import MarkerReach
from breeding_sim.data.relationships import MarkerTerm
from breeding_sim.data.wording import counted, listed
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError

if TYPE_CHECKING:  # numba is slow to import
    from breeding_sim.data.packed import PackedCalls

# An individual is inbred with less than this fraction of the Hardy-Weinberg heterozygosity.
_INBRED_HETEROZYGOSITY = 0.25
_HYBRID_HETEROZYGOSITY = 0.15  # the same fraction, in an F1 of close relatives
_LEAST_INBRED_SHARE = 0.95  # of an inbred panel


def heterozygosity(dosages: Floats) -> Floats:
    """1 for a heterozygote, 0 for either homozygote, and linear between them."""
    return 1 - np.abs(dosages - 1)


@dataclass(frozen=True, eq=False, repr=False)
class Markers(Displayed):
    """Genotypes at the kept markers, with the means that centre and impute them."""

    genotypes: Genotypes
    """The calls. `genotypes.markers` is a table of the markers' names and alleles."""
    mean_dosage: Floats
    """Each marker's mean dosage."""
    mean_heterozygosity: Floats
    whole: bool  # every call is 0, 1, 2 or missing
    complete: bool  # no call is missing
    inbred: bool = False  # heterozygous calls are strays, which show no dominance

    def of_markers(self, columns: Integers) -> Self:
        return replace(
            self,
            genotypes=self.genotypes.of_markers(columns),
            mean_dosage=self.mean_dosage[columns],
            mean_heterozygosity=self.mean_heterozygosity[columns],
        )

    def as_heterozygosity(self) -> Self:
        """Markers whose additive codes are the dominance codes of these."""
        read = self.genotypes.read
        genotypes = replace(self.genotypes, read=lambda columns: heterozygosity(read(columns)))
        return replace(self, genotypes=genotypes, mean_dosage=self.mean_heterozygosity)

    def possible_terms(self, terms: Collection[str]) -> set[str]:
        """These genetic terms and additive, if there is any, but not the dominance of inbred lines."""
        wanted = {"additive", *terms} if terms else set()
        return wanted - {"dominance"} if self.inbred else wanted

    @property
    def vanraden_divisor(self) -> float:
        """2 Σ p(1 − p)."""
        return float(np.sum(self.mean_dosage * (1 - self.mean_dosage / 2)))

    @cached_property
    def reach(self) -> MarkerReach:
        return MarkerReach.of(self)

    @cached_property
    def packed(self) -> "PackedCalls":
        """For calls that are `whole`. Simulated ones are packed from the start."""
        from breeding_sim.data.packed import PackedCalls

        read = self.genotypes.read
        return read if isinstance(read, PackedCalls) else PackedCalls.of(self.genotypes)

    def codes(self, term: MarkerTerm = "additive") -> Iterator[tuple[slice, Floats]]:
        """Blocks of consecutive markers, each with its centred codes for `term`, individuals × markers."""
        for block, dosages in self.genotypes.blocks():
            yield block, self.centre(dosages, block, term)

    def matrix(self, term: MarkerTerm = "additive") -> Floats:
        """All the centred codes for `term` at once: dosages for `additive`, or heterozygosity for
        `dominance`.
        """
        return np.hstack([codes for _, codes in self.codes(term)])

    def centre(self, dosages: Floats, block: slice, term: MarkerTerm) -> Floats:
        """Codes of any individuals at a block of these markers. A missing call takes the mean: zero."""
        if term == "additive":
            codes = dosages - self.mean_dosage[block]
        else:
            codes = heterozygosity(dosages) - self.mean_heterozygosity[block]
        np.copyto(codes, 0.0, where=np.isnan(dosages))
        return codes

    def _headline(self) -> str:
        return f"{len(self.mean_dosage):,} markers of {len(self.genotypes.ids):,} individuals"

    def _table(self) -> pd.DataFrame:
        return self.genotypes.markers.assign(mean_dosage=self.mean_dosage)


@dataclass(frozen=True)
class MarkerSummary:
    """What became of a genotype file's markers. The first six counts add up to the file's."""

    kept: int
    multiallelic: int
    never_called: int
    monomorphic: int
    seldom_called: int
    rare: int
    min_maf: float
    imputed_calls: int
    imputed_share: float
    inbred: bool
    uncalled_ids: tuple[str, ...]  # left out: no call at any kept marker
    seldom_called_ids: tuple[str, ...]  # left out by the filter on call rates
    poorly_called_ids: tuple[str, ...]  # kept, with most calls imputed

    def notes(self) -> list[str]:
        dropped = {
            "multi-allelic": self.multiallelic,
            "never called": self.never_called,
            "monomorphic": self.monomorphic,
            "below the least call rate": self.seldom_called,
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
        if self.seldom_called_ids:
            notes.append(f"Left out individuals below the least call rate: {listed(self.seldom_called_ids)}.")
        if self.poorly_called_ids:
            notes.append(
                f"Most calls are missing for {listed(self.poorly_called_ids)}, "
                "whose values are therefore nearer the mean and less certain."
            )
        return notes


def select_markers(
    genotypes: Genotypes,
    *,
    min_maf: float = 0.0,
    min_marker_call_rate: float = 0.0,
    min_individual_call_rate: float = 0.0,
) -> tuple[Markers, MarkerSummary]:
    """Keep the markers that vary and pass the filters. Individuals are filtered first, as in PLINK."""
    genotypes, seldom_called_ids = _well_called(genotypes, min_individual_call_rate)
    individuals, total = len(genotypes.ids), len(genotypes.markers)
    calls, mean, mean_heterozygosity = np.zeros((3, total))
    varies, usable, kept = np.zeros((3, total), dtype=bool)
    own_calls, own_heterozygosity = np.zeros((2, individuals))
    whole = True
    for block, dosages in genotypes.thin_blocks():
        missing = np.isnan(dosages)
        varies[block] = np.fmax.reduce(dosages, axis=0) > np.fmin.reduce(dosages, axis=0)
        np.copyto(dosages, 0, where=missing)
        heterozygous = heterozygosity(dosages)
        calls[block] = individuals - np.count_nonzero(missing, axis=0)
        divisor = np.maximum(calls[block], 1)
        mean[block] = dosages.sum(axis=0, dtype=float) / divisor
        mean_heterozygosity[block] = heterozygous.sum(axis=0, dtype=float) / divisor
        usable[block] = varies[block] & (calls[block] / individuals >= min_marker_call_rate)
        # The margin keeps a marker exactly at the threshold, whichever allele is counted.
        kept[block] = usable[block] & (1 - np.abs(mean[block] - 1) >= 2 * min_maf - 1e-7)
        own_calls += np.count_nonzero(~missing & kept[block], axis=1)
        own_heterozygosity += heterozygous @ kept[block].astype(np.float32)
        whole = whole and np.array_equal(dosages, np.rint(dosages))
    if not kept.any():
        cause = f"reaches a call rate of {min_marker_call_rate:g}" if varies.any() else "varies"
        cause = f"reaches a minor allele frequency of {min_maf:g}" if usable.any() else cause
        raise InputError(f"None of the {counted(total, 'biallelic marker')} {cause}.")

    count, called, ids = int(kept.sum()), own_calls > 0, np.array(genotypes.ids)
    expected = float(np.mean(mean[kept] * (1 - mean[kept] / 2)))
    imputed = int((count - own_calls[called]).sum())
    summary = MarkerSummary(
        kept=count,
        multiallelic=genotypes.multiallelic,
        never_called=int((calls == 0).sum()),
        monomorphic=int(((calls > 0) & ~varies).sum()),
        seldom_called=int((varies & ~usable).sum()),
        rare=int((usable & ~kept).sum()),
        min_maf=min_maf,
        imputed_calls=imputed,
        imputed_share=imputed / (count * int(called.sum())),
        inbred=_all_inbred(own_heterozygosity[called], own_calls[called], expected),
        uncalled_ids=tuple(ids[~called].tolist()),
        seldom_called_ids=seldom_called_ids,
        poorly_called_ids=tuple(ids[called & (own_calls < count / 2)].tolist()),
    )
    selected = genotypes.of_markers(np.flatnonzero(kept)).of_individuals(np.flatnonzero(called))
    markers = Markers(selected, mean[kept], mean_heterozygosity[kept], whole, imputed == 0, summary.inbred)
    return markers, summary


def _well_called(genotypes: Genotypes, least_rate: float) -> tuple[Genotypes, tuple[str, ...]]:
    """The individuals that reach this call rate at the markers that anyone has, and the others' ids."""
    if not least_rate:
        return genotypes, ()
    calls, working_markers = np.zeros(len(genotypes.ids)), 0
    for _, dosages in genotypes.thin_blocks():
        called = ~np.isnan(dosages)
        calls += np.count_nonzero(called, axis=1)
        working_markers += int(called.any(axis=0).sum())
    rates = calls / max(working_markers, 1)
    if not (passes := rates >= least_rate).any():
        raise InputError(
            f"No individual reaches a call rate of {least_rate:g}; the best is {rates.max():.3g}."
        )
    return genotypes.of_individuals(np.flatnonzero(passes)), tuple(np.array(genotypes.ids)[~passes].tolist())


def _all_inbred(heterozygous: Floats, calls: Floats, expected: float) -> bool:
    """From each individual's counts. One hybrid is enough to say no, or it would lose its heterosis."""
    inbred = heterozygous < _INBRED_HETEROZYGOSITY * expected * calls
    if inbred.mean() < _LEAST_INBRED_SHARE:
        return False
    stray_rate = (heterozygous[inbred].sum() + 1) / calls[inbred].sum()
    # The chance of at least so many stray calls, which are Poisson.
    suspect = heterozygous >= _HYBRID_HETEROZYGOSITY * expected * calls
    chances = special.gammainc(heterozygous[suspect], stray_rate * calls[suspect])
    return bool(np.all(chances > 1e-4 / len(calls)))
