"""The records behind a population's phenotypes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from breeding_sim.arrays import Floats, Integers
from breeding_sim.simulate.individuals import Rows, stacked

# A record keeps its number wherever it is copied, so that it never counts twice. Its value is the mean of its
# replicates, and its residual variance is that of the mean.
_MEASURES = ("value", "replicates", "residual_variance")
_RECORD = np.dtype([("number", np.int64), ("trait", np.int64)] + [(name, np.float64) for name in _MEASURES])


class Phenotypes(NamedTuple):
    """Of one trait: each individual's mean over all its replicates, or NaN if it has none."""

    means: Floats
    replicates: Floats
    residual_variances: Floats  # of the means


@dataclass(frozen=True, eq=False)
class Plots:
    records: Rows  # individuals × the most that any has; an empty place has no replicates

    @classmethod
    def measured(
        cls, numbers: Integers, traits: ArrayLike, values: Floats, replicates: float, variances: ArrayLike
    ) -> Self:
        """From values that are individuals × traits."""
        records = np.empty(values.shape, _RECORD)
        records["number"], records["trait"], records["value"] = numbers.reshape(values.shape), traits, values
        records["replicates"], records["residual_variance"] = replicates, variances
        return cls(records)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        width = max(part.records.shape[1] for part in parts)
        return cls(stacked([part._widened(width) for part in parts]))

    def gathered(self, owners: Integers) -> Self:
        """Every distinct record. Those of each row go to the row `owners` of the result."""
        rows, records = self.listed()
        owner = owners[rows]
        distinct = np.unique(records["number"], return_index=True)[1]
        distinct = distinct[np.argsort(owner[distinct], kind="stable")]
        owner = owner[distinct]
        place = np.arange(len(owner)) - owner.searchsorted(owner)
        gathered = np.zeros((owners.max(initial=-1) + 1, place.max(initial=0) + 1), _RECORD)
        gathered[owner, place] = records.take(distinct)
        return type(self)(gathered)

    def _widened(self, width: int) -> Rows:
        count, own = self.records.shape
        return (
            self.records
            if own == width
            else np.hstack([self.records, np.zeros((count, width - own), _RECORD)])
        )

    def take(self, positions: Integers) -> Self:
        return type(self)(self.records.take(positions, axis=0))

    def listed(self) -> tuple[Integers, Rows]:
        """Each record's individual, as a position, and the records."""
        filled = np.flatnonzero(self.records["replicates"])
        return filled // self.records.shape[1], self.records.take(filled)

    def of_trait(self, trait: int) -> Phenotypes:
        records = self.records
        if records.shape[1] == 1 and (records["trait"] == trait).all():  # as after most trials
            return Phenotypes(*(records[name][:, 0].copy() for name in _MEASURES))
        replicates = records["replicates"] * (records["trait"] == trait)
        totals = replicates.sum(axis=1)
        shares = replicates / np.where(totals > 0, totals, np.nan)[:, None]
        variances = (shares**2 * records["residual_variance"]).sum(axis=1)
        return Phenotypes((shares * records["value"]).sum(axis=1), totals, variances)

    @cached_property
    def of_first_trait(self) -> Phenotypes:
        return self.of_trait(0)
