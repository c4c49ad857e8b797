"""Additive, dominance and epistatic relationship matrices, as Hem et al. (2021) define them."""

from collections.abc import Collection

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS


def typical_variance(covariance: Floats) -> float:
    """The geometric mean of the diagonal (Sørbye and Rue), by which each matrix is divided.

    An individual exactly at the mean of every marker has no variance, and is left out of the mean.
    """
    diagonal = np.diag(covariance)
    varying = diagonal[diagonal > 1e-9 * diagonal.max()]
    return float(np.exp(np.log(varying).mean())) if varying.size else 0.0


def double_centre(matrix: Floats) -> Floats:
    """H M H, where H subtracts the mean."""
    centred = matrix - matrix.mean(axis=0)
    return centred - centred.mean(axis=1, keepdims=True)


def epistatic_relationship(additive: Floats) -> Floats:
    """Additive × additive epistasis: the centred, scaled elementwise square."""
    return _scaled(double_centre(additive * additive))


def relationships_from_dosages(
    dosages: Integers, terms: Collection[str] = GENETIC_TERMS
) -> dict[str, Floats]:
    """A, D and X, or those in `terms`, from complete 0/1/2 dosages, individuals × markers.

    Inbred lines get no D.
    """
    matrices = {}
    if "additive" in terms or "epistasis" in terms:
        matrices["additive"] = _scaled(_centred_cross_product(dosages))
    if "dominance" in terms and (dominance := _centred_cross_product(dosages == 1)).any():
        matrices["dominance"] = _scaled(dominance)
    if "epistasis" in terms:
        matrices["epistasis"] = epistatic_relationship(matrices["additive"])
    return {term: matrix for term, matrix in matrices.items() if term in terms}


def _centred_cross_product(codes: np.ndarray) -> Floats:
    # Sums of small integers are exact in single precision up to 2**24, which is 4 million markers.
    single = codes.astype(np.float32)
    return double_centre((single @ single.T).astype(np.float64))


def _scaled(covariance: Floats) -> Floats:
    return covariance / typical_variance(covariance)
