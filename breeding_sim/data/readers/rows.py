"""Rows of cells from delimited text, a workbook or a data frame. All tables are read through here."""

import csv
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from breeding_sim.data.readers.text_files import open_text, refuse_other_formats
from breeding_sim.data.readers.workbooks import open_workbook
from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError

FileOrFrame: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Row = tuple[int, list[Any]]  # line number and cells; a workbook's or frame's cells keep their types

_Line = TypeVar("_Line")

_HEAD_ROWS = 30  # the header is among this many rows that are no comments
_MOST_COMMENTS = 1000
_LONG_ROW = 20  # cells; decimal commas would add more than one to such a row
_METADATA = ("##", "#%")  # lines of VCF, TASSEL and Axiom that are never a header
_SEPARATORS = ("\t", ";", ",", " ")  # on a tie the first wins, as decimal commas need


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of one table that are not blank, to be read once."""

    origin: str
    rows: Iterator[Row]
    separator: str = ""
    name: str = ""  # in its workbook
    notes: tuple[str, ...] = ()
    may_split_numbers: bool = False  # at a decimal comma

    def head(self) -> list[Row]:
        """Take the rows among which the header is."""
        return _head(self.rows, is_comment)


def is_comment(row: Row) -> bool:
    return text(row[1][0]).startswith("#")


def text(cell: Any) -> str:
    """A cell as the user sees it: no stray spaces, and 101 rather than 101.0."""
    if isinstance(cell, str):
        if cell.isascii() and cell.isprintable() and " " not in cell:  # nearly every cell
            return cell
        return " ".join(unicodedata.normalize("NFC", cell).split())
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


@contextmanager
def open_sheets(source: FileOrFrame, role: str) -> Iterator[list[Sheet]]:
    """Every table of a source. `role` names a data frame in messages."""
    if isinstance(source, pd.DataFrame):
        yield [Sheet(f"The {role} data frame", _filled(_frame_rows(source)))]
        return
    path = Path(source)
    refuse_other_formats(path)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        with open_workbook(path) as pages:
            yield [
                Sheet(f"{path} (sheet {name})", _filled(enumerate(rows, 1)), name=name)
                for name, rows in pages.items()
            ]
        return
    with open_text(path) as file:
        head = _head(file, lambda line: line.startswith("#") or not line.strip())
        if any("\0" in line for line in head):  # binary, or UTF-16 or UTF-32 that was taken for bytes
            raise UnicodeError
        separator = _separator(head)
        notes = [
            f"{path.name} is not UTF-8 and was read as Western European text. "
            "If names look wrong, save it as CSV UTF-8."
        ] * (file.encoding == "cp1252")
        rows = _filled(_split(chain(head, file), separator))
        # Nobody who writes decimal points, or quotes as R does, leaves a decimal comma bare.
        bare = separator == "," and not re.search(r'^"|\d\.\d', "".join(head[-2:]))
        yield [Sheet(str(path), rows, separator, notes=tuple(notes), may_split_numbers=bare)]


def under_header(sheet: Sheet, head: list[Row], at: int) -> tuple[list[str], Iterator[Row]]:
    """The headings in `head[at]`, and the sheet's rows after them, each with a cell for every heading."""
    headings, below = [text(cell) for cell in head[at][1]], head[at + 1 :]
    width = len(headings)
    while width > 1 and not headings[width - 1]:
        width -= 1
    if _has_row_names(sheet, [row[1] for row in below if not is_comment(row)], len(headings), width):
        headings, width = ["", *headings], width + 1

    def rows() -> Iterator[Row]:
        for line, cells in chain(below, sheet.rows):
            if not sheet.separator:
                cells += [None] * (width - len(cells))
            if (len(cells) < width and is_comment((line, cells))) or (
                sheet.separator and cells == head[at][1]
            ):
                continue  # a header comes again where files were joined
            if len(cells) < width or (sheet.separator and any(map(text, cells[len(headings) :]))):
                raise InputError(
                    f"Line {line} of {sheet.origin} has {counted(len(cells), 'cell')}, not {width:,}. "
                    "Look for a lost cell, or for a decimal comma or other separator without quotes."
                )
            del cells[width:]
            yield line, cells

    return headings[:width], rows()


def at_most(limit: int, rows: Iterable[Row], origin: str, noun: str = "rows") -> list[Row]:
    """All of `rows`, which are refused as soon as they pass the limit."""
    if len(taken := list(islice(rows, limit + 1))) > limit:
        raise InputError(f"{origin} has more than {limit:,} {noun}, which is the limit.")
    return taken


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(text, row[1])))


def _head(lines: Iterator[_Line], is_aside: Callable[[_Line], bool]) -> list[_Line]:
    head, asides = [], 0
    for line in lines:
        head.append(line)
        asides += is_aside(line)
        if len(head) - asides == _HEAD_ROWS or asides == _MOST_COMMENTS:
            break
    return head


def _has_row_names(sheet: Sheet, rows: list[list[Any]], cells: int, headings: int) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    if not sheet.separator or any(len(row) != cells + 1 for row in rows):
        return False
    # The cell too many may also come of a last separator, or of a decimal comma.
    return any(row[headings] for row in rows) and (not sheet.may_split_numbers or cells > _LONG_ROW)


def _separator(head: list[str]) -> str:
    """The one of which the most lines have the same number."""
    table = [line for line in head if not line.startswith("#")]
    lines = [re.sub(r'"[^"]*"', "x", line) for line in table or head if not line.startswith(_METADATA)]

    def regular_lines(separator: str) -> int:
        counts = Counter(
            len(line.split()) - 1 if separator == " " else line.count(separator) for line in lines
        )
        return max((number for count, number in counts.items() if count > 0), default=0)

    return max(_SEPARATORS, key=regular_lines)


def _split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    number = 0
    for line in lines:
        number += 1
        if line.startswith(_METADATA):
            continue
        if '"' in line:
            # A quoted cell may span lines. One that is never closed swallows the added last line.
            first = line.strip() if separator == " " else line
            reader = csv.reader(chain([first], lines, ["\0"]), delimiter=separator, skipinitialspace=True)
            cells = next(reader)
            if cells[-1].endswith("\0"):
                raise csv.Error(f"see line {number}")
            yield number, cells
            number += reader.line_num - 1
        else:  # twice as fast as the csv module, which matters at 180,000 columns
            yield number, line.split() if separator == " " else line.rstrip("\n").split(separator)


def _frame_rows(frame: pd.DataFrame) -> Iterator[Row]:
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        # The copy joins a freshly read frame's many blocks, of which pandas would warn.
        frame = frame.copy().reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    yield 0, list(frame.columns)
    step = max(1, 4_000_000 // max(1, frame.shape[1]))
    for start in range(0, len(frame), step):
        yield from enumerate(frame.iloc[start : start + step].to_numpy(dtype=object).tolist(), start + 1)
