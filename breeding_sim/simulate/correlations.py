"""Correlations between traits, as users state them, and normal draws that have them."""

from collections.abc import Sequence

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError

Correlation = float | Sequence[Sequence[float]]  # one for every pair of traits, or the whole matrix


def correlation_matrix(stated: Correlation, traits: int, key: str) -> Floats:
    if isinstance(stated, int | float):
        matrix = np.where(np.eye(traits), 1.0, stated)
    elif len(stated) == traits and all(np.shape(row) == (traits,) for row in stated):
        matrix = np.array(stated, dtype=float)
    else:
        raise InputError(f"{key} must be one number, or a matrix of {traits} × {traits} traits.")
    if traits == 1 and matrix[0, 0] == 1:
        return matrix
    if not max(np.abs(matrix - matrix.T).max(), np.abs(matrix.diagonal() - 1).max()) < 1e-8:
        raise InputError(f"{key} must be symmetric, with ones on its diagonal.")
    if np.linalg.eigvalsh(matrix)[0] < -1e-10:
        raise InputError(f"No {traits} traits can have the correlations in {key}. Move them towards 0.")
    return matrix


def correlated_normals(covariance: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Traits × `count`. The symmetric root serves singular matrices too, and is the one in AlphaSimR."""
    normals = rng.standard_normal((len(covariance), count))
    if len(covariance) == 1:
        return np.sqrt(covariance) * normals
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(variances.clip(0))) @ axes.T @ normals
