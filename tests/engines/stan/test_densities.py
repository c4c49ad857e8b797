"""The compiled programs' densities and gradients, against plain formulas."""

import numpy as np
import pytest
from cmdstanpy import CmdStanModel
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.interpolate import PPoly

from breeding_sim.engines.stan.compilation import compiled
from breeding_sim.engines.stan.latent import latent_data
from breeding_sim.engines.stan.marginal import marginal_data
from breeding_sim.engines.stan.options import LatentStanOptions
from breeding_sim.engines.stan.prior_data import log_density_spline
from breeding_sim.engines.stan.regression import as_regression
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.splits import PC0Proportion, PCMProportion


def log_density(program, data, **parameters):
    row = CmdStanModel(exe_file=compiled(program)).log_prob(parameters, data, sig_figs=17).to_numpy()[0]
    return row[0], row[1:]


def log_component_prior(model, variances):
    return np.sum(np.log(variances) / 2 - model.prior.rates * np.sqrt(variances))


@pytest.mark.parametrize("parameterisation", ["non-centred", "centred"])
def test_latent_density_and_its_handwritten_gradient(field_data, parameterisation):
    model = build_model(resolve_method("AD-comp"), field_data)
    regression, records = as_regression(model), model.records
    options = LatentStanOptions(parameterisation=parameterisation, intercept_variance=1e9)
    data, sizes = latent_data(model, regression, options), regression.term_sizes
    edges = np.cumsum([3, len(model.names)])

    def plain(point):
        fixed, log_variance, effects = np.split(point, edges)
        sds = np.repeat(np.exp(log_variance[:-1] / 2), sizes)
        prior_sds = sds if parameterisation == "centred" else 1
        by_term = np.split(regression.unit * effects * sds / prior_sds, np.cumsum(sizes)[:-1])
        coefficients = regression.least_squares + regression.to_fixed @ fixed
        fitted = records.fixed @ coefficients
        for term, root, own in zip(model.terms, regression.roots, by_term, strict=True):
            fitted += (root @ own)[term.level]
        variances = np.exp(log_variance) * regression.unit**2
        return (
            stats.norm.logpdf(records.response, fitted, np.sqrt(variances[-1] / records.weights)).sum()
            + stats.norm.logpdf(effects, 0, prior_sds).sum()
            + stats.norm.logpdf(coefficients[0], 0, np.sqrt(1e9))
            + log_component_prior(model, variances)
        )

    def stan(point):
        fixed, log_variance, effects = np.split(point, edges)
        return log_density("latent", data, fixed=fixed, log_variance=log_variance, effects=effects)

    first, second = np.random.default_rng(0).normal(0, 0.5, (2, edges[-1] + sum(sizes)))
    assert stan(first)[0] - stan(second)[0] == pytest.approx(plain(first) - plain(second), abs=1e-7)
    slopes = [(plain(first + step) - plain(first - step)) / 2e-4 for step in 1e-4 * np.eye(len(first))]
    assert stan(first)[1] == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize(("name", "dataset"), [("A-comp", "trial"), ("ADX-comp", "field_data")])
def test_marginal_density_is_the_restricted_likelihood_times_the_prior(name, dataset, request):
    model = build_model(resolve_method(name), request.getfixturevalue(dataset))
    regression, records = as_regression(model), model.records
    contrasts = np.linalg.svd(records.fixed)[0][:, records.fixed.shape[1] :]

    def gap(log_variance):
        variances = np.exp(log_variance) * regression.unit**2
        covariance = np.diag(variances[-1] / records.weights)
        for term, variance in zip(model.terms, variances, strict=False):
            relationship = np.eye(term.size) if term.relationship is None else term.relationship
            covariance += variance * relationship[np.ix_(term.level, term.level)]
        plain = stats.multivariate_normal.logpdf(
            contrasts.T @ records.response, cov=contrasts.T @ covariance @ contrasts
        )
        stan, _ = log_density("marginal", marginal_data(model, regression), log_variance=log_variance)
        return stan - plain - log_component_prior(model, variances)

    points = np.random.default_rng(0).normal(-1, 1, (3, len(model.names)))
    assert np.ptp([gap(point) for point in points]) < 1e-5


@pytest.mark.parametrize("logit", [-700, -300, -4.2, 0.01, 3, 40, 700])
def test_stan_follows_the_split_prior_into_its_tails(trial, logit):
    model = build_model(resolve_method("A-tree-expert"), trial)
    data = marginal_data(model, as_regression(model))
    flat = data | {"pieces": np.zeros_like(data["pieces"])}
    point = [logit / 2, -logit / 2]
    # With no records to fit, only the prior is left to differ.
    empty = {"contrasts": np.zeros(data["n_contrasts"]), "n_pure_noise": 0}
    found = log_density("marginal", data | empty, log_variance=point)[0]
    found -= log_density("marginal", flat | empty, log_variance=point)[0]
    exact = model.prior.partitions[0].proportion.log_density(np.array([float(logit)]))[0]
    assert found == pytest.approx(exact, abs=1e-3, rel=0.02 if abs(logit) > 500 else 1e-4)


@given(st.floats(0.03, 0.97), st.booleans(), st.integers(0, 1000))
def test_splines_keep_the_distribution_of_a_split(median, shrinks_to_zero, seed):
    eigenvalues = np.append(np.random.default_rng(seed).beta(2, 2, 50), 0)
    proportion = (
        PC0Proportion(eigenvalues, median) if shrinks_to_zero else PCMProportion(eigenvalues, median, 0.75)
    )
    knots, pieces = log_density_spline(proportion)
    logits = special.logit(median) + np.linspace(-15, 15, 6001)
    density = np.exp(PPoly(pieces[1:-1].T, knots)(logits))
    found = np.cumsum(density[1:] + density[:-1]) * 0.005 / 2
    exact = proportion.cdf(logits)
    assert np.abs(found - (exact[1:] - exact[0])).max() < 0.01
    assert pieces[0, 2] > 0 > pieces[-1, 2], "the tails must fall, or the prior is improper"
