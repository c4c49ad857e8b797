"""What fitting needs of the records' covariance V, whichever algebra suits it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.structured.between_rows import covariance_between
from breeding_sim.model.structure.layered import Covariance
from breeding_sim.model.structure.structure import Structure
from breeding_sim.model.structure.views import Target

FLOPS = 4e10  # in a nominal second of dense algebra
EXACT_SECONDS = 1.0  # nominal, for exact error variances where simulating them would be quicker
BATCH_CELLS = 8_000_000  # of any working array


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Nominal seconds. They follow from sizes alone, so a fit is the same on any machine."""

    factorisation: float
    traces: float
    solve: float  # for one column
    widest: int  # the side of the largest dense matrix
    setup: float = 0.0

    @property
    def of_fit(self) -> float:
        """Between what REML and a posterior take."""
        return self.setup + 100 * self.factorisation + 10 * self.traces


class Factorisation(ABC):
    structure: Structure
    covariances: Sequence[Covariance]
    log_determinant: float

    @abstractmethod
    def solve(self, columns: Floats) -> Floats:
        """V⁻¹ times records × any."""

    @abstractmethod
    def traces(self) -> list[Floats]:
        """For each term, tr(V⁻¹ Zₖ K Zₗ′) by each K of its `with_slopes`, and by its layers k and l."""

    def error_variance(self, target: Target) -> Floats:
        """Given the records, if the fixed effects were known."""
        variance = target.prior_variance(self.structure, [own.matrix for own in self.covariances])
        records = len(self.structure.records)
        step = max(1, BATCH_CELLS // records)
        for start in range(0, target.size, step):
            with_records = np.zeros((records, min(step, target.size - start)))
            for index, entries in target.parts:
                batch = entries.where((start <= entries.row) & (entries.row < start + step))
                own, covariance = self.structure.entries[index], self.covariances[index]
                batch = batch._replace(row=batch.row - start)
                covariance_between(own, batch, covariance.matrix, covariance.levels, with_records)
            variance[start : start + step] -= np.einsum("ij,ij->j", with_records, self.solve(with_records))
        return variance


class System(ABC):
    """Making one only analyses the model's pattern, so that the cheapest can be chosen."""

    structure: Structure
    cost: Cost

    @abstractmethod
    def factorise(self, covariances: Sequence[Covariance]) -> Factorisation: ...

    def error_variance_cost(self, target: Target) -> float:
        cells = sum(len(self.structure.entries[index].row) * len(own.row) for index, own in target.parts)
        return target.size * self.cost.solve + 2e-9 * cells
