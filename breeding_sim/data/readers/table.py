"""A table of records held in memory, whose columns are read as labels or as numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Grouping
from breeding_sim.data.names import caseless
from breeding_sim.data.options import DecimalMark
from breeding_sim.data.readers.headings import heading_key, heading_keys
from breeding_sim.data.readers.numbers import MissingCodes, readings
from breeding_sim.data.readers.rows import Row, text
from breeding_sim.data.readers.workbooks import UNCOMPUTED
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError, did_you_mean


@dataclass(frozen=True, eq=False)
class RecordTable:
    origin: str
    headings: Sequence[str]
    rows: Sequence[Row]
    missing: MissingCodes
    separator: str = ""
    decimal: DecimalMark | None = None
    notes: tuple[str, ...] = ()

    @property
    def lines(self) -> list[int]:
        return [line for line, _ in self.rows]

    def take(self, rows: Iterable[int]) -> Self:
        return replace(self, rows=[self.rows[row] for row in rows])

    def having(self, name: str) -> Self:
        """The rows in which this column is not missing."""
        return self.take(np.flatnonzero(~self.is_missing(name)).tolist())

    def with_column(self, heading: str, cells: Iterable[Any]) -> Self:
        rows = [(line, [*row, cell]) for (line, row), cell in zip(self.rows, cells, strict=True)]
        return replace(self, headings=[*self.headings, heading], rows=rows)

    def columns(self, name: str) -> list[int]:
        """Those of exactly this name or, failing that, of this name in another case or punctuation."""
        exact = [index for index, heading in enumerate(self.headings) if heading == text(name)]
        key = heading_key(name)
        return exact or [index for index, heading in enumerate(self.headings) if key in heading_keys(heading)]

    def column(self, name: str) -> int:
        found = self.columns(name)
        if len(found) > 1:
            raise InputError(f"{self.origin} has {len(found)} columns called {name}. Rename all but one.")
        if not found:
            present = f"Its columns are: {listed(filter(None, self.headings), 30)}."
            raise InputError(
                f"{self.origin} has no column {name}. {present} {did_you_mean(name, self.headings)}".rstrip()
            )
        return found[0]

    def parts(self, term: str) -> list[str]:
        """The columns of `a:b`, unless one column has that very name."""
        return [term] if term in self.headings else [part.strip() for part in term.split(":")]

    def columns_of(self, term: str) -> frozenset[int]:
        """The same for `a:b` and `B:A`."""
        return frozenset(map(self.column, self.parts(term)))

    def cells(self, column: int) -> list[Any]:
        return [cells[column] for _, cells in self.rows]

    def texts(self, column: int) -> list[str]:
        return list(map(text, self.cells(column)))

    def is_missing(self, name: str) -> np.ndarray:
        return np.array([cell in self.missing for cell in self.stored_cells(self.column(name))], dtype=bool)

    def stored_cells(self, column: int) -> list[Any]:
        """The cells of a column that is used, which must not wait for Excel to calculate them."""
        cells = self.cells(column)
        if any(waiting := [cell is UNCOMPUTED for cell in cells]):
            row = waiting.index(True)
            raise InputError(
                f"{self.where(self.headings[column], row)} is {UNCOMPUTED}. Open the workbook in Excel or "
                "LibreOffice, recalculate and save it."
            )
        return cells

    def without(self, name: str, codes: MissingCodes) -> Self:
        """With these codes emptied in one column."""
        at = self.column(name)
        rows = [
            (line, [*row[:at], "", *row[at + 1 :]] if row[at] in codes else row) for line, row in self.rows
        ]
        return replace(self, rows=rows)

    def keep(self, name: str, values: Sequence[str]) -> Self:
        """The rows with any of these values, in any letter case. 2020 is also 2020.0."""
        cells, spellings = self.stored_cells(self.column(name)), self.spellings(name)
        kept: set[str] = set()
        for value in map(text, values):
            same = {value} & spellings.keys() or {label for label in spellings if _is_alike(label, value)}
            if not same:
                raise InputError(
                    f"No record of {self.origin} has {value} under {name}. "
                    f"The values there are: {listed(sorted(set(spellings.values()) - {''}), 20)}."
                )
            kept |= {spellings[label] for label in same}
        return self.take(row for row, cell in enumerate(cells) if spellings[text(cell)] in kept)

    def spellings(self, name: str) -> dict[str, str]:
        """Each label of a column, with the level it stands for.

        `East`, `east` and `east.` are one level. Short codes such as `Aa` and `aa` stay apart.
        """
        counts = Counter(self.texts(self.column(name)))
        usual: dict[str, str] = {}
        levels = {}
        for label in sorted(counts, key=lambda label: (-counts[label], label)):
            key = caseless(label).rstrip(".") if re.search(r"[^\W\d_]{3}", label) else label
            levels[label] = usual.setdefault(key, label)
        return levels

    def labels(self, name: str) -> list[str]:
        """Each row's level in one column; empty where it is missing."""
        spellings, cells = self.spellings(name), self.stored_cells(self.column(name))
        return ["" if cell in self.missing else spellings[text(cell)] for cell in cells]

    def grouping(self, term: str) -> Grouping:
        """The sorted levels of a column, or the combinations of `a:b` that occur."""
        labels = []
        for part in self.parts(term):
            labels.append(self.labels(part))
            if "" in labels[-1]:
                raise InputError(f"{self.where(part, labels[-1].index(''))} is missing.")
        combinations = list(zip(*labels, strict=True))
        code = {level: index for index, level in enumerate(sorted(set(combinations)))}
        return Grouping(tuple(map(":".join, code)), np.array([code[level] for level in combinations]))

    def numbers(self, name: str) -> Floats:
        """A column without missing cells, as numbers."""
        cells = self.cells(self.column(name))
        options = [readings(cell) for cell in cells]
        mark: str | None = self.decimal
        values = np.empty(len(cells))
        for row, option in enumerate(options):
            if not option:
                raise InputError(
                    f"{self.where(name, row)} is '{text(cells[row])}', which is not a number. Correct it or, "
                    "if it means that there is no value, declare it (option missing_codes)."
                )
            if len(set(option.values())) > 1:
                mark = mark or self._decimal_mark(cells)
                # Only the user can say that such a mark groups thousands: one stray cell would mislead us.
                if mark is None or not (self.decimal or mark in text(cells[row])):
                    raise InputError(
                        f"{self.where(name, row)} is '{text(cells[row])}', which may mean {option['.']:g} "
                        f"or {option[',']:g}. Say whether the decimal mark is . or , (option decimal)."
                    )
                values[row] = option[mark]
            else:
                values[row] = next(iter(option.values()))
        return values

    def where(self, name: str, row: int) -> str:
        return f"In {self.origin}, {name} on {'line' if self.separator else 'row'} {self.rows[row][0]}"

    def _decimal_mark(self, column: list[Any]) -> str | None:
        """As the column's other cells show, else the table's, else the separator."""
        for cells in (column, (cell for _, row in self.rows for cell in row)):
            marks = {next(iter(option)) for option in map(readings, cells) if len(option) == 1}
            if marks:
                return marks.pop() if len(marks) == 1 else None
        return "," if self.separator == ";" else "."


def _is_alike(label: str, value: str) -> bool:
    def key(written: str) -> str:
        # A workbook's dates come with a time.
        return re.sub(r"(?<=\d)[.,]0+$| 00:00:00$|\.$", "", caseless(written))

    return key(label) == key(value)
