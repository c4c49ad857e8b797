"""Lining up new genotypes with a training panel's markers, by name and alleles."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.counted_alleles import CountedAllele, check_counted_alleles
from breeding_sim.data.genotypes import MARKER_COLUMNS, Genotypes
from breeding_sim.data.markers import Markers
from breeding_sim.data.names import respelt
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

MIN_MATCHED_SHARE = 0.8
_MOST_ON_OTHER_STRAND = 0.02  # of the markers that can show it; a few are errors of annotation
_MERE_LABELS = ({"A", "B"}, {"1", "2"})  # which each file may give to either allele
_OTHER_STRAND = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class MarkerMatch:
    """What became of the training markers. Those not matched count as missing calls."""

    matched: int
    flipped: int  # of the matched: the new file counts the other allele
    unverified: int  # of the matched: a file names no alleles
    absent: tuple[str, ...]  # or without any call
    mismatched: tuple[str, ...]  # other alleles
    ambiguous: tuple[str, ...]  # several markers with this name and these alleles, or an unknown strand

    def notes(self) -> list[str]:
        lost = {
            "absent from the new genotypes, or never called there": self.absent,
            "with other alleles, perhaps of the other strand": self.mismatched,
            "with a name that is not unique, or alleles that hide the strand": self.ambiguous,
        }
        total = self.matched + sum(map(len, lost.values()))
        notes = [f"Matched {self.matched:,} of the fit's {counted(total, 'marker')}."]
        if self.flipped:
            notes.append(f"Flipped {counted(self.flipped, 'marker')} at which the other allele is counted.")
        return notes + [
            f"Could not use {counted(len(names), 'marker')} {reason}: {listed(names, 5)}."
            for reason, names in lost.items()
            if names
        ]


def match_markers(
    new: Genotypes,
    training: Markers,
    *,
    min_matched: float = MIN_MATCHED_SHARE,
    counted_allele: CountedAllele | None = None,
) -> tuple[Genotypes, MarkerMatch]:
    """The new individuals at the training markers, counting the training alleles; NaN where unmatched.

    Where a file names no alleles, `counted_allele` says which the new one counts, or the data must show it.
    """
    wanted = training.genotypes.markers
    source, flip, unverified, fate = _pair_up(new, training.genotypes)
    mean_dosage = np.full(len(wanted), np.nan)
    mean_dosage[source >= 0] = _mean_dosages(new.of_markers(source[source >= 0]))
    fate[(fate == "matched") & np.isnan(mean_dosage)] = "absent"
    found = fate == "matched"
    unverified &= found
    flip = found & (flip ^ (unverified & (counted_allele == "other")))
    lost = {why: tuple(wanted["name"][fate == why]) for why in ("absent", "mismatched", "ambiguous")}
    match = MarkerMatch(int(found.sum()), int(flip.sum()), int(unverified.sum()), **lost)
    if not match.matched or match.matched < min_matched * len(wanted):
        rule = f"Too few markers match: at least {min_matched:.0%} must (option min_matched)."
        near = respelt(set(match.absent), set(new.markers["name"]) - set(wanted["name"]))
        hints = [f"Their names in the fit and the new file {near}. Write them alike."] if near else []
        raise InputError(" ".join([rule, *match.notes(), *hints]))

    def read(markers: Integers) -> Floats:
        dosages = np.full((len(new.ids), len(markers)), np.nan, dtype=np.float32, order="F")
        if found[markers].any():
            dosages[:, found[markers]] = new.read(source[markers][found[markers]])
        return np.subtract(2, dosages, out=dosages, where=flip[markers])

    aligned = replace(new, markers=wanted, read=read)
    if counted_allele is None and unverified.any():
        check_counted_alleles(
            aligned, np.where(flip, 2 - mean_dosage, mean_dosage), training, np.flatnonzero(unverified)
        )
    return aligned, match


def _pair_up(new: Genotypes, training: Genotypes) -> tuple[Integers, np.ndarray, np.ndarray, np.ndarray]:
    """Each training marker's new column or -1, whether to flip it, whether that is a guess, and its fate."""
    offered, wanted = (side.markers[MARKER_COLUMNS].to_numpy().tolist() for side in (new, training))
    by_name, by_position = defaultdict(list), defaultdict(list)
    for index, (name, position, *_) in enumerate(offered):
        by_name[name].append(index)
        by_position[position].append(index)

    source, fate = np.full(len(wanted), -1), np.full(len(wanted), "matched", dtype=object)
    flip, unverified, hides_strand, other_strand = np.zeros((4, len(wanted)), dtype=bool)
    for marker, (name, position, *alleles) in enumerate(wanted):
        # Positions stand in only where a file has no name: two names at one position may be two assays.
        candidates = by_name.get(name) or (
            by_position.get(position, []) if name == position else by_name.get(position, [])
        )
        flips = {index: _needs_flip(alleles, offered[index][2:]) for index in candidates}
        fitting = [index for index in candidates if flips[index] is not None]
        if len(fitting) > 1:
            fitting = [index for index in fitting if offered[index][1] == position] or fitting
        complement = {allele.translate(_OTHER_STRAND) for allele in alleles}
        if len(fitting) == 1:
            source[marker], flip[marker] = fitting[0], flips[fitting[0]]
            unnamed = not (any(alleles) and any(offered[fitting[0]][2:]))
            unverified[marker] = unnamed or set(alleles) in _MERE_LABELS
            hides_strand[marker] = set(alleles) in ({"A", "T"}, {"C", "G"})
        else:
            fate[marker] = "ambiguous" if fitting else "mismatched" if candidates else "absent"
            other_strand[marker] = not fitting and any(set(offered[i][2:]) == complement for i in candidates)
    fate[(source >= 0) & (np.bincount(source + 1)[source + 1] > 1)] = "ambiguous"
    # At A/T and C/G markers the other strand looks like the other allele.
    if other_strand.sum() > max(2, _MOST_ON_OTHER_STRAND * np.sum(~hides_strand)):
        fate[hides_strand] = "ambiguous"
    return source, flip, unverified, fate


def _needs_flip(training: list[str], new: list[str]) -> bool | None:
    """None if the (counted, other) pairs cannot be the same two alleles. An empty allele is unknown."""
    if len({*training, *new} - {""}) > 2:
        return None
    pairs = list(zip(training, new, strict=True))
    if any(ours and ours == theirs for ours, theirs in pairs):
        return False
    crossed = any(ours and ours in new for ours in training)
    return crossed or any(ours and theirs for ours, theirs in pairs)


def _mean_dosages(genotypes: Genotypes) -> Floats:
    """NaN at a marker without any call."""
    means = np.empty(len(genotypes.markers))
    for block, dosages in genotypes.thin_blocks():
        called = ~np.isnan(dosages)
        with np.errstate(invalid="ignore"):
            means[block] = dosages.sum(axis=0, where=called, dtype=float) / np.count_nonzero(called, axis=0)
    return means
