"""The markers' means and sums of squares, under any precision that a chain can give the individuals."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.bayesr.kernels import CODE_UNIT, marker_sums


class Moments(NamedTuple):
    means: Floats
    squares: Floats  # about the means


@dataclass(frozen=True, eq=False)
class MarkerSums:
    """An individual's precision is 1 / (individual variance + residual variance / its records' weight).

    Whatever the variances, that is a combination of a few vectors. The markers are summed under each of them
    once, which spares every sweep a pass over the calls.
    """

    basis: Floats  # individuals × vectors, orthonormal
    origins: Floats  # of each marker, about which the sums are taken
    sums: Floats  # vectors × the two of `marker_sums` × markers

    @classmethod
    def of(cls, codes: np.ndarray, weights: Floats, *, individual_effect: bool) -> Self:
        ratios = np.geomspace(1e-4 / weights.max(), 1e4 / weights.min(), 100 if individual_effect else 0)
        precisions = 1 / np.add.outer(1 / weights, [0, *ratios])
        basis = linalg.orth(precisions / linalg.norm(precisions, axis=0), rcond=1e-11)
        sums = np.array([marker_sums(codes, vector.copy()) for vector in basis.T])
        return cls(basis, codes[:, 0] / CODE_UNIT, sums)

    def moments(self, precision: Floats) -> Moments:
        first, second = np.tensordot(precision @ self.basis, self.sums, 1)
        shifts = first / precision.sum()
        return Moments(self.origins + shifts, np.maximum(second - shifts * first, 0))
