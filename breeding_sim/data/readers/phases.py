"""The phased calls of a VCF file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Integers
from breeding_sim.data.options import PLINK_SUFFIXES
from breeding_sim.data.readers.grid import open_grid
from breeding_sim.data.readers.rows import text
from breeding_sim.data.readers.vcf import ANNOTATION_COLUMNS, is_vcf, why_unused

UNPHASED = -1
_CODES = {"0|0": 0, "0|1": 1, "1|0": 2, "1|1": 3}


def vcf_samples(path: Path) -> list[str]:
    """From the header alone. Other formats have none."""
    if path.suffix.lower() in PLINK_SUFFIXES:
        return []
    with open_grid(path, "genotype") as grid:
        return grid.headings[ANNOTATION_COLUMNS:] if is_vcf(grid) else []


def phased_calls(path: Path, sites: Integers) -> Iterator[tuple[int, NDArray[np.int8]]]:
    """For each of `sites` that has GT: its place in `sites`, and every sample's call.

    `sites` count the rows that `read_genotypes` keeps, which must have accepted the file. A call is
    twice the first allele plus the second, or `UNPHASED`.
    """
    places = {site: place for place, site in enumerate(sites.tolist())}
    with open_grid(path, "genotype") as grid:
        for site, cells in enumerate(cells for _, cells in grid.rows() if not why_unused(cells)):
            # The standard puts GT first wherever it is present.
            if site in places and text(cells[ANNOTATION_COLUMNS - 1]).partition(":")[0] == "GT":
                calls = cells[ANNOTATION_COLUMNS:]
                codes = {
                    call: _CODES.get(text(call).partition(":")[0].lstrip("|"), UNPHASED)
                    for call in set(calls)
                }
                yield places[site], np.fromiter(map(codes.__getitem__, calls), np.int8, len(calls))
