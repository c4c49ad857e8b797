"""Ready relationship matrices: square tables with ids in the first column, or GCTA's and PLINK's files."""

from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.names import as_r_name, caseless, check_ids
from breeding_sim.data.readers.grid import Grid, open_grid
from breeding_sim.data.readers.id_map import as_recorded
from breeding_sim.data.readers.numbers import MissingCodes, plain_number, readings
from breeding_sim.data.readers.packed_matrices import is_packed, read_packed
from breeding_sim.data.readers.rows import FileOrFrame, text
from breeding_sim.data.relationships import typical_variance
from breeding_sim.data.symmetric import double_centre
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError

_MOST_NEGATIVE = 0.05  # the sum of such eigenvalues, as a share of the trace


def read_relationships(
    sources: Mapping[str, FileOrFrame],
    terms: Collection[str],
    known_ids: Collection[str],
    id_map: Path | None,
) -> tuple[tuple[str, ...], dict[str, Floats], dict[str, float], list[str]]:
    """Sorted ids, the scaled matrices of `terms` and additive, their divisors, and notes."""
    if "additive" not in sources:
        raise InputError("Ready relationship matrices must include the additive one.")
    ids, additive, notes = _read_matrix(sources["additive"], "additive")
    names, renaming = as_recorded(ids, known_ids, id_map)
    matrices, divisors, order = {}, {}, np.argsort(names)
    for term in GENETIC_TERMS:
        if term == "additive":
            matrix = additive
        elif term not in terms:
            continue
        elif term in sources:
            others, matrix, remarks = _read_matrix(sources[term], term)
            notes += remarks
            if others != ids:
                raise InputError(
                    f"The additive and {term} matrices must have the same individuals, but only one has "
                    f"{listed(sorted(set(ids) ^ set(others)))}."
                )
        elif term == "epistasis":
            matrix = double_centre(additive**2)
            notes.append("Derived the epistasis matrix from the additive one.")
        else:
            notes.append("No dominance matrix was given, so models leave dominance out.")
            continue
        if divisor := typical_variance(matrix.diagonal()):
            matrix /= divisor
            matrices[term], divisors[term] = matrix, divisor
            notes.append(f"Divided the {term} matrix by {divisor:.6g}, the geometric mean of its diagonal.")
        elif term == "additive":
            raise InputError("The additive relationship matrix is zero throughout.")
        else:
            notes.append(f"The {term} matrix is zero throughout, so models leave {term} out.")
    if renaming:
        matrices = {term: matrix[np.ix_(order, order)] for term, matrix in matrices.items()}
    return tuple(sorted(names)), matrices, divisors, notes + renaming


def _read_matrix(source: FileOrFrame, term: str) -> tuple[tuple[str, ...], Floats, list[str]]:
    """Sorted ids, their symmetric positive semi-definite matrix on the file's scale, and notes."""
    if packed := is_packed(source):
        origin = str(source)
        ids, matrix, notes = read_packed(Path(origin))
    else:
        with open_grid(source, f"{term} relationship") as grid:
            origin, notes = grid.origin, list(grid.notes)
            ids, matrix = _read_square(grid)
    np.copyto(matrix, matrix.T, where=np.isnan(matrix))  # one triangle is enough
    if np.isnan(matrix).any():
        first, second = np.argwhere(np.isnan(matrix))[0]
        raise InputError(f"{origin} has no value for {ids[first]} with {ids[second]}.")
    rounding = _rounding(matrix)
    first, second = np.unravel_index(np.abs(matrix - matrix.T).argmax(), matrix.shape)
    if abs(matrix[first, second] - matrix[second, first]) > 2.001 * rounding:
        raise InputError(
            f"{origin} is not symmetric: {ids[first]} with {ids[second]} is {matrix[first, second]:g} one "
            f"way and {matrix[second, first]:g} the other."
        )
    matrix += matrix.T
    matrix /= 2
    return ids, matrix, notes + _make_semidefinite(matrix, rounding, origin, term, pairwise=packed)


def _read_square(grid: Grid) -> tuple[tuple[str, ...], Floats]:
    label = next((column for column, heading in enumerate(grid.headings) if caseless(heading) == "id"), 0)
    origin, across = grid.origin, grid.headings[:label] + grid.headings[label + 1 :]
    limits.check_individuals(len(across), limits.MAX_INDIVIDUALS, origin)
    lines = []
    for _, cells in islice(grid.rows(), limits.MAX_INDIVIDUALS + 1):
        name = text(cells.pop(label))
        lines.append((name, _numbers(name, cells, across, origin)))
    down = [name for name, _ in lines]
    if len(down) == len(across) - 1 and not set(down) <= set(across) and all(map(readings, across)):
        # GAPIT and TASSEL write no header.
        lines.insert(0, (grid.headings[label], _numbers(grid.headings[label], across, across, origin)))
        across = down = [grid.headings[label], *down]
    elif across in (list(map(as_r_name, down)), [f"V{column + 1}" for column in range(len(down))]):
        across = down
    check_ids(down, origin)
    check_ids(across, origin)
    if set(down) != set(across) and {*map(caseless, down)} == {*map(caseless, across)}:
        spelling = {caseless(name): name for name in down}
        across = [spelling[caseless(name)] for name in across]
    if sorted(down) != sorted(across):
        raise InputError(
            f"{origin} must be square, with the same ids in its header and first column. Only the header has "
            f"{listed(sorted(set(across) - set(down)), 3) or 'none'}; only the column has "
            f"{listed(sorted(set(down) - set(across)), 3) or 'none'}."
        )
    ids, columns = tuple(sorted(down)), np.argsort(across)
    lines.sort(key=lambda line: line[0], reverse=True)
    matrix = np.empty((len(ids), len(ids)))
    for row in matrix:
        row[:] = lines.pop()[1][columns]
    return ids, matrix


def _numbers(name: str, cells: list[Any], across: list[str], origin: str) -> Floats:
    try:
        values = np.array(cells, dtype=float)
    except (ValueError, TypeError):
        missing = MissingCodes()
        values = np.array([plain_number(cell, missing) for cell in cells])
    if np.isinf(values).any():
        at = int(np.isinf(values).argmax())
        raise InputError(
            f"In {origin}, {name} has '{text(cells[at])}' under {across[at]}, which is not a number."
        )
    return values


def _rounding(matrix: Floats) -> float:
    """The most by which writing the file can have moved an entry, judged by the digits that it shows."""
    sample = np.abs(matrix[:: 1 + len(matrix) // 100])
    sample = sample[sample > 1e-12 * sample.max()]
    if not sample.size:
        return 0.0
    powers = 10 ** np.floor(np.log10(sample))
    # Fewer than three digits are exact values, such as a pedigree's. Past seven, single precision shows.
    for step in 10.0 ** -np.arange(2, 7):
        steps = sample / powers / step
        if np.allclose(steps, np.rint(steps), rtol=0, atol=1e-6):
            break
    return float(step * powers.max() / 2)


def _make_semidefinite(
    matrix: Floats, rounding: float, origin: str, term: str, *, pairwise: bool
) -> list[str]:
    """Raise to zero the negative eigenvalues that rounding can explain, and refuse any others.

    GCTA and PLINK work `pairwise`, on the markers called in both individuals, which explains small ones too.
    """
    shifted = matrix.copy()
    shifted[np.diag_indices_from(shifted)] += 1e-10 * np.abs(matrix).max()
    if not matrix.any() or linalg.lapack.dpotrf(shifted.T, overwrite_a=True)[1] == 0:
        return []
    del shifted
    values, vectors = linalg.eigh(matrix)
    values, vectors = values[values < 0], vectors[:, values < 0]
    # Entries that are off by at most e move the quadratic form of a vector v by at most e (Σ|v|)².
    rounded = (values >= -rounding * np.abs(vectors).sum(axis=0) ** 2).all()
    if not rounded and not (pairwise and -values.sum() < _MOST_NEGATIVE * np.trace(matrix)):
        raise InputError(
            f"{origin} is not positive semi-definite: it has the eigenvalue {values[0]:.3g}, more than "
            "rounding explains. Distances do this, and relationships computed pairwise around missing calls."
        )
    negative = vectors * np.sqrt(-values)
    matrix += negative @ negative.T
    cause = "Rounding" if rounded else "Missing calls"
    return [f"{cause} gave the {term} matrix eigenvalues down to {values[0]:.2g}; they were set to zero."]
