"""The relationship matrices of GCTA and PLINK: bare numbers in one file, and their ids in another."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.names import check_ids, plink_ids
from breeding_sim.data.readers.rows import FileOrFrame, text
from breeding_sim.data.readers.text_files import open_text, reading
from breeding_sim.errors import InputError

_NAME = re.compile(r"(.+\.(?:grm|rel))(\.bin|\.N\.bin|\.id|\.gz|)")


def is_packed(source: FileOrFrame) -> bool:
    found = not isinstance(source, pd.DataFrame) and _NAME.fullmatch(str(source))
    # Without its ids, a file called A.grm is somebody's own table.
    return bool(found and (found[2].endswith("bin") or Path(f"{found[1]}.id").exists()))


def read_packed(path: Path) -> tuple[tuple[str, ...], Floats, list[str]]:
    """Sorted ids, their matrix, and notes; from any file of the set."""
    stem = _NAME.sub(r"\1", str(path))
    with open_text(id_file := Path(f"{stem}.id")) as file:
        # PLINK 2 adds a header, and may leave out the families.
        samples = [text(line).split()[:2] for line in file if line.strip() and not line.startswith("#")]
    ids, notes = plink_ids([fields[0] for fields in samples], [fields[-1] for fields in samples])
    check_ids(ids, str(id_file))
    limits.check_individuals(len(ids), limits.MAX_INDIVIDUALS, str(id_file))
    if path.name.endswith((".id", ".N.bin")):
        path = next(
            filter(Path.exists, (Path(stem + end) for end in (".bin", ".gz", ""))), Path(f"{stem}.bin")
        )
    count, triangle = len(ids), len(ids) * (len(ids) + 1) // 2
    values = _binary(path, count, triangle) if path.suffix == ".bin" else _text(path, stem.endswith(".grm"))
    if len(values) not in (triangle, count**2):
        raise InputError(
            f"{path} does not hold a matrix of the {count:,} individuals in {id_file.name}. "
            "One of the two was edited, cut short or belongs to another set."
        )
    matrix, places = np.empty((count, count)), np.argsort(np.argsort(ids))
    for row, place in enumerate(places):
        start = row * (row + 1) // 2 if len(values) == triangle else row * count
        matrix[place, places[: row + 1]] = matrix[places[: row + 1], place] = values[start : start + row + 1]
    return tuple(sorted(ids)), matrix, list(notes)


def _binary(path: Path, count: int, triangle: int) -> Floats:
    """GCTA writes a triangle in single precision; PLINK also a square, and also in double."""
    with reading(path):
        size = path.stat().st_size
        if size not in (4 * triangle, 8 * triangle, 4 * count**2, 8 * count**2):
            return np.empty(0)
        return np.fromfile(path, "<f4" if size in (4 * triangle, 4 * count**2) else "<f8")


def _text(path: Path, is_listed: bool) -> Floats:
    """GCTA lists the triangle with a line for each pair: two numbers, their markers, and the value."""
    with open_text(path) as file:
        try:
            if is_listed:
                return np.loadtxt(file, usecols=3, ndmin=1)
            return np.concatenate([np.array(line.split(), dtype=float) for line in file])
        except ValueError as error:
            raise InputError(
                f"{path} is not a relationship matrix as GCTA or PLINK writes it: {error}."
            ) from None
