"""Tables whose headings are not known beforehand: genotypes and relationship matrices."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, dropwhile, islice
from typing import Any, Self

from breeding_sim.data.readers.headings import INDIVIDUAL_HEADINGS, MARKER_HEADINGS, heading_key
from breeding_sim.data.readers.rows import (
    FileOrFrame,
    Row,
    Sheet,
    is_comment,
    open_sheets,
    text,
    under_header,
)
from breeding_sim.errors import InputError

_SAMPLED_CELLS = 200
_FIRST_ROWS = 20
_CORNERS = INDIVIDUAL_HEADINGS | MARKER_HEADINGS | {"chrom"}
# Illumina's and LGC's reports open so, and their calls follow a row that says Data.
_SECTIONED = re.compile(r"\[Header\]|(KBiosciences?|LGC.*) genotyping report", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Grid:
    origin: str
    headings: list[str]
    first: list[Row]  # may be looked at freely
    rest: Iterator[Row]
    above: list[Row]  # the titles
    notes: tuple[str, ...]
    is_text: bool  # a workbook's or frame's cells need not be

    @cached_property
    def keys(self) -> list[str]:
        return list(map(heading_key, self.headings))

    def rows(self) -> Iterator[Row]:
        """To be read once."""
        return chain(self.first, self.rest)

    def reshaped(self, headings: list[str], rows: Iterable[Row], *notes: str) -> Self:
        rest = iter(rows)
        first = list(islice(rest, _FIRST_ROWS))
        return replace(self, headings=headings, first=first, rest=rest, notes=(*self.notes, *notes))


@contextmanager
def open_grid(source: FileOrFrame, role: str) -> Iterator[Grid]:
    """The widest sheet, under its header."""
    with open_sheets(source, role) as sheets:
        heads = {sheet: _head(sheet) for sheet in sheets}
        sheet = max(sheets, key=lambda sheet: max(map(_filled_cells, heads[sheet]), default=0))
        if not (head := heads.pop(sheet)):
            raise InputError(f"{sheet.origin} is empty.")
        at = _header_row(head)
        if _is_shifted(head[at][1], [row[1] for row in head[at + 1 :] if not is_comment(row)]):
            head[at][1].insert(0, "")
        empty = Grid(sheet.origin, [], [], iter(()), head[:at], sheet.notes, is_text=bool(sheet.separator))
        yield empty.reshaped(*under_header(sheet, head, at))


def _head(sheet: Sheet) -> list[Row]:
    head = sheet.head()
    if head and _SECTIONED.fullmatch(text(head[0][1][0])):
        rows = chain(head, sheet.rows)
        if any(heading_key(text(cells[0])) == "data" for _, cells in rows):
            return list(islice(rows, len(head)))
    return head


def _filled_cells(row: Row) -> int:
    return sum(bool(text(cell)) for cell in row[1][:_SAMPLED_CELLS])


def _is_shifted(header: list[Any], rows: list[list[Any]]) -> bool:
    """R's header without a cell above the row names, which a spreadsheet pads at the wrong end."""
    names = list(dropwhile(lambda cell: not text(cell), reversed(header)))
    if not rows or not text(header[0]) or heading_key(text(header[0])) in _CORNERS or len(names) < 2:
        return False
    return all(len(cells) > len(names) and 0 < len(text(cells[len(names)])) <= 3 for cells in rows)


def _header_row(head: list[Row]) -> int:
    """Titles fill few cells. Rows of plates and wells fill many, but lack a heading such as marker or id."""
    most = max(map(_filled_cells, [row for row in head if not is_comment(row)] or head))
    wide = [
        at
        for at, row in enumerate(head)
        if _filled_cells(row) > most / 2 and not (is_comment(row) and len(row[1]) < len(head[-1][1]) - 1)
    ]
    corners = {at: next(filter(None, map(text, head[at][1]))) for at in wide}
    headed = [at for at in wide if heading_key(corners[at]) in _CORNERS]
    return (headed or [at for at in wide if corners[at] != "*"] or [0])[0]
