"""VCF, plain or gzipped.

It is read as a table rather than through cyvcf2, which crashes the interpreter on an empty last line.
"""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.genotypes import Genotypes, marker_table, position_name
from breeding_sim.data.readers.calls import CallRows
from breeding_sim.data.readers.rows import Row, text
from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError

ANNOTATION_COLUMNS = 9


def read_vcf(origin: str, headings: list[str], rows: Iterator[Row]) -> Genotypes:
    """ALT is counted. Imputed dosages (DS) are preferred to calls (GT)."""
    ids = headings[ANNOTATION_COLUMNS:]
    calls, markers = CallRows(origin), []
    multiallelic = imputed = failed = 0
    for line, row in rows:
        chromosome, base, name, ref, alt, _, verdict, _, layout = map(text, row[:ANNOTATION_COLUMNS])
        if "," in alt:
            multiallelic += 1
            continue
        cells, fields = row[ANNOTATION_COLUMNS:], layout.split(":")
        if "GT" not in fields and "DS" not in fields:
            raise InputError(f"Line {line} of {origin} has neither calls (GT) nor dosages (DS).")
        dosages = _values(cells, fields, "DS" if "DS" in fields else "GT")
        if "DS" in fields and "GT" in fields and np.isnan(dosages).any():
            dosages = np.where(np.isnan(dosages), _values(cells, fields, "GT"), dosages)
        if np.isinf(dosages).any():
            at = int(np.isinf(dosages).argmax())
            raise InputError(
                f"On line {line} of {origin}, {ids[at]} has '{cells[at]}' at {chromosome}:{base}. Only "
                "diploid or haploid calls of REF and ALT, and dosages from 0 to 2, are read."
            )
        imputed += "DS" in fields
        failed += verdict.upper() not in ("PASS", ".")
        calls.append(dosages)
        markers.append((name, position_name(chromosome, base), alt, ref))
    notes = [f"Used the imputed dosages (DS) of {counted(imputed, 'site')}."] * bool(imputed)
    notes += [f"Read {counted(failed, 'site')} whose FILTER is not PASS like any other."] * bool(failed)
    return Genotypes(
        tuple(ids),
        marker_table(markers),
        calls.markers_from_rows,
        multiallelic=multiallelic,
        notes=tuple(notes),
    )


def _values(cells: list[str], fields: list[str], field: str) -> Floats:
    """One field of every individual as dosages: NaN where it is missing, infinity where it is invalid."""
    if len(fields) > 1:
        at = fields.index(field)
        dropped = ":" * at  # trailing fields may be left out
        cells = [f"{cell}{dropped}".split(":", at + 1)[at] for cell in cells]
    parse = _call if field == "GT" else _dosage
    values = {cell: parse(text(cell)) for cell in set(cells)}
    return np.fromiter(map(values.__getitem__, cells), dtype=np.float32, count=len(cells))


@cache
def _call(call: str) -> float:
    alleles = re.split("[/|]", call.lstrip("/|") or ".")
    if set(alleles) == {"."}:
        return np.nan
    if len(alleles) > 2 or not set(alleles) <= {"0", "1", "."}:
        return np.inf
    # A haploid call counts as a homozygote.
    return np.nan if "." in alleles else 2 * alleles.count("1") / len(alleles)


def _dosage(written: str) -> float:
    try:
        return float(written) if 0 <= float(written) <= 2 else np.inf
    except ValueError:
        return np.nan if written in ("", ".") else np.inf
