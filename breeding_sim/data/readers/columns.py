"""Telling a table's calls from what stands beside them: names, positions, pedigrees and quality scores."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from typing import Literal

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.readers.calls import dosage_number
from breeding_sim.data.readers.grid import Grid
from breeding_sim.data.readers.headings import INDIVIDUAL_HEADINGS, MARKER_HEADINGS
from breeding_sim.data.readers.letters import letter_call
from breeding_sim.data.readers.numbers import MissingCodes

# 0 fits any table: among letters it is no call, or an indel's heterozygote.
Kind = Literal["zero", "homozygote", "number", "letters", "other"]

# Headings, as `heading_key` spells them, of columns that hold no calls.
ANNOTATION = re.compile(
    "fid|pat|mat|sex|phenotype|family|population|group|remarks|notes|comments?|index"
    "|chr|chrom|chromosome|lg|linkagegroup|(chrom|genetic|physical|map|snp)?pos(ition)?(cm|bp|mb)?|bp|cm|mb"
    "|alleles|allele[12ab]|ref|alt|strand|(major|minor)allele|(allele|trimmed)sequence(ref|snp)?|cloneid"
    "|maf|callrate|callfreq|cr|missing(rate|ness)?|het|hets|heterozygosity|h[oe]|hwe|gentrainscore|gcscore"
    "|freq(homref|homsnp|hets)|oneratio(ref|snp)?|(avg)?pic(ref|snp)?|avgcount(ref|snp)|repavg|reproducibility"
)
_NAMING = INDIVIDUAL_HEADINGS | MARKER_HEADINGS
_NO_CALL_NUMBERS = frozenset({-9999, -999, -99, -9, -2, 3, 5, 9, 99, 999})  # which the user must declare
_NUMBER_KINDS: dict[float, Kind] = {0: "zero", -1: "homozygote", 2: "homozygote"}
_SAMPLED_COLUMNS = 200


def naming_column(grid: Grid, known: Container[str]) -> int:
    columns = (at for at, key in enumerate(grid.keys) if key in _NAMING and grid.headings[at] not in known)
    return next(columns, 0)


def has_letters(grid: Grid, skipped: Container[int], missing: MissingCodes) -> bool:
    columns = [at for at in range(len(grid.headings)) if at not in skipped]
    kinds = _kinds(grid, columns[:: 1 + len(columns) // _SAMPLED_COLUMNS], missing)
    if not kinds:  # a file may open with markers that failed throughout
        return any(cells[-1] not in missing for _, cells in grid.first)
    return kinds["letters"] > kinds["number"] + kinds["homozygote"]


def annotation_columns(grid: Grid, known: Container[str]) -> set[int]:
    """Those with a heading such as chrom."""
    return {
        at
        for at, (heading, key) in enumerate(zip(grid.headings, grid.keys, strict=True))
        # A line may well be called Ref.
        if not heading or ((key in _NAMING or ANNOTATION.fullmatch(key)) and heading not in known)
    }


def foreign_columns(
    grid: Grid, skipped: Container[int], known: Container[str], missing: MissingCodes, *, letters: bool
) -> set[int]:
    """Those at either end of the rest whose first cells are mostly something other than calls."""
    columns = [at for at in range(len(grid.headings)) if at not in skipped]
    foreign = set()
    for side in (columns, columns[::-1]):
        for column in side[:_SAMPLED_COLUMNS]:
            if grid.headings[column] in known:
                break
            kinds = _kinds(grid, [column], missing)
            strays = kinds["other"] + (kinds["number"] + kinds["homozygote"] if letters else kinds["letters"])
            if strays > kinds.total() / 2:
                foreign.add(column)
            elif kinds["letters"] or kinds["homozygote"]:  # flags and shares may lie between foreign columns
                break
    # If no column holds calls, the first cell will be named as the fault.
    return foreign if len(foreign) < min(len(columns), _SAMPLED_COLUMNS) else set()


def _kinds(grid: Grid, columns: Iterable[int], missing: MissingCodes) -> Counter[Kind]:
    kinds: Counter[Kind] = Counter()
    for cell, count in Counter(cells[column] for column in columns for _, cells in grid.first).items():
        value = dosage_number(cell, missing)
        if not np.isnan(value) and (call := letter_call(cell)) != ():
            is_number = -1 <= value <= 2 or value in _NO_CALL_NUMBERS
            kind = _NUMBER_KINDS.get(value, "number") if is_number else "letters" if call else "other"
            kinds[kind] += count
    return kinds


def quality_scores(sample: Floats) -> np.ndarray:
    """Which seeming individuals, the rows of `sample`, hold shares where most hold whole calls."""
    fractional = np.mean(sample * 2 % 1 > 0, axis=1)  # a half is a heterozygote between 0 and 1
    is_share = ~((sample < 0) | (sample > 1)).any(axis=1)
    # Among calls from 0 to 1, a few fractions are imputed calls.
    return is_share & (fractional > (0.5 if is_share.all() else 0)) & (np.median(fractional) == 0)
