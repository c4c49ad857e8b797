"""BPCRR by chromosome and with dominance, against the same models written with matrices."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from marker_data import population
from scipy import special
from small_models import model_of
from textbook import Plain, prior_draws, relationship_of

from breeding_sim.data.panel import build_panel
from breeding_sim.engines.chromosomes import sampling
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.gaussian.equations import EquationSystem
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import Model
from breeding_sim.model.terms import Term

EVERY_COMPONENT = {"explained": None}
# Individuals, markers on each chromosome, and records. Each space of the algebra gets two.
DESIGNS = {
    "InEffects": [(90, (12, 10, 14), None), (110, (12, 10, 14), 200)],
    "InRecords": [(20, (30, 20, 25), None), (16, (30, 20, 25), 30)],
}


def fitted(data, name, **changes):
    method = resolve_method({"name": name, "allow_for_unmarked": False, **changes})
    return estimator_for(method).fit(data, rng=np.random.default_rng(0))


def with_matrices(model, data):
    """A term for each chromosome, all on one scale and each called additive, from the markers alone."""
    codes, places = data.markers.matrix(), data.markers.genotypes.markers["position"].to_numpy()
    unit = codes.var(axis=0, ddof=1).sum()
    matrices = [
        ("additive", codes[:, places == one] @ codes[:, places == one].T / unit) for one in sorted({*places})
    ]
    if "dominance" in model.names:
        matrices.append(("dominance", build_panel(data.markers, ["dominance"])[1]["dominance"]))
    genetic = [Term(name, len(data.ids), data.records.individual, matrix) for name, matrix in matrices]
    return Model(data.records, (*genetic, *(term for term in model.terms if term.scores is None)))


def case(design, seed):
    data = population(seed, *design[:2], records=design[2])[0]
    model = model_of("bpcrr-chromosomes-dominance", data, components=EVERY_COMPONENT)
    twin = with_matrices(model, data)
    return model, twin, np.random.default_rng(seed).lognormal(-1, 1.2, (2, len(twin.names)))


@pytest.mark.parametrize("space", DESIGNS)
@settings(max_examples=6)
@given(repeated=st.booleans(), seed=st.integers(0, 10**6))
def test_every_component_gives_a_matrix_for_each_chromosome_and_for_dominance(space, repeated, seed):
    model, twin, variances = case(DESIGNS[space][repeated], seed)
    system, plain = EquationSystem(model), Plain(twin, variances)
    first, second = map(system.evaluate, variances)
    assert type(first).__name__ == space
    change = second.deviance - first.deviance
    assert change == pytest.approx(np.diff(plain.restricted_log_determinant + plain.squares)[0], abs=1e-3)

    kernels = [relationship_of(term)[np.ix_(term.level, term.level)] for term in twin.terms]
    kernels = np.array([*kernels, np.diag(1 / twin.records.weights)])
    projection = plain.projection[0]
    variates = kernels @ (solution := projection @ twin.records.response)
    gradient, information = first.derivatives()
    traces = np.einsum("kij,ij->k", kernels, projection)
    np.testing.assert_allclose(gradient, traces - variates @ solution, atol=1e-4 * traces.max())
    expected = variates @ projection @ variates.T
    np.testing.assert_allclose(information, expected, atol=1e-4 * expected.max())

    moments, means = system.moments(variances[0]), system.means(variances)
    for name in ("genetic", "fixed", *model.names[:-1]):
        (mean, variance), offset = plain.moments(name), system.targets[name].offset
        np.testing.assert_allclose(offset + moments[name][0], mean[0], atol=1e-4)
        np.testing.assert_allclose(moments[name][1], variance[0], atol=1e-4)
        np.testing.assert_allclose(offset + means[name], mean, atol=0.02 * np.sqrt(variance.mean()))


@pytest.mark.parametrize("space", DESIGNS)
def test_each_draw_follows_its_own_chromosomes(space):
    model, twin, variances = case(DESIGNS[space][1], 3)
    count, plain = 3000, Plain(twin, variances)
    draws = EquationSystem(model).draw(np.repeat(variances, count, axis=0), np.random.default_rng(0))
    for name in ("genetic", "fixed", *model.names[:-1]):
        means, conditional = plain.moments(name)
        standard = (draws[name].reshape(2, count, -1) - means[:, None]) / np.sqrt(conditional[:, None])
        assert np.abs(standard.mean(axis=1)).max() < 4.5 / np.sqrt(count)
        assert np.abs(standard.std(axis=1) - 1).max() < 4.5 / np.sqrt(2 * count)


@pytest.fixture(scope="module")
def plain_posterior():
    """Draws of the prior as the manual states it, weighted by the textbook likelihood."""
    data, count, rng = population(5, 40, (20, 30, 25), first_share=0.9)[0], 2**13, np.random.default_rng(0)
    model = model_of("bpcrr-chromosomes", data, components=EVERY_COMPONENT)
    twin = with_matrices(model, data)
    markers = np.array([term.relationship.trace() for term in twin.terms]) / (len(data.ids) - 1)
    spread = rng.exponential(0.5 / np.log(2), (count, 1))
    shares = special.softmax(np.log(markers) + spread * rng.logistic(0, 3**0.5 / np.pi, (count, 3)), axis=1)
    additive, residual = prior_draws(model, count)[0].T
    plain = Plain(twin, np.column_stack([additive[:, None] * shares / markers, residual]))
    weights = special.softmax(-(plain.restricted_log_determinant + 39 * np.log(plain.squares)) / 2)
    scales, (means, variances) = plain.squares / 37, plain.moments("additive")

    def moments(points, further=0):
        return weights @ points, np.sqrt(weights @ ((points - weights @ points) ** 2 + further))

    assert (weights @ shares)[0] > markers[0] + 0.1  # or the likelihood would go untested
    return data, moments(shares), moments(additive), moments(means, scales[:, None] * variances)


@pytest.mark.parametrize(
    ("limits", "is_way"),
    [
        ({}, lambda found: found["effective_draws"] < found["ess_bulk"]),
        ({"_LEAST_EFFICIENCY": 2}, lambda found: found["factorisations"] > 2000),
    ],
    ids=["weighted", "exact chain"],
)
def test_each_way_of_sampling_gives_the_plain_posterior(plain_posterior, monkeypatch, limits, is_way):
    for name, limit in limits.items():
        monkeypatch.setattr(sampling, name, limit)
    data, shares, heritability, values = plain_posterior
    fit = fitted(data, "bpcrr-chromosomes", components=EVERY_COMPONENT, options={"effective_draws": 1000})
    assert fit.status == "ok" and is_way(fit.diagnostics)
    for found, (mean, sd), allowed in [
        (fit.chromosome_shares, shares, 0.15),
        (fit.variances["broad_heritability"], heritability, 0.15),
        (fit.values["additive"], values, 0.06),
    ]:
        assert np.max(np.abs(found.mean - mean) / sd) < allowed
        assert np.max(np.abs(found.sd / sd - 1)) < allowed


def test_with_many_records_the_surrogate_alone_will_do(monkeypatch):
    data, options = population(3, 500, (15,) * 6, records=900)[0], {"effective_draws": 1000}
    weighted = fitted(data, "bpcrr-chromosomes", options=options)
    monkeypatch.setattr(sampling, "_CHEAP", 0)
    alone = fitted(data, "bpcrr-chromosomes", options=options)
    assert "surrogate_error" in alone.diagnostics and "surrogate_error" not in weighted.diagnostics
    for found, expected in [
        (alone.chromosome_shares, weighted.chromosome_shares),
        (alone.variances["broad_heritability"], weighted.variances["broad_heritability"]),
        (alone.values["additive"], weighted.values["additive"]),
    ]:
        assert np.max(np.abs(found.mean - expected.mean) / expected.sd) < 0.15
        assert np.max(np.abs(found.sd / expected.sd - 1)) < 0.15


def test_a_chromosome_of_large_effect_is_found_among_forty():
    data, parts = population(1, 600, (10,) * 40, first_share=0.5)
    fit = fitted(data, "bpcrr-chromosomes", options={"effective_draws": 100})
    variances = fit.draw(400, np.random.default_rng(0)).chromosome_variances
    lower, upper = np.quantile(variances, [0.005, 0.995], axis=0)
    truth = parts.var(axis=1, ddof=1)
    assert fit.status == "ok" and lower[0] < truth[0] < upper[0] and lower[0] > upper[1:].max()
    assert np.sum((lower < truth) & (truth < upper)) >= 37
    errors = [np.std(one.values["genetic"].mean - parts.sum(axis=0)) for one in (fit, fitted(data, "bpcrr"))]
    assert errors[0] < 0.95 * errors[1]


def test_the_units_do_not_matter():
    data = population(2, 40, (20, 30, 25))[0]
    other = replace(data, records=replace(data.records, response=1e4 * data.records.response - 7))
    first, second = (fitted(one, "bpcrr-chromosomes") for one in (data, other))
    # Rounding can send the chains apart.
    shares, values = first.chromosome_shares, first.values["genetic"]
    assert np.max(np.abs(second.chromosome_shares.mean - shares.mean) / shares.sd) < 0.25
    assert np.max(np.abs(second.values["genetic"].mean / 1e4 - values.mean) / values.sd) < 0.15


def test_weighting_for_another_prior_gives_the_fit_under_it():
    data, prior = population(2, 40, (20, 30))[0], {"heritability": 0.7}
    first, second = fitted(data, "bpcrr-chromosomes"), fitted(data, "bpcrr-chromosomes", prior=prior)
    weighted = first.under_prior(resolve_method({"name": "A-tree-broad", "prior": prior}).prior, 0.03)
    before, found, expected = (one.variances["broad_heritability"] for one in (first, weighted, second))
    assert weighted.draw is None  # it was not fitted again
    assert abs(found.mean - expected.mean) < 0.25 * expected.sd < 0.5 * abs(before.mean - expected.mean)


def test_a_known_additive_variance_is_still_shared_out():
    prior = {"kind": "ridge", "additive": "fixed", "additive_variance": 0.7}
    data = population(2, 60, (20, 30))[0]
    fit = fitted(data, "bpcrr-chromosomes", prior=prior)
    assert fit.status == "ok" and fit.chromosome_shares.sd.min() > 0.05
    np.testing.assert_allclose(fit.variances["additive"].points, 0.7)


@pytest.mark.parametrize("individuals", [40, 150], ids=["as matrices", "as scores"])
def test_every_dominance_component_gives_the_model_with_matrices(individuals):
    data = population(4, individuals, (25, 25))[0]
    matrices = build_panel(data.markers, ["additive", "dominance"])[1]
    matrices["additive"] *= (individuals - 1) / matrices["additive"].trace()
    assert model_of("bpcrr-dominance", data).has_matrices == (individuals == 40)
    found = fitted(data, "bpcrr-dominance")
    expected = fitted(replace(data, relationships=matrices), "AD-tree-broad")
    for effect in ("genetic", "additive", "dominance"):
        allowed = 2 * 0.003 * expected.values["genetic"].sd.mean()
        np.testing.assert_allclose(found.values[effect].mean, expected.values[effect].mean, atol=allowed)
        np.testing.assert_allclose(found.values[effect].sd, expected.values[effect].sd, atol=allowed)


def test_each_term_is_widened_by_its_own_unused_components():
    data, few = population(4, 60, (25, 25))[0], {"dominance_count": 5}
    narrow, wide = (
        fitted(data, "bpcrr-dominance", components=few, allow_for_unmarked=on) for on in (False, True)
    )
    squares = np.linalg.svd(data.markers.matrix("dominance"), compute_uv=False) ** 2
    gained = {
        name: (wide.values[name].sd ** 2 - narrow.values[name].sd ** 2) / wide.expected_variance(name)
        for name in ("additive", "dominance")
    }
    np.testing.assert_allclose(
        gained["dominance"] - gained["additive"], squares[5:].sum() / squares[:5].sum(), rtol=1e-4
    )


def test_inbred_lines_get_no_dominance():
    data = population(4, 30, (25, 25))[0]
    inbred = replace(data, markers=replace(data.markers, inbred=True))
    assert model_of("bpcrr-chromosomes-dominance", inbred).names == ("additive", "residual")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"engine": "quadrature"}, "need the engine chromosomes"),
        ({"components": {"count": "best"}}, "a number as their count"),
        ({"components": {"count": 2}}, "3 chromosomes need at least as many"),
        ({"terms": ["additive", "epistasis"]}, r"or \[additive, dominance\]"),
    ],
)
def test_what_cannot_be_fitted_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        model_of("bpcrr-chromosomes", population(0, 20, (20, 20, 20))[0], **changes)
