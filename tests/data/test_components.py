import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_data import family_dosages, genotypes_of, markers_of
from numpy.testing import assert_allclose

from breeding_sim.data import decompositions, genotypes, limits
from breeding_sim.data.components import load_components, save_components
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.data.markers import select_markers
from breeding_sim.data.panel import build_panel
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.errors import InputError


def dataset(markers, relationships=None):
    ids = markers.genotypes.ids
    return Dataset(ids, relationships or {}, Records.one_each(np.arange(len(ids), dtype=float)), markers)


def families(individuals=60, markers=300, seed=0, **options):
    return markers_of(family_dosages(individuals, markers, np.random.default_rng(seed), **options))


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(genotypes, "_BLOCK_CALLS", 1)
    monkeypatch.setattr(genotypes, "_FEWEST_BLOCK_MARKERS", 128)


@pytest.fixture(params=["all", "partial", "randomised"])
def solver(request, monkeypatch):
    if request.param == "partial":
        monkeypatch.setattr(decompositions, "_ALWAYS_ALL", 0)
    if request.param == "randomised":
        monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 0)
    return request.param


@given(st.integers(5, 40), st.integers(10, 300), st.sampled_from([0, 0.1]), st.integers(0, 99))
def test_exact_components_are_the_singular_value_decomposition(individuals, count, missing, seed):
    markers = families(individuals, count, seed, missing=missing)
    codes = markers.matrix()
    components = dataset(markers).components(individuals)
    squares = np.linalg.svd(codes, compute_uv=False) ** 2
    assert components.exhaustive
    assert len(components) == np.linalg.matrix_rank(codes)
    assert_allclose(components.squared_singular_values, squares[: len(components)], atol=1e-4)
    assert_allclose(components.scores @ components.scores.T, codes @ codes.T, atol=1e-4)
    assert components.total_sum_of_squares == pytest.approx(np.sum(codes**2), rel=1e-6)


def test_scores_are_the_codes_times_orthonormal_loadings(solver):
    markers = families(missing=0.05)
    components = dataset(markers).components(8)
    loadings = markers.matrix().T @ components.weights
    assert_allclose(loadings.T @ loadings, np.eye(8), atol=1e-5)
    assert_allclose(markers.matrix() @ loadings, components.scores, atol=1e-4)
    assert_allclose(
        components.scores.T @ components.scores, np.diag(components.squared_singular_values), atol=1e-6
    )
    effects = np.arange(8.0)
    assert_allclose(components.marker_effects(markers, effects), loadings @ effects, atol=1e-10)
    for count in (3, 100):
        new = family_dosages(count, len(loadings), np.random.default_rng(1), missing=0.1)
        expected = np.nan_to_num(new - markers.mean_dosage) @ loadings
        scores, missed = components.project(markers, genotypes_of(new))
        assert_allclose(scores, expected, atol=1e-10)
        outside = np.nan_to_num(new - markers.mean_dosage) - expected @ loadings.T
        assert_allclose(missed, np.sum(outside**2, axis=1), rtol=1e-4)


def test_neither_allele_coding_nor_row_order_matters(solver):
    rng = np.random.default_rng(2)
    dosages = family_dosages(60, 300, rng, missing=0.05)
    markers, order = markers_of(dosages), rng.permutation(60)
    recoded = np.where(rng.random(300) < 0.5, 2 - dosages, dosages)[order]
    other = markers_of(recoded, [markers.genotypes.ids[row] for row in order])
    expected = dataset(markers).components(8).scores[order]
    assert_allclose(dataset(other).components(8).scores, expected, atol=1e-3)


def test_every_solver_finds_the_families_and_nearly_all_the_variance(solver):
    markers = families(400, 1500)
    left, singular, _ = np.linalg.svd(markers.matrix(), full_matrices=False)
    components = dataset(markers).components(60)
    assert_allclose(np.abs(components.scores[:, :4]), np.abs(left * singular)[:, :4], atol=0.02)
    assert 0.95 < components.squared_singular_values.sum() / np.sum(singular[:60] ** 2) < 1 + 1e-6
    assert components.total_sum_of_squares == pytest.approx(np.sum(singular**2), rel=1e-6)
    assert not components.exhaustive


def test_no_more_components_than_the_rank(solver):
    clones = np.repeat(family_dosages(4, 200, np.random.default_rng(0)), 20, axis=0)
    components = dataset(markers_of(clones)).components(10)
    assert (len(components), components.exhaustive) == (3, True)


def test_an_additive_matrix_gives_the_same_components():
    markers = families()
    panel, matrices = build_panel(markers, ["additive"])
    expected = dataset(markers).components(10).scores
    assert_allclose(dataset(markers, matrices).components(10).scores, expected, atol=1e-8)
    ready = replace(dataset(markers, matrices), markers=None).components(10)
    assert_allclose(ready.scores * np.sqrt(panel.divisors["additive"]), expected, atol=1e-8)
    assert ready.vanraden_divisor is None
    assert_allclose(dataset(markers, {"additive": np.eye(60)}).components(10).scores, expected)


def test_copies_share_a_decomposition_unless_their_genotypes_differ():
    data = dataset(families())
    first = data.components(5).scores
    fold = replace(data, records=Records.one_each(np.ones(60)))
    assert np.shares_memory(fold.components(20).scores, first)
    other = families(seed=1)
    assert_allclose(replace(data, markers=other).components(5).scores, dataset(other).components(5).scores)


def test_stored_components_serve_without_genotypes(tmp_path):
    data = dataset(families())
    components = data.components(10)
    save_components(components, tmp_path / "components.npz")
    bare = replace(data, markers=None).with_components(load_components(tmp_path / "components.npz"))
    np.testing.assert_equal(vars(bare.components(10)), vars(components))
    with pytest.raises(InputError, match="need genotypes"):
        bare.components(11)
    (tmp_path / "other.npz").write_text("text")
    with pytest.raises(InputError, match="Cannot read"):
        load_components(tmp_path / "other.npz")


def test_impossible_counts_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 0)
    monkeypatch.setattr(limits, "MAX_COMPONENT_CELLS", 600)
    with pytest.raises(InputError, match="at least 1"):
        dataset(families()).components(0)
    with pytest.raises(InputError, match="allow 10 principal"):
        dataset(families()).components(11)


@pytest.mark.parametrize("name", ["wheat599", "sorghum_hybrids", "mice", "maize_hybrids"])
def test_spectrum_and_best_count_match_the_reference(reference_data, name):
    folder = reference_data / "data" / name
    expected = json.loads((folder / "reference.json").read_text())["kernels"]
    calls = read_genotypes(folder / ("geno.csv.gz" if name == "wheat599" else "geno.bed"))
    components = dataset(select_markers(calls)[0]).components(500)
    # The reference keeps markers at which everyone is heterozygous. They do not vary, and each adds a half.
    constant = sum((dosages == 1).all(axis=0).sum() for _, dosages in calls.blocks())
    assert components.vanraden_divisor + constant / 2 == pytest.approx(expected["vanraden_divisor"], rel=1e-8)
    assert_allclose(components.squared_singular_values[:5], expected["squared_singular_values_top5"], 1e-8)
    for count, share in expected["cumulative_share"].items():
        assert components.first(int(count)).cumulative_share[-1] == pytest.approx(share, rel=1e-7)
    for heritability, best in expected["best_k_by_h2"].items():
        assert components.best_count(float(heritability)) == best["k"]
        assert components.expected_r2(float(heritability)).max() == pytest.approx(best["expected_r2"])


def test_vanradens_trace_needs_no_decomposition():
    data = dataset(markers := families())
    trace = data.component_cache.vanraden_trace(markers, None)
    assert data.component_cache.held is None
    assert trace == pytest.approx(np.sum(markers.matrix() ** 2) / markers.vanraden_divisor)
    data.components(1)
    assert data.component_cache.vanraden_trace(markers, None) == trace
