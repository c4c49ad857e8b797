from functools import cache

import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES, base_genotypes, base_phenotypes, load_base
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import gmean, rankdata

from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.evaluation.result_files import save_results
from breeding_sim.evaluation.tables.values import ranks, top_probabilities
from breeding_sim.model.methods import resolve_method

TEXTBOOK_REML = resolve_method(
    {"name": "A-REML", "allow_for_unmarked": False, "options": {"variances_as_known": True}}
)


@cache
def base_results(method):
    return evaluate(load_base(), method, sensitivity=False, draws=100)


@pytest.mark.parametrize("method", ["ADX-tree-expert", "AD-comp", "ADX-REML"])
@settings(max_examples=5)
@given(
    unit=st.sampled_from([1e-6, 0.01, -1.0, 1e3, 1e7]), origin=st.floats(-1e3, 1e3), seed=st.integers(0, 999)
)
def test_units_origin_row_order_and_counted_allele_do_not_matter(method, unit, origin, seed):
    rng = np.random.default_rng(seed)
    genotypes, records = base_genotypes(), base_phenotypes()
    flipped = rng.random(60) < 0.5
    genotypes.loc[:, flipped] = 2 - genotypes.loc[:, flipped]
    records["yield"] = unit * (records["yield"] + origin)
    data = load_base(
        genotypes=genotypes.sample(frac=1, random_state=rng),
        phenotypes=records.sample(frac=1, random_state=rng),
    )
    found = evaluate(data, method, lower_is_better=unit < 0, sensitivity=False, draws=100)
    expected = base_results(method)
    for effect in ("genetic", "additive"):
        for column, scale in {"": unit, "_sd": abs(unit), "_reliability": 1, "_rank": 1}.items():
            name = effect + column
            np.testing.assert_allclose(found.values[name] / scale, expected.values[name], rtol=0, atol=1e-5)
    ratios = (found.variances["estimate"] / expected.variances["estimate"]).set_axis(found.variances["term"])
    assert ratios["residual"] == pytest.approx(unit**2, rel=1e-4)
    assert ratios["narrow_heritability"] == pytest.approx(1, rel=1e-4)
    effects = np.where(flipped, -1, 1) * found.marker_effects["additive"] / unit
    np.testing.assert_allclose(effects, expected.marker_effects["additive"], rtol=0, atol=1e-6)


def test_the_tables_equal_textbook_blup_with_weights_and_a_random_effect():
    records = base_phenotypes().sort_values("id").assign(plots=1 + np.arange(40) % 3, pen=np.arange(40) % 5)
    records["yield"] += records["pen"] / 2
    data = load_base(phenotypes=records, weights="plots", random=["pen"])
    results = evaluate(data, TEXTBOOK_REML, draws=20_000, top=5)
    weights = records["plots"] / gmean(records["plots"])
    variances = results.variances.set_index("term")
    additive, pen, residual = variances.loc[["additive", "pen", "residual"], "estimate"]
    y, x, pens = records["yield"].to_numpy(), data.dataset.records.fixed, np.eye(5)[records["pen"]]
    g = additive * data.dataset.relationships["additive"]
    inverse = np.linalg.inv(g + pen * pens @ pens.T + np.diag(residual / weights))
    fixed_covariance = np.linalg.inv(x.T @ inverse @ x)
    p = inverse - inverse @ x @ fixed_covariance @ x.T @ inverse
    mean, covariance = g @ p @ y, g - g @ p @ g

    np.testing.assert_allclose(results.values["genetic"], mean, atol=1e-9)
    np.testing.assert_allclose(
        results.values["genetic_upper"], mean + 1.959964 * np.diag(covariance) ** 0.5, atol=1e-6
    )
    np.testing.assert_allclose(results.values["additive_reliability"], np.diag(g @ p @ g) / np.diag(g))
    np.testing.assert_allclose(results.fixed_effects["estimate"], fixed_covariance @ x.T @ inverse @ y)
    np.testing.assert_allclose(results.fixed_effects["sd"], np.diag(fixed_covariance) ** 0.5)
    np.testing.assert_allclose(results.random_effects["estimate"], pen * pens.T @ p @ y, atol=1e-9)
    np.testing.assert_allclose(results.residuals["residual"], residual / weights * (p @ y), atol=1e-9)
    drawn = np.random.default_rng(0).multivariate_normal(mean, covariance, 20_000)
    chances = np.mean(rankdata(-drawn, axis=1) <= 5, axis=0)
    np.testing.assert_allclose(results.values["genetic_top_probability"], chances, atol=0.02)
    realised = drawn.var(axis=1, ddof=1)
    expected = [realised.mean(), realised.std(), *np.quantile(realised, [0.025, 0.975])]
    found = variances.loc["realised_additive", ["estimate", "sd", "lower", "upper"]].astype(float)
    np.testing.assert_allclose(found, expected, rtol=0.03)


def test_the_realised_variance_ignores_the_mean_of_an_uncentred_matrix():
    ids = load_base().dataset.ids
    matrix = pd.DataFrame(load_base().dataset.relationships["additive"] + 2, ids, ids)
    results = evaluate(
        load_base(genotypes=None, relationships={"additive": matrix}), TEXTBOOK_REML, draws=20_000
    )
    found, expected = (
        one.variances.set_index("term").loc["realised_additive", "estimate"]
        for one in (results, base_results("A-REML"))
    )
    assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("case", ["base", "clones", "uncalled_genotypes", "partial_overlap"])
def test_marker_effects_reproduce_the_values(case):
    files = {kind: CASES / case / f"{kind}.csv" for kind in ("genotypes", "phenotypes")}
    results = evaluate(load_base(**files), "AD-tree", sensitivity=False, draws=100)
    effects = results.marker_effects.set_index("marker")
    dosages = pd.read_csv(files["genotypes"], index_col=0).sort_index()
    additive = (dosages - effects["mean_dosage"]).fillna(0) @ effects["additive"]
    dominance = (1 - (dosages - 1).abs() - effects["mean_heterozygosity"]).fillna(0) @ effects["dominance"]
    np.testing.assert_allclose(additive, results.values["additive"], atol=1e-9)
    np.testing.assert_allclose(additive + dominance, results.values["genetic"], atol=1e-9)


def test_marker_effects_are_those_of_ridge_regression_and_name_their_allele():
    data = load_base(genotypes=CASES / "vcf/genotypes.vcf")
    results, records = evaluate(data, "A-REML", draws=100), data.dataset.records
    variances = results.variances.set_index("term")["estimate"]
    [(_, codes)] = data.panel.markers.codes()
    design = np.hstack([records.fixed, codes[records.individual]])
    ridge = variances["residual"] / variances["additive"] * data.panel.divisors["additive"]
    solution = np.linalg.solve(
        design.T @ design + np.diag([0] * 4 + [ridge] * 60), design.T @ records.response
    )
    np.testing.assert_allclose(results.marker_effects["additive"], solution[4:], atol=1e-9)
    sites = [
        line.split("\t") for line in (CASES / "vcf/genotypes.vcf").read_text().splitlines() if line[0] != "#"
    ]
    assert results.marker_effects["counted_allele"].tolist() == [site[4] for site in sites]


def test_vanradens_scale_changes_only_the_definition_of_the_additive_variance():
    method = resolve_method({"like": "AD-REML", "vanraden": True})
    definitions = evaluate(load_base(), method, draws=100).variances.set_index("term")["definition"]
    assert "VanRaden" in definitions["additive"]
    assert "the dominance matrix, which was divided by" in definitions["dominance"]


def test_likelihood_intervals_stay_in_range():
    variances = base_results("A-REML").variances.set_index("term")
    heritability, residual = variances.loc["broad_heritability"], variances.loc["residual"]
    assert heritability["estimate"] + 1.96 * heritability["sd"] > 1 == heritability["upper"]
    assert residual["estimate"] - 1.96 * residual["sd"] < 0 == residual["lower"]


def test_no_genetic_variance_gives_a_warning_and_no_shortlist(tmp_path):
    least_genetic = np.linalg.eigh(load_base().dataset.relationships["additive"])[1][:, 1]
    records = base_phenotypes().sort_values("id").assign(**{"yield": least_genetic})
    results = evaluate(load_base(phenotypes=records, factors=[], covariates=[]), "A-REML")
    assert "genetic variance is estimated at zero" in results.warnings[0]
    assert results.variances.set_index("term").loc["additive", ["sd", "lower", "upper"]].isna().all()
    assert (results.values["genetic_rank"] == 1).all() and (results.values["genetic_sd"] > 0).all()
    assert "This fit cannot tell" in save_results(results, tmp_path).read_text(encoding="utf-8")


def test_a_residual_leads_back_to_its_line_in_the_file(tmp_path):
    records = base_phenotypes().sample(frac=1, random_state=1, ignore_index=True)
    records.loc[17, "yield"] += 9
    records.to_csv(tmp_path / "p.csv", index=False)
    results = evaluate(load_base(phenotypes=tmp_path / "p.csv"), "A-tree", sensitivity=False, draws=100)
    worst = results.residuals.loc[results.residuals["standardised"].idxmax()]
    assert (worst["id"], worst["line"]) == (records.loc[17, "id"], 19)
    assert "Check 1 record more" in save_results(results, tmp_path / "out").read_text(encoding="utf-8")


def test_the_seed_changes_only_what_is_drawn():
    first, same, other = (
        evaluate(load_base(), "A-tree", sensitivity=False, draws=100, seed=seed).values for seed in (1, 1, 2)
    )
    assert first.equals(same)
    changed = {name for name in first if not first[name].equals(other[name])}
    assert changed == {"genetic_top_probability", "additive_top_probability"}


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=12), st.integers(1, 12))
def test_equals_share_their_rank_and_the_places_left(merits, top):
    merit, top = np.array(merits, dtype=float), min(top, len(merits))
    best, worst = rankdata(-merit, "min"), rankdata(-merit, "max")
    rounded = merit * (1 + 1e-14 * np.ptp(merit) * np.arange(len(merit)))
    assert ranks(rounded).tolist() == best.tolist()
    expected = np.clip((top - best + 1) / (worst - best + 1), 0, 1)
    np.testing.assert_allclose(top_probabilities(rounded[np.newaxis], top), expected)
