"""Records that accumulate, and the models that they train."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small

from breeding_sim import simulate as sim
from breeding_sim.errors import InputError
from breeding_sim.simulate.population_settings import GeneticSettings, GenomeSettings
from breeding_sim.study.selectors import selector_for


def grown(lines, rng, **trial):
    return sim.phenotype(lines, residual_variance=0.5, rng=rng, **trial)


def test_the_table_holds_every_record_once(f1, rng):
    history, first, second = sim.History(years=1), grown(f1[:2], rng), grown(f1[1:3], rng, replicates=4)
    history.add(first, year=1, stage="pyt")
    history.add(sim.pool(first, second), year=2, stage="ayt", location="north")
    ids, values = [*first.ids, *second.ids], [*first.phenotypes, *second.phenotypes]
    labels = [[1, "", "pyt", "yield"]] * 2 + [[2, "north", "ayt", "yield"]] * 2
    expected = [[i, *label, y, r] for i, label, y, r in zip(ids, labels, values, [1, 1, 4, 4], strict=True)]
    assert history.table.iloc[:, :7].to_numpy().tolist() == expected
    assert history.window().table.iloc[:, :7].to_numpy().tolist() == expected[2:]
    assert repr(history) == "<History: 4 records of 2 trials>"


def test_a_selector_sees_the_window_with_an_effect_for_each_year_and_location(f1, rng):
    lines, history, seen = sim.doubled_haploids(f1, progeny=2, rng=rng), sim.History(years=3), []
    plan = [(1, "pyt", "a", [0]), (2, "pyt", "a", [1, 2]), (4, "pyt", "a", [2, 3]), (4, "pyt", "b", [4])]
    trials = [grown(lines[entries], rng, replicates=year) for year, _, _, entries in plan]
    for trial, (year, stage, location, _) in zip(trials, plan, strict=True):
        history.add(trial, year=year, stage=stage, location=location)
    history.add(grown(lines[5:6], rng), year=4, stage="headrow")
    selector = sim.Selector(lambda data, rng: seen.append(data) or np.arange(len(data.ids)), ("additive",))
    values = sim.model_values(lines[[9, 3, 9]], selector, history=history.window(stages=["pyt"]), rng=rng)
    [dataset], dosages = seen, lines[[9, 3, 1, 2, 4]].dosages("markers")
    records = dataset.records
    assert values.tolist() == [0, 1, 0]
    assert records.individual.tolist() == [2, 3, 3, 1, 4]
    assert records.weights.tolist() == [2, 2, 4, 4, 4]
    assert_array_equal(records.response, np.concatenate([trial.phenotypes for trial in trials[1:]]))
    assert records.fixed.T.tolist() == [[1, 1, 1, 1, 1], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]]
    assert records.fixed_names == ("intercept", "year 4 a", "year 4 b")
    product = (dosages - dosages.mean(axis=0)) @ (dosages - dosages.mean(axis=0)).T
    assert_allclose(dataset.relationships["additive"], product / np.exp(np.log(product.diagonal()).mean()))


@pytest.mark.parametrize("method", ["A-REML", "A-tree"])
def test_a_method_ranks_untested_lines_whatever_the_years_effects(f1, method):
    def predicted(environments):
        rng, history = np.random.default_rng(2), sim.History()
        for year, environment in enumerate(environments):
            trial = grown(sim.doubled_haploids(f1, progeny=12, rng=rng), rng, environment=environment)
            history.add(trial, year=year, stage="pyt")
        untested = sim.doubled_haploids(f1, progeny=15, rng=rng)
        return untested, sim.model_values(untested, selector_for(method), history=history, rng=rng)

    untested, values = predicted([0.05, 0.9])
    assert np.corrcoef(values, untested.genetic_values)[0, 1] > 0.7
    assert_allclose(values, predicted([0.5, 0.5])[1], atol=1e-4)


def test_without_a_segregating_marker_corrected_records_decide(f1, rng):
    copies, history = sim.clone(sim.doubled_haploids(f1[:1], progeny=1, rng=rng), copies=5), sim.History()
    trials = [grown(copies[:2], rng), grown(copies[2:4], rng)]
    for year, trial in enumerate(trials):
        history.add(trial, year=year, stage="pyt")
    expected = [*np.concatenate([one.phenotypes - one.phenotypes.mean() for one in trials]), 0]
    assert_allclose(sim.model_values(copies, sim.Selector(None), history=history, rng=rng), expected)


def test_corrected_records_are_weighted_by_their_plots_and_make_an_index(rng):
    others = {"fat": GeneticSettings()}
    founders = sim.draw_founders(
        GenomeSettings(**small.GENOME), GeneticSettings(), small.BANK, rng, other_traits=others
    )
    copies, history, variances = sim.clone(founders[:1], copies=4), sim.History(), {"yield": 1, "fat": 1}
    trial = sim.pool(
        sim.phenotype(copies[:2], residual_variance=variances, rng=rng),
        sim.phenotype(copies[2:], residual_variance=variances, replicates=9, rng=rng),
    )
    history.add(trial, year=1, stage="pyt")
    index = trial.phenotypes - 2 * trial.phenotypes_of("fat")
    model = sim.TrainedModel(sim.Selector(None), history, {"yield": 1, "fat": -2})
    assert_allclose(model.values(copies, rng=rng), index - np.average(index, weights=[1, 1, 9, 9]))


def test_impossible_histories_are_refused(f1, rng):
    with pytest.raises(InputError, match="no phenotypes"):
        sim.History().add(f1, year=1, stage="f1")
    with pytest.raises(InputError, match="no records of yield"):
        sim.select_on_model(f1, 1, sim.Selector(None), history=sim.History(), rng=rng)
    history = sim.History()
    history.add(grown(f1, rng), year=1, stage="f1")
    with pytest.raises(InputError, match="one set of founders"):
        history.add(grown(small.random_population(rng)[0], rng), year=1, stage="f1")
    with pytest.raises(InputError, match="longer than the 2"):
        sim.History(years=2).window(3)
