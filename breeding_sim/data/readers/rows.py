"""Rows of cells from delimited text, a workbook or a data frame. All tables are read through here."""

import csv
import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from breeding_sim.data.readers.text_files import open_text, reading
from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Row = tuple[int, list[Any]]  # line number and cells; a workbook's or frame's cells keep their types

HEAD_ROWS = 30  # the header is among this many rows
_SEPARATORS = ("\t", ";", ",", " ")  # on a tie the first wins, as decimal commas need


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of one table that are not blank, to be read once."""

    origin: str
    rows: Iterator[Row]
    separator: str = ""
    name: str = ""  # in its workbook
    notes: tuple[str, ...] = ()


def text(cell: Any) -> str:
    """A cell as the user sees it: no stray spaces, and 101 rather than 101.0."""
    if isinstance(cell, str):
        return " ".join(unicodedata.normalize("NFC", cell).split())
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


@contextmanager
def open_sheets(source: Source, role: str) -> Iterator[list[Sheet]]:
    """Every table of a source. `role` names a data frame in messages."""
    if isinstance(source, pd.DataFrame):
        yield [Sheet(f"The {role} data frame", _filled(_frame_rows(source)))]
        return
    path = Path(source)
    if path.suffix.lower() in (".xls", ".ods", ".zip", ".rds", ".rdata", ".bcf", ".pgen"):
        raise InputError(
            f"{path}: {path.suffix} files are not read. Convert it to a format that is, such as CSV."
        )
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        with _open_workbook(path) as sheets:
            yield sheets
        return
    with open_text(path) as file:
        head = list(islice(file, HEAD_ROWS))
        if any("\0" in line for line in head):
            raise UnicodeError
        separator = max(_SEPARATORS, key=lambda candidate: _regular_lines(head, candidate))
        notes = [
            f"{path.name} is not UTF-8 and was read as Western European text. "
            "If names look wrong, save it as CSV UTF-8."
        ] * (file.encoding == "cp1252")
        yield [Sheet(str(path), _filled(_split(chain(head, file), separator)), separator, notes=tuple(notes))]


def under_header(sheet: Sheet, head: list[Row], at: int) -> tuple[list[str], Iterator[Row]]:
    """The headings in `head[at]`, and the sheet's rows after them, each with a cell for every heading."""
    headings, below = [text(cell) for cell in head[at][1]], head[at + 1 :]
    # R's write.table gives the column of row names no heading.
    longer = [cells for _, cells in below if len(cells) == len(headings) + 1]
    if sheet.separator in ("\t", " ") and len(longer) == len(below) and any(cells[-1] for cells in longer):
        headings.insert(0, "")
    width = len(headings)
    while width > 1 and not headings[width - 1]:
        width -= 1

    def rows() -> Iterator[Row]:
        for line, cells in chain(below, sheet.rows):
            if not sheet.separator:
                cells += [None] * (width - len(cells))
            if len(cells) < width and text(cells[0]).startswith("#"):
                continue
            if len(cells) < width or (sheet.separator and any(map(text, cells[len(headings) :]))):
                raise InputError(
                    f"Line {line} of {sheet.origin} has {counted(len(cells), 'cell')}, not {width:,}. "
                    "Look for a lost cell, or for a decimal comma or other separator without quotes."
                )
            del cells[width:]
            yield line, cells

    return headings[:width], rows()


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(text, row[1])))


def _regular_lines(lines: list[str], separator: str) -> int:
    """How many lines have the most usual number of this separator, if that is any."""
    bare = (re.sub(r'"[^"]*"', "x", line) for line in lines if not line.startswith("##"))
    counts = Counter(len(line.split()) - 1 if separator == " " else line.count(separator) for line in bare)
    return max((lines for count, lines in counts.items() if count > 0), default=0)


def _split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    number = 0
    for line in lines:
        number += 1
        if line.startswith("##"):
            continue
        if '"' in line:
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


@contextmanager
def _open_workbook(path: Path) -> Iterator[list[Sheet]]:
    import openpyxl  # takes 0.2 s, which users of text files need not wait

    with reading(path), path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and drawings, which are not read
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except KeyError:
            raise InputError(f"{path} is not an Excel workbook.") from None
        sheets = []
        for page in book.worksheets:
            page.reset_dimensions()  # some programs write a wrong size, which would cut the table short
            rows = _filled(enumerate(map(list, page.iter_rows(values_only=True)), 1))
            sheets.append(Sheet(f"{path} (sheet {page.title})", rows, name=page.title))
        yield sheets
