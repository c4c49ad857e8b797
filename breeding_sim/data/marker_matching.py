"""Lining up new genotypes with a training panel's markers, by name and alleles."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import MARKER_COLUMNS, Genotypes
from breeding_sim.data.markers import Markers
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

MIN_MATCHED_SHARE = 0.8


@dataclass(frozen=True)
class MarkerMatch:
    """What became of the training markers. Those not matched take the training mean."""

    matched: int
    flipped: int  # of the matched: the new file counts the other allele
    unverified: int  # of the matched: a file names no alleles
    absent: tuple[str, ...]
    mismatched: tuple[str, ...]  # other alleles
    ambiguous: tuple[str, ...]  # several markers with this name and these alleles

    def notes(self) -> list[str]:
        lost = {
            "absent from the new genotypes": self.absent,
            "with other alleles, perhaps of the other strand": self.mismatched,
            "with a name that is not unique": self.ambiguous,
        }
        total = self.matched + sum(map(len, lost.values()))
        notes = [f"Matched {self.matched:,} of the fit's {counted(total, 'marker')}."]
        if self.flipped:
            notes.append(f"Flipped {counted(self.flipped, 'marker')} at which the other allele is counted.")
        if self.unverified:
            notes.append(
                f"Alleles are not named for {counted(self.unverified, 'marker')}; "
                "both files are taken to count the same one."
            )
        return notes + [
            f"Could not use {counted(len(names), 'marker')} {reason}: {listed(names, 5)}."
            for reason, names in lost.items()
            if names
        ]


def match_markers(
    new: Genotypes, training: Markers, *, min_matched: float = MIN_MATCHED_SHARE
) -> tuple[Genotypes, MarkerMatch]:
    """The new individuals at the training markers, counting the training alleles; NaN where unmatched."""
    offered = new.markers[MARKER_COLUMNS].to_numpy().tolist()
    wanted = training.genotypes.markers[MARKER_COLUMNS].to_numpy().tolist()
    by_name, by_position = defaultdict(list), defaultdict(list)
    for index, (name, position, *_) in enumerate(offered):
        by_name[name].append(index)
        by_position[position].append(index)

    source = np.full(len(wanted), -1)
    flip, unverified = np.zeros((2, len(wanted)), dtype=bool)
    absent: list[str] = []
    mismatched: list[str] = []
    ambiguous: list[str] = []
    for marker, (name, position, *alleles) in enumerate(wanted):
        # Positions stand in only where a file has no name: two names at one position may be two assays.
        candidates = by_name.get(name) or (
            by_position.get(position, []) if name == position else by_name.get(position, [])
        )
        flips = {index: _needs_flip(alleles, offered[index][2:]) for index in candidates}
        fitting = [index for index in candidates if flips[index] is not None]
        if len(fitting) > 1:
            fitting = [index for index in fitting if offered[index][1] == position] or fitting
        if len(fitting) == 1:
            source[marker], flip[marker] = fitting[0], flips[fitting[0]]
            unverified[marker] = not (any(alleles) and any(offered[fitting[0]][2:]))
        else:
            (ambiguous if fitting else mismatched if candidates else absent).append(name)
    shared = (source >= 0) & (np.bincount(source + 1)[source + 1] > 1)
    ambiguous += [wanted[marker][0] for marker in np.flatnonzero(shared)]
    source[shared] = -1

    found = source >= 0
    match = MarkerMatch(
        matched=int(found.sum()),
        flipped=int((flip & found).sum()),
        unverified=int((unverified & found).sum()),
        absent=tuple(absent),
        mismatched=tuple(mismatched),
        ambiguous=tuple(ambiguous),
    )
    if not match.matched or match.matched < min_matched * len(wanted):
        raise InputError(
            " ".join([f"Too few markers match: at least {min_matched:.0%} must.", *match.notes()])
        )

    def read(markers: Integers) -> Floats:
        dosages = np.full((len(new.ids), len(markers)), np.nan, dtype=np.float32, order="F")
        if found[markers].any():
            dosages[:, found[markers]] = new.read(source[markers][found[markers]])
        return np.subtract(2, dosages, out=dosages, where=flip[markers])

    aligned = replace(new, markers=training.genotypes.markers, read=read)
    _check_counted_alleles(aligned, training.mean_dosage, unverified & found)
    return aligned, match


def _needs_flip(training: list[str], new: list[str]) -> bool | None:
    """None if the (counted, other) pairs cannot be the same two alleles. An empty allele is unknown."""
    if len({*training, *new} - {""}) > 2:
        return None
    pairs = list(zip(training, new, strict=True))
    if any(ours and ours == theirs for ours, theirs in pairs):
        return False
    crossed = any(ours and ours in new for ours in training)
    return crossed or any(ours and theirs for ours, theirs in pairs)


def _check_counted_alleles(aligned: Genotypes, training_mean: Floats, unverified: np.ndarray) -> None:
    """Without allele names, only frequencies can show that a file counts the other allele."""
    telling = np.flatnonzero(unverified & (np.abs(training_mean - 1) > 0.6))
    reversals = 0
    for block, dosages in aligned.of_markers(telling).blocks():
        side = np.nansum(dosages - 1, axis=0)
        reversals += int((side * (training_mean[telling[block]] - 1) < 0).sum())
    if reversals >= 10 and reversals > 0.35 * len(telling):
        raise InputError(
            f"At {reversals:,} of {len(telling):,} markers with a rare allele in the training data, that "
            "allele is the common one in the new genotypes. The files seem to count different alleles: "
            "code them alike, or give both in a format that names alleles (VCF, PLINK or HapMap)."
        )
