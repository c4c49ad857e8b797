"""Whole fits without matrices, against the exact engines on the same data."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.marker_relationships import marker_products
from breeding_sim.data.markers import select_markers
from breeding_sim.data.panel import build_panel
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.matrix_free import deflation, record_space, system
from breeding_sim.engines.matrix_free.error_variances import remaining_shares
from breeding_sim.engines.matrix_free.expansion import Expansion, Whole
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.variances import DERIVED

TERMS = ("additive", "dominance")


@pytest.fixture
def as_if_large(monkeypatch):
    """The subspace holds only a part of the contrasts."""
    monkeypatch.setattr(system, "_MOST_KEPT_WHOLE", 0)
    monkeypatch.setattr(system, "_VECTORS", 256)


@cache
def population(count, *, repeated):
    """Two breeds of full sibs, with missing calls and a tenth untested: with matrices, and without."""
    rng = np.random.default_rng(count)
    frequencies = rng.beta(2, 2, (2, 1, 1, 600))[np.arange(count // 5) % 2]
    parents = (rng.random((count // 5, 2, 2, 600)) < frequencies).repeat(5, axis=0)
    dosages = np.where(rng.random((count, 2, 60)).repeat(10, axis=2) < 0.5, *parents.swapaxes(0, 1)).sum(
        axis=1
    )
    values = dosages @ rng.normal(0, 0.05, 600) + (dosages == 1) @ rng.normal(0, 0.04, 600)
    markers = select_markers(
        numbered_genotypes(
            map(str, range(count)), np.where(rng.random(dosages.shape) < 0.02, np.nan, dosages)
        )
    )[0]
    tested = rng.permutation(count)[count // 10 :]
    who = np.append(tested, tested[::3]) if repeated else tested
    levels = 6 if repeated else 110
    group, sex, weights = rng.integers(levels, size=len(who)), who % 2, rng.integers(1, 4, len(who)) / 2
    response = values[who] + sex + rng.normal(0, 0.6, levels)[group] + rng.normal(0, weights**-0.5)
    fixed = np.column_stack([np.ones(len(who)), sex])
    groupings = {"group": Grouping(tuple(map(str, range(levels))), group)}
    records = Records(who, response, weights, fixed, ("intercept", "sex"), groupings)
    dense = Dataset(markers.genotypes.ids, build_panel(markers, TERMS)[1], records, markers)
    return dense, replace(dense, relationships={}, products=marker_products(markers, TERMS))


def fit(name, data, seed=1):
    method = resolve_method(name)
    options = {"tolerance": 0.01} if method.prior else {"variances_as_known": True}
    return estimator_for(method.model_copy(update={"options": options})).fit(
        data, rng=np.random.default_rng(seed)
    )


def assert_agree(found, exact, *, sds):
    assert found.status == Status.OK
    for name, values in exact.values.items():
        assert np.std((found.values[name].mean - values.mean) / values.sd) < 0.05, name
        assert_allclose(found.values[name].sd, values.sd, rtol=sds, err_msg=name)
    for name in exact.variances.keys() - {*DERIVED}:
        assert abs(found.variances[name].mean - exact.variances[name].mean) < 0.2 * exact.variances[name].sd
        assert found.variances[name].sd == pytest.approx(exact.variances[name].sd, rel=0.15)


@pytest.mark.parametrize(
    ("name", "repeated"),
    [("AD-tree-broad", False), ("A-tree-expert", True), ("animal", False), ("AD-REML", False)],
)
def test_a_fit_without_matrices_agrees_with_the_exact_one(name, repeated, as_if_large):
    dense, packed = population(700, repeated=repeated)
    assert_agree(fit(name, packed), fit(name, dense), sds=0.05)


def test_few_records_are_fitted_with_all_their_contrasts():
    dense, packed = population(60, repeated=True)
    assert_agree(fit("A-tree-broad", packed), fit("A-tree-broad", dense), sds=0.01)


def test_repeated_records_need_not_be_compressed(as_if_large, monkeypatch):
    monkeypatch.setattr(record_space, "_MOST_COMPRESSED_EFFECTS", 0)
    dense, packed = population(700, repeated=True)
    assert_agree(fit("A-REML", packed), fit("A-REML", dense), sds=0.05)


def test_the_reported_errors_are_the_size_of_the_true_ones(as_if_large, monkeypatch):
    monkeypatch.setattr(system, "_VECTORS", 0)
    dense, packed = population(700, repeated=False)
    exact, fits = fit("A-REML", dense), [fit("A-REML", packed, seed) for seed in range(8)]
    shifts = [
        [(one.variances[name].mean - exact.variances[name].mean) / exact.variances[name].sd for one in fits]
        for name in ("additive", "group", "residual")
    ]
    sds = [one.values["genetic"].sd / exact.values["genetic"].sd - 1 for one in fits]
    for key, true in {
        "variance_error": np.square(shifts).mean(axis=1).max(),
        "sd_error": np.square(sds).mean(),
    }.items():
        assert 0.5 < np.sqrt(true / np.mean([one.diagnostics[key] ** 2 for one in fits])) < 2, key


def test_joint_draws_have_the_spread_of_the_exact_ones(as_if_large):
    """A record's expectation is far better known than the intercept and the group's effect that it sums."""
    spreads = []
    for data in population(700, repeated=True):
        draws, records = fit("A-tree-broad", data).draw(300, np.random.default_rng(2)).values, data.records
        groups = draws["fixed"][:, :1] + draws["group"]
        own = (draws["genetic"] + draws["individual"])[:, records.individual]
        spreads.append([part.std(axis=0).mean() for part in (groups, own, np.diff(draws["genetic"]))])
    assert_allclose(*spreads, rtol=0.08)


@pytest.mark.parametrize("name", ["AD-tree-broad", "animal"])
def test_marker_effects_add_up_to_the_values_and_their_draws_to_the_sds(name, as_if_large):
    packed = population(700, repeated=False)[1]
    found = fit(name, packed)
    assert list(found.effects_by_term) == list(resolve_method(name).terms)
    for term, effects in found.effects_by_term.items():
        draws, _ = effects.draws_and_squares(packed.markers, packed.markers.genotypes, term)
        assert_allclose(draws.mean(axis=0), found.values[term].mean, atol=1e-4)
        assert np.mean(draws.std(axis=0) / found.unwidened_values[term].sd) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("seed", [0, 3])
def test_a_trait_without_genetics_is_accurate_and_its_marker_effects_keep_the_sds(seed, as_if_large):
    data = population(500, repeated=False)[1]
    noise = np.random.default_rng(seed).normal(size=len(data.records))
    data = replace(data, records=replace(data.records, response=noise, weights=np.ones(len(noise))))
    found = estimator_for("A-REML").fit(data, rng=np.random.default_rng(1))
    assert found.status == Status.OK and (found.variances["additive"].mean == 0) == (seed == 0)
    draws = found.effects_by_term["additive"].genetic_draws(data.markers, data.markers.genotypes)
    values = found.unwidened_values
    assert_allclose(draws.mean(axis=0), values["additive"].mean, atol=1e-3)
    assert np.mean(draws.std(axis=0) / found.values["additive"].sd) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_single_precision_takes_a_trait_in_any_units(unit, as_if_large):
    packed = population(700, repeated=False)[1]
    scaled = replace(
        packed, records=replace(packed.records, response=unit * (packed.records.response + 1000))
    )
    plain, other = (fit("AD-REML", data).values["genetic"] for data in (packed, scaled))
    assert_allclose(other.mean / unit, plain.mean, atol=0.02 * plain.sd.mean())
    assert_allclose(other.sd / unit, plain.sd, rtol=0.02)


def test_no_result_depends_on_the_number_of_threads(as_if_large):
    packed, fits = population(700, repeated=False)[1], []
    for threads in (1, 3):
        with threadpool_limits(threads):
            fits.append(fit("A-REML", packed).values["genetic"])
    assert_array_equal(fits[0].mean, fits[1].mean)
    assert_array_equal(fits[0].sd, fits[1].sd)


def test_equations_that_cannot_be_solved_are_a_failed_fit(as_if_large, monkeypatch):
    monkeypatch.setattr(deflation, "_MOST_STEPS", 1)
    found = fit("A-REML", population(700, repeated=False)[1])
    assert found.status == Status.FAILED and "could not be solved" in found.message


@given(st.integers(0, 1000))
def test_the_expansion_is_exact_for_a_balanced_term_and_has_its_own_slopes(seed):
    """With only two distinct eigenvalues, any response measures the log determinant perfectly."""
    rng = np.random.default_rng(seed)
    covariances, contrasts = np.diag(5.0 * (np.arange(30) < 8))[np.newaxis], rng.normal(size=30)
    centre, variances = rng.uniform(0.2, 2, (2, 2))
    whole = Whole(covariances, contrasts, (0, 0.0))
    # Scaled until they are typical at the centre, so that nothing is left to the first-order correction.
    for part in (contrasts[:8], contrasts[8:]):
        part *= np.sqrt((centre[1] + 5 * centre[0] * (len(part) == 8)) / np.mean(part**2))
    traces = whole.evaluate(centre)._traces()
    exact, expansion = whole.evaluate(variances), Expansion(covariances, contrasts, centre, traces, (0, 0.0))
    change = exact.log_determinant - whole.evaluate(centre).log_determinant
    assert expansion.evaluate(variances).log_determinant == pytest.approx(change, abs=1e-8)

    skewed = Expansion(covariances, rng.normal(size=30), centre, traces, (3, 2.0))
    points = [[skewed.evaluate(variances + side * step) for side in (1, -1)] for step in 1e-6 * np.eye(2)]
    slopes = [np.subtract(*(one.deviance for one in pair)) / 2e-6 for pair in points]
    assert_allclose(skewed.evaluate(variances).derivatives()[0], slopes, atol=1e-5)


def test_shares_follow_their_features_and_keep_an_element_that_is_unlike_the_rest():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(3000, 2))
    shares = 1 / (1 + np.exp(0.4 * features[:, 0]))
    features[:1000, 1], shares[:1000], shares[-1] = np.nan, 0.8, 0.05
    left, explained = (part * rng.chisquare(192, 3000) for part in (shares, 1 - shares))
    errors = remaining_shares(left, explained, 192, features) / shares - 1
    assert np.std(errors) < np.std(left / (left + explained) / shares) / 2
    assert abs(errors[-1]) < 0.7  # its features would make it ten times too large
