"""The fixed effects fitted as if there were no random terms. Every engine starts from what this leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Records
from breeding_sim.errors import InputError


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Each record is multiplied by the root of its weight."""

    basis: Floats  # orthonormal columns that span the fixed effects
    to_effects: Floats  # from coordinates in that basis
    effects: Floats
    unexplained: Floats

    @classmethod
    def of(cls, records: Records) -> Self:
        root_weights = np.sqrt(records.weights)
        if len(records) - records.fixed.shape[1] < 3:
            raise InputError(
                f"{len(records)} records are too few beside {records.fixed.shape[1]} fixed effects."
            )
        basis, triangle = np.linalg.qr(root_weights[:, np.newaxis] * records.fixed)
        response = root_weights * records.response
        coordinates = basis.T @ response
        unexplained = response - basis @ coordinates
        if np.linalg.norm(unexplained) <= 1e-12 * np.linalg.norm(response):
            raise InputError("The trait does not vary once the fixed effects are accounted for.")
        to_effects = np.linalg.inv(triangle)
        return cls(basis, to_effects, to_effects @ coordinates, unexplained)

    @property
    def degrees_of_freedom(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    @property
    def trait_variance(self) -> float:
        return float(self.unexplained @ self.unexplained) / self.degrees_of_freedom
