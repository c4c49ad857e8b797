"""Whole fits of models with layers, against closed forms, the plain engines and their own symmetries."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layered_data import grouping, trial
from scipy import linalg, optimize
from textbook import projection

from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.structured import choice
from breeding_sim.engines.structured.choice import cheapest_system
from breeding_sim.engines.structured.likelihood import Likelihood
from breeding_sim.engines.structured.search import maximise, starting_parameters
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.structure.views import Views
from breeding_sim.model.terms import Relatives

REML = resolve_method("A-REML").for_estimates_alone()


def fitted(data, method=REML):
    fit = estimator_for(method).fit(data, rng=np.random.default_rng(0))
    assert fit.status == "ok", fit.message
    return fit


def with_response(data, response):
    return replace(data, records=replace(data.records, response=response))


@pytest.mark.parametrize("engine", ["REML", "ML"])
def test_a_pedigree_gives_what_its_matrix_gives_in_the_plain_engine(engine):
    data = trial(lines=60, kin="pedigree", replicates=2, blocks=True, weighted=True)
    plain = replace(data, pedigree=None, relationships={"additive": data.pedigree.among(np.arange(60))})
    method = resolve_method(f"A-{engine}").for_estimates_alone()
    fit, expected = fitted(data, method), fitted(plain, method)
    assert fit.variances.keys() == expected.variances.keys()
    for name, variance in expected.variances.items():
        assert fit.variances[name].mean == pytest.approx(variance.mean, abs=1e-3)
    for name, values in expected.values.items():
        assert fit.values[name].mean == pytest.approx(values.mean, abs=2e-3)
        assert fit.values[name].sd == pytest.approx(values.sd, abs=2e-3)


def test_balanced_traits_give_the_analysis_of_covariance_and_its_singular_form():
    """Where the mean squares' difference is not positive, REML drops those directions (Amemiya 1985)."""
    data = trial(lines=32, kin="none", traits=3, replicates=2)
    table = data.records.response.reshape(2, 30, 3).copy()
    table[:, :, 2] -= 0.8 * table[:, :, 2].mean(axis=0)
    between = 2 * np.cov(table.mean(axis=0).T)
    within = np.cov((table[0] - table[1]).T, ddof=0) + np.outer(*[(table[0] - table[1]).mean(axis=0)] * 2)
    ratios, turn = linalg.eigh(between, within / 2)
    assert ratios.min() < 1 < ratios.max()
    back = np.linalg.inv(turn)
    genetic = back.T * np.maximum(ratios - 1, 0) / 2 @ back
    fit = fitted(with_response(data, table.ravel()))
    sds = np.sqrt([own.variances["additive"].mean for own in fit.by_trait.values()])
    assert sds**2 == pytest.approx(genetic.diagonal(), rel=2e-3)
    for (first, second), pair in {(0, 1): ("y0", "y1"), (1, 2): ("y1", "y2")}.items():
        correlation = genetic[first, second] / np.sqrt(genetic[first, first] * genetic[second, second])
        assert fit.correlations["additive", *pair].mean == pytest.approx(correlation, abs=2e-3)


@pytest.mark.parametrize(
    "choices",
    [
        {"environments": 4, "gxe": "unstructured", "lines": 30},
        {"environments": 4, "gxe": "factor", "gaps": 0.2},
        {"kin": "pedigree", "maternal": True, "lines": 40},
        {"kin": "none", "field": True, "replicates": 2},
    ],
)
def test_no_general_optimiser_improves_on_the_optimum(choices):
    own = Likelihood(cheapest_system(Views(build_model(REML, trial(**choices)).structure)))
    point, failure = maximise(own, 200)
    start = point.parameters + 0.02 * starting_parameters(own.structure)
    found = optimize.minimize(lambda parameters: own.at(parameters).deviance, start, options={"maxiter": 15})
    assert not failure and point.deviance < found.fun + 1e-4


@settings(max_examples=2)
@given(exponent=st.integers(-8, 8), shift=st.floats(-1000, 1000))
@pytest.mark.parametrize("method", ["A-REML", "A-tree-broad", "A-comp"])
def test_no_fit_depends_on_a_traits_units(method, exponent, shift):
    data, scale = trial(traits=2, gaps=0.1), 10.0**exponent
    records = data.records
    other = with_response(
        data, np.where(records.trait.codes, scale * (records.response + shift), records.response)
    )
    method = resolve_method({"like": method, "options": {} if "REML" in method else {"effective_draws": 20}})
    fit, rescaled = (estimator_for(method).fit(own, rng=np.random.default_rng(0)) for own in (data, other))
    for moment in ("mean", "sd"):
        before, after = (getattr(own.by_trait["y1"].values["genetic"], moment) for own in (fit, rescaled))
        assert after / scale == pytest.approx(before, abs=0.01)
    key = ("additive", "y0", "y1")
    assert rescaled.correlations[key].mean == pytest.approx(fit.correlations[key].mean, abs=0.01)


def test_the_order_of_records_does_not_matter():
    data = trial(
        environments=3, traits=2, gxe="common", field=True, blocks=True, gaps=0.1, replicates=2, lines=14
    )
    order = np.random.default_rng(0).permutation(len(data.records))
    fit, shuffled = fitted(data), fitted(replace(data, records=data.records.of_records(order)))
    assert shuffled.values["genetic"].mean == pytest.approx(fit.values["genetic"].mean, abs=1e-3)
    assert shuffled.values["field"].mean == pytest.approx(fit.values["field"].mean[order], abs=1e-2)


def test_the_index_is_the_weighted_sum_of_the_traits():
    fit = fitted(trial(traits=2, lines=60, gaps=0.2, index=(2.0, -0.5)))
    first, second = fit.by_trait.values()
    summed = 2 * first.values["genetic"].mean - 0.5 * second.values["genetic"].mean
    assert fit.values["genetic"].mean == pytest.approx(summed)
    sds = np.sqrt([own.variances["genetic"].mean for own in (first, second)]) * [2, -0.5]
    covariance = sds.prod() * fit.correlations["additive", "y0", "y1"].mean
    assert fit.variances["genetic"].mean == pytest.approx(sds @ sds + 2 * covariance)
    draws = fit.draw(3000, np.random.default_rng(0))
    by_trait = [own.values["genetic"] for own in draws.by_trait.values()]
    assert draws.values["genetic"] == pytest.approx(2 * by_trait[0] - 0.5 * by_trait[1])
    assert draws.values["genetic"].std(axis=0) == pytest.approx(fit.values["genetic"].sd, rel=0.06)


def test_a_maternal_model_reports_willhams_phenotypic_variance():
    fit = fitted(trial(kin="pedigree", maternal=True, lines=120, seed=1))
    direct, maternal, residual = (fit.variances[name].mean for name in ("additive", "maternal", "residual"))
    covariance = fit.correlations["additive", "direct", "maternal"].mean * np.sqrt(direct * maternal)
    assert abs(covariance) > 0.01
    assert fit.variances["narrow_heritability"].mean == pytest.approx(
        direct / (direct + maternal + covariance + residual)
    )


@pytest.mark.parametrize("gxe", ["common", "unstructured"])
def test_candidates_get_the_values_of_individuals_without_records(gxe):
    data = trial(environments=3, gxe=gxe, lines=40, gaps=0.1)
    matrix = data.relationships["additive"]
    fewer = replace(data, ids=data.ids[:-2], relationships={"additive": matrix[:-2, :-2]})
    candidates = {"additive": Relatives(matrix[:-2, -2:], matrix.diagonal()[-2:])}
    estimator, whole = estimator_for(REML), fitted(data)
    model = replace(build_model(REML, fewer), candidates=candidates)
    fit = estimator.engine(model, estimator.options, np.random.default_rng(0))
    for own, expected in ((fit, whole), (fit.by_environment["1"], whole.by_environment["1"])):
        assert own.values["candidate_genetic"].mean == pytest.approx(
            expected.values["genetic"].mean[-2:], abs=1e-4
        )
        assert own.values["candidate_genetic"].sd == pytest.approx(
            expected.values["genetic"].sd[-2:], abs=1e-4
        )
        assert own.unrecorded["candidate_additive"] == pytest.approx(
            expected.unrecorded["additive"][-2:], rel=1e-3
        )


def test_forecasts_are_the_conditional_distribution_of_further_records():
    data = trial(traits=2, lines=50, weighted=True, seed=2)
    records = data.records
    held = np.random.default_rng(0).random(len(records)) < 0.2
    fit = fitted(replace(data, records=records.of_records(~held)))

    def between_traits(term):
        sds = np.sqrt([own.variances[term].mean for own in fit.by_trait.values()])
        correlation = fit.correlations[term, "y0", "y1"].mean
        return (np.outer(sds, sds) * [[1, correlation], [correlation, 1]])[np.ix_(*[records.trait.codes] * 2)]

    related = data.relationships["additive"][np.ix_(records.individual, records.individual)]
    same_plot = np.equal.outer(records.plot, records.plot) / records.weights
    # Held-out records are fixed effects of their own, whose estimates are the forecast's errors.
    projected = projection(
        between_traits("additive") * related + between_traits("residual") * same_plot, records.fixed
    )
    errors = np.linalg.inv(projected[np.ix_(held, held)])
    forecast = fit.forecast(records.of_records(held), 4000, np.random.default_rng(0))
    assert records.response[held] - forecast.mean == pytest.approx(
        errors @ (projected @ records.response)[held], abs=1e-4
    )
    assert forecast.draws.var(axis=0) + forecast.noise.mean(axis=0) == pytest.approx(
        errors.diagonal(), rel=0.1
    )


@pytest.mark.parametrize("gxe", ["common", "factor", "unstructured"])
def test_an_environment_without_records_gets_the_overall_values(gxe):
    data = trial(environments=4, gxe=gxe, lines=40)
    records = data.records
    records = replace(records, fixed=records.fixed[:, :-1], fixed_names=records.fixed_names[:-1])
    last = records.environment.codes == 3
    fit = fitted(replace(data, records=records.of_records(~last)))
    assert fit.by_environment["3"].values["genetic"].mean == pytest.approx(fit.values["genetic"].mean)
    forecast = fit.forecast(records.of_records(last), 10, np.random.default_rng(0))
    assert forecast.genetic == pytest.approx(fit.values["genetic"].mean[records.individual[last]])
    assert (forecast.noise >= fit.variances["residual"].mean * (1 - 1e-9)).all()


def test_a_trait_that_an_environment_lacks_has_no_residual_there():
    data = trial(environments=3, traits=2, gxe="common", lines=40, index=(0.0, 1.0))
    records = data.records
    lacking = (records.environment.codes == 2) & (records.trait.codes == 1)
    records = replace(records, fixed=records.fixed[:, :-1], fixed_names=records.fixed_names[:-1])
    data = replace(data, records=records.of_records(~lacking))
    fit = fitted(data)
    first, second, third = (own.variances["residual"].mean for own in fit.by_environment.values())
    assert third == pytest.approx((first + second) / 2) == fit.variances["residual"].mean
    assert fit.forecast(records.of_records(lacking), 1, np.random.default_rng(0)).noise == pytest.approx(
        third
    )
    with pytest.raises(InputError, match="every trait in every"):
        fitted(replace(data, gxe="factor"))


def test_correlations_that_the_form_decides_are_not_reported():
    fit = fitted(trial(environments=3, gxe="factor"))
    assert {term for term, _, _ in fit.correlations} == {"additive"}


def test_reml_values_keep_an_sd_where_the_genetic_variance_is_estimated_at_zero():
    data = trial(kin="none", replicates=2)
    table = data.records.response.reshape(2, -1)
    fit = fitted(with_response(data, (table - 0.9 * table.mean(axis=0)).ravel()), "A-REML")
    assert fit.variances["genetic"].mean == 0
    assert not fit.model_values["genetic"].sd.any() and (fit.values["genetic"].sd > 0.1).all()


def test_a_random_effect_may_have_more_than_ten_thousand_levels():
    rng, pens, lines = np.random.default_rng(0), 10_500, 30
    pen, line = np.repeat(np.arange(pens), 2), rng.integers(lines, size=pens).repeat(2)
    response = rng.normal(size=lines)[line] + rng.normal(0, 2, pens)[pen] + rng.normal(size=2 * pens)
    records = replace(
        Records.one_each(response), individual=line, groupings={"pen": grouping(pen)}, permanent=False
    )
    fit = fitted(Dataset(tuple(map(str, range(lines))), {"additive": np.eye(lines)}, records))
    assert fit.variances["residual"].mean == pytest.approx(np.mean(np.diff(response)[::2] ** 2) / 2, rel=1e-3)
    assert fit.variances["pen"].mean == pytest.approx(4, rel=0.06)


@pytest.mark.parametrize(
    ("choices", "method", "message"),
    [
        ({"kin": "none"}, "A-REML", "need several records"),
        ({"kin": "none", "environments": 3, "gxe": "unstructured"}, "A-REML", "free covariance"),
        ({"environments": 13, "gxe": "unstructured"}, "A-REML", "at most 12"),
        ({"environments": 41, "gxe": "factor"}, "A-REML", "at most 40"),
        ({"traits": 2}, "phenotype", "one trait at a time"),
        ({"environments": 2, "gxe": "common"}, "bayesr", "without environments"),
        ({"kin": "pedigree"}, {"like": "A-tree", "engine": "stan"}, "without environments"),
        ({"kin": "pedigree"}, "bpcrr", "principal components"),
        (
            {"environments": 3, "gxe": "unstructured"},
            {"like": "A-REML", "shared_residual": True},
            "One residual",
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused(choices, method, message):
    with pytest.raises(InputError, match=message):
        fitted(trial(**choices), resolve_method(method))


def test_a_random_effect_that_the_environments_hide_is_refused():
    data = trial(environments=3, gxe="common")
    records = replace(data.records, groupings={"site": data.records.environment})
    with pytest.raises(InputError, match="site term cannot be told apart"):
        fitted(replace(data, records=records))


def test_a_model_too_large_for_every_algebra_is_refused(monkeypatch):
    monkeypatch.setattr(choice, "MOST_DENSE", 10)
    with pytest.raises(InputError, match="dense matrix with 22 rows"):
        fitted(trial(environments=3, gxe="common"))
