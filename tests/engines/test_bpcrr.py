"""BPCRR and the animal model: their definitions, and exact posteriors computed elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest
from marker_data import sib_dosages
from small_models import model_of

from breeding_sim.data.load import load_data
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method


def fit(data, **entry):
    return estimator_for(resolve_method(entry)).fit(data, rng=None)


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    dosages, ids = sib_dosages(rng, 40, 90), [f"L{line:02}" for line in range(40)]
    genotypes = pd.DataFrame(dosages, pd.Index(ids, name="id"), [f"m{marker}" for marker in range(90)])
    phenotypes = pd.DataFrame({"id": ids, "y": dosages @ rng.normal(0, 0.2, 90) + rng.normal(size=40)})
    return dosages, load_data(genotypes=genotypes, phenotypes=phenotypes, trait="y").dataset


def test_the_animal_model_has_vanradens_matrix(small):
    dosages, data = small
    frequencies = dosages.mean(axis=0) / 2
    centred = dosages - 2 * frequencies
    expected = centred @ centred.T / (2 * frequencies @ (1 - frequencies))
    np.testing.assert_allclose(model_of("animal", data).terms[0].relationship, expected, atol=1e-9)


def test_all_components_are_gblup(small):
    _, data = small
    components = fit(data, name="pc", like="A-REML", components={})
    np.testing.assert_allclose(
        components.values["genetic"].mean, fit(data, name="A-REML").values["genetic"].mean, atol=1e-5
    )


def test_the_fixed_prior_holds_its_variance(small):
    result = fit(small[1], name="bpcrr-fixed", prior={"additive_variance": 0.7})
    assert (result.variances["additive"].mean, result.variances["additive"].sd) == pytest.approx(
        (0.7, 0), abs=1e-12
    )


@pytest.fixture(scope="module")
def wheat(reference_data):
    folder = reference_data / "data/wheat599"
    data = load_data(
        genotypes=folder / "geno.csv.gz", phenotypes=folder / "pheno.csv", trait="yield_env1", terms=()
    ).dataset
    values = pd.read_csv(folder / "reference_values.csv", index_col="id").loc[list(data.ids)]
    return data, json.loads((folder / "reference.json").read_text())["fits"], values


@pytest.mark.parametrize("prior", ["default", "fixed"])
@pytest.mark.parametrize(("count", "scaling"), [(300, "eigenvalue"), (300, "unit"), (67, "eigenvalue")])
def test_exact_posteriors(wheat, count, scaling, prior):
    data, fits, values = wheat
    name = f"exact_bpcrr_env1_k{count}_{scaling}_{prior}"
    result = fit(
        data,
        name="bpcrr",
        allow_for_unmarked=False,
        components={"count": "best" if count == 67 else count, "scaling": scaling},
        prior={"additive": "gamma" if prior == "default" else prior, "unit": 1, "additive_variance": 0.5},
    )
    assert result.status == Status.OK
    np.testing.assert_allclose(result.values["genetic"].mean, values[name], atol=5e-4)
    for ours, theirs, scale in (
        ("additive", f"PC{count}", fits[name]["sum_pc_variances"]),
        ("residual", "residual", 1),
    ):
        expected = fits[name]["variances"][theirs]
        assert result.variances[ours].mean / scale == pytest.approx(expected["mean"], rel=1e-3)
        assert result.variances[ours].sd / scale == pytest.approx(expected["sd"], rel=1e-2, abs=1e-12)
    realised = result.draw(2000, np.random.default_rng(0)).values["additive"].var(axis=1, ddof=1)
    expected = fits[name]["realised_additive_variance"]
    assert realised.mean() == pytest.approx(expected["mean"], abs=4 * expected["sd"] / np.sqrt(2000))
    assert realised.std() == pytest.approx(expected["sd"], rel=4 / np.sqrt(4000))


@pytest.fixture(scope="module")
def mice(reference_data):
    folder = reference_data / "data/mice"
    files = {"genotypes": folder / "geno.bed", "phenotypes": folder / "pheno.csv"}
    data = load_data(**files, trait="weight", factors=["sex"], covariates=["cage_density"], terms=()).dataset
    return data, json.loads((folder / "reference.json").read_text())["fits"]


@pytest.mark.parametrize("engine", ["reml", "ml"])
@pytest.mark.parametrize(
    ("dataset", "prefix", "count"), [("wheat", "rrblup_env1", 67), ("mice", "rrblup", 200)]
)
def test_likelihood_on_components_matches_rrblup(request, dataset, prefix, count, engine):
    data, fits, *_ = request.getfixturevalue(dataset)
    result = fit(data, name="pc", like="A-REML", engine=engine, components={"count": count})
    peer = fits[f"{prefix}_pc{count}_{engine}"]
    ours = [result.variances["additive"].mean / peer["sum_pc_variances"], result.variances["residual"].mean]
    assert ours == pytest.approx(list(peer["variances"].values()), rel=1e-3)
