"""Calls parsed from text, held at one byte each unless they are fractional."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.readers.numbers import MissingCodes, plain_number
from breeding_sim.errors import InputError

NO_CALL = 100

_Value = TypeVar("_Value")


class ParsedCells(dict[Any, _Value]):
    """Each distinct cell is parsed once, up to `most` of them."""

    def __init__(self, parse: Callable[[Any], _Value], most: int | None = 100_000) -> None:
        self._parse, self._most = parse, most

    def __missing__(self, cell: Any) -> _Value:
        value = self._parse(cell)
        if len(self) != self._most:
            self[cell] = value
        return value

    def floats(self, cells: list[Any]) -> Floats:
        return np.fromiter(map(self.__getitem__, cells), dtype=np.float32, count=len(cells))


def dosage_number(cell: Any, missing: MissingCodes) -> float:
    """A number or a VCF call such as 0/1: NaN if missing, infinity if neither."""
    value = plain_number(cell, missing)
    return gt_dosage(cell) if value == np.inf and isinstance(cell, str) else value


def gt_dosage(call: str) -> float:
    """NaN if an allele is missing, infinity if invalid. A haploid call counts as a homozygote."""
    alleles = re.split("[/|]", call.strip().lstrip("/|") or ".")
    if set(alleles) == {"."}:
        return np.nan
    if len(alleles) > 2 or not set(alleles) <= {"0", "1", "."}:
        return np.inf
    return np.nan if "." in alleles else 2 * alleles.count("1") / len(alleles)


def check_size(size: int, origin: str) -> None:
    if size > limits.MAX_PARSED_CALL_BYTES:
        raise InputError(
            f"The calls of {origin} need more than {limits.MAX_PARSED_CALL_BYTES / 1e9:g} GB, the "
            "limit for text formats. Convert it to a PLINK bed file, which is read from disk as needed."
        )


class CallRows:
    """The rows of a file, kept apart so that no second copy of the whole is ever made."""

    def __init__(self, origin: str) -> None:
        self.rows: list[np.ndarray] = []
        self._origin = origin
        self._bytes = 0

    def append(self, dosages: Floats) -> None:
        filled = np.fmin(dosages, NO_CALL).astype(np.float32, copy=False)
        small = filled.astype(np.int8)
        self.keep(small if (small == filled).all() else filled)

    def keep(self, row: np.ndarray) -> None:
        self.rows.append(row)
        self._bytes += row.nbytes
        check_size(self._bytes, self._origin)

    def markers_from_rows(self, markers: Integers) -> Floats:
        return _with_nan([self.rows[marker] for marker in markers]).T

    def markers_from_columns(self, markers: Integers) -> Floats:
        return _with_nan([row[markers] for row in self.rows])


def _with_nan(rows: list[np.ndarray]) -> Floats:
    dosages = np.array(rows, dtype=np.float32)
    np.copyto(dosages, np.nan, where=dosages == NO_CALL)
    return dosages
