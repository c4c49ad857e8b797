"""HapMap text, with two-letter or IUPAC calls."""

from collections.abc import Iterator

import numpy as np

from breeding_sim.data.genotypes import Genotypes, marker_table, position_name
from breeding_sim.data.readers.calls import CallRows
from breeding_sim.data.readers.rows import Row, text
from breeding_sim.errors import InputError

ANNOTATION_COLUMNS = 11
_ALLELES = frozenset("ACGTBDI+-")
_IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}


def read_hapmap(origin: str, headings: list[str], rows: Iterator[Row]) -> Genotypes:
    """The second of a marker's alleles is counted."""
    ids = headings[ANNOTATION_COLUMNS:]
    calls, markers, multiallelic = CallRows(origin), [], 0
    for _, row in rows:
        name, stated, chromosome, position = map(text, row[:4])
        cells = row[ANNOTATION_COLUMNS:]
        alleles = [allele for allele in stated.upper().split("/") if allele in _ALLELES]
        pairs = {cell: _pair(text(cell).upper(), "-" in alleles) for cell in dict.fromkeys(cells)}
        for cell, pair in pairs.items():
            if len(pair) not in (0, 2) or not _ALLELES.issuperset(pair):
                raise InputError(
                    f"In {origin}, {ids[cells.index(cell)]} has '{cell}' at {name}, which is not a diploid "
                    "call such as AG, R or NN."
                )
        observed = set("".join(pairs.values()))
        if len(observed) > 2 or len(alleles) > 2:
            multiallelic += 1
            continue
        other, counted, *_ = [*(alleles if observed <= set(alleles) else sorted(observed)), "", ""]
        dosage = {cell: 2 - pair.count(other) if pair else np.nan for cell, pair in pairs.items()}
        calls.append(np.fromiter(map(dosage.__getitem__, cells), dtype=np.float32, count=len(cells)))
        markers.append((name, position_name(chromosome, position), counted, other))
    return Genotypes(tuple(ids), marker_table(markers), calls.markers_from_rows, multiallelic=multiallelic)


def _pair(call: str, has_deletion: bool) -> str:
    """A call's two alleles, or nothing if either is unknown."""
    call = call.replace("/", "").replace("|", "")
    if call in ("", "00") or (len(call) <= 2 and set(call) & set("N?." if has_deletion else "N?.-")):
        return ""
    return _IUPAC.get(call, call * 2) if len(call) == 1 else call
