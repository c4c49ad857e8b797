"""Estimates without uncertainty, and without matrices, against the whole fits of the exact engines."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.engines import estimates_alone
from breeding_sim.engines.estimates_alone import marker_effects, quickest_estimator
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.matrix_free import iterative
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def trial(count, *, repeated, seed=0):
    """Full sibs, a tenth of them untested. Repeated records come with weights and a year's effect."""
    rng = np.random.default_rng([count, seed])
    parents = rng.integers(2, size=(count // 10, 2, 2, 300)).repeat(10, axis=0)
    dosages = np.where(rng.random((count, 2, 30)).repeat(10, axis=2) < 0.5, *parents.swapaxes(0, 1)).sum(
        axis=1
    )
    values = dosages @ rng.normal(0, 0.08, 300) + (dosages == 1) @ rng.normal(0, 0.06, 300)
    first = rng.permutation(count)[count // 10 :]
    who = np.append(first, first[::2]) if repeated else first
    later = np.arange(len(who)) >= len(first)
    response = (values + rng.normal(0, 0.5, count))[who] + 3 * later + rng.normal(0, np.where(later, 0.5, 1))
    fixed = np.column_stack([np.ones(len(who)), later])[:, : 1 + repeated]
    records = Records(who, response, 1 + 3.0 * later, fixed, ("intercept", "year")[: 1 + repeated])
    ids = tuple(map(str, range(count)))
    markers = select_markers(numbered_genotypes(ids, dosages))[0]
    return Dataset(ids, relationships_from_dosages(dosages), records, markers)


def whole_fit(method, data):
    return estimator_for(method.for_estimates_alone()).fit(data, rng=np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "count", "repeated", "most_error"),
    [
        ("A-REML", 60, False, 1e-4),
        ("A-REML", 200, True, 3e-3),
        ("A-ML", 200, False, 3e-3),
        ("ADX-REML", 60, True, 1e-9),
        ("A-tree-expert", 320, False, 1e-5),
        ("ADX-tree-expert", 60, False, 1e-5),
        ("A-tree-broad", 160, True, 6e-3),
        ("animal", 160, False, 1e-5),
    ],
)
def test_estimates_alone_are_the_whole_fits_within_a_share_of_their_sd(
    name, count, repeated, most_error, rng
):
    method, data = resolve_method(name), trial(count, repeated=repeated)
    alone, whole = quickest_estimator(method).fit(data, rng=rng), whole_fit(method, data)
    assert alone.status == Status.OK
    for effect in ("genetic", *method.terms):
        tolerance = most_error * whole.values["genetic"].sd.mean()
        assert_allclose(alone.values[effect].mean, whole.values[effect].mean, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "entry",
    [
        "A-REML",
        "animal",
        {"name": "bpcrr", "components": {"count": 12}},
        {"name": "bpcrr", "components": {"scaling": "unit"}},
    ],
)
def test_marker_effects_add_up_to_the_values(entry, rng):
    method, data = resolve_method(entry), trial(60, repeated=False)
    fit = quickest_estimator(method).fit(data, rng=rng)
    assert_allclose(
        data.markers.matrix() @ marker_effects(method, fit, data), fit.values["genetic"].mean, atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "repeated"),
    [("A-REML", False), ("AD-REML", True), ("A-tree-expert", False), ("A-comp", False), ("animal", False)],
)
def test_iterating_reads_no_matrix_and_agrees_with_factorising(name, repeated, monkeypatch, rng):
    method, data = resolve_method(name), trial(600, repeated=repeated)
    exact = whole_fit(method, data).values["genetic"]
    monkeypatch.setattr(estimates_alone, "MOST_FACTORISED", 100)
    iterated = quickest_estimator(method).fit(replace(data, relationships={}), rng=rng)
    assert iterated.status == Status.OK
    assert np.std(iterated.values["genetic"].mean - exact.mean) < 0.1 * exact.sd.mean()


def test_probes_estimate_the_exact_deviance_and_its_slopes_without_bias(rng):
    data, method = trial(200, repeated=True), resolve_method("AD-REML")
    plots = Grouping(tuple("abcde"), rng.integers(5, size=len(data.records)))
    data = replace(data, records=replace(data.records, groupings={"block": plots}))
    variances, model = np.array([0.8, 0.3, 0.2, 0.1, 1.1]), build_model(method, data, matrix_free=True)
    exact = ContrastSystem(build_model(method, data)).evaluate(variances)
    points = [iterative.IterativeSystem(model, stream).evaluate(variances) for stream in rng.spawn(20)]
    estimates = np.array([[point.log_determinant, *point.derivatives()[0]] for point in points])
    errors = estimates.mean(axis=0) - [exact.log_determinant, *exact.derivatives()[0]]
    assert (np.abs(errors) < 4 * estimates.std(axis=0, ddof=1) / np.sqrt(20)).all()
    assert_allclose(points[0].squares, exact.squares, rtol=1e-3)
    assert_allclose(points[0].derivatives()[1].diagonal(), exact.derivatives()[1].diagonal(), rtol=0.02)


def test_a_subspace_that_runs_out_of_room_says_so(monkeypatch, rng):
    monkeypatch.setattr(estimates_alone, "MOST_FACTORISED", 100)
    monkeypatch.setattr(iterative, "_MOST_VECTORS", 40)
    fit = quickest_estimator(resolve_method("A-REML")).fit(trial(200, repeated=False), rng=rng)
    assert fit.status == Status.NOT_CONVERGED and "left unsolved" in fit.message


@pytest.mark.parametrize("name", ["A-REML", "A-tree-broad"])
def test_records_without_noise_come_back_although_single_precision_cannot_solve_them(name, rng):
    dosages, values = rng.binomial(2, 0.5, (3, 200)).repeat(600, axis=0), np.repeat([-1.0, 0.25, 0.75], 600)
    ids = tuple(map(str, range(1800)))
    data = Dataset(ids, {}, Records.one_each(values), select_markers(numbered_genotypes(ids, dosages))[0])
    fit = quickest_estimator(resolve_method(name)).fit(data, rng=rng)
    assert_allclose(fit.values["genetic"].mean, values, atol=2e-3)


def test_repeated_records_with_little_noise_need_no_larger_subspace(rng):
    data = trial(300, repeated=True)
    model = build_model(resolve_method("A-REML"), data, matrix_free=True)
    system = iterative.IterativeSystem(model, rng)
    assert not system.evaluate(np.array([1, 1, 1e-3])).failure
    assert system.size < len(np.unique(data.records.individual))
