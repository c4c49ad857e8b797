"""Tables of numeric genotypes, with markers in columns or in rows; also PLINK's .raw export."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.genotypes import Genotypes, marker_table
from breeding_sim.data.limits import check_individuals
from breeding_sim.data.names import INDIVIDUAL_HEADINGS, MARKER_HEADINGS, heading_key
from breeding_sim.data.options import Coding, MarkersIn, TableOptions
from breeding_sim.data.readers.calls import CallRows
from breeding_sim.data.readers.numbers import MissingCodes, plain_number
from breeding_sim.data.readers.rows import Row, text
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError

_RAW_HEADINGS = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
_ANNOTATIONS = frozenset(
    {*_RAW_HEADINGS, "family", "population", "group", "remarks", "notes", "comment", "comments"}
    | {"chr", "chrom", "chromosome", "pos", "position", "bp", "cm", "alleles", "ref", "alt", "strand", "maf"}
)
_RANGES: dict[Coding, tuple[int, int]] = {"0/1/2": (0, 2), "-1/0/1": (-1, 1), "0/1": (0, 1)}
_MEANINGS: dict[Coding, str] = {
    "0/1/2": "copies of one allele",
    "-1/0/1": "-1 and 1 are the homozygotes, 0 the heterozygote",
    "0/1": "the two homozygotes of inbred lines",
}


@dataclass(frozen=True)
class Expectations:
    """What the caller knows of the genotypes before they are read."""

    ids: Collection[str] = ()
    markers: Collection[str] = ()
    coding: Coding = "0/1"  # if no value is outside 0 to 1
    max_individuals: int | None = None


class _Values(dict[Any, float]):
    """Each distinct cell is parsed once."""

    def __init__(self, missing: MissingCodes) -> None:
        self._missing = missing

    def __missing__(self, cell: Any) -> float:
        value = plain_number(cell, self._missing)
        if len(self) < 100_000:
            self[cell] = value
        return value


def read_dosage_table(
    origin: str, headings: list[str], rows: Iterator[Row], options: TableOptions, expected: Expectations
) -> Genotypes:
    keys = [heading_key(heading) for heading in headings]
    is_raw = keys[:6] == _RAW_HEADINGS
    label, skipped = _other_columns(headings, keys, expected.ids)
    across = np.delete(np.array(headings, dtype=object), skipped).tolist()
    if not across:
        raise InputError(
            f"{origin} has no columns of genotypes. Separate cells by commas, semicolons or tabs."
        )
    if _are_calls(across):
        raise InputError(f"{origin} has no header: its first row must name the markers or the individuals.")

    # The first rows nearly always settle the orientation, so that too many individuals are refused early.
    def markers_in(down: list[str]) -> MarkersIn | None:
        given = "columns" if is_raw else options.markers_in
        return given or _orientation(keys[label], across, down, expected)

    first = next(rows, None)
    if first is None:
        raise InputError(f"{origin} has a header but no genotypes.")
    likely = markers_in([text(first[1][label])])
    check_individuals(len(across) if likely == "rows" else 0, expected.max_individuals, origin)
    values = _Values(MissingCodes(options.missing_calls))
    calls, down = CallRows(origin), []
    lowest, highest = (np.inf, ""), (-np.inf, "")
    for line, cells in chain([first], rows):
        down.append(text(cells[label]))
        if not down[-1]:
            raise InputError(f"Line {line} of {origin} has no name in its column {headings[label] or 1}.")
        if likely == "columns" and len(down) - 1 == expected.max_individuals and markers_in(down) == likely:
            check_individuals(len(down), expected.max_individuals, origin)
        for column in reversed(skipped):
            del cells[column]
        dosages = np.fromiter(map(values.__getitem__, cells), dtype=np.float32, count=len(cells))
        low, high = np.fmin.reduce(dosages), np.fmax.reduce(dosages)
        if low < lowest[0]:
            lowest = (low, _describe(origin, down[-1], across, cells, dosages == low))
        if high > highest[0]:
            highest = (high, _describe(origin, down[-1], across, cells, dosages == high))
        if low < -1 or high > 2:
            raise InputError(
                f"{(lowest if low < -1 else highest)[1]}. Genotypes must be diploid dosages, from 0 to 2 or "
                "from -1 to 1. If this means no call, declare it (option missing_calls)."
            )
        calls.append(dosages)

    if _are_calls(down):
        raise InputError(f"{origin} has no names: its first column must name the individuals or the markers.")
    orientation = markers_in(down)
    if orientation is None and set(down) == set(across):
        raise InputError(
            f"{origin} has the same names in its header and its first column, like a relationship matrix. "
            "Give one as such (--relationship additive=FILE). For genotypes, say which way round they are "
            "(option markers_in)."
        )
    if orientation is None:
        raise InputError(
            f"Known names occur both in the header and in the first column of {origin}. "
            "Say whether markers are in rows or in columns (option markers_in)."
        )
    coding = _coding("0/1/2" if is_raw else options.coding, lowest, highest, expected.coding)
    ids, names = (down, across) if orientation == "columns" else (across, down)
    read = calls.markers_from_columns if orientation == "columns" else calls.markers_from_rows
    notes = [f"Read the genotypes with markers in {orientation}, coded {coding} ({_MEANINGS[coding]})."]
    if ignored := [headings[at] for at in skipped if at != label and headings[at] and not is_raw]:
        notes.append(f"Ignored these columns of the genotypes: {listed(ignored)}.")
    markers = _raw_markers(names, origin) if is_raw else [(name, "", "", "") for name in names]
    return Genotypes(tuple(ids), marker_table(markers), _as_dosages(read, coding), coding, notes=tuple(notes))


def _other_columns(headings: list[str], keys: list[str], ids: Collection[str]) -> tuple[int, list[int]]:
    """The column that names the rows, and all columns that hold no genotypes."""
    naming = INDIVIDUAL_HEADINGS | MARKER_HEADINGS
    other = naming | _ANNOTATIONS
    skipped = [
        column
        for column, (heading, key) in enumerate(zip(headings, keys, strict=True))
        if not heading or (key in other and heading not in ids)  # a line may well be called Ref
    ]
    label = next((column for column in skipped if keys[column] in naming), 0)
    return label, sorted({label, *skipped})


def _are_calls(names: list[str]) -> bool:
    return len(names) > 3 and set(names) <= {"-1", "0", "1", "2", "NA"}


def _describe(origin: str, name: str, across: Sequence[str], cells: list[Any], found: np.ndarray) -> str:
    column = int(found.argmax())
    return f"In {origin}, {name} has '{text(cells[column])}' under {across[column]}"


def _orientation(corner: str, across: list[str], down: list[str], expected: Expectations) -> MarkersIn | None:
    def known(ids: list[str], markers: list[str]) -> int:
        return len(set(ids).intersection(expected.ids)) + len(set(markers).intersection(expected.markers))

    in_columns, in_rows = known(down, across), known(across, down)
    if in_rows and not in_columns:
        return "rows"
    if in_columns and not in_rows:
        return "columns"
    # Either nothing is known, or both sides are numbered and so share names by chance.
    if corner in MARKER_HEADINGS:
        return "rows"
    return "columns" if corner in INDIVIDUAL_HEADINGS or not in_rows else None


def _coding(
    declared: Coding | None, lowest: tuple[float, str], highest: tuple[float, str], if_unclear: Coding
) -> Coding:
    if declared:
        for value, where in (lowest, highest):
            if where and not _RANGES[declared][0] <= value <= _RANGES[declared][1]:
                raise InputError(f"{where}, which is outside the coding {declared}.")
        return declared
    if lowest[0] < 0 and highest[0] > 1:
        raise InputError(
            f"{lowest[1]}. {highest[1]}. That is neither 0/1/2 nor -1/0/1 coding. "
            "If -1 means no call, declare it (option missing_calls)."
        )
    return "-1/0/1" if lowest[0] < 0 else "0/1/2" if highest[0] > 1 else if_unclear


def _as_dosages(read: Callable[..., Floats], coding: Coding) -> Callable[..., Floats]:
    low, high = _RANGES[coding]
    return read if coding == "0/1/2" else lambda markers: (read(markers) - low) * (2 / (high - low))


def _raw_markers(names: list[str], origin: str) -> list[tuple[str, str, str, str]]:
    """PLINK appends the counted allele, and on request the other: snp1_A or snp1_A(/G)."""
    pattern, markers = re.compile(r"(.+)_([^_(]+)(?:\(/(.+)\))?"), []
    for name in names:
        if name.endswith("_HET"):
            raise InputError(f"{origin} has dominance columns such as {name}. Export it with A, not AD.")
        found = pattern.fullmatch(name)
        markers.append((found[1], "", found[2], found[3] or "") if found else (name, "", "", ""))
    return markers
