"""VCF, plain or gzipped.

It is read as a table rather than through cyvcf2, which crashes the interpreter on an empty last line.
"""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.genotypes import Genotypes, marker_table, position_name
from breeding_sim.data.limits import check_individuals
from breeding_sim.data.names import check_ids
from breeding_sim.data.readers.calls import CallRows, ParsedCells, gt_dosage
from breeding_sim.data.readers.grid import Grid
from breeding_sim.data.readers.headings import heading_key
from breeding_sim.data.readers.rows import text
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

ANNOTATION_COLUMNS = 9
_MULTIALLELIC = "multi-allelic"
# Minimac puts a site's origin under FILTER.
_PASSED = frozenset({"PASS", ".", "", "GENOTYPED", "GENOTYPED_ONLY"})
_KEEP_FAILED = "To use them, clear the column: bcftools annotate -x FILTER."


def is_vcf(grid: Grid) -> bool:
    return list(map(heading_key, grid.headings[:6])) == ["chrom", "pos", "id", "ref", "alt", "qual"]


def why_unused(cells: list[Any]) -> str:
    """Empty for a site that is read; otherwise its FILTER, or that it is multi-allelic."""
    return _failed_filter(cells[6]) or (_MULTIALLELIC if "," in str(cells[4]) else "")


@cache
def _failed_filter(cell: Any) -> str:
    return "" if _PASSED.issuperset(text(cell).upper().split(";")) else text(cell)


def read_vcf(grid: Grid, max_individuals: int | None) -> Genotypes:
    """ALT is counted. Imputed dosages (DS) are preferred to calls (GT)."""
    origin, ids = grid.origin, grid.headings[ANNOTATION_COLUMNS:]
    check_ids(ids, origin)
    check_individuals(len(ids), max_individuals, origin)
    calls, markers, sites, unused = CallRows(origin), [], _Sites(), Counter[str]()
    for line, row in grid.rows():
        if reason := why_unused(row):
            unused[reason] += 1
            continue
        chromosome, base, name, ref, alt = map(text, row[:5])
        cells, fields = row[ANNOTATION_COLUMNS:], tuple(text(row[ANNOTATION_COLUMNS - 1]).split(":"))
        if "GT" not in fields and "DS" not in fields:
            raise InputError(f"Line {line} of {origin} has neither calls (GT) nor dosages (DS).")
        dosages = sites.dosages(cells if grid.is_text else list(map(text, cells)), fields)
        if (invalid := np.isinf(dosages)).any():
            at = int(invalid.argmax())
            raise InputError(
                f"On line {line} of {origin}, {ids[at]} has '{cells[at]}' at {chromosome}:{base}. Only "
                "diploid or haploid calls of REF and ALT, and dosages from 0 to 2, are read."
            )
        calls.append(dosages)
        markers.append((name, position_name(chromosome, base), alt, ref))
    multiallelic, notes = unused.pop(_MULTIALLELIC, 0), sites.notes()
    if unused and not markers:
        raise InputError(
            f"Every biallelic site of {origin} failed its FILTER ({listed(unused, 3)}). {_KEEP_FAILED}"
        )
    if unused:
        notes.append(
            f"Left out {counted(unused.total(), 'site')} that failed FILTER ({listed(unused, 3)}). "
            f"{_KEEP_FAILED}"
        )
    table = marker_table(markers)
    return Genotypes(
        tuple(ids), table, calls.markers_from_rows, multiallelic=multiallelic, notes=(*grid.notes, *notes)
    )


class _Sites:
    """Turns a site's cells into dosages: NaN where they are missing, infinity where they are invalid."""

    def __init__(self) -> None:
        self._calls = ParsedCells(gt_dosage)
        self._haploid = ParsedCells(lambda cell: float(text(cell) in ("0", "1")))
        self._dosages = ParsedCells(_dosage)
        self._imputed = self._unsupported = 0

    def dosages(self, cells: list[str], fields: tuple[str, ...]) -> Floats:
        if "DS" not in fields:
            return self._calls.floats(self._supported_calls(cells, fields))
        self._imputed += 1
        dosages = self._dosages.floats(_field(cells, fields, "DS"))
        if "GT" not in fields:
            return dosages
        if np.isnan(dosages).any() or _has_haploid(cells):
            calls = _field(cells, fields, "GT")
            haploid = self._haploid.floats(calls) > 0
            # PLINK 2 writes a haploid dosage from 0 to 1, and no call where it is uncertain.
            if haploid.any() and not (dosages[haploid] > 1).any():
                dosages[(haploid | [call == "." for call in calls]) & (dosages <= 1)] *= 2
            dosages = np.where(np.isnan(dosages), self._calls.floats(calls), dosages)
        return dosages

    def _supported_calls(self, cells: list[str], fields: tuple[str, ...]) -> list[str]:
        if not (pattern := _call_pattern(fields)):
            return _field(cells, fields, "GT")
        calls = pattern.findall("\t" + "\t".join(cells))
        self._unsupported += calls.count("")
        return calls

    def notes(self) -> list[str]:
        notes = [f"Used the imputed dosages (DS) of {counted(self._imputed, 'site')}."] * bool(self._imputed)
        if self._unsupported:
            notes.append(
                f"Took {counted(self._unsupported, 'call')} with a read depth of 0, or a failed FT, for "
                "missing. If they were imputed, keep them: bcftools annotate -x ^FORMAT/GT."
            )
        return notes


@cache
def _call_pattern(fields: tuple[str, ...]) -> re.Pattern[str] | None:
    """Finds each cell's GT, or nothing if no read supports it. Imputed calls are phased or have GP."""
    depth = "DP" if "DP" in fields else "AD"
    faults = {depth: r"0(?:,0)*(?![^:\t ])"} if "GP" not in fields else {}
    faults["FT"] = r"(?!PASS|\.)[^:\t]"
    skipped = r":[^:\t]*+"
    unsupported = [
        f"{skipped * (fields.index(field) - 1)}:{fault}" for field, fault in faults.items() if field in fields
    ]
    if fields[0] != "GT" or not unsupported:
        return None
    return re.compile(rf"\t(?:[01/]++(?:{'|'.join(unsupported)})|([^:\t]*))")


def _has_haploid(cells: list[str]) -> bool:
    joined = "".join(cells)
    return joined.count("/") + joined.count("|") != len(cells)


def _field(cells: list[str], fields: tuple[str, ...], field: str) -> list[str]:
    if len(fields) == 1:
        return cells
    if not (at := fields.index(field)):
        return [cell.partition(":")[0] for cell in cells]
    dropped = ":" * at  # trailing fields may be left out
    return [f"{cell}{dropped}".split(":", at + 1)[at] for cell in cells]


def _dosage(cell: str) -> float:
    try:
        return float(cell) if 0 <= float(cell) <= 2 else np.inf
    except ValueError:
        return np.nan if text(cell) in ("", ".") else np.inf
