"""Environments, fields, pedigrees and several traits, from the files to the tables, against peers."""

import json

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed, to_bed
from numpy.testing import assert_allclose

import breeding_sim as bs

TERMS = {
    "A": "additive",
    "id": "additive",
    "AxE": "additive:environment",
    "permanent": "individual",
    "nugget": "residual",
    "rho_row": "row_correlation",
    "rho_col": "column_correlation",
}


@pytest.fixture
def folder(reference_data):
    return reference_data / "data"


def reference(folder, fit):
    return json.loads((folder / "reference.json").read_text())["fits"][fit]


def reml(data, **changes):
    """Only the estimates are compared, so the variances count as known."""
    method = bs.resolve_method({"like": "A-REML", "options": {"variances_as_known": True}, **changes})
    return bs.evaluate(data, method, draws=100)


def estimate(results, name):
    """Of a reference's `A`, `residual[env1]` or `A[bwt,tarsus]`."""
    term, _, levels = name.removesuffix("]").partition("[")
    term, table = TERMS.get(term, term), results.variances
    rows = table[table["term"] == term]
    if not levels:
        return rows["estimate"].iloc[0]
    first, second = (levels.split(",") * 2)[:2]
    variances = rows.set_index("trait" if "trait" in rows else "environment")["estimate"]
    pairs = results.correlations.set_index(["term", "first", "second"])["estimate"]
    return np.sqrt(variances[first] * variances[second]) * (
        1 if first == second else pairs[term, first, second]
    )


def assert_matches(results, expected, additive_unit=1.0):
    """At the references' own tolerance."""
    for name, stated in expected["variances"].items():
        found = estimate(results, name) * (additive_unit if name.startswith("A") else 1)
        value, error = stated["estimate"], stated["se"]
        assert found == pytest.approx(value, rel=1e-3, abs=0.01 * error), name
    assert results.fit.diagnostics["log_likelihood"] == pytest.approx(expected["loglik_standard"], abs=1e-3)


def assert_values(found, expected):
    assert_allclose(found[expected.index], expected, atol=2e-3 * expected.std())


def by_id(file):
    return pd.read_csv(file, dtype={"id": str}).set_index("id")


@pytest.mark.parametrize(
    ("fit", "file", "options"),
    [
        ("direct_bwt", "pheno.csv", {"trait": "bwt"}),
        (
            "direct_bwt_maternal",
            "pheno.csv",
            {"trait": "bwt", "factors": ["sex"], "random": ["byear", "mother"]},
        ),
        ("direct_laydate", "pheno_repeated.csv", {"trait": "laydate", "factors": ["age"]}),
        ("direct_bivariate", "pheno.csv", {"trait": ["bwt", "tarsus"]}),
    ],
)
def test_gryphons(folder, fit, file, options):
    folder /= "gryphon"
    results = reml(bs.load_data(phenotypes=folder / file, pedigree=folder / "pedigree.csv", **options))
    assert_matches(results, reference(folder, fit))
    expected = by_id(folder / "reference_values.csv")
    if results.trait_values is None:
        assert_values(results.values.set_index("id")["additive"], expected[fit])
    else:
        for trait, rows in results.trait_values.groupby("trait"):
            assert_values(rows.set_index("id")["additive"], expected[f"{fit}.{trait}"])


@pytest.mark.parametrize("trial", ["field_nebraska", "field_slatehall76"])
def test_fields(folder, trial):
    folder, fit = folder / trial, "direct_ar1_nugget_random_id"
    results = reml(bs.load_data(phenotypes=folder / "pheno.csv", trait="yield", field=["row", "col"]))
    assert_matches(results, reference(folder, fit))
    assert_values(
        results.values.set_index("id")["genetic"], by_id(folder / "reference_values.csv")[f"{fit}.blup"]
    )
    trend = pd.read_csv(folder / "reference_field.csv").set_index(["row", "col"])[fit]
    assert_values(results.residuals.set_index(["row", "column"])["field"], trend)


def wheat(folder, environment="env", **options):
    files = {"phenotypes": folder / "wheat_gxe/pheno.csv", "genotypes": folder / "wheat599/geno.csv.gz"}
    return bs.load_data(**files, trait="yield", environment=environment, terms=["additive"], **options)


def in_reference_units(data):
    """The references divide the cross-product by its mean diagonal."""
    return data.dataset.relationships["additive"].diagonal().mean()


WHEAT_MODELS = {
    "cs": ({"gxe": "common", "individual_effect": False}, {"shared_residual": True}),
    "cs_hetres": ({"gxe": "common", "individual_effect": False}, {}),
    "us": ({"individual_effect": False}, {}),
    "us_usres": ({}, {}),
}


@pytest.mark.parametrize("model", WHEAT_MODELS)
def test_wheat_in_four_environments(folder, model):
    options, changes = WHEAT_MODELS[model]
    results = reml(data := wheat(folder, **options), **changes)
    assert_matches(results, reference(folder / "wheat_gxe", f"direct_{model}"), in_reference_units(data))
    expected = pd.read_csv(folder / "wheat_gxe/reference_values.csv").set_index(["id", "env"])
    assert_values(
        results.environment_values.set_index(["id", "environment"])["genetic"], expected[f"direct_{model}"]
    )


def test_wheat_with_a_main_effect_alone_and_one_environment_at_a_time(folder):
    main = wheat(folder, environment=None, factors=["env"], individual_effect=False)
    fits = {"": (main, reference(folder / "wheat_gxe", "direct_main"))}
    for place in ("env1", "env2", "env4", "env5"):
        alone = wheat(folder, environment=None, where={"env": place})
        fits[f"[{place}]"] = alone, reference(folder / "wheat_gxe", "direct_separate")
    for label, (data, expected) in fits.items():
        results = reml(data)
        for name, unit in {"A": in_reference_units(data), "residual": 1}.items():
            stated = expected["variances"][name + label]
            assert estimate(results, name) * unit == pytest.approx(
                stated["estimate"], abs=0.01 * stated["se"]
            )


@pytest.mark.parametrize("model", ["cs", "us", "us_usres"])
def test_sparse_testing_of_wheat(folder, model):
    options, changes = WHEAT_MODELS[model]
    method = bs.resolve_method({"like": "A-REML", **changes}).for_estimates_alone()
    folds = bs.FoldScheme(file=folder / "wheat_gxe/folds.csv", columns=["cv2_fold"])
    found = bs.cross_validate(wheat(folder, **options), method, folds=folds)
    expected = reference(folder / "wheat_gxe", f"cv2_{model}")
    by_environment = found.environments.groupby("environment")["correlation"].mean().to_dict()
    assert by_environment == pytest.approx(expected["cor_by_env"], abs=0.005)
    assert found.folds["correlation"].mean() == pytest.approx(expected["cor_mean"], abs=0.005)


def test_two_traits_of_maize(folder):
    files = {"phenotypes": folder / "maize_hybrids/pheno.csv", "genotypes": folder / "maize_hybrids/geno.bed"}
    data = bs.load_data(**files, trait=["grain_yield", "grain_moisture"], terms=["additive"])
    results, folder = reml(data), folder / "maize_two_traits"
    assert_matches(results, reference(folder, "direct_bivariate"), in_reference_units(data))
    expected = by_id(folder / "reference_values.csv")
    for trait, rows in results.trait_values.groupby("trait"):
        assert_values(rows.set_index("id")["genetic"], expected[f"direct_bivariate.{trait}"])


def genotyped_half(folder, out):
    """As a PLINK set."""
    genotyped = by_id(folder / "mice_single_step/design.csv")["genotyped"]
    with open_bed(folder / "mice/geno.bed") as bed:
        chosen = genotyped[bed.iid].to_numpy(bool)
        to_bed(out / "half.bed", bed.read(np.s_[chosen, :]), {"iid": bed.iid[chosen], "sid": bed.sid})
    return out / "half.bed"


@pytest.mark.parametrize("fit", ["rrblup_pedigree", "rrblup_single_step"])
def test_mice_half_genotyped(folder, fit, tmp_path):
    options = {"phenotypes": folder / "mice/pheno.csv", "trait": "body_length", "factors": ["sex"]}
    if fit == "rrblup_single_step":
        options["genotypes"] = genotyped_half(folder, tmp_path)
    results = reml(bs.load_data(**options, pedigree=folder / "mice_single_step/pedigree.csv"))
    assert_matches(results, reference(folder / "mice_single_step", fit))
    expected = by_id(folder / "mice_single_step/reference_values.csv")[f"{fit}.value"]
    assert_values(results.values.set_index("id")["additive"], expected)
