"""The sparse algebra of pedigrees, against the tabular method and dense inverses."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from breeding_sim.data.pedigree import UNKNOWN, Pedigree


def shuffled_pedigree(count, rng):
    """With selfing and unknown parents, and its A by the tabular method."""
    parents = np.array([rng.integers(UNKNOWN, member, 2) for member in range(count)])
    table = np.zeros((count + 1, count + 1))
    for member, (sire, dam) in enumerate(parents):
        table[member, :member] = table[:member, member] = (table[sire, :member] + table[dam, :member]) / 2
        table[member, member] = 1 + table[sire, dam] / 2
    order = rng.permutation(count)
    sire, dam = np.append(np.argsort(order), UNKNOWN)[parents[order]].T
    return Pedigree(sire.copy(), dam.copy()), table[np.ix_(order, order)]


def assert_is_matrix(pedigree, matrix):
    assert_allclose(pedigree.among(np.arange(len(matrix))), matrix, atol=1e-9)
    assert_allclose(pedigree.diagonal, matrix.diagonal())
    assert_allclose(pedigree.precision @ matrix, np.eye(len(matrix)), atol=1e-8)
    assert_allclose(pedigree.log_determinant, np.linalg.slogdet(matrix)[1], atol=1e-8)


@settings(max_examples=40)
@given(st.integers(1, 30), st.integers(0, 999))
def test_any_order_gives_the_tabular_matrix(count, seed):
    assert_is_matrix(*shuffled_pedigree(count, np.random.default_rng(seed)))


def test_a_single_step_carries_the_genomic_matrix_to_relatives():
    rng = np.random.default_rng(1)
    pedigree, by_descent = shuffled_pedigree(30, rng)
    members, codes = rng.permutation(30)[:12], rng.normal(size=(12, 50))
    joined = pedigree.with_genotypes(members, np.cov(codes - codes.mean(axis=0)))
    genomic, block = joined.genomic.by_markers, by_descent[np.ix_(members, members)]
    assert_allclose([genomic.mean(), genomic.trace()], [block.mean(), block.trace()])
    regression = by_descent[:, members] @ np.linalg.inv(block)
    assert_is_matrix(joined, by_descent + regression @ (genomic - block) @ regression.T)


def test_a_loop_and_its_descendants_have_no_generation():
    pedigree = Pedigree(np.array([1, 2, 1, UNKNOWN, 3]), np.array([3, UNKNOWN, 4, UNKNOWN, UNKNOWN]))
    assert pedigree.generation.tolist() == [UNKNOWN, UNKNOWN, UNKNOWN, 0, 1]
