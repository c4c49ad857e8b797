"""Products with packed calls, against the same products with unpacked ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_data import markers_of
from numpy.testing import assert_allclose, assert_array_equal

from breeding_sim.data import limits
from breeding_sim.data.marker_relationships import MarkerRelationship, lazy_relationships
from breeding_sim.data.packed import PackedCalls
from breeding_sim.data.relationships import LazyRelationships, relationships_from_dosages
from breeding_sim.errors import InputError
from breeding_sim.simulate.genotypes import pack


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@given(st.integers(1, 70), st.integers(1, 1200), st.integers(1, 20), st.sampled_from([np.float32, float]))
def test_products_with_some_of_the_packed_markers_are_those_with_their_dosages(count, loci, width, precision):
    rng = np.random.default_rng([count, loci])
    alleles, places = rng.integers(2, size=(count, 2, loci)), rng.permutation(loci)[: 1 + loci // 2]
    calls, dosages = PackedCalls.from_haplotypes(pack(alleles), places), alleles.sum(axis=1)[:, places]
    assert_array_equal(calls(np.arange(len(places))), dosages)
    assert_array_equal(calls.cross_product(signed=True), (dosages - 1) @ (dosages - 1).T)
    assert_array_equal(calls.cross_product(signed=False), abs(dosages - 1) @ abs(dosages - 1).T)

    codes = rng.normal(size=(len(places), 4))
    matrix = codes[np.arange(len(places)), np.array([1, 0, 3])[dosages]]
    effects, weights = (rng.normal(size=(rows, width)).astype(precision) for rows in (len(places), count))
    tolerance = 2000 * np.finfo(precision).eps
    assert_allclose(calls.times(codes, effects), matrix @ effects, atol=tolerance)
    assert_allclose(calls.transposed_times(codes, weights), matrix.T @ weights, atol=tolerance)


@pytest.mark.parametrize("term", ["additive", "dominance"])
def test_a_relationship_without_a_matrix_imputes_and_scales_as_one_with(term, rng):
    dosages = rng.binomial(2, 0.3, (30, 150)).astype(float)
    markers = markers_of(np.where(rng.random(dosages.shape) < 0.1, np.nan, dosages))
    product = markers.matrix(term) @ markers.matrix(term).T
    expected, relationship = (
        product / np.exp(np.log(product.diagonal()).mean()),
        MarkerRelationship(markers, term),
    )
    assert_allclose(relationship @ np.eye(30), expected, atol=1e-6)
    assert_allclose(relationship.diagonal(), expected.diagonal(), atol=1e-6)
    assert_allclose(relationship.among(np.array([7, 2])), expected[np.ix_([7, 2], [7, 2])], atol=1e-6)


@pytest.mark.parametrize("copies", [1, 2], ids=["outbred", "inbred"])
def test_matrices_from_packed_calls_are_those_from_dosages(copies, rng):
    dosages = copies * rng.binomial(2 // copies, 0.4, (20, 90))
    expected = relationships_from_dosages(dosages)
    lazy = lazy_relationships(markers_of(dosages), ("additive", "dominance", "epistasis"))
    assert list(lazy) == list(expected) and len(lazy) == 4 - copies
    for term, matrix in lazy.items():
        assert_allclose(matrix, expected[term], atol=1e-12)


def test_only_the_matrices_that_are_read_are_built_and_only_once():
    built = []
    lazy = LazyRelationships(lambda term: built.append(term) or np.eye(3), ("dominance", "epistasis"))
    assert "additive" not in lazy and not built
    assert lazy["epistasis"] is lazy["epistasis"] and built == ["additive"]


def test_a_matrix_past_the_limit_is_refused_when_it_is_read(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 2)
    lazy = lazy_relationships(markers_of(np.eye(3)), ("additive",))
    with pytest.raises(InputError, match=r"more than the 2 .* dataset\.markers"):
        lazy["additive"]
