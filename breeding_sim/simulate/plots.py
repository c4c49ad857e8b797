"""The records behind a population's phenotypes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from breeding_sim.arrays import Floats, Integers
from breeding_sim.simulate.individuals import Rows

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
    def gathered(cls, parts: Sequence[Self], owners: Integers) -> Self:
        """Every distinct record of `parts`. Their rows, end to end, go to the rows `owners` of the result."""
        listed = [part.listed() for part in parts]
        starts = np.cumsum([0, *(len(part.records) for part in parts[:-1])])
        owner = owners[
            np.concatenate([start + rows for start, (rows, _) in zip(starts, listed, strict=True)])
        ]
        records = np.concatenate([own for _, own in listed])
        distinct = np.unique(records["number"], return_index=True)[1]
        distinct = distinct[np.argsort(owner[distinct], kind="stable")]
        owner = owner[distinct]
        place = np.arange(len(owner)) - owner.searchsorted(owner)
        gathered = np.zeros((owners.max(initial=-1) + 1, place.max(initial=0) + 1), _RECORD)
        gathered[owner, place] = records.take(distinct)
        return cls(gathered)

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
