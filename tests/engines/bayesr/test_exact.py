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
from breeding_sim.engines.bayesr.design import design_of
from breeding_sim.engines.bayesr.mixture import Evidence, Mixture, _log_bayes_factor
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
    options = BayesROptions(chains=2, warmup=200, iterations=14_000, thin=2, dirichlet=dirichlet)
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


def test_leaps_alone_keep_the_joint_distribution_of_prior_effects_and_records():
    """Geweke's idea: parameters that made the records are a posterior draw, and must still be one after."""
    rng = np.random.default_rng(0)
    dosages = np.repeat(rng.integers(0, 3, (30, 2)), 3, axis=1).astype(float)
    markers, dirichlet = markers_of(dosages), (2, 0.7, 1, 1)
    design = design_of(Dataset(markers.genotypes.ids, {}, Records.one_each(rng.normal(size=30)), markers))
    mixture, codes = (
        Mixture(design, BayesROptions(dirichlet=dirichlet, prior_heritability=0.5), rng, 0),
        dosages - 1,
    )
    expected = 0.5 / (dosages.var(axis=0).sum() * CLASSES @ dirichlet / sum(dirichlet))

    def state(target):
        effects, misfit = mixture.effects, target - codes @ mixture.effects
        sizes = [
            np.log(mixture.scale),
            misfit.var(),
            np.abs(effects).sum(),
            np.sum(effects == 0) * mixture.shares[0],
        ]
        fits = [np.log1p(100 * (effects / mixture.scale) ** 2).sum(), np.log(mixture.scale) * target.std()]
        return np.r_[np.log(mixture.shares), sizes, fits, effects == 0, np.abs(effects)]

    changes = []
    for _ in range(2500):
        mixture.shares, mixture.scale = rng.dirichlet(dirichlet), np.sqrt(2 * expected / rng.chisquare(4))
        mixture.effects = mixture.scale * rng.normal(0, np.sqrt(rng.choice(CLASSES, 6, p=mixture.shares)))
        mixture.genetic = codes @ mixture.effects
        target = rng.normal(mixture.genetic, 0.1)
        before = state(target)
        for _ in range(8):
            precision = np.full(30, 100.0)
            mixture.leap(Evidence(target, precision, design.marker_sums.moments(precision)), tune=False)
        changes.append(state(target) - before)
    assert_allclose(mixture.genetic, codes @ mixture.effects, atol=1e-4)
    assert np.std(changes, axis=0)[:4].min() > 0.5
    assert np.abs(stats.ttest_1samp(changes, 0).statistic).max() < 3.5


@given(
    st.lists(st.floats(0.001, 1), min_size=4, max_size=4).map(lambda parts: np.divide(parts, sum(parts))),
    st.floats(0.01, 100),
    st.lists(st.tuples(st.floats(-100, 100), st.floats(0.1, 1e4)), min_size=1, max_size=5),
)
def test_the_bayes_factor_is_a_ratio_of_densities_of_the_least_squares_effects(shares, scale, markers):
    deviates, squares = np.transpose(markers)
    effects = deviates / np.sqrt(squares)
    densities = stats.norm.logpdf(effects, 0, np.sqrt(CLASSES[:, None] * scale**2 + 1 / squares))
    expected = np.sum(special.logsumexp(densities, b=shares[:, None], axis=0) - densities[0])
    assert _log_bayes_factor(effects * squares, squares, shares, scale) == pytest.approx(expected, abs=1e-8)
