"""Calls parsed from text, held at one byte each unless they are fractional."""

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.errors import InputError

_NO_CALL = 100


class CallRows:
    """The rows of a file, kept apart so that no second copy of the whole is ever made."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._rows: list[np.ndarray] = []
        self._bytes = 0

    def append(self, dosages: Floats) -> None:
        filled = np.fmin(dosages, _NO_CALL).astype(np.float32, copy=False)
        small = filled.astype(np.int8)
        self._rows.append(small if np.array_equal(small, filled) else filled)
        self._bytes += self._rows[-1].nbytes
        if self._bytes > limits.MAX_PARSED_CALL_BYTES:
            raise InputError(
                f"The calls of {self._origin} need more than {limits.MAX_PARSED_CALL_BYTES / 1e9:g} GB, the "
                "limit for text formats. Convert it to a PLINK bed file, which is read from disk as needed."
            )

    def markers_from_rows(self, markers: Integers) -> Floats:
        return _with_nan([self._rows[marker] for marker in markers]).T

    def markers_from_columns(self, markers: Integers) -> Floats:
        return _with_nan([row[markers] for row in self._rows])


def _with_nan(rows: list[np.ndarray]) -> Floats:
    dosages = np.array(rows, dtype=np.float32)
    np.copyto(dosages, np.nan, where=dosages == _NO_CALL)
    return dosages
