"""Numbers as people write them: with a decimal point or comma, and perhaps grouped thousands."""

import math
import re
from collections.abc import Collection
from numbers import Real
from typing import Any

from breeding_sim.data.names import caseless
from breeding_sim.data.readers.rows import text

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "-"})
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def readings(cell: Any) -> dict[str, float]:
    """A cell's finite value under each decimal mark that can read it. `1,234` has two, `lodged` none."""
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return dict.fromkeys(_PATTERNS, float(cell)) if math.isfinite(cell) else {}
    written = caseless(text(cell)).replace("−", "-")
    values = {
        mark: float(re.sub(rf"[^\de+\-{mark}]", "", written).replace(",", "."))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(written)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


class MissingCodes:
    """The usual spellings of a missing value, and those that the user declared."""

    def __init__(self, declared: Collection[str | float] = ()) -> None:
        self.declared = tuple(map(text, declared))
        self._spellings = _MISSING | set(map(caseless, self.declared))
        self.values = {found.get(".", found.get(",")) for found in map(readings, declared) if found}

    def __contains__(self, cell: Any) -> bool:
        if caseless(text(cell)) in self._spellings:
            return True
        # A declared -9 also covers -9.00.
        return bool(self.values) and not self.values.isdisjoint(readings(cell).values())


def plain_number(cell: Any, missing: MissingCodes) -> float:
    """A dosage or relationship, which never groups thousands: NaN if missing, infinity if no number."""
    try:
        value = float(cell.replace(",", ".").replace("−", "-") if isinstance(cell, str) else str(cell))
    except ValueError:
        return math.nan if cell in missing else math.inf
    return math.nan if value in missing.values else value
