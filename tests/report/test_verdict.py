from dataclasses import replace

import pytest
from report.made_up_study import blocks_by_name, made_up_results, script_blocks

from breeding_sim.report.scenario_sections import scenario_section
from breeding_sim.report.verdict import verdict_section
from breeding_sim.report.wording import in_prose, replicates_needed, with_error


def blocks(skills, **options):
    return verdict_section(made_up_results(skills, **options)).blocks


def test_a_clear_winner_is_named_whichever_way_the_score_runs():
    *answers, basis = blocks({"phenotype": 0, "A-tree-expert": 1, "A-ML": 0.5})
    assert [answer.headline for answer in answers] == ["A-tree* wins, and the difference is resolved."] * 3
    assert "over A-ML and" in answers[0].detail
    assert "of the 10 truly best parents" in answers[1].detail
    assert "12 programmes" in basis.text


def test_equal_methods_are_not_separated():
    answer = blocks({"phenotype": 0, "A-tree": 1, "A-ML": 1})[0]
    assert answer.headline.startswith("Not resolved")
    assert "clearly beats Phenotype." in answer.detail
    assert not answer.settled


def test_an_open_lead_comes_with_the_replicates_that_would_resolve_it():
    results = made_up_results({"phenotype": 0, "A-tree": 1, "A-ML": 1})
    needed = results.pairs.query("metric == 'top_genetic'")["replicates_needed"].max()
    assert needed > 12
    assert f"takes {replicates_needed(needed)} replicates" in verdict_section(results).blocks[0].detail
    counts = [7, 1201, float("inf"), float("nan")]
    assert list(map(replicates_needed, counts)) == ["about 7", "about 1,300", "over 100,000", ""]


def test_own_metrics_are_judged_their_way_and_an_estimator_only_on_what_it_gives():
    own_metrics = {"regret": "lower", "size": "higher", "other": None}
    *answers, _ = blocks({"phenotype": 0, "A-ML": 1, "mine": 2}, own_metrics=own_metrics)
    assert [answer.headline.split()[0] for answer in answers] == ["mine", "A-ML", "mine", "mine", "Phenotype"]
    assert answers[1].detail.endswith("Not ranked, for giving no such score: mine.")


def test_identical_scores_tie():
    results = made_up_results({"A-tree": 0, "A-ML": 0})
    answer = verdict_section(replace(results, scores=results.scores.assign(value=1.0))).blocks[0]
    assert answer.headline.endswith("tie for first.")


def test_one_programme_resolves_nothing_and_says_so():
    answer, *_, basis = blocks({"phenotype": 0, "A-tree": 9}, replicates=1)
    assert answer.headline == "Not resolved: A-tree leads, but one programme gives no error."
    assert "±" not in answer.detail
    assert basis.caution


@pytest.mark.parametrize("failing", [0.6, 1])
def test_a_method_that_often_fails_cannot_win(failing):
    answer = blocks({"phenotype": 0, "A-tree": 1, "ADX-ML": 5}, failing={"ADX-ML": failing})[0]
    assert answer.headline.startswith("A-tree wins")
    assert answer.detail.endswith("too few stable fits with this score: ADX-ML.")


def test_failing_on_the_hard_datasets_does_not_win():
    results = made_up_results({"A-tree": 0.15, "A-ML": 0}, replicates=100)
    scores = results.scores.copy()
    hard = scores["replicate"] <= 15
    scores.loc[hard & (scores["metric"] == "top_genetic"), "value"] -= 5
    scores.loc[hard & (scores["metric"] == "stable") & (scores["method"] == "A-ML"), "value"] = 0
    assert verdict_section(replace(results, scores=scores)).blocks[0].headline.startswith("A-tree wins")


def test_scenarios_and_sizes_are_answered_apart():
    datasets = ["year21-lines1000", "year21-lines200"]
    table = blocks({"phenotype": 0, "A-tree": 1}, axes={"x": ["b", "a"]}, datasets=datasets)[0]
    assert list(table.shown[""]) == [f"x={x}, {lines} lines" for x in "ba" for lines in (200, 1000)]


def test_sizes_stay_apart_beside_a_scenario_of_whole_trials():
    datasets = ["year21", "year21-lines50", "year21-lines90"]
    results = made_up_results({"phenotype": 0, "A-tree": 1}, axes={"x": ["a", "b"]}, datasets=datasets)
    scores = results.scores
    results = replace(
        results, scores=scores[(scores["scenario"] == "x=a") == (scores["dataset"] == "year21")]
    )
    assert list(verdict_section(results).blocks[0].shown[""]) == ["x=a", "x=b, 50 lines", "x=b, 90 lines"]
    assert list(blocks_by_name([scenario_section(results)])[1]["scenarios"].rows["datasets"].unique()) == [12]
    assert "size_crps_1" not in script_blocks("hem2021/size", results)[0]


@pytest.mark.parametrize(
    ("estimate", "se", "text"),
    [
        (0.62449, 0.0112, "0.624 ± 0.011"),
        (-1e-5, 0.25, "0.00 ± 0.25"),
        (1234.5, 120, "1234 ± 120"),
        (0.62449, float("nan"), "0.624"),
        (1, 0, "1"),
        (0.000123, 4.1e-6, "0.0001230 ± 0.0000041"),
        (-3.216e-7, 1.4e-8, "(-3.22 ± 0.14)e-7"),
    ],
)
def test_estimates_are_rounded_to_their_error(estimate, se, text):
    assert with_error(estimate, se) == text


def test_long_lists_are_counted():
    assert [in_prose(list(names)) for names in ("a", "abc", "abcdef")] == [
        "a",
        "a, b and c",
        "a, b, c and 3 others",
    ]
