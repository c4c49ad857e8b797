"""The sampler against the posterior of tiny cases, with every assignment of classes enumerated."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_data import centred, markers_of
from numpy.testing import assert_allclose
from scipy import special, stats

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.engines.bayesr import kernels
from breeding_sim.engines.bayesr.one_step import BayesR
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.convergence import convergence

CLASSES = np.array([0, 1e-4, 1e-3, 1e-2])


def tiny(term):
    """Three linked markers; two individuals without records; a covariate, and plots or weighted repeats."""
    rng = np.random.default_rng(5)
    dosages = rng.integers(0, 3, (24, 3)).astype(float)
    dosages[:14, 1] = dosages[:14, 0]
    individual = np.arange(22) if term == "plot" else np.repeat(np.arange(22), rng.integers(1, 4, 22))
    count = len(individual)
    level = np.arange(count) % 6 if term == "plot" else individual
    weights, covariate = rng.uniform(1, 1 if term == "plot" else 4, count), rng.normal(size=count)
    response = 10 + covariate + 0.7 * dosages[individual, 0] + 0.6 * rng.normal(size=22)[level]
    response += rng.normal(size=count) / np.sqrt(weights)
    groupings = {"plot": Grouping(tuple("abcdef"), level)} if term == "plot" else {}
    fixed = np.column_stack([np.ones(count), covariate])
    markers = markers_of(dosages)
    records = Records(individual, response, weights, fixed, ("intercept", "x"), groupings)
    return Dataset(markers.genotypes.ids, {}, records, markers), np.eye(level.max() + 1)[level]


def enumerated(data, incidence, options):
    """Posterior means, by a sum over classes and a grid over the logarithms of the three variances."""
    records, dirichlet = data.records, np.array(options.dirichlet)
    roots, codes = np.sqrt(records.weights)[:, None], centred(data.markers)[records.individual]
    contrasts = np.linalg.svd(roots * records.fixed)[0][:, 2:].T * roots.T
    y, z, w = contrasts @ records.response, contrasts @ codes, contrasts @ incidence
    trait = y @ y / len(y) / records.weights.mean()
    marker_variance = np.trace(np.cov(codes.T, aweights=records.weights, bias=True))
    expected = options.prior_heritability * trait / (marker_variance * CLASSES @ dirichlet / dirichlet.sum())
    scale = expected * np.exp(np.linspace(-4, 7, 12))
    term, residual = trait * np.exp(np.linspace(-16, 4, 26)), trait * np.exp(np.linspace(-3, 3, 25))
    log_prior = np.add.outer(np.log(term) / 2 - np.sqrt(term / trait), np.log(residual))
    spectrum, vectors = np.linalg.eigh(w @ w.T)
    y, z = vectors.T @ y, vectors.T @ z
    noise = term[:, None, None] * spectrum + residual[:, None]
    information, score = np.einsum("tri,ij,ik->trjk", 1 / noise, z, z), (y / noise) @ z
    base = log_prior - (np.log(noise) + y**2 / noise).sum(axis=-1) / 2

    total, sums = 0, dict.fromkeys(["inclusion", "effects", "squares", "term", "residual", "share"], 0)
    for classes in map(np.array, itertools.product(range(4), repeat=3)):
        counts = np.bincount(classes, minlength=4)
        for value in scale:
            prior = np.diag(CLASSES[classes] * value)
            spread = np.eye(3) + prior @ information
            covariance = np.linalg.solve(spread, prior)
            mean = np.einsum("trjk,trk->trj", covariance, score)
            weight = np.exp(
                base
                - base.max()
                + ((mean * score).sum(axis=-1) - np.linalg.slogdet(spread)[1]) / 2
                + special.gammaln(dirichlet + counts).sum()
                + stats.invgamma.logpdf(value, 2, scale=expected)
                + np.log(value)
            )
            total += weight.sum()
            sums["inclusion"] += weight.sum() * (classes > 0)
            sums["effects"] += np.tensordot(weight, mean)
            sums["squares"] += np.tensordot(weight, mean**2 + np.einsum("trjj->trj", covariance))
            sums["term"] += weight.sum(axis=1) @ np.sqrt(term)
            sums["residual"] += weight.sum(axis=0) @ residual
            sums["share"] += weight.sum() * (1 - (dirichlet + counts)[0] / (dirichlet.sum() + 3))
    return {name: value / total for name, value in sums.items()}


@pytest.mark.parametrize(("term", "dirichlet"), [("plot", (1, 1, 1, 1)), ("individual", (3, 0.7, 1, 2))])
def test_the_posterior_is_that_of_enumeration(term, dirichlet):
    data, incidence = tiny(term)
    options = BayesROptions(chains=2, warmup=200, iterations=12_000, thin=2, dirichlet=dirichlet)
    exact, fit = enumerated(data, incidence, options), BayesR(options).fit(data, rng=np.random.default_rng(0))

    for name, trace in {
        "term": np.sqrt(fit.traces[term]),
        "residual": fit.traces["residual"],
        "share": fit.traces["markers_with_effect"],
    }.items():
        error = trace.std() / np.sqrt(convergence(trace[None])["ess_bulk"])
        assert error < 0.01 * exact[name]
        assert trace.mean() == pytest.approx(exact[name], abs=4 * error), name
    effects = fit.marker_effects
    assert_allclose(effects.inclusion, exact["inclusion"], atol=0.015)
    assert_allclose(effects.mean, exact["effects"], atol=0.015)
    assert_allclose(effects.sd, np.sqrt(exact["squares"] - exact["effects"] ** 2), atol=0.01)
    assert_allclose(fit.values["genetic"].mean, centred(data.markers) @ exact["effects"], atol=0.02)


shares = st.lists(st.floats(0.001, 1), min_size=4, max_size=4).map(lambda parts: np.divide(parts, sum(parts)))


@given(shares, shares)
def test_effects_moved_to_other_shares_follow_that_prior(old, new):
    rng = np.random.default_rng(0)
    effects = np.sqrt(rng.choice(CLASSES, 4000, p=old)) * rng.standard_normal(4000)
    moved = kernels.keep_quantiles(effects, old, new, rng)
    for size in (0, 0.005, 0.02, 0.1):
        expected = new[1:] @ stats.norm.sf(size / np.sqrt(CLASSES[1:]))
        assert [np.mean(moved > size), np.mean(moved < -size)] == pytest.approx([expected] * 2, abs=0.03)
    assert_allclose(kernels.keep_quantiles(moved, new, old, rng)[moved != 0], effects[moved != 0], atol=1e-6)
