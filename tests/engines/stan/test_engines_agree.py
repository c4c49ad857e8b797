"""Real Stan fits against quadrature, within their Monte Carlo errors."""

import numpy as np
import pytest
from arviz_stats.base import array_stats

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method

# A few thousand estimates are compared in all; one normal error in 150,000 is larger than this.
ERRORS_ALLOWED = 4.5
OPTIONS = {
    "stan": {"chains": 2, "warmup": 300, "draws": 1000, "adapt_delta": 0.9},
    "stan-latent": {"chains": 2, "warmup": 500, "draws": 4000, "adapt_delta": 0.95},
}
CUSTOM_TREE = {
    "name": "custom",
    "terms": ["additive", "dominance", "epistasis"],
    "prior": {
        "kind": "tree",
        "total": {"upper": 1.5, "probability": 0.05},
        "root": {
            "split": "dirichlet",
            "alpha": 2,
            "children": [
                "epistasis",
                {"split": "pc0", "median": 0.2, "children": ["dominance", "additive"]},
                "residual",
            ],
        },
    },
}


def fit(entry, data, engine, **options):
    entry = {"name": entry} if isinstance(entry, str) else entry
    method = resolve_method({**entry, "engine": engine, "options": OPTIONS.get(engine, {}) | options})
    return estimator_for(method).fit(data, rng=np.random.default_rng(0))


def standardised_errors(sampled, exact):
    """Of the mean of each variance and value, and of each value's mean squared deviation."""
    draws = sampled.draw(100_000, np.random.default_rng(0))

    def error(points, target):
        by_chain = points.T.reshape(-1, draws.chains, len(points) // draws.chains)
        return np.abs((points.mean(axis=0) - target) / array_stats.mcse(by_chain)).max()

    errors = {
        f"variance {name}": error(draws.variances[name], exact.variances[name].mean)
        for name in exact.variances
    }
    for name, values in exact.values.items():
        errors[f"mean {name}"] = error(draws.values[name], values.mean)
        squares = (draws.values[name] - values.mean) ** 2
        errors[f"spread {name}"] = error((squares / values.sd**2).mean(axis=1), 1)
    return errors


def assert_agreement(sampled, exact):
    assert (sampled.status, exact.status) == (Status.OK, Status.OK)
    assert sampled.diagnostics["ess_bulk"] > 200
    assert (set(sampled.values), set(sampled.variances)) == (set(exact.values), set(exact.variances))
    errors = standardised_errors(sampled, exact)
    assert {name: error for name, error in errors.items() if not error < ERRORS_ALLOWED} == {}
    for name, values in exact.values.items():
        assert np.all(np.abs(sampled.values[name].mean - values.mean) < 0.2 * values.sd)


@pytest.mark.parametrize("engine", OPTIONS)
@pytest.mark.parametrize("prior", ["tree-expert", "comp"])
@pytest.mark.parametrize("terms", ["A", "AD", "ADX"])
def test_the_papers_models(trial, terms, prior, engine):
    name = f"{terms}-{prior}"
    assert_agreement(fit(name, trial, engine), fit(name, trial, "quadrature"))


@pytest.mark.parametrize("engine", OPTIONS)
@pytest.mark.parametrize(
    "entry",
    ["ADX-tree", "AD-comp-expert", "ADX-tree-broad", CUSTOM_TREE],
    ids=["dirichlet", "comp*", "beta", "custom"],
)
def test_other_priors(trial, entry, engine):
    assert_agreement(fit(entry, trial, engine), fit(entry, trial, "quadrature"))


@pytest.mark.parametrize("engine", OPTIONS)
@pytest.mark.parametrize("name", ["A-tree-expert", "A-comp"])
def test_fixed_and_random_effects_on_repeated_records(field_data, name, engine):
    assert_agreement(fit(name, field_data, engine), fit(name, field_data, "quadrature"))


def test_centred_effects(trial):
    # This prior keeps the variance away from zero, where centred effects form a funnel.
    root = {"split": "dirichlet", "alpha": 8, "children": ["additive", "residual"]}
    entry = {"name": "even", "terms": ["additive"], "prior": {"kind": "tree", "root": root}}
    assert_agreement(
        fit(entry, trial, "stan-latent", parameterisation="centred"), fit(entry, trial, "quadrature")
    )


def test_the_comparison_notices_another_prior(trial):
    errors = standardised_errors(fit("A-tree", trial, "stan"), fit("A-tree-expert", trial, "quadrature"))
    assert errors["variance broad_heritability"] > ERRORS_ALLOWED
