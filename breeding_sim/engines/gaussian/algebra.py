"""Dense linear algebra that the engines share. In a row of variances the residual's comes last."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import blas, lapack

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.symmetric import PivotedRoot

# Less residual than this share is lost in the rounding of a singular relationship matrix.
_LEAST_RESIDUAL = 1e-9


def routine(name: str, matrix: Floats) -> Callable:
    """Of LAPACK or the BLAS, for the matrix's precision."""
    return _named(("s" if matrix.itemsize == 4 else "d") + name)


@cache
def _named(name: str) -> Callable:
    return getattr(lapack, name, None) or getattr(blas, name)


def with_some_residual(variances: Floats) -> Floats:
    floored = variances.copy()
    floored[..., -1] = np.maximum(variances[..., -1], _LEAST_RESIDUAL * variances.sum(axis=-1))
    return floored


def cholesky(covariances: Floats, variances: Floats) -> Floats:
    """Of Σ varianceₖ·covarianceₖ + residual·I, in the precision of the covariances."""
    terms, size, _ = covariances.shape
    covariance = variances[:-1].astype(covariances.dtype) @ covariances.reshape(terms, -1)
    covariance[:: size + 1] += variances[-1]
    return cholesky_in_place(covariance.reshape(size, size))


def cholesky_in_place(symmetric: Floats) -> Floats:
    factor, fault = routine("potrf", symmetric)(symmetric.T, lower=True, overwrite_a=True)
    if fault:
        raise np.linalg.LinAlgError("A covariance matrix is not positive definite.")
    return factor


def symmetric_inverse(factor: Floats) -> Floats:
    lower, _ = routine("potri", factor)(factor, lower=True)
    inverse = lower + lower.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse


def conjugate_gradients(
    multiply: Callable[[Floats, Integers], Floats],
    typical_inverse: Floats | Callable[[Floats], Floats],
    columns: Floats,
    goals: Floats | float | None = None,
    most_steps: int | None = None,
    follow: Callable[[Floats, Integers], None] | None = None,
) -> Floats:
    """Solve a different positive definite system for each column, all at once.

    `multiply` takes vectors and the numbers of their systems. The closer those are to the typical one,
    the fewer steps it takes. `goals` are for the remainders' squared lengths, by that inverse.
    `follow` is told how much of the vectors last multiplied goes into the solutions of which systems.
    """
    solution, remainder = np.zeros_like(columns), columns.copy()
    precondition = typical_inverse if callable(typical_inverse) else typical_inverse.__matmul__
    direction = precondition(remainder)
    size = np.einsum("ij,ij->j", remainder, direction)
    goal = (1e-8 if size.dtype == np.float32 else 1e-10) * size
    active = np.arange(columns.shape[1])
    goal = goal if goals is None else np.broadcast_to(goals, size.shape)
    for _ in range(most_steps or 100 + 20 * len(columns)):
        if not (unsolved := size > goal[active]).any():
            return solution
        active, size = active[unsolved], size[unsolved]
        remainder, direction = remainder[:, unsolved], direction[:, unsolved]
        image = multiply(direction, active)
        step = size / np.einsum("ij,ij->j", direction, image)
        solution[:, active] += step * direction
        if follow:
            follow(step, active)
        remainder -= step * image
        preconditioned = precondition(remainder)
        size, previous = np.einsum("ij,ij->j", remainder, preconditioned), size
        direction = preconditioned + size / previous * direction
    raise np.linalg.LinAlgError("Conjugate gradients did not converge.")


def correlated_normals(covariance: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Elements × count."""
    # Pivoting copes with singular matrices; unit diagonals keep its cut-off free of each element's units.
    # They rise a little, or rounding would choose the pivots, and equal data could get different draws.
    sds = np.sqrt(np.maximum(np.diag(covariance), 1e-300)) * np.linspace(1, 0.999, len(covariance))
    root = PivotedRoot(covariance / np.outer(sds, sds))
    normals = rng.standard_normal((len(sds), count))
    return sds[:, np.newaxis] * root.times(normals[: len(root.basis)])


def squared_lengths(columns: Floats) -> Floats:
    return np.einsum("ij,ij->j", columns, columns)


def unit_columns(columns: Floats) -> Floats:
    """In single precision."""
    return (columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-30)).astype(np.float32)


def log_determinant_slopes(covariances: Floats, inverse: Floats) -> Floats:
    """In the variances, from the inverse of the covariance that they give."""
    return np.append(np.tensordot(covariances, inverse), inverse.trace())
