"""A model that is trained once and asked about several sets of candidates, against the textbook's algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from simulate import small

from breeding_sim import simulate as sim
from breeding_sim.data import limits
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method
from breeding_sim.simulate.selection import TrainedModel
from breeding_sim.study.selectors import selector_for, stage_selector


@pytest.fixture
def history(f1, rng):
    """Sixty lines, of which twenty are tested again with more plots."""
    lines, history = sim.doubled_haploids(f1, progeny=10, rng=rng), sim.History()
    for year, (entries, replicates) in enumerate([(lines, 1), (lines[::3], 4)]):
        trial = sim.phenotype(entries, residual_variance=1, replicates=replicates, rng=rng)
        history.add(trial, year=year, stage="trial")
    return history


def textbook_values(history, candidates, *, weighted, permanent):
    """Ridge regression on the markers, at the variances that a general optimiser finds for REML."""
    individuals, recorded = history.recorded({"yield": 1})
    records = recorded.records()
    codes = individuals.dosages("markers")[records.individual] - 1.0
    fixed, response = records.fixed, records.response
    parts = [codes @ codes.T / codes.shape[1], np.diag(1 / records.weights**weighted)]
    parts += [np.equal.outer(records.individual, records.individual)] * permanent

    def deviance_and_solution(sds):
        covariance = np.tensordot(sds**2, parts, axes=1)
        inverse = np.linalg.inv(covariance)
        information = fixed.T @ inverse @ fixed
        solution = inverse @ (response - fixed @ np.linalg.solve(information, fixed.T @ inverse @ response))
        logs = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
        return logs + response @ solution, solution

    sds = optimize.minimize(lambda sds: deviance_and_solution(sds)[0], np.ones(len(parts)), jac="3-point").x
    effects = sds[0] ** 2 / codes.shape[1] * codes.T @ deviance_and_solution(sds)[1]
    return candidates.dosages("markers") @ effects


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("permanent", [False, True])
def test_reml_gives_the_textbook_values_for_each_set_of_candidates(f1, history, rng, weighted, permanent):
    model = TrainedModel(selector_for("A-REML"), history, weighted=weighted, permanent=permanent)
    for candidates in (sim.doubled_haploids(f1, progeny=4, rng=rng), f1):
        values = model.values(candidates, rng=rng)
        expected = textbook_values(history, candidates, weighted=weighted, permanent=permanent)
        assert_allclose(values - values.mean(), expected - expected.mean(), atol=1e-4)


def test_later_records_do_not_reach_a_model_that_was_made_before_them(f1, history, rng):
    model, expected = TrainedModel(selector_for("A-REML"), history), history.window()
    history.add(sim.phenotype(f1, residual_variance=1, rng=rng), year=2, stage="trial")
    assert_allclose(
        model.values(f1, rng=rng), sim.model_values(f1, selector_for("A-REML"), history=expected, rng=rng)
    )


def test_after_a_failed_fit_records_decide_without_their_years_effects(f1, rng):
    history, failures = sim.History(), []
    trials = [sim.phenotype(part, residual_variance=1, rng=rng) for part in (f1[:2], f1[2:4])]
    for year, trial in enumerate(trials):
        history.add(trial, year=year, stage="trial")
    selector = stage_selector("parents", resolve_method("A-REML"), None, failures)
    expected = [*np.concatenate([one.phenotypes - one.phenotypes.mean() for one in trials]), 0, 0]
    assert_allclose(sim.model_values(f1[::-1], selector, history=history, rng=rng), expected[::-1])
    assert failures == ["A-REML, selecting parents: 4 records are too few beside 2 fixed effects."]


def test_a_linear_selector_is_trained_once_on_the_recorded_lines_alone(f1, history, rng):
    seen = []

    def first_marker(dataset, rng):
        seen.append(dataset)
        return np.eye(len(dataset.markers.mean_dosage))[0]

    model = TrainedModel(sim.Selector(None, (), first_marker), history)
    for candidates in (f1, sim.doubled_haploids(f1, progeny=2, rng=rng)):
        values, [dataset] = model.values(candidates, rng=rng), seen
        column = int(dataset.markers.genotypes.markers["name"][0].removeprefix("snp")) - 1
        assert_allclose(values, candidates.dosages("markers")[:, column] - dataset.markers.mean_dosage[0])
    assert len(dataset.ids) == 60
    with pytest.raises(InputError, match="same founders"):
        model.values(small.random_population(rng)[0], rng=rng)


def test_past_the_limit_only_methods_without_matrices_select(f1, history, monkeypatch, rng):
    lines, failures = sim.phenotype(history.recorded({"yield": 1})[0], residual_variance=1, rng=rng), []
    exact = sim.model_values(lines, selector_for("A-REML"), rng=rng)
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 50)
    assert np.corrcoef(sim.model_values(lines, selector_for("A-REML"), rng=rng), exact)[0, 1] > 0.99
    with pytest.raises(InputError, match=r"at most 50 individuals, not 60\. Select with A-REML"):
        sim.model_values(lines, stage_selector("elite", resolve_method("ADX-REML"), None, failures), rng=rng)
    assert not failures
