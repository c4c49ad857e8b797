"""REML and ML on real data, against rrBLUP, sommer and lme4."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from breeding_sim.data.load import load_data
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.evaluation.method_choice import choose_method
from breeding_sim.model.model import Model
from breeding_sim.model.terms import independent_terms

TERMS = {"A": "additive", "D": "dominance", "X": "epistasis", "id": "individual"}
DATA = {
    "wheat599": {"trait": "yield_env1", "terms": ["additive"]},
    "sorghum_hybrids": {"trait": "biomass", "random": ["trial"]},
    "maize_hybrids": {"trait": "grain_yield"},
    "mice": {
        "trait": "weight",
        "factors": ["sex"],
        "covariates": ["cage_density"],
        "random": ["cage", "month"],
        "terms": ["additive"],
    },
}
FITS = {
    "wheat599": ["rrblup_env1_ml", "rrblup_env1_reml", "sommer_env1"],
    "sorghum_hybrids": ["lme4_A_ml", "lme4_A_reml", "sommer_ADX", "lme4_step1_ml", "lme4_step1_reml"],
    "maize_hybrids": ["rrblup_A_ml", "rrblup_A_reml", "sommer_AD", "sommer_ADX"],
    "mice": ["rrblup_weight_ml", "rrblup_weight_reml", "sommer_weight", "lme4_step1_ml", "lme4_step1_reml"],
}


@pytest.fixture(scope="module")
def real_data(reference_data):
    @cache
    def load(name):
        folder = reference_data / "data" / name
        [genotypes] = [*folder.glob("geno.bed"), *folder.glob("geno.csv.gz")]
        loaded = load_data(genotypes=genotypes, phenotypes=folder / "pheno.csv", **DATA[name])
        values = pd.read_csv(folder / "reference_values.csv", index_col="id").loc[list(loaded.dataset.ids)]
        return loaded, json.loads((folder / "reference.json").read_bytes()), values

    return load


def to_peers_scale(ours, theirs):
    """The peers divide by the mean diagonal, and square their own A. REML does not see how X is centred."""
    ratios = {term: theirs[f"{key}_divisor"] / ours[term] for key, term in TERMS.items() if term in ours}
    if "epistasis" in ratios:
        ratios["epistasis"] *= ratios["additive"] ** 2
    return ratios


@pytest.mark.parametrize(("name", "key"), [(name, key) for name, keys in FITS.items() for key in keys])
def test_estimates_match_the_peer(name, key, real_data):
    loaded, reference, values = real_data(name)
    peer, records = reference["fits"][key], loaded.dataset.records
    groupings = {term: one for term, one in records.groupings.items() if term in peer["model"]["iid_random"]}
    data = replace(loaded.dataset, records=replace(records, groupings=groupings))
    genetic, rng = "".join(peer["model"]["genetic"]), np.random.default_rng(0)
    estimator = estimator_for(choose_method(f"{genetic or 'A'}-{peer['settings'].split(',')[0]}"))
    if genetic:
        fit = estimator.fit(data, rng=rng)
    else:
        # Every model has a genetic term, so the peer's first independent effect takes that name.
        first, *others = independent_terms(data)
        model = Model(data.records, (replace(first, name="additive"), *others))
        fit = estimator.engine(model, estimator.options, rng)
        fit = replace(fit, variances={**fit.variances, first.name: fit.variances["additive"]})

    assert fit.status == "ok"
    ratios = to_peers_scale(loaded.summary.divisors, reference["kernels"])
    for label, expected in peer["variances"].items():
        term = TERMS.get(label, label)
        assert fit.variances[term].mean * ratios.get(term, 1) == pytest.approx(expected, rel=1e-3), term
    if "X" not in genetic:  # the peer's uncentred X takes part of the intercept
        np.testing.assert_allclose(fit.values["fixed"].mean, [*peer["fixed_effects"].values()], 1e-3, 1e-6)
    for column in {key, f"{key}.A"} & set(values):
        atol = 1e-3 * values[column].std()
        np.testing.assert_allclose(fit.values["additive"].mean, values[column], rtol=0, atol=atol)


@pytest.mark.parametrize(
    ("name", "key"), [("wheat599", "rrblup_env1_reml"), ("sorghum_hybrids", "lme4_A_reml")]
)
def test_the_realised_additive_variance_matches_the_reference(name, key, real_data):
    loaded, reference, _ = real_data(name)
    found = (
        evaluate(loaded, "A-REML", draws=100).variances.set_index("term").loc["realised_additive", "estimate"]
    )
    expected = reference["fits"][key]["realised_additive_variance"]["over_individuals"]
    assert found == pytest.approx(expected, rel=1e-3)
