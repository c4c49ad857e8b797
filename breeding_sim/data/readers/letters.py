"""Calls written as alleles: AG, A/G, A:G, the IUPAC code R, or A, H and B."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Integers
from breeding_sim.data.genotypes import MarkerRow
from breeding_sim.data.options import MarkersIn
from breeding_sim.data.readers.calls import NO_CALL, CallRows, ParsedCells
from breeding_sim.data.readers.rows import text

Call = tuple[str, ...]  # two alleles in order; or one symbol for any heterozygote; or none for no call

INVALID = 255
_BATCH_CALLS = 100_000
_IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
_ALLELE = re.compile(r"[ACGT]+|[BDIXY+-]|INS|DEL")
_UNKNOWN_ALLELES = frozenset("N?.0U")
_NO_CALLS = frozenset(
    {"", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL"}
    # The words of Axiom, GenomeStudio and LGC's KASP reports.
    | {"---", "NC", "NOCALL", "NO CALL", "OTV", "FAIL", "FAILED"}
    | {"UNCALLABLE", "UNUSED", "MISSING", "BAD", "EMPTY", "NTC", "DUPE", "OVER", "SHORT", "INVALID"}
)


def letter_call(cell: Any) -> Call | None:
    """None if the cell is no such call."""
    written = re.sub(r"\|\d\.\d+$", "", text(cell).upper())  # Illumina's matrix may add the GenCall score
    if written in _NO_CALLS:
        return ()
    if written in ("H", "HH", "0"):
        return (written[0],)
    if ":" in written:  # here a dash is always a deletion
        written = written.replace("-", "DEL")
    alleles = re.split("[/|: ]", written)
    if len(alleles) == 1:
        alleles = list(_IUPAC.get(written, written * 2) if len(written) == 1 else written)
    if len(alleles) != 2 or not all(
        _ALLELE.fullmatch(allele) or allele in _UNKNOWN_ALLELES for allele in alleles
    ):
        return None
    return tuple(sorted(alleles)) if _UNKNOWN_ALLELES.isdisjoint(alleles) else ()


class LetterCodes:
    """Calls are numbered as they are read, because a marker's alleles are known only at the end."""

    def __init__(self, missing: Iterable[str | float]) -> None:
        self._declared = {text(code).upper() for code in missing}
        self._numbers: dict[Call, int] = {(): 0}
        self._cells = ParsedCells(self._number)

    def _number(self, cell: Any) -> int:
        call = () if text(cell).upper() in self._declared else letter_call(cell)
        return INVALID if call is None else min(self._numbers.setdefault(call, len(self._numbers)), INVALID)

    def of(self, cells: list[Any]) -> NDArray[np.uint8]:
        return np.frombuffer(bytes(map(self._cells.__getitem__, cells)), np.uint8)

    def to_dosages(
        self, calls: CallRows, markers: Sequence[MarkerRow], markers_in: MarkersIn
    ) -> list[MarkerRow | None]:
        """Recode `calls`. Returns each marker with its alleles, or None if it has more than two."""
        spelt, usual = _in_context(list(self._numbers))
        seen, firsts = np.zeros((len(markers), len(spelt)), dtype=bool), len(spelt) * np.arange(len(markers))
        # Short rows are taken together, which spares a call of NumPy for each.
        step = 1 + _BATCH_CALLS // len(calls.rows[0])
        batches = [slice(start, start + step) for start in range(0, len(calls.rows), step)]

        def places(batch: slice) -> Integers:
            """Of a batch's calls, in a flat table of markers × codes."""
            return (firsts[batch, None] if markers_in == "rows" else firsts) + np.array(calls.rows[batch])

        for batch in batches:
            seen.put(places(batch), True)

        @cache
        def resolve(present: bytes, stated: str) -> tuple[tuple[str, str] | None, list[int]]:
            found = [call if is_there else () for call, is_there in zip(spelt, present, strict=True)]
            return _dosages(found, stated.upper().split("/") if stated != "/" else usual)

        alleles, tables = zip(
            *(
                resolve(present.tobytes(), f"{other}/{counted}")
                for present, (_, _, counted, other) in zip(seen, markers, strict=True)
            ),
            strict=True,
        )
        dosages = np.array(tables, dtype=np.int8)
        for batch in batches:
            calls.rows[batch] = dosages.take(places(batch))
        return [pair and (*marker[:2], *pair) for marker, pair in zip(markers, alleles, strict=True)]


def _in_context(calls: list[Call]) -> tuple[list[Call], list[str]]:
    """What a whole file's calls mean, and the two alleles of all its markers if they are only labels."""
    symbols = {symbol for call in calls for symbol in call}
    if "Y" in symbols:
        return calls, ["X", "Y"]
    if symbols & {"B", "H"} and not symbols & {"G", "T"}:
        # R/qtl's C and D only rule out one homozygote.
        return [call if set(call) <= {"A", "B", "H"} else () for call in calls], ["A", "B"]
    return [() if "X" in call else call for call in calls], []


def _dosages(calls: list[Call], stated: list[str]) -> tuple[tuple[str, str] | None, list[int]]:
    """A marker's counted and other allele, and each call's dosage. The second stated allele is counted."""
    # TASSEL writes a deletion as a dash and its heterozygote as 0. At other markers both are no call.
    if "-" in stated or any("+" in call for call in calls):
        calls = [tuple("DEL" if symbol == "-" else symbol for symbol in call) for call in calls]
    else:
        calls = [() if {"-", "0"} & set(call) else call for call in calls]
    stated = ["DEL" if allele == "-" else allele for allele in stated if _ALLELE.fullmatch(allele)]
    observed = {allele for call in calls if len(call) == 2 for allele in call}
    if len(observed) > 2 or len(stated) > 2:
        return None, [NO_CALL] * len(calls)
    alleles = stated if len(stated) == 2 and observed <= set(stated) else sorted(observed)
    other, counted = ["", "", *alleles][-2:]
    dosages = [call.count(counted) if len(call) == 2 else 1 if call else NO_CALL for call in calls]
    return (counted.replace("DEL", "-"), other.replace("DEL", "-")), dosages
