from dataclasses import replace

import numpy as np
import pytest
from marker_data import centred, family_dosages, genotypes_of, markers_of
from numpy.testing import assert_allclose

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.engines.bayesr import design
from breeding_sim.engines.bayesr.absorption import absorbed_share
from breeding_sim.engines.bayesr.two_step import first_step
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method

METHODS = ["bayesr", "bayesr-two-step"]


def fitted(data, name="bayesr", **options):
    options = {"warmup": 50, "iterations": 100, **options}
    method = resolve_method({"like": name, "options": options, "allow_for_unmarked": False})
    return estimator_for(method).fit(data, rng=np.random.default_rng(0))


def population(repeats=3, recorded=150, missing=0.02):
    """Marker 7 is a major gene. The last 20 individuals have no records."""
    rng = np.random.default_rng(3)
    markers = markers_of(family_dosages(recorded + 20, 200, rng, missing=missing))
    effects = rng.normal(0, 0.05, 200)
    effects[7] = 1.2
    genetic = centred(markers) @ effects
    individual = np.repeat(np.arange(recorded), repeats)
    count = len(individual)
    year, age = rng.integers(0, 8, count), rng.normal(3, 1, count)
    response = 50 + 2 * age + genetic[individual] + np.linspace(-2, 2, 8)[year] + 2 * rng.normal(size=count)
    fixed, groupings = np.column_stack([np.ones(count), age]), {"year": Grouping(tuple("abcdefgh"), year)}
    records = Records(individual, response, np.ones(count), fixed, ("intercept", "age"), groupings)
    return Dataset(markers.genotypes.ids, {}, records, markers), genetic


def test_a_major_gene_is_found_and_unrecorded_individuals_are_predicted():
    data, genetic = population()
    fit = fitted(data, iterations=1000)
    assert fit.status == Status.OK
    assert np.argmax(fit.marker_effects.inclusion) == 7
    assert abs(fit.marker_effects.mean[7] - 1.2) < 3 * fit.marker_effects.sd[7]
    values = fit.values["genetic"]
    assert np.corrcoef(values.mean[150:], genetic[150:])[0, 1] > 0.7
    assert np.mean(np.abs(values.mean - genetic) < 2 * values.sd) > 0.85
    assert np.all(np.abs(fit.values["fixed"].mean - [50, 2]) < 3 * fit.values["fixed"].sd)
    new = genotypes_of(data.markers.genotypes.read(np.arange(200))[150:])
    assert_allclose(fit.marker_effects.genetic_draws(data.markers, new), values.points[:, 150:], atol=1e-5)


def test_draws_are_joint():
    data, _ = population()
    records, draws = data.records, fitted(data, iterations=500).draw(200, np.random.default_rng(0))
    values = draws.values
    assert (len(values["genetic"]), draws.chains) == (200, 4)
    assert_allclose(values["genetic"][:, :150].var(axis=1, ddof=1), draws.variances["additive"], rtol=0.05)
    explained = values["fixed"] @ records.fixed.T + values["year"][:, records.groupings["year"].codes]
    residuals = (
        records.response - explained - (values["genetic"] + values["individual"])[:, records.individual]
    )
    # The intercept is much less certain than this, and the years must make up for it in every draw.
    assert np.sqrt(np.mean(residuals.mean(axis=1) ** 2)) == pytest.approx(2 / np.sqrt(450), rel=0.2)
    assert np.mean(residuals**2) == pytest.approx(draws.variances["residual"].mean(), rel=0.03)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("repeats", [1, 3])
def test_units_of_the_trait_and_of_weights_do_not_matter(name, repeats):
    data, _ = population(repeats)
    records = replace(data.records, response=1024 * data.records.response, weights=4 * data.records.weights)
    fit, scaled = fitted(data, name), fitted(replace(data, records=records), name)
    assert_allclose(scaled.values["genetic"].mean, 1024 * fit.values["genetic"].mean, atol=1)
    for term, factor in {"additive": 1024**2, "year": 1024**2, "residual": 4 * 1024**2}.items():
        assert scaled.variances[term].mean == pytest.approx(factor * fit.variances[term].mean, rel=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_any_unit_and_origin_of_the_trait_give_the_same_chains(name):
    data, _ = population()
    records = replace(data.records, response=0.0037 * data.records.response + 12)
    fit, scaled = fitted(data, name), fitted(replace(data, records=records), name)
    assert_allclose(scaled.values["genetic"].mean / 0.0037, fit.values["genetic"].mean, atol=1e-4)
    assert_allclose(scaled.traces["additive"] / 0.0037**2, fit.traces["additive"], rtol=1e-4)


@pytest.mark.parametrize("name", METHODS)
def test_short_chains_say_so_and_report_progress(name, capsys):
    method = resolve_method(
        {"like": name, "options": {"chains": 2, "warmup": 5, "iterations": 20, "thin": 1}}
    )
    calls = []
    estimator = estimator_for(method, progress=lambda done, total: calls.append((done, total)))
    fit = estimator.fit(population()[0], rng=np.random.default_rng(0))
    assert fit.status == Status.NOT_CONVERGED
    assert "have not converged in 20 iterations" in fit.message
    assert calls == [(done + 1, 50) for done in range(50)]
    assert capsys.readouterr() == ("", "")


def test_the_id_response_understates_the_variance_and_the_others_do_not():
    data, genetic = population(repeats=2, recorded=400)
    by_id = fitted(data, "bayesr-two-step", response="ID", iterations=300)
    assert by_id.variances["additive"].mean < 0.3 * genetic.var()
    for response in (None, "ID+res"):
        fit = fitted(data, "bayesr-two-step", response=response, iterations=300)
        assert fit.variances["additive"].mean == pytest.approx(genetic.var(), rel=0.3)
        assert set(fit.draw(8, None).values) == set(fitted(data).values)


def in_cages(data, codes):
    response = data.records.response + np.random.default_rng(0).normal(0, 4, codes.max() + 1)[codes]
    cages = {"cage": Grouping(tuple(map(str, range(codes.max() + 1))), codes)}
    return replace(data, records=replace(data.records, response=response, groupings=cages))


def test_two_steps_that_would_lose_the_genes_stop_unless_the_published_procedure_is_asked_for():
    data = in_cages(population(repeats=1)[0], np.arange(150) // 3)
    with pytest.raises(InputError, match=r"absorb about [23]\d% .* bayesr"):
        fitted(data, "bayesr-two-step")
    assert "absorb about" in fitted(data, "bayesr-two-step", response="ID+res").message
    assert "absorb" not in fitted(population()[0], "bayesr-two-step", response="ID+res").message


@pytest.mark.parametrize("repeats", [1, 2])
def test_the_absorbed_share_is_that_of_dense_algebra(repeats):
    data, _ = population(repeats)
    data = in_cages(data, data.records.individual % 30)
    weights = np.random.default_rng(0).uniform(0.3, 1.7, 150 * repeats)
    records = replace(data.records, weights=weights)
    cage, own = (
        np.equal.outer(codes, codes) for codes in (records.groupings["cage"].codes, records.individual)
    )
    inverse = np.linalg.inv(2 * cage + (repeats > 1) * 3 * own + np.diag(1.5 / weights))
    fixed, codes = records.fixed, centred(data.markers)[records.individual]
    left = codes - fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse @ codes)
    left -= 2 * cage @ inverse @ left
    kept = np.trace(np.cov(left.T, aweights=weights)) / np.trace(np.cov(codes.T, aweights=weights))
    found = absorbed_share(replace(data, records=records), {"cage": 2, "individual": 3, "residual": 1.5})
    assert found == pytest.approx(1 - kept, abs=0.02)


def test_two_steps_heed_the_weights_of_repeated_records():
    data, _ = population(repeats=2)
    poor = data.records.individual % 2 == 0
    noise = poor * np.random.default_rng(0).normal(0, 20, 300)
    records = replace(
        data.records, response=data.records.response + noise, weights=np.where(poor, 0.02, 1.98)
    )
    one, two = (fitted(replace(data, records=records), name, iterations=300) for name in METHODS)
    assert np.corrcoef(one.values["genetic"].mean, two.values["genetic"].mean)[0, 1] > 0.97
    assert list(two.variances) == list(one.variances)


def test_without_random_terms_the_first_step_is_least_squares():
    data, _ = population(repeats=1)
    records = replace(data.records, groupings={})
    first = first_step(replace(data, records=records), "ID", np.random.default_rng(0))
    age = records.fixed[:, 1]
    expected = records.response - np.polyval(np.polyfit(age, records.response, 1), age)
    assert_allclose(first.adjusted.response, expected)


def test_traits_without_noise_or_without_genes_give_finite_answers():
    data, _ = population(repeats=1, missing=0)
    gene = centred(data.markers)[:150, 7]
    mendelian = fitted(replace(data, records=Records.one_each(gene)))
    assert_allclose(mendelian.marker_effects.mean, np.eye(200)[7], atol=0.02)
    noise = fitted(replace(data, records=Records.one_each(np.random.default_rng(1).normal(size=150))))
    assert 0 < noise.variances["narrow_heritability"].mean < 0.15


@pytest.mark.parametrize("name", METHODS)
def test_unfit_data_are_refused(name, monkeypatch):
    data, _ = population(repeats=1)
    year = data.records.groupings["year"].codes
    for changes, complaint in [
        ({"markers": None}, "needs genotypes"),
        ({"records": Records.one_each(np.arange(4.0))}, "too few"),
        ({"records": Records.one_each(np.full(50, 0.1))}, "does not vary"),
        ({"records": replace(data.records, fixed=np.c_[np.ones(150), np.eye(8)[year, 1:]])}, "told apart"),
    ]:
        with pytest.raises(InputError, match=complaint):
            fitted(replace(data, **changes), name)
    monkeypatch.setattr(design, "MAX_CALLS", 1000)
    with pytest.raises(InputError, match="at most 1,000"):
        fitted(data, name)
