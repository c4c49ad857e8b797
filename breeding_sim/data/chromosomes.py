"""Which chromosome each marker is on, by the positions that came with the genotypes."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from breeding_sim.arrays import Integers
from breeding_sim.data.names import caseless
from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError

POOLED = "(the rest)"
_UNPLACED = frozenset({"", "0", "u", "un", "unk", "unknown", "unmapped", "unplaced", "na", "."})
# Anything smaller is a scaffold. A bird's smallest chromosomes have about 0.2% of its markers.
_FEWEST_MARKERS, _LEAST_SHARE = 10, 0.001
_MOST_CHROMOSOMES = 50


def chromosome_name(label: str) -> str:
    """pandas writes 1 as 1.0 in a column with a blank."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", label)


def chromosome_key(label: str) -> str | None:
    """The same for `chr01A` and `1a`, or `1` and `1.0`; and None for a label that means no chromosome."""
    key = re.sub(r"^(chromosome|chrom|chr)?[\W_]*0*(?=.)", "", caseless(chromosome_name(label)))
    return None if key in _UNPLACED else key


def natural_order(key: str) -> list[str | int]:
    """Puts 2 before 10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", key))]


@dataclass(frozen=True, eq=False)
class Chromosomes:
    """In their natural order. Scaffolds and unplaced markers come last, together, as `POOLED`."""

    names: tuple[str, ...]
    markers: tuple[Integers, ...]  # of each
    scaffolds: int = 0

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """From a table of markers, whose positions are like `1A:68017`."""
        labels = pd.Series([position.rpartition(":")[0] for position in table["position"].tolist()])
        keys = labels.map({label: chromosome_key(label) or "" for label in labels.unique()})
        placed = {str(key): rows for key, rows in keys.groupby(keys).indices.items() if key}
        if not placed:
            raise InputError(
                "The genotypes do not say which chromosome each marker is on. Give a table of marker and "
                "chromosome (option marker_map), or genotypes as PLINK, VCF or HapMap files that name them."
            )
        least = max(_FEWEST_MARKERS, _LEAST_SHARE * len(table))
        by_size = sorted(placed, key=lambda key: (-len(placed[key]), natural_order(key)))
        own = sorted(
            (key for key in by_size[:_MOST_CHROMOSOMES] if len(placed[key]) >= least), key=natural_order
        )
        if len(own) < 2:
            raise InputError(
                f"Shares by chromosome need two chromosomes with at least {np.ceil(least):,.0f} markers. The "
                f"markers are on {counted(len(placed), 'chromosome')}, of which {len(own)} "
                f"{'has' if own else 'have'} as many. A map can group scaffolds (option marker_map)."
            )
        names = [chromosome_name(labels[placed[key][0]]) for key in own]
        markers = [np.asarray(placed[key]) for key in own]
        if (rest := np.flatnonzero(~keys.isin(own))).size:
            names, markers = [*names, POOLED], [*markers, rest]
        return cls(tuple(names), tuple(markers), scaffolds=len(placed) - len(own))

    def notes(self) -> list[str]:
        if self.names[-1] != POOLED:
            return []
        where = f" or are on {counted(self.scaffolds, 'small scaffold')}" if self.scaffolds else ""
        count = counted(len(self.markers[-1]), "marker")
        return [f"The chromosome called {POOLED} pools the {count} that lack a chromosome{where}."]
