"""The tridiagonal form against dense algebra."""

import numpy as np
import pytest

from breeding_sim.engines.quadrature.tridiagonal import Tridiagonal


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (2, 1), (3, 3), (4, 2), (9, 9), (14, 3), (70, 40)])
def test_it_solves_like_the_dense_matrix(size, rank):
    rng = np.random.default_rng(size)
    root, columns, vector = rng.normal(size=(size, rank)), rng.normal(size=(size, 5)), rng.normal(size=size)
    explained, form = np.array([1e-7, 0.4, 0.9999]), Tridiagonal(root @ root.T)
    factors = form.factorise(explained, 1 - explained, vector @ form.axes)
    dense = np.array([share * root @ root.T + (1 - share) * np.eye(size) for share in explained])
    inverses = np.linalg.inv(dense)
    rounding = 10 * size * np.finfo(float).eps * np.linalg.cond(dense)
    assert np.all(np.abs(np.log(factors.precisions).sum(axis=0) + np.linalg.slogdet(dense)[1]) < rounding)
    np.testing.assert_allclose((form.axes @ factors.solutions).T, inverses @ vector, rtol=1e-7)
    np.testing.assert_allclose(
        factors.quadratic_forms(form.axes.T @ columns), (inverses @ columns * columns).sum(axis=1), rtol=1e-7
    )


def test_an_eigenvalue_just_below_zero_is_raised():
    root = np.random.default_rng(0).normal(size=(12, 5))
    form = Tridiagonal(root @ root.T - 1e-6 * np.eye(12))
    factors = form.factorise(np.array([1, 0.5]), np.array([1e-8, 0.5]), np.ones(12))
    assert (factors.precisions > 0).all()
    expected = np.linalg.slogdet((root @ root.T + np.eye(12)) / 2)[1]
    assert -np.log(factors.precisions[:, 1]).sum() == pytest.approx(expected, abs=2e-5)
