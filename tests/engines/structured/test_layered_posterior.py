"""The sampler against quadrature, and the prior of models with layers against what it is said to be."""

from dataclasses import replace

import numpy as np
import pytest
from layered_data import grouping, trial
from scipy import special

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.structured import effects, engine, sampling
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.beliefs import BroadTree
from breeding_sim.model.structure.views import Views


def fitted(data, method):
    return estimator_for(resolve_method(method)).fit(data, rng=np.random.default_rng(0))


@pytest.mark.parametrize(
    ("method", "route", "changes"),
    [
        ("A-tree-broad", "pareto_k", {}),
        ("A-tree-expert", "r_hat", {"_HEAVIEST_TAIL": -np.inf}),
        ("A-comp", "pareto_k", {}),
        ("A-tree", None, {"SECONDS_PER_DRAW": 1e-3, "_HEAVIEST_TAIL": -np.inf}),
    ],
)
def test_each_route_is_within_its_stated_error_of_quadrature(method, route, changes, monkeypatch):
    for name, value in changes.items():
        monkeypatch.setattr(engine if name == "SECONDS_PER_DRAW" else sampling, name, value)
    data = trial(lines=50, kin="pedigree", replicates=2)
    plain = replace(data, pedigree=None, relationships={"additive": data.pedigree.among(np.arange(50))})
    fit, exact = fitted(data, method), fitted(plain, method)
    assert fit.diagnostics.keys() & {"pareto_k", "r_hat"} == {route} - {None}
    assert fit.status == "ok" and ("approximation" in fit.message) == (route is None)
    # A standard error for the exact routes, and an estimate of the largest error for the other.
    allowed = fit.diagnostics["integration_error"] * (3.5 if route else 1)
    for name, variance in exact.variances.items():
        assert abs(fit.variances[name].mean - variance.mean) < allowed * variance.sd, name
    for name in ("genetic", "individual", "fixed"):
        found, values = fit.values[name], exact.values[name]
        assert (np.abs(found.mean - values.mean) < allowed * values.sd).all()
        assert found.sd == pytest.approx(values.sd, rel=allowed / 2)


def test_a_variance_near_zero_gets_the_surrogate_likelihood_where_a_chain_costs_too_much(monkeypatch):
    monkeypatch.setattr(engine, "SECONDS_PER_DRAW", 1e-4)
    data = trial(lines=250, kin="none", replicates=4)
    rng = np.random.default_rng(0)
    idle = {name: grouping(rng.integers(400, size=len(data.records))) for name in ("pen", "day")}
    data = replace(data, records=replace(data.records, groupings=idle))
    fit = fitted(data, "A-tree-broad")
    monkeypatch.setattr(sampling, "_CLOSE", np.inf)
    assert (
        fit.diagnostics["integration_error"] < fitted(data, "A-tree-broad").diagnostics["integration_error"]
    )
    monkeypatch.undo()
    for name, variance in fitted(data, "A-tree-broad").variances.items():
        error = abs(fit.variances[name].mean - variance.mean) / variance.sd
        assert error < fit.diagnostics["integration_error"] + 0.15, name
        assert fit.variances[name].sd == pytest.approx(variance.sd, rel=0.25), name


def test_an_approximation_that_is_too_rough_gives_way_to_a_short_chain(monkeypatch):
    data = trial(environments=3, gxe="common", gaps=0.2, lines=30)
    thorough = fitted(data, "A-tree-broad")
    for name, value in {"SECONDS_PER_DRAW": 1e-3, "_HEAVIEST_TAIL": -np.inf, "_ROUGHEST": 1}.items():
        monkeypatch.setattr(engine if name == "SECONDS_PER_DRAW" else sampling, name, value)
    fit = fitted(data, "A-tree-broad")
    assert fit.status == "ok" and "r_hat" in fit.diagnostics and 50 <= fit.diagnostics["ess_bulk"] < 400
    for name, variance in thorough.variances.items():
        assert abs(fit.variances[name].mean - variance.mean) < 0.5 * variance.sd, name


@pytest.mark.parametrize("shape", [{"traits": 2}, {"environments": 3, "gxe": "factor"}])
def test_weights_for_another_prior_give_what_a_fit_under_it_gives(shape):
    data = trial(lines=30, **shape)
    other = {"like": "A-tree-broad", "prior": {"heritability": 0.12}}
    first = fitted(data, "A-tree-broad")
    refit = fitted(data, other)
    weighted = first.under_prior(resolve_method(other).prior, 0.03)
    assert not weighted.diagnostics  # so it was no refit
    before, after, expected = (fit.variances["broad_heritability"] for fit in (first, weighted, refit))
    assert abs(before.mean - expected.mean) > 0.4 * expected.sd
    assert after.mean == pytest.approx(expected.mean, abs=0.25 * expected.sd)
    values = refit.values["genetic"]
    assert (np.abs(weighted.values["genetic"].mean - values.mean) < 0.25 * values.sd).all()


def test_another_prior_keeps_the_structure():
    model = build_model(resolve_method("A-tree-broad"), trial(traits=2))
    assert model.prior.root.median == 0.4
    other = model.with_belief(BroadTree(heritability=0.12))
    assert other.structure is model.structure
    assert other.prior.root.median == 0.12


def test_simulated_sds_are_near_the_exact_ones(monkeypatch):
    data = trial(environments=3, gxe="common", gaps=0.2, lines=60)
    method = {"like": "A-tree", "options": {"effective_draws": 40}}
    exact = fitted(data, method)
    monkeypatch.setattr(effects, "EXACT_SECONDS", 0)
    monkeypatch.setattr(effects, "_SIMULATIONS", (1000, 1000))
    monkeypatch.setattr(
        "breeding_sim.engines.structured.rotated.RotatedSystem.error_variance_cost", lambda *_: 100
    )
    monkeypatch.setattr("breeding_sim.engines.structured.system.System.error_variance_cost", lambda *_: 100)
    simulated = fitted(data, method)
    ratios = np.array(
        [
            own.values["genetic"].sd / exact.by_environment[name].values["genetic"].sd
            for name, own in simulated.by_environment.items()
        ]
    )
    assert 0.002 < ratios.std() < 0.03 and ratios.mean() == pytest.approx(1, abs=0.01)


def prior_draws(data, **guesses):
    model = build_model(resolve_method({"like": "A-tree-broad", "prior": guesses}), data)
    prior, views = model.layered_prior, Views(model.structure)
    scores = np.random.default_rng(0).standard_normal((6000, prior.size))
    return views, model.structure.components_at(prior(scores)[0])


@pytest.mark.parametrize("gxe", ["common", "factor", "unstructured"])
def test_the_guesses_are_the_medians_in_every_form(gxe):
    data = trial(environments=6, gxe=gxe, field=True, replicates=2)
    views, components = prior_draws(data, heritability=0.3, interaction_share=0.25, field_share=0.7)
    named = views.variances(views.overall, components)
    genetic = named["additive"] + named["additive:environment"]
    assert np.median(genetic / named["phenotypic"]) == pytest.approx(0.3, abs=0.015)
    assert np.median(named["field"] / (named["field"] + named["residual"])) == pytest.approx(0.7, abs=0.015)
    # Two environments share the rest of their genetic variance, whichever they are.
    medians = [np.median(own) for key, own in views.correlations(components).items() if key[0] == "additive"]
    assert len(medians) == 15 and np.ptp(medians) < 0.04
    assert np.mean(medians) == pytest.approx(0.75, abs=0.015 if gxe == "common" else 0.08)


def test_correlations_between_traits_are_weakly_shrunk_to_zero():
    views, components = prior_draws(trial(traits=2))
    correlation = views.correlations(components)["additive", "y0", "y1"]
    # Fisher's z is the stretched score, so a score of 1 gives exactly 0.5.
    assert np.mean(correlation < np.tanh(0.5)) == pytest.approx(special.ndtr(1), abs=0.015)
    assert np.median(correlation) == pytest.approx(0, abs=0.02) and np.mean(np.abs(correlation) > 0.9) > 0.03


def test_pc_splits_reach_the_maternal_interaction_and_field_terms():
    data = trial(environments=3, gxe="common", kin="pedigree", maternal=True, field=True, replicates=2)
    prior = build_model(resolve_method("A-tree-expert"), data).prior
    medians = {part.first: part.proportion.quantile(0.5) for part in prior.partitions}
    expected = {
        ("maternal",): 0.25,
        ("additive:environment",): 0.4,
        ("individual:environment",): 0.4,
        ("field",): 0.4,
    }
    assert {first: medians[first] for first in expected} == pytest.approx(expected, abs=1e-3)
