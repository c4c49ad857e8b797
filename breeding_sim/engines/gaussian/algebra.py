"""Linear algebra with the contrasts' covariance V = Σ varianceₖ·Kₖ + residual·I. The residual comes last."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import blas, lapack

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target, summed_covariances
from breeding_sim.model.rotation import RotatedRecords

# Less residual than this share is lost in the rounding of a singular relationship matrix.
_LEAST_RESIDUAL = 1e-9


def cholesky(covariances: Floats, variances: Floats) -> Floats:
    terms, size, _ = covariances.shape
    covariance = variances[:-1] @ covariances.reshape(terms, -1)
    covariance[:: size + 1] += variances[-1]
    factor, fault = lapack.dpotrf(covariance.reshape(size, size).T, lower=True, overwrite_a=True)
    if fault:
        raise np.linalg.LinAlgError("A relationship matrix is not positive semi-definite.")
    return factor


def symmetric_inverse(factor: Floats) -> Floats:
    lower, _ = lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T


def conditional_moments(
    records: RotatedRecords, targets: Mapping[str, Target], variances: Floats
) -> dict[str, tuple[Floats, Floats]]:
    """Each target's mean, less its offset, and its variance, given the records and the model's variances."""
    factor = cholesky(records.covariances, with_some_residual(variances))
    whitening, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    contrasts = whitening @ records.contrasts
    whitened = summed_covariances(
        targets, variances, lambda columns: blas.dtrmm(1.0, whitening, columns, lower=True)
    )
    return {
        name: (
            contrasts @ columns,
            np.maximum(targets[name].prior_variance(variances) - np.einsum("ij,ij->j", columns, columns), 0),
        )
        for name, columns in whitened.items()
    }


def solve_each(records: RotatedRecords, variances: Floats, columns: Floats) -> Floats:
    """V⁻¹ times each column, each with its own row of variances: preconditioned conjugate gradients."""
    variances = with_some_residual(variances)
    inverse = symmetric_inverse(cholesky(records.covariances, np.median(variances, axis=0)))
    solution, remainder = np.zeros_like(columns), columns.copy()
    direction = inverse @ remainder
    size = np.einsum("ij,ij->j", remainder, direction)
    goal, active = 1e-10 * size, np.arange(columns.shape[1])
    for _ in range(20 * len(columns)):
        image = variances[active, -1] * direction
        for term, covariance in enumerate(records.covariances):
            image += variances[active, term] * (covariance @ direction)
        step = size / np.einsum("ij,ij->j", direction, image)
        solution[:, active] += step * direction
        remainder -= step * image
        preconditioned = inverse @ remainder
        size, previous = np.einsum("ij,ij->j", remainder, preconditioned), size
        direction = preconditioned + size / previous * direction
        unsolved = size > goal[active]
        if not unsolved.any():
            return solution
        active, size = active[unsolved], size[unsolved]
        remainder, direction = remainder[:, unsolved], direction[:, unsolved]
    raise np.linalg.LinAlgError("Conjugate gradients did not converge.")


def with_some_residual(variances: Floats) -> Floats:
    floored = variances.copy()
    floored[..., -1] = np.maximum(variances[..., -1], _LEAST_RESIDUAL * variances.sum(axis=-1))
    return floored
