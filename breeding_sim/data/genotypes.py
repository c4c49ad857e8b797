"""Genotypes of any origin, read a block of markers at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.options import Coding
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed

MARKER_COLUMNS = ["name", "position", "counted", "other"]
MarkerRow = tuple[str, str, str, str]

_SHOWN_MARKERS = 10
_BLOCK_CALLS = 4_000_000
_FEWEST_BLOCK_MARKERS = 512  # matrix products of thinner blocks wait on memory


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes(Displayed):
    """Dosages of the counted allele, from 0 to 2, with NaN where there is no call."""

    ids: tuple[str, ...]
    markers: pd.DataFrame  # MARKER_COLUMNS, as text; empty where the format does not say
    read: Callable[[Integers], Floats]  # marker indices -> a new float32 array, individuals × markers
    coding: Coding = "0/1/2"  # as the file had it
    multiallelic: int = 0  # sites that the reader left out
    notes: tuple[str, ...] = ()

    def _headline(self) -> str:
        return f"{counted(len(self.ids), 'individual')}, {counted(len(self.markers), 'marker')}"

    def _table(self) -> pd.DataFrame:
        """The dosages at the first markers; the rest may be on disk."""
        first = np.arange(min(len(self.markers), _SHOWN_MARKERS))
        table = pd.DataFrame(
            self.read(first), pd.Index(self.ids, name="id"), self.markers["name"][first].tolist()
        )
        return table.reset_index(allow_duplicates=True)

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Consecutive markers, and their dosages."""
        for block in _blocks(len(self.markers), len(self.ids)):
            yield block, self.read(np.r_[block])

    def thin_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The same for work on single calls, which is several times quicker while a block stays in cache."""
        for block in _blocks(len(self.markers), len(self.ids), thin=True):
            yield block, self.read(np.r_[block])

    def blocks_beside(self, other: "Genotypes") -> Iterator[tuple[slice, Floats, Floats]]:
        """Consecutive markers, and the dosages of these and of other individuals at the same markers."""
        for block in _blocks(len(self.markers), max(len(self.ids), len(other.ids))):
            yield block, self.read(np.r_[block]), other.read(np.r_[block])

    def of_individuals(self, rows: Integers) -> Self:
        if np.array_equal(rows, np.arange(len(self.ids))):
            return self
        return replace(
            self,
            ids=tuple(self.ids[row] for row in rows),
            read=lambda markers: self.read(markers).T.take(rows, axis=1).T,
        )

    def of_markers(self, columns: Integers) -> Self:
        return replace(
            self,
            markers=self.markers.iloc[columns].reset_index(drop=True),
            read=lambda markers: self.read(columns[markers]),
        )

    def sorted_by_id(self) -> Self:
        return self.of_individuals(np.argsort(self.ids))


def _blocks(markers: int, individuals: int, *, thin: bool = False) -> list[slice]:
    fewest, calls = (1, _BLOCK_CALLS // 4) if thin else (_FEWEST_BLOCK_MARKERS, _BLOCK_CALLS)
    step = max(fewest, calls // individuals)
    return [slice(start, min(start + step, markers)) for start in range(0, markers, step)]


def marker_table(rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    """From rows of MARKER_COLUMNS. A marker without a name is called by its position."""
    table = pd.DataFrame(rows, columns=MARKER_COLUMNS, dtype=str)
    table["name"] = table["name"].mask(table["name"].isin(["", "."]), table["position"])
    for allele in ("counted", "other"):
        table[allele] = table[allele].str.upper().replace(["0", "."], "")
    return table


def numbered_genotypes(
    ids: Iterable[str], dosages: np.ndarray, chromosomes: Integers | None = None
) -> Genotypes:
    """Simulated calls, individuals × markers, whose markers are snp1, snp2 and so on."""
    names = numbered_markers(dosages.shape[1]).copy()
    names = names if chromosomes is None else on_chromosomes(names, chromosomes)
    return Genotypes(tuple(ids), names, lambda markers: dosages[:, markers].astype(np.float32))


@lru_cache(maxsize=4)
def numbered_markers(count: int) -> pd.DataFrame:
    """The table of snp1, snp2 and so on. It is shared, so hand out only copies or selections."""
    return marker_table([(f"snp{number + 1}", "", "", "") for number in range(count)])


def on_chromosomes(markers: pd.DataFrame, chromosomes: Integers) -> pd.DataFrame:
    """Simulated markers, with the numbers of their chromosomes for positions."""
    names = pd.array([position_name(str(number), "") for number in range(chromosomes.max() + 1)], dtype=str)
    return markers.assign(position=names.take(chromosomes))


def position_name(chromosome: str, position: object) -> str:
    """Such as `1A:68017`. Programs differ in whether they write `chr`."""
    return f"{chromosome.removeprefix('chr').removeprefix('Chr')}:{position}"
