"""Against hibayes 3.1.0 under its prior, and lme4 for the first of two steps."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from breeding_sim.data.load import load_data
from breeding_sim.engines.bayesr.one_step import BayesR
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.bayesr.two_step import first_step
from breeding_sim.engines.convergence import convergence
from breeding_sim.model.methods import resolve_method


def reference(reference_data, name, genotypes, **model):
    folder = reference_data / "data" / name
    data = load_data(genotypes=folder / genotypes, phenotypes=folder / "pheno.csv", terms=(), **model).dataset
    values = pd.read_csv(folder / "reference_values.csv", index_col="id").loc[list(data.ids)]
    return data, json.loads((folder / "reference.json").read_text())["fits"], values


@pytest.fixture(scope="module")
def sorghum(reference_data):
    return reference(reference_data, "sorghum_hybrids", "geno.bed", trait="biomass", random=["trial"])


def assert_agreement(data, peer, values, iterations):
    prior = resolve_method("bayesr", as_published=True).options
    options = BayesROptions(**{**prior, "chains": 2, "warmup": 200, "iterations": iterations})
    fit = BayesR(options).fit(data, rng=np.random.default_rng(0))
    genetic = fit.values["genetic"]
    # hibayes takes the variance of the genetic values over records, not over individuals.
    over_records = genetic.points[:, data.records.individual].var(axis=1, ddof=1).reshape(2, -1)
    for name, trace in {"genetic": over_records, "residual": fit.traces["residual"]}.items():
        theirs = peer["variances"][name]
        error = theirs["sd"] * np.sqrt(1 / theirs["ess"] + 1 / convergence(trace[None])["ess_bulk"])
        assert trace.mean() == pytest.approx(theirs["mean"], abs=4 * error), name
    assert np.std(genetic.mean - values) < 0.06 * np.std(values)


def test_wheat(reference_data):
    data, fits, values = reference(reference_data, "wheat599", "geno.csv.gz", trait="yield_env1")
    assert_agreement(data, fits["hibayes_env1"], values["hibayes_env1"], 2000)


def test_sorghum_with_trials_and_repeated_records(sorghum):
    data, fits, values = sorghum
    assert_agreement(data, fits["hibayes"], values["hibayes"], 800)


@pytest.mark.parametrize(("response", "key"), [("ID", "ID"), ("ID+res", "ID_plus_res")])
def test_sorghum_in_two_steps(sorghum, response, key):
    data, fits, values = sorghum
    first = first_step(data, response, np.random.default_rng(0))
    assert_allclose(first.adjusted.response, values[f"lme4_step1_reml.{key}"], atol=0.01)
    name = f"hibayes_step2_{key}"
    assert_agreement(replace(data, records=first.adjusted), fits[name], values[name], 800)
