"""One verdict serves programmes and folds, so most tests run on both."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from report.made_up_study import blocks_by_name, made_up_results, script_blocks

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import resolve_method
from breeding_sim.report.comparison.means import scores_section
from breeding_sim.report.comparison.scenarios import scenario_section
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.comparison.verdict import verdict_section
from breeding_sim.report.sections import Answer
from breeding_sim.report.wording import replicates_needed
from breeding_sim.scoring.metrics import score_fit


@pytest.fixture(params=[{}, {"folded": True, "replicates": 5}], ids=["programmes", "folds"])
def study(request):
    return lambda skills, **options: made_up_results(skills, **request.param | options)


def answers_of(results):
    return [block for block in verdict_section(results).blocks if isinstance(block, Answer)]


def test_a_clear_winner_is_set_against_its_closest_rival_whichever_way_the_score_runs(study):
    results = study({"phenotype": 0, "A-tree-expert": 1, "A-ML": 0.5})
    answers = answers_of(results)
    assert {answer.headline for answer in answers} == {"A-tree* wins: it beats its closest rival, A-ML."}
    rmse = results.scores.query("metric in ['rmse', 'rmse_genetic']").groupby("method", observed=True)[
        "value"
    ]
    detail = answers[-2].detail
    assert detail.startswith("RMSE (lower is better): the root mean squared error")
    assert "Phenotype" not in detail and f"over {rmse.size()['A-ML']} " in detail
    lead = float(detail.split("The lead is ")[1].split()[0])
    assert lead == pytest.approx(rmse.mean()["A-ML"] - rmse.mean()["A-tree-expert"], rel=0.01)


def test_equal_methods_are_not_separated(study):
    results = study({"phenotype": 0, "A-tree": 1, "A-ML": 1})
    answer, errors = answers_of(results)[0], results.errors
    assert answer.headline.startswith("Not resolved") and "Phenotype" not in answer.headline
    assert "does beat 1 of its 2 rivals." in answer.detail
    assert not answer.settled
    needed = results.pairs.loc[results.pairs["metric"] == results.headline[0].name, errors.needed].max()
    assert f"takes {replicates_needed(needed, errors.most_needed)} {errors.replicate}s" in answer.detail


def test_own_metrics_are_judged_their_way_and_crps_only_among_distributions(study):
    own_metrics = {"regret": "lower", "size": "higher", "other": None}
    answers = answers_of(study({"A-tree": 0, "A-ML": 1, "mine": 2}, own_metrics=own_metrics))
    assert [answer.headline.split()[0] for answer in answers[-4:]] == ["mine", "A-ML", "mine", "A-tree"]
    assert answers[-3].detail.endswith("Not ranked, for giving no uncertainty: mine.")


def test_a_method_is_not_ranked_on_a_score_that_it_never_gives():
    parents = answers_of(made_up_results({"phenotype": 0, "A-ML": 1, "mine": 2}))[1]
    assert parents.headline.startswith("A-ML wins")
    assert parents.detail.endswith("Not ranked, for giving no such score: mine.")


def test_identical_scores_tie(study):
    results = study({"A-tree": 0, "A-ML": 0})
    answer = answers_of(replace(results, scores=results.scores.assign(value=1.0)))[0]
    assert answer.headline.endswith("tie for first.")


def test_a_methods_own_estimates_tie_with_it_when_they_come_without_uncertainty():
    rng, rows = np.random.default_rng(1), []
    for replicate in range(8):
        dosages = rng.integers(0, 3, (40, 30))
        true = (dosages - dosages.mean(axis=0)) @ rng.normal(0, 0.2, 30)
        data = Dataset.one_record_each(true + rng.normal(size=40), relationships_from_dosages(dosages))
        fit = estimator_for(resolve_method("A-REML")).fit(data, rng=rng)
        bare = Fit.of_estimates(genetic=fit.values["genetic"].mean + 1e-15)
        for method, one in {"A-REML": fit, "bare": bare}.items():
            scores = score_fit(one, Truth({"genetic": true, "additive": true}, 1.0), top=5)
            rows += [("base", replicate, "trial", method, "ok", *score) for score in scores.items()]
    columns = ["scenario", "replicate", "dataset", "method", "status", "metric", "value"]
    results = Comparison(scores=pd.DataFrame(rows, columns=columns))
    assert [answer.headline for answer in answers_of(results)] == ["A-REML and bare tie for first."] * 3
    assert (results.pairs["difference"] == 0).all()
    assert scores_section(results).blocks[0].shown["CRPS"].str.endswith("†").tolist() == [False, True]


@pytest.mark.parametrize("failing", [0.6, 1])
def test_a_method_that_often_fails_cannot_win(study, failing):
    answer = answers_of(study({"phenotype": 0, "A-tree": 1, "ADX-ML": 5}, failing={"ADX-ML": failing}))[0]
    assert answer.headline.startswith("A-tree wins")
    assert answer.detail.endswith("too few stable fits with this score: ADX-ML.")


def test_no_method_is_ranked_if_all_often_fail(study):
    answers = answers_of(study({"A-tree": 1, "A-ML": 0}, failing={"A-tree": 0.4, "A-ML": 0.4}))
    assert {answer.headline for answer in answers} == {"No method can be ranked."}


def test_datasets_that_allow_no_score_count_against_nobody(study):
    results = study({"A-tree": 1, "A-ML": 0}, replicates=20)
    lost = (results.scores["metric"] == results.headline[0].name) & (results.scores["replicate"] > 10)
    assert answers_of(replace(results, scores=results.scores[~lost]))[0].headline.startswith("A-tree wins")


def test_failing_on_the_hard_datasets_does_not_win(study):
    results = study({"A-tree": 0.3, "A-ML": 0}, replicates=40)
    scores = results.scores.copy()
    hard = scores["replicate"] <= 6
    scores.loc[hard & (scores["metric"] == results.headline[0].name), "value"] -= 5
    scores.loc[hard & (scores["metric"] == "stable") & (scores["method"] == "A-ML"), "value"] = 0
    assert answers_of(replace(results, scores=scores))[0].headline.startswith("A-tree wins")


def test_every_mean_has_its_error_and_its_count(study):
    results = study({"A-tree": 0, "A-ML": 0})
    scores, slope = results.scores, "corrected_slope" if results.folded else "slope_genetic"
    lost = (scores["metric"] == slope) & (scores["method"] == "A-ML") & (scores["replicate"] > 2)
    shown = scores_section(replace(results, scores=scores[~lost])).blocks[0].shown.set_index("Method")
    assert list(shown)[-6:] == ["Correlation", "RMSE", "Bias", "Slope", "CRPS", "Coverage"]
    assert shown.iloc[:, 0].tolist() == ["25" if results.folded else "24"] * 2
    assert shown.iloc[:, 1:].map(lambda cell: " ± " in cell).all(axis=None)
    assert shown.at["A-ML", "Slope"].endswith("(10)" if results.folded else "(4)")


def test_one_programme_resolves_nothing_and_says_so():
    answer, *_, note = verdict_section(made_up_results({"phenotype": 0, "A-tree": 9}, replicates=1)).blocks
    assert answer.headline == "Not resolved: A-tree leads Phenotype, but one programme gives no error."
    assert "±" not in answer.detail
    assert note.caution


def test_scenarios_sizes_and_trials_are_answered_apart(study):
    results = study({"phenotype": 0, "A-tree": 1}, axes={"x": ["b", "a"]}, lines=(1000, 200), trials="zy")
    parts = "zy" if results.folded else ["200 lines", "1000 lines"]
    shown = verdict_section(results).blocks[0].shown
    assert list(shown[""]) == [f"x={x}, {part}" for x in "ba" for part in parts]
    assert shown["RMSE"].str.startswith("A-tree\nbeats Phenotype\nby 0.0").all()


def test_sizes_stay_apart_beside_a_scenario_of_whole_trials():
    results = made_up_results(
        {"phenotype": 0, "A-tree": 1}, axes={"x": ["a", "b"]}, years=[21], lines=(0, 50, 90)
    )
    scores = results.scores
    results = replace(results, scores=scores[(scores["scenario"] == "x=a") == (scores["lines"] == 0)])
    assert list(verdict_section(results).blocks[0].shown[""]) == ["x=a", "x=b, 50 lines", "x=b, 90 lines"]
    assert list(blocks_by_name([scenario_section(results)])[1]["scenarios"].rows["datasets"].unique()) == [12]
    assert "size_crps_1" not in script_blocks("hem2021/size", results)[0]
