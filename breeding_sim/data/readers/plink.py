"""PLINK 1 binary filesets, which stay on disk."""

from pathlib import Path

import numpy as np
from bed_reader import open_bed

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import Genotypes, marker_table, position_name
from breeding_sim.data.limits import check_individuals
from breeding_sim.data.names import plink_ids
from breeding_sim.data.options import genotype_files
from breeding_sim.data.readers.rows import text
from breeding_sim.data.readers.text_files import open_text, reading
from breeding_sim.errors import InputError

_MAGIC = b"\x6c\x1b\x01"


def read_plink(path: Path, max_individuals: int | None) -> Genotypes:
    """From any file of the set. The first allele of the .bim file is counted."""
    bed, bim, fam = genotype_files(path)
    samples = _six_columns(fam)
    ids, notes = plink_ids([text(fields[0]) for fields in samples], [text(fields[1]) for fields in samples])
    check_individuals(len(ids), max_individuals, str(fam))
    markers = marker_table(
        [
            (name, position_name(chromosome, position), first, second)
            for chromosome, name, _, position, first, second in _six_columns(bim)
        ]
    )
    _check_bed(bed, len(ids), len(markers))
    # Opened by a full path, which a later change of folder cannot break.
    file = open_bed(bed.resolve(), iid_count=len(ids), sid_count=len(markers), num_threads=1)

    def read(columns: Integers) -> Floats:
        return file.read(np.s_[:, columns], dtype="float32")

    return Genotypes(ids, markers, read, notes=notes)


def _six_columns(path: Path) -> list[list[str]]:
    # bed-reader's own parser would cut an id at a #, which it takes for a comment.
    with open_text(path) as file:
        rows = [(number, line.split()) for number, line in enumerate(file, 1) if line.strip()]
    for number, fields in rows:
        if len(fields) != 6:
            raise InputError(f"Line {number} of {path} has {len(fields)} fields, where PLINK writes 6.")
    if not rows:
        raise InputError(f"{path} is empty.")
    return [fields for _, fields in rows]


def _check_bed(bed: Path, individuals: int, markers: int) -> None:
    width = -(-individuals // 4)
    with reading(bed), bed.open("rb") as file:
        if file.read(3) != _MAGIC:
            raise InputError(
                f"{bed} is not a PLINK bed file in marker order. Write it with plink --make-bed."
            )
        fits = bed.stat().st_size == 3 + width * markers
        last_bytes = np.frombuffer(file.read(width * 1000)[width - 1 :: width], dtype=np.uint8)
    # A .fam file a line or two short leaves the size right, but calls in what should be padding.
    if fits and individuals % 4:
        fits = len(np.unique(last_bytes >> 2 * (individuals % 4))) == 1
    if not fits:
        raise InputError(
            f"{bed} does not hold the {individuals:,} individuals of its .fam file at the {markers:,} "
            "markers of its .bim file. One of the three was edited, cut short or belongs to another set."
        )
