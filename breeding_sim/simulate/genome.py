"""Where the loci lie. The chromosomes are laid end to end on one genetic map."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed

LocusKind = Literal["qtl", "markers"]
LOCUS_KINDS: tuple[LocusKind, ...] = ("qtl", "markers")

_CELLS_PER_LOCUS = 2


@dataclass(frozen=True, eq=False)
class Loci:
    """The QTL or the markers, in map order."""

    chromosomes: Integers  # numbered from 0
    morgans: Floats  # from the start of the first chromosome
    base_pairs: Integers  # from the start of the locus's own chromosome

    def __len__(self) -> int:
        return len(self.morgans)

    @cached_property
    def grid(self) -> tuple[float, NDArray[np.uint32], Floats]:
        """For finding a position's locus at once: cells per Morgan, loci before each cell, the map and ∞."""
        cells = _CELLS_PER_LOCUS * len(self)
        cells_per_morgan = cells / (self.morgans[-1] + 1)
        cell_of_locus = (self.morgans * cells_per_morgan).astype(np.int64)
        loci_before = np.searchsorted(cell_of_locus, np.arange(cells + 1)).astype(np.uint32)
        return cells_per_morgan, loci_before, np.append(self.morgans, np.inf)


@dataclass(eq=False)
class SerialNumbers:
    """Gives out 1, 2, 3, …, each once."""

    last: int = 0

    def take(self, count: int) -> Integers:
        self.last += count
        return np.arange(self.last - count + 1, self.last + 1)


@dataclass(frozen=True, eq=False, repr=False)
class Genome(Displayed):
    boundaries: Floats  # chromosome c holds the map positions in [boundaries[c], boundaries[c + 1])
    qtl: Loci
    markers: Loci
    interference: float = 1.0
    # Populations can meet only if they share this object, so it is what numbers their members and records.
    ids: SerialNumbers = field(default_factory=SerialNumbers)
    record_numbers: SerialNumbers = field(default_factory=SerialNumbers)

    def loci(self, kind: LocusKind) -> Loci:
        return self.qtl if kind == "qtl" else self.markers

    @property
    def summary(self) -> str:
        chromosomes = counted(len(self.boundaries) - 1, "chromosome")
        return f"{chromosomes}, {len(self.qtl):,} QTL, {counted(len(self.markers), 'marker')}"

    def _headline(self) -> str:
        return self.summary

    def _table(self) -> dict[str, Any]:
        count = len(self.boundaries) - 1
        loci = {str(kind): np.bincount(self.loci(kind).chromosomes, minlength=count) for kind in LOCUS_KINDS}
        return {"chromosome": np.arange(count) + 1, "morgans": np.diff(self.boundaries), **loci}
