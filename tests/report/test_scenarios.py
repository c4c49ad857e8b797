import re
from dataclasses import replace

import pandas as pd
import pytest
from report.made_up_study import blocks_by_name, made_up_results, script_blocks

from breeding_sim.report.comparison.means import own_metrics_section
from breeding_sim.report.comparison.pairs import pairs_section, planning_section
from breeding_sim.report.comparison.scenarios import scenario_section
from breeding_sim.report.comparison.verdict import verdict_section
from breeding_sim.report.results import FoldedData
from breeding_sim.report.study_report import write_study_report

# Pooled over the scenarios, the two methods would be equal.
CROSSING = {"A-tree": lambda levels: float(levels["Noise"]) - 6, "mine": 0}


def raw_mean(results, scenario, method, metric):
    return results.scores.query(
        "scenario == @scenario and method == @method and metric == @metric"
    ).value.mean()


def test_each_axis_has_its_figures_and_its_paired_differences():
    results = made_up_results(CROSSING, axes={"Noise": ["10", "2"], "markers": ["few", "many"]}, replicates=4)
    cells = verdict_section(results).blocks[0].shown["Varieties"]
    assert [cell.split()[0] for cell in cells] == ["A-tree", "A-tree", "mine", "mine"]
    charts, tables = blocks_by_name([scenario_section(results)])
    assert len(charts) == 2 * 4
    few, many = charts["along_noise_top_genetic"].figure.axes
    assert (few.get_title(), many.get_title()) == ("markers=few", "markers=many")
    assert [label.get_text() for label in many.get_xticklabels()] == ["2", "10"]
    low, high = (raw_mean(results, f"Noise={x}, markers=many", "A-tree", "top_genetic") for x in (2, 10))
    assert many.lines[0].get_ydata() == pytest.approx([low, high])

    changes = tables["scenario_differences"].rows.set_index(["axis", "scenario", "metric", "method"])
    change = changes.loc[("Noise", "Noise=2, markers=many", "top_genetic", "A-tree")]
    assert (change["baseline"], change["difference"]) == ("Noise=10, markers=many", pytest.approx(low - high))
    assert change["se"] < 0.1  # the trials' luck has sd 1, and cancels


def test_folds_are_never_pooled_over_scenarios(tmp_path):
    results = made_up_results(
        CROSSING | {"A-ML": 0},
        axes={"Noise": ["10", "2"]},
        folded=True,
        replicates=2,
        failing={"A-ML": 1},
        own_metrics={"regret": "lower"},
    )
    _, tables = blocks_by_name(
        make(results) for make in (verdict_section, own_metrics_section, scenario_section)
    )
    assert re.fullmatch(r"A-tree\nbeats mine\nby .*\n\(without A-ML\)", tables["verdict"].shown.iloc[0, 1])
    answers = tables["verdict"].rows.query("question == 'Which method is best on regret?'")
    assert dict(zip(answers["group"], answers["answer"].str.split().str[0], strict=True)) == {
        "Noise=10": "A-tree",
        "Noise=2": "mine",
    }
    low, high = (raw_mean(results, f"Noise={x}", "A-tree", "regret") for x in (2, 10))
    own = "metric == 'regret' and method == 'A-tree'"
    assert tables["own_metrics"].rows.query(f"{own} and rule == 'stable'")["mean"].tolist() == pytest.approx(
        [high, low]
    )
    assert tables["scenario_differences"].rows.query(own)["difference"].tolist() == pytest.approx(
        [low - high]
    )
    assert len(script_blocks("hem2021/trial_variances", results)[1]["variances"].rows) == 2
    accuracy = script_blocks("aspheim2024/prediction", results)[1]["accuracy"].rows.set_index("method")
    assert accuracy.at["A-tree", "correlation"] == pytest.approx(
        raw_mean(results, "Noise=10", "A-tree", "correlation")
    )
    assert "20 of 20 fits of A-ML" in write_study_report(results, [], tmp_path)[0].read_text(encoding="utf-8")


def test_many_scenarios_share_one_figure_and_own_metrics_are_compared():
    axes = {"Noise": [str(level) for level in range(2, 11)]}
    results = made_up_results(CROSSING, axes=axes, replicates=4, own_metrics={"regret": "lower"})
    sections = [make(results) for make in (pairs_section, own_metrics_section, planning_section)]
    charts, tables = blocks_by_name(sections)
    assert set(charts) == {"pairs", "own_metrics"}
    leads = next(axis for axis in charts["pairs"].figure.axes if axis.get_title() == "regret")
    assert [label.get_text() for label in charts["pairs"].figure.axes[0].get_yticklabels()][-1] == "Noise=10"
    assert leads.collections[0].get_array()[-1].tolist() == pytest.approx([4, -4], abs=0.2)
    unresolved = tables["replicates_needed"].rows
    assert set(unresolved["scenario"]) == {"Noise=6"}
    assert sorted(unresolved["metric"]) == ["correlation_genetic", "regret", "rmse_genetic", "top_genetic"]


def test_one_scenario_has_only_its_own_whole_fits():
    results = made_up_results({"A-ML": 0}, axes={"x": ["a", "b"]}, folded=True, replicates=1)
    fits = pd.DataFrame({"scenario": results.scenario_names, "variance": [1, 2]})
    results = replace(results, folded=FoldedData([], whole_methods=results.methods, whole_fits=fits))
    assert results.of_scenario("x=b").folded.whole_fits["variance"].tolist() == [2]


def test_an_axis_of_trial_sizes_is_not_split_again_by_size():
    results = made_up_results({"A-ML": 0}, axes={"lines": ["100", "200"]}, years=[21])
    scores = results.scores.assign(lines=results.scores["scenario"].str[-3:].astype(int))
    assert replace(results, scores=scores).by == ("scenario",)
