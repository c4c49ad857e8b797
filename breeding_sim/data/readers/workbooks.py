"""The cells of an Excel workbook as its user sees them, merged cells and formulas included."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from breeding_sim.data.readers.text_files import reading
from breeding_sim.errors import InputError

# Stands in such a cell, so that only a column that is used stops the run.
UNCOMPUTED = "a formula without a stored value"

# openpyxl's streaming reader shows neither merged ranges nor which empty cells hold formulas.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="(\w+:\w+)"')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)>\s*<f(?: [^>]*/>|/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*))?')


@contextmanager
def open_workbook(path: Path) -> Iterator[dict[str, Iterator[list[Any]]]]:
    """Every sheet's rows, from the first."""
    import openpyxl  # takes 0.2 s, which users of text files need not wait

    with reading(path), path.open("rb") as file, ZipFile(path) as archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and drawings, which are not read
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            never_calculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        except KeyError:
            raise InputError(f"{path} is not an Excel workbook.") from None
        yield {page.title: _rows(page, never_calculated) for page in book.worksheets}


def _rows(page: Any, never_calculated: bool) -> Iterator[list[Any]]:
    merged, uncomputed = _hidden_cells(page, never_calculated)
    page.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    carried: dict[int, tuple[int, Any]] = {}  # by column: the last row of a merged range, and its value
    for row, cells in enumerate(map(list, page.iter_rows(values_only=True)), 1):
        for column in uncomputed.get(row, ()):
            cells[column] = UNCOMPUTED
        if carried and any(cell is not None for cell in cells):
            carried = {column: merge for column, merge in carried.items() if merge[0] >= row}
            for column, (_, value) in carried.items():
                cells += [None] * (column + 1 - len(cells))
                cells[column] = value
        # A value is carried down but not across, where it is a title or a remark on the whole row.
        carried |= {column: (last, cells[column]) for column, last in merged.get(row, ()) if cells[column:]}
        yield cells


def _hidden_cells(
    page: Any, never_calculated: bool
) -> tuple[dict[int, list[tuple[int, int]]], dict[int, list[int]]]:
    """By row: the column and last row of ranges that start there, and the columns of uncomputed formulas."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    merged, uncomputed, rest = defaultdict(list), defaultdict(list), b""
    with page._get_source() as xml:
        for block in iter(partial(xml.read, 2**22), b""):
            whole, _, rest = (rest + block).rpartition(b"row>")
            for cell, attributes, value in _FORMULA.findall(whole) if b"<f" in whole else ():
                # Empty text is a result. XlsxWriter stores 0 for every formula, and leaves them to Excel.
                if (not value and b't="str"' not in attributes) or (never_calculated and value == b"0"):
                    row, column = coordinate_to_tuple(cell.decode())
                    uncomputed[row].append(column - 1)
    for cells in _MERGED.findall(rest):  # they follow the last row
        column, row, _, last = range_boundaries(cells.decode())
        merged[row].append((column - 1, last))
    return merged, uncomputed
