"""How each program lays out a table of calls. `call_table` reads them all."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any

from breeding_sim.data.genotypes import MarkerRow, position_name
from breeding_sim.data.names import plink_ids
from breeding_sim.data.options import Coding, MarkersIn
from breeding_sim.data.readers import dart
from breeding_sim.data.readers.grid import Grid
from breeding_sim.data.readers.headings import INDIVIDUAL_HEADINGS
from breeding_sim.data.readers.long_calls import allele_columns, widened
from breeding_sim.data.readers.rows import text
from breeding_sim.errors import InputError

Labels = Sequence[str]  # a row's name and its further `Layout.labels`; or a heading alone


@dataclass(frozen=True)
class Expectations:
    """What the caller knows of the genotypes before they are read."""

    ids: Collection[str] = ()
    markers: Collection[str] = ()
    coding: Coding | None = None  # of the training genotypes, if these are candidates
    alleles: Collection[str] = ()  # likewise
    max_individuals: int | None = None


@dataclass(frozen=True)
class Layout:
    """Whatever is left as None is told from the table."""

    name: str
    grid: Grid
    markers_in: MarkersIn | None = None
    coding: Coding | None = None  # of numbers; only with it do they count the allele that `marker` names
    no_calls: tuple[str, ...] = ()
    labels: tuple[int, ...] | None = None  # the columns that describe a row, its name first
    leading: int | None = None  # how many columns come before the calls, which then run to the end
    marker: Callable[[Labels], MarkerRow] | None = None
    ids: Callable[[list[Labels]], tuple[tuple[str, ...], tuple[str, ...]]] | None = None  # with notes


def layout_of(grid: Grid, expected: Expectations) -> Layout:
    layouts = (
        _hapmap,
        _plink_raw,
        _plink_traw,
        _dart,
        _axiom,
        _long,
        _genome_studio,
        _digit_strings,
        _rqtl,
        _tassel,
    )
    return next(filter(None, (layout(grid, expected) for layout in layouts)), Layout("a table", grid))


def stated_alleles(written: str) -> tuple[str, str]:
    """The counted and the other allele of `A/G` or `[A/G]`."""
    other, _, counted = written.strip("[]").partition("/")
    return counted, other


def _hapmap(grid: Grid, _: Expectations) -> Layout | None:
    if grid.keys[:2] != ["rs", "alleles"] or grid.keys[4:5] != ["strand"]:
        return None

    def marker(labels: Labels) -> MarkerRow:
        return labels[0], position_name(*labels[2:]), *stated_alleles(labels[1])

    return Layout("HapMap", grid, "rows", labels=(0, 1, 2, 3), leading=11, marker=marker)


def _plink_raw(grid: Grid, _: Expectations) -> Layout | None:
    if grid.keys[:6] != ["fid", "iid", "pat", "mat", "sex", "phenotype"]:
        return None
    pattern = re.compile(r"(.+)_([^_(]+)(?:\(/(.+)\))?")  # snp1_A, or on request snp1_A(/G)

    def marker(labels: Labels) -> MarkerRow:
        if (name := labels[0]).endswith("_HET"):
            raise InputError(f"{grid.origin} has dominance columns such as {name}. Export it with A, not AD.")
        found = pattern.fullmatch(name)
        return (found[1], "", found[2], found[3] or "") if found else (name, "", "", "")

    def ids(rows: list[Labels]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return plink_ids([family for _, family in rows], [name for name, _ in rows])

    return Layout("PLINK's .raw", grid, "columns", "0/1/2", labels=(1, 0), leading=6, marker=marker, ids=ids)


def _plink_traw(grid: Grid, expected: Expectations) -> Layout | None:
    if grid.keys[:6] != ["chr", "snp", "cm", "pos", "counted", "alt"]:
        return None

    def marker(labels: Labels) -> MarkerRow:
        return labels[0], position_name(labels[1], labels[2]), labels[3], labels[4]

    def split(joined: str) -> tuple[str, str]:
        """FID_IID, either of which may hold underscores itself."""
        pairs = [(joined[: mark.start()], joined[mark.end() :]) for mark in re.finditer("_", joined)]
        return max(
            pairs, key=lambda pair: (pair[0] == pair[1], pair[1] in expected.ids), default=("", joined)
        )

    def ids(headings: list[Labels]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        joined = tuple(labels[0] for labels in headings)
        if any(name in expected.ids for name in joined):
            return joined, ()
        return plink_ids(*zip(*map(split, joined), strict=True))

    return Layout(
        "PLINK's .traw", grid, "rows", "0/1/2", labels=(1, 0, 3, 4, 5), leading=6, marker=marker, ids=ids
    )


def _dart(grid: Grid, _: Expectations) -> Layout | None:
    if (label := dart.marker_column(grid)) is None:
        return None
    layout = Layout(dart.REPORT, grid, "rows", labels=(label,), leading=dart.leading_columns(grid))
    if dart.has_two_rows(grid, label):
        joined = grid.reshaped(grid.headings, dart.joined_rows(grid, label))
        return replace(layout, name="a two-row DArT report", grid=joined, coding="0/1/2", marker=dart.marker)
    return replace(layout, coding="dart", marker=dart.marker) if dart.is_whole(grid, label) else layout


def _axiom(grid: Grid, _: Expectations) -> Layout | None:
    if grid.keys[0] != "probesetid":
        return None
    grid = _only_columns(grid, 0, r"(.+\.CEL.*)")
    # -2 is an off-target variant.
    return Layout(
        "Axiom calls",
        grid,
        "rows",
        "0/1/2",
        no_calls=("-1", "-2"),
        marker=lambda labels: (labels[0], "", "B", "A"),
    )


def _long(grid: Grid, expected: Expectations) -> Layout | None:
    if not (columns := allele_columns(grid, prefer_ab="B" in expected.alleles)):
        return None
    name = f"one line for each call, by {' and '.join(grid.headings[column] for column in columns[2:])}"
    return Layout(name, widened(grid, columns, expected.max_individuals), "columns", labels=(0,), leading=1)


def _genome_studio(grid: Grid, _: Expectations) -> Layout | None:
    if "name" not in grid.keys or not any(heading.endswith(".GType") for heading in grid.headings):
        return None
    return Layout(
        "GenomeStudio's table", _only_columns(grid, grid.keys.index("name"), r"(.+)\.GType"), "rows"
    )


def _digit_strings(grid: Grid, _: Expectations) -> Layout | None:
    """An id and then all calls as one string, of digits or of dosages such as 1.95."""
    calls = re.compile(r"\d{10,}|(?:\d\.\d\d){3,}")
    if (
        len(grid.headings) > 3
        or not grid.first
        or not all(calls.fullmatch(text(row[-1])) for _, row in grid.first)
    ):
        return None
    headless = [(grid.first[0][0] - 1, grid.headings)] if calls.fullmatch(grid.headings[-1]) else []
    width, length = 4 if "." in text(grid.first[0][1][-1]) else 1, len(text(grid.first[0][1][-1]))

    def cells(line: int, name: Any, digits: str) -> list[Any]:
        if len(digits) != length:
            raise InputError(
                f"Line {line} of {grid.origin} has {len(digits):,} characters of calls, not {length:,}."
            )
        return [name, *(digits if width == 1 else re.findall("....", digits))]

    # The count is part of each name, so that a file of other markers cannot match by mere order.
    names = [f"snp{number + 1}_of_{length // width}" for number in range(length // width)]
    rows = ((line, cells(line, row[0], text(row[-1]))) for line, row in chain(headless, grid.rows()))
    return Layout(
        "BLUPF90's SNP file",
        grid.reshaped(["id", *names], rows),
        "columns",
        "0/1/2",
        no_calls=("5", "9"),
        labels=(0,),
        leading=1,
    )


def _rqtl(grid: Grid, expected: Expectations) -> Layout | None:
    """Chromosomes, and perhaps positions, follow the markers' names. Phenotypes have none."""
    label = next((at for at, key in enumerate(grid.keys) if key in INDIVIDUAL_HEADINGS), 0)
    if not grid.first:
        return None
    top = list(map(text, grid.first[0][1]))
    leading = next(at for at, cell in enumerate([*top, "end"]) if cell)
    runs = [chromosome for chromosome, _ in groupby(top[leading:])]
    if label < leading < len(top) and {"", "-"}.isdisjoint(runs) and len(set(runs)) > len(runs) / 4:
        unnamed = 2 if grid.first[1:] and not text(grid.first[1][1][label]) else 1
        rows = chain(grid.first[unnamed:], grid.rest)
        return Layout(
            "R/qtl's csv", grid.reshaped(grid.headings, rows), "columns", labels=(label,), leading=leading
        )
    is_rotated = (
        any(name in expected.ids for name in grid.headings) or text(grid.first[-1][1][0]) in expected.markers
    )
    if (
        is_rotated
        and grid.keys[0] in INDIVIDUAL_HEADINGS
        and grid.headings[1:2] == [""]
        and text(grid.first[-1][1][1])
    ):
        markers = (row for row in grid.rows() if text(row[1][1]))
        return Layout("R/qtl's csvr", grid.reshaped(grid.headings, markers), "rows")
    return None


def _tassel(grid: Grid, _: Expectations) -> Layout | None:
    return Layout("TASSEL's numeric genotypes", grid, "columns") if grid.headings[0] == "<Marker>" else None


def _only_columns(grid: Grid, label: int, pattern: str) -> Grid:
    """If any headings match, those columns under the pattern's group, after the `label`."""
    names = {
        at: found[1]
        for at, heading in enumerate(grid.headings)
        if (found := re.fullmatch(pattern, heading, re.I))
    }
    if len(names) in (0, len(grid.headings) - 1) and label == 0:
        return grid
    rows = ((line, [cells[label], *map(cells.__getitem__, names)]) for line, cells in grid.rows())
    return grid.reshaped(["marker", *names.values()], rows)
