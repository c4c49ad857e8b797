import json

import numpy as np
import pandas as pd
import pytest
from data.input_files import assert_same_dataset, base_genotypes, load_base
from hypothesis import given
from hypothesis import strategies as st

from breeding_sim.data import genotypes
from breeding_sim.data.load import load_data
from breeding_sim.data.relationships import relationships_from_dosages


def noisy_genotypes(seed, *, fractional):
    rng = np.random.default_rng(seed)
    frame = base_genotypes().astype(float)
    if fractional:
        frame = (frame + rng.integers(-8, 9, frame.shape) / 32).clip(0, 2)
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.fixture(autouse=True, scope="module")
def several_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(genotypes, "_BLOCK_CALLS", 0)
        patch.setattr(genotypes, "_FEWEST_BLOCK_MARKERS", 17)
        yield


def test_streamed_matrices_equal_the_simulators():
    found = load_base().dataset.relationships
    for term, matrix in relationships_from_dosages(base_genotypes().to_numpy()).items():
        np.testing.assert_allclose(found[term], matrix, atol=1e-12)
        np.testing.assert_array_equal(found[term], found[term].T)


@pytest.mark.parametrize("fractional", [False, True])
def test_matrices_and_codes_equal_a_plain_twin(fractional):
    frame = noisy_genotypes(0, fractional=fractional)
    loaded = load_base(genotypes=frame)
    for term, values in {"additive": frame, "dominance": np.minimum(frame, 2 - frame)}.items():
        codes = (values.fillna(values.mean()) - values.mean()).to_numpy()
        divisor = np.exp(np.log((codes**2).sum(axis=1)).mean())
        np.testing.assert_allclose(loaded.dataset.relationships[term], codes @ codes.T / divisor, atol=1e-12)
        streamed = np.hstack([block for _, block in loaded.panel.markers.codes(term)])
        np.testing.assert_allclose(streamed, codes, atol=1e-12)
        assert loaded.panel.divisors[term] == pytest.approx(divisor)


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([0, 0.2, 0.25]))
def test_counted_alleles_and_order_do_not_matter(seed, fractional, min_maf):
    frame, rng = noisy_genotypes(seed, fractional=fractional), np.random.default_rng(seed)
    other = (frame - 2 * rng.integers(0, 2, 60)).abs().iloc[rng.permutation(40), rng.permutation(60)]
    assert_same_dataset(*(load_base(genotypes=calls, min_maf=min_maf).dataset for calls in (frame, other)))


def test_rare_markers_are_dropped_and_counted():
    frame = base_genotypes()
    common = np.minimum(frame.sum(), 80 - frame.sum()) >= 20
    loaded = load_base(min_maf=0.25)
    assert loaded.summary.markers.rare == (~common).sum() > 0
    assert_same_dataset(loaded.dataset, load_base(genotypes=frame.loc[:, common]).dataset)


def test_stray_heterozygotes_leave_lines_inbred():
    lines = base_genotypes().replace(1, 2)
    stray = lines.mask(np.random.default_rng(0).random(lines.shape) < 0.01, 1)
    assert "dominance" not in load_base(genotypes=stray).dataset.relationships
    assert "dominance" in load_base(genotypes=stray, inbred=False).dataset.relationships
    with_hybrids = pd.concat([lines[:34], base_genotypes()[34:]])
    assert "dominance" in load_base(genotypes=with_hybrids).dataset.relationships


def test_an_individual_without_calls_counts_as_ungenotyped():
    frame = base_genotypes().astype(float)
    frame.loc["W105"] = np.nan
    loaded = load_base(genotypes=frame)
    assert loaded.summary.markers.uncalled_ids == ("W105",)
    assert_same_dataset(loaded.dataset, load_base(genotypes=frame.drop("W105")).dataset)


@pytest.mark.parametrize(
    ("name", "trait"),
    [
        ("wheat599", "yield_env1"),
        ("sorghum_hybrids", "biomass"),
        ("mice", "weight"),
        ("maize_hybrids", "grain_yield"),
    ],
)
def test_matrices_match_the_references(reference_data, monkeypatch, name, trait):
    monkeypatch.setattr(genotypes, "_BLOCK_CALLS", 4_000_000)
    folder = reference_data / "data" / name
    kernels = json.loads((folder / "reference.json").read_text())["kernels"]
    if name == "wheat599":
        path, order = folder / "geno.csv.gz", pd.read_csv(folder / "geno.csv.gz", usecols=["id"])["id"]
    else:
        path, order = folder / "geno.bed", pd.read_csv(folder / "geno.fam", sep=r"\s+", header=None)[1]
    loaded = load_data(genotypes=path, phenotypes=folder / "pheno.csv", trait=trait)
    first = [loaded.dataset.ids.index(individual) for individual in order[:3]]
    # The references divide by the arithmetic mean of the diagonal, and do not centre X.
    theirs = {}
    for label, term in {"A": "additive", "D": "dominance"}.items():
        if label in kernels["first_row_first_three"]:
            unscaled = loaded.dataset.relationships[term] * loaded.panel.divisors[term]
            assert np.diag(unscaled).mean() == pytest.approx(kernels[f"{label}_divisor"], rel=1e-8)
            theirs[label] = unscaled / kernels[f"{label}_divisor"]
    if "X_divisor" in kernels:
        means = loaded.panel.mean_squared_additive
        squares = loaded.dataset.relationships["epistasis"] * loaded.panel.divisors["epistasis"]
        squares += means + means[:, None] - means.mean()
        theirs["X"] = squares / np.diag(squares).mean()
    for label, row in kernels["first_row_first_three"].items():
        np.testing.assert_allclose(theirs[label][first[0], first], row, atol=1e-8)
