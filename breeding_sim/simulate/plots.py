"""The records behind a population's phenotypes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from breeding_sim.arrays import Floats, Integers
from breeding_sim.simulate.individuals import Rows, stacked
from breeding_sim.simulate.trait import Trait

# A record keeps its number wherever it is copied, so that it never counts twice. Its value is the mean of its
# replicates, and its residual variance is that of the mean.
_MEASURES = ("value", "replicates", "residual_variance")
_RECORD = np.dtype(
    [("number", np.int64), ("trait", np.int64), ("row", np.int32), ("column", np.int32)]  # 0 outside a field
    + [(name, np.float64) for name in _MEASURES]
)


class Testcross(NamedTuple):
    testers: tuple[int, ...]  # their ids
    traits: tuple[Trait, ...]  # which give a line the mean value of its hybrids


class Phenotypes(NamedTuple):
    """Of one trait: each individual's mean over all its replicates, or NaN if it has none."""

    means: Floats
    replicates: Floats
    residual_variances: Floats  # of the means


@dataclass(frozen=True, eq=False)
class Plots:
    records: Rows  # individuals × the most that any has; an empty place has no replicates
    testcross: Testcross | None = None  # None if the plots hold the individuals themselves
    _by_trait: dict[int, Phenotypes] = field(default_factory=dict, init=False)

    @classmethod
    def measured(
        cls,
        numbers: Integers,
        traits: ArrayLike,
        values: Floats,
        replicates: float,
        variances: ArrayLike,
        places: tuple[ArrayLike, ArrayLike],
    ) -> Self:
        """From values that are individuals × plots × traits, in fields at these `places`."""
        records = np.empty(values.shape, _RECORD)
        records["row"], records["column"] = places
        records["number"], records["trait"], records["value"] = numbers.reshape(values.shape), traits, values
        records["replicates"], records["residual_variance"] = replicates, variances
        return cls(records.reshape(len(records), math.prod(values.shape[1:])))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        width = max(part.records.shape[1] for part in parts)
        testcross = parts[0].testcross if all(part.testcross for part in parts) else None
        return cls(stacked([part._widened(width) for part in parts]), testcross)

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.hstack([part.records.view(np.uint8) for part in parts]).view(_RECORD), parts[0].testcross
        )

    def less(self, effects: ArrayLike) -> Self:
        """One effect for each trait."""
        records = self.records.copy()
        records["value"] -= np.asarray(effects)[records["trait"]]
        return type(self)(records, self.testcross)

    def with_other_traits_of(self, earlier: Self) -> Self:
        """The same individuals' earlier records of the traits that these lack."""
        kept = earlier.records.copy()
        kept["replicates"][np.isin(kept["trait"], self.records["trait"][0])] = 0
        kept = kept.compress(kept["replicates"].any(axis=0), axis=1)
        return self.side_by_side([self, type(self)(kept)]) if kept.size else self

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
        return type(self)(gathered, self.testcross)

    def _widened(self, width: int) -> Rows:
        count, own = self.records.shape
        if own == width:
            return self.records
        return np.hstack([self.records, np.zeros((count, width - own), _RECORD)])

    def take(self, positions: Integers) -> Self:
        return type(self)(self.records.take(positions, axis=0), self.testcross)

    def listed(self) -> tuple[Integers, Rows]:
        """Each record's individual, as a position, and the records."""
        filled = np.flatnonzero(self.records["replicates"])
        return filled // self.records.shape[1], self.records.take(filled)

    def of_trait(self, trait: int) -> Phenotypes:
        if trait not in self._by_trait:
            self._by_trait[trait] = self._worked_out(trait)
        return self._by_trait[trait]

    def _worked_out(self, trait: int) -> Phenotypes:
        records = self.records
        if records.shape[1] == 1 and (records["trait"] == trait).all():  # as after most trials
            return Phenotypes(*(records[name][:, 0].copy() for name in _MEASURES))
        replicates = records["replicates"] * (records["trait"] == trait)
        ones = np.ones(records.shape[1])  # a product with it sums short rows far sooner than sum()
        totals = replicates @ ones
        shares = replicates / np.where(totals > 0, totals, np.nan)[:, None]
        variances = shares**2 * records["residual_variance"] @ ones
        return Phenotypes(shares * records["value"] @ ones, totals, variances)
