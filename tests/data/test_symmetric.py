import numpy as np
import pytest
from numpy.testing import assert_allclose

from breeding_sim.data.symmetric import PivotedRoot


@pytest.mark.parametrize("rank", [0, 1, 4, 7])
def test_a_pivoted_root_has_as_many_columns_as_the_rank(rank):
    codes = np.random.default_rng(0).normal(size=(7, rank))
    matrix = codes @ codes.T
    root = PivotedRoot(matrix + 1e-13 * np.eye(7), 1e-10)
    columns = root.times(np.eye(rank))
    assert len(root.basis) == rank
    assert_allclose(columns @ columns.T, matrix, atol=1e-9)
    assert_allclose(columns[root.basis], np.tril(root.triangle))
