"""REML and ML against a general optimiser on the textbook likelihood, and against a closed form."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from small_models import field_records, model_of, trial
from textbook import Plain

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method


def fit(method, data, *, as_published=False, **options):
    method = resolve_method({"name": method, "options": options}, as_published=as_published)
    return estimator_for(method).fit(data, rng=None)


def estimates(result, names):
    return np.array([result.variances[name].mean for name in names])


@pytest.mark.parametrize("method", ["A-REML", "ADX-REML", "A-ML", "AD-ML"])
@settings(max_examples=6)
@given(seed=st.integers(0, 1000))
def test_no_nearby_variances_are_likelier(method, seed):
    data = field_records(seed, lines=15, records=50)
    model, result = model_of(method, data), fit(method, data, variances_as_known=True)

    def deviance(variances):
        plain = Plain(model, variances[None])
        return (
            plain.squares + (plain.restricted_log_determinant if "REML" in method else plain.log_determinant)
        )[0]

    found = estimates(result, model.names)
    polished = optimize.minimize(
        deviance, found + 0.01, bounds=[(0, None)] * (len(found) - 1) + [(1e-3, None)]
    )
    assert result.status == Status.OK
    assert deviance(found) <= polished.fun + 1e-7
    mean, variance = Plain(model, found[None]).moments("genetic")
    np.testing.assert_allclose(result.values["genetic"].mean, mean[0], atol=1e-8)
    np.testing.assert_allclose(result.values["genetic"].sd ** 2, variance[0], atol=1e-8)


@pytest.mark.parametrize("family_sd", [0.0, 1.0])
def test_a_balanced_design_gives_the_anova_estimates(family_sd):
    rng, families, size = np.random.default_rng(2), 12, 4
    table = rng.normal(size=(families, size))
    table += rng.normal(0, family_sd, (families, 1)) - 0.5 * table.mean(axis=1, keepdims=True)
    within, between = table.var(axis=1, ddof=1).mean(), size * table.mean(axis=1).var(ddof=1)
    data = Dataset.one_record_each(
        table.ravel(), {"additive": np.kron(np.eye(families), np.ones((size, size)))}
    )
    result = fit("A-REML", data)
    # A negative ANOVA estimate puts the optimum on the boundary.
    expected = [(between - within) / size, within] if family_sd else [0, table.var(ddof=1)]
    assert estimates(result, ["additive", "residual"]) == pytest.approx(expected, rel=1e-5, abs=0)
    if family_sd:
        assert result.variances["residual"].sd == pytest.approx(
            within * np.sqrt(2 / (families * (size - 1))), rel=1e-4
        )


@given(factor=st.sampled_from([1e-6, -2.0, 1e7]), origin=st.floats(-1e3, 1e3))
def test_units_and_origin_do_not_matter(factor, origin):
    data, names = field_records(3, lines=15, records=50), ["additive", "individual", "block", "residual"]
    moved = replace(data, records=replace(data.records, response=factor * (data.records.response + origin)))
    expected, found = (
        estimates(fit("AD-REML", one, variances_as_known=True), names) for one in (data, moved)
    )
    assert found / factor**2 == pytest.approx(expected, abs=1e-5)


def test_the_published_optimiser_finds_the_same_interior_optimum():
    data, names = trial(2, lines=100, markers=40), ["additive", "dominance", "residual"]
    published = fit("AD-ML", data, as_published=True)
    assert published.status == Status.OK
    assert estimates(published, names) == pytest.approx(estimates(fit("AD-ML", data), names), abs=1e-3)


def test_running_out_of_steps_is_a_status():
    data = trial(2, lines=60)
    for result in (
        fit("ADX-ML", data, as_published=True, most_evaluations=2),
        fit("ADX-ML", data, most_steps=1),
    ):
        assert result.status == Status.NOT_CONVERGED
        assert result.message
        assert np.isfinite(result.values["genetic"].mean).all()
