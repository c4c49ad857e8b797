from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from report.made_up_study import blocks_by_name, made_up_results, script_sections
from scipy import stats

from breeding_sim.report.programmes.distinct import contests, distinct_courses
from breeding_sim.report.programmes.gain_section import gain_section
from breeding_sim.report.programmes.programme_section import programme_section
from breeding_sim.report.results import Provenance

REPLICATES, YEARS = 12, 4
OLD, LEAD, NOISE = np.random.default_rng(0).normal(size=(3, REPLICATES, YEARS))
OLD = OLD.cumsum(axis=1)
NEW = OLD + np.array([0, 0, 1, 2]) * (1 + 0.2 * LEAD)


def results_with(columns_of, axes, *, stated=None, **source):
    """`columns_of(**levels)` gives a scenario's statistics, each as replicates × years."""
    results = made_up_results({"phenotype": 0}, axes=axes, years=(4,))
    index = pd.MultiIndex.from_product([range(1, REPLICATES + 1), range(1, YEARS + 1)])
    years = {
        name: pd.DataFrame({key: np.ravel(one) for key, one in columns_of(**levels).items()}, index)
        for name, levels in results.scenarios.to_dict("index").items()
    }
    config = {"source": {"burn_in": 2, **source}, "scenarios": stated or {}}
    return replace(
        results,
        years=pd.concat(years, names=["scenario", "replicate", "year"]).reset_index(),
        provenance=Provenance({}, 1, config),
    )


def section_of(results):
    return gain_section(results, contests(results, distinct_courses(results)))


def final_means(results):
    rows = blocks_by_name([section_of(results)])[1]["genetic_gain"].rows
    return rows.set_index(["quantity", "level"])["mean"]


def old_or_new(way, **_):
    return {"parents_mean_g": NEW if way == "new" else OLD, "parents_var_g": NOISE}


def test_gain_is_from_the_burn_in_and_paired():
    results = results_with(old_or_new, {"way": ["old", "new"]})
    section = section_of(results)
    assert [block.settled for block in section.blocks[:2]] == [True, False]
    assert section.blocks[0].headline.startswith("“new” gains most")
    tables, gain = blocks_by_name([section])[1], NEW[:, 3] - NEW[:, 1]
    assert tables["genetic_gain"].rows[["mean", "se"]].iloc[1].tolist() == pytest.approx(
        [gain.mean(), stats.sem(gain)]
    )
    pair = tables["genetic_gain_differences"].rows.iloc[0]
    assert pair["difference"] / pair["se"] == pytest.approx(stats.ttest_rel(NEW[:, 3], OLD[:, 3]).statistic)
    assert not script_sections("genetic_gain", results)


def test_identical_programmes_count_once():
    results = results_with(old_or_new, {"prior": ["a", "b"], "way": ["old", "same", "new"]})
    [contest] = contests(results, distinct_courses(results))
    assert (contest.setting, list(contest.courses)) == ("", ["old or same", "new"])
    assert not section_of(results_with(old_or_new, {"way": ["old", "same"]})).blocks


def test_decisions_are_combined_and_circumstances_kept_apart():
    def columns_of(way, size, noise):
        return {"x_mean_g": old_or_new(way)["parents_mean_g"] * int(size) * int(noise)}

    axes = {"way": ["old", "new"], "size": ["1", "3"], "noise": ["1", "2"]}
    stated = {
        "way": {"old": None, "new": {"source.scheme.x.by": "gs"}},
        "source.scheme.x.best": [1, 3],
        "source.trait.residual_variance": [1, 2],
    }
    results = results_with(columns_of, axes, stated=stated)
    found = contests(results, distinct_courses(results))
    assert [one.setting for one in found] == ["noise=1", "noise=2"]
    assert list(found[1].courses) == ["old / size=1", "old / size=3", "new / size=1", "new / size=3"]


def test_traits_of_different_means_gain_from_their_own():
    def columns_of(mean):
        return {"x_mean_g": OLD + int(mean)}

    axes, stated = {"mean": ["0", "70"]}, {"source.trait.mean": [0, 70]}
    assert not section_of(results_with(columns_of, axes, stated=stated)).blocks  # the wheat programme's
    means = final_means(results_with(columns_of, axes, stated=stated, programme="my.py:mine"))
    assert means.tolist() == pytest.approx([(OLD[:, 3] - OLD[:, 1]).mean()] * 2)


def test_a_stage_that_starts_late_gains_from_the_first_that_was_there():
    def columns_of(way):
        first = old_or_new(way)["parents_mean_g"]
        return {"first_mean_g": first, "late_mean_g": first + np.array([np.nan, np.nan, np.nan, 5])}

    means = final_means(results_with(columns_of, {"way": ["old", "new"]}))
    assert means["Gain (late)", "new"] == pytest.approx((NEW[:, 3] + 5 - OLD[:, 1]).mean())


def test_programmes_without_a_common_stage_are_still_compared():
    results = results_with(
        lambda way: {f"{way}_mean_g": old_or_new(way)["parents_mean_g"]}, {"way": ["old", "new"]}
    )
    assert final_means(results).tolist() == pytest.approx(
        [(one[:, 3] - OLD[:, 1]).mean() for one in (OLD, NEW)]
    )


def test_other_traits_own_statistics_and_costs_are_shown():
    def columns_of(way):
        mean = old_or_new(way)["parents_mean_g"]
        cost = np.tile([1, 1, 10, 30 if way == "new" else 10], (REPLICATES, 1))
        unshown = {"x_seg_qtl": NOISE, "x_inbreeding": np.ones_like(OLD), "x_var_g_oil": NOISE}
        return {
            "x_mean_g": mean,
            "x_mean_g_oil": -mean,
            "x_heterosis": NOISE,
            "x_worth": NOISE,
            "cost": cost,
            **unshown,
        }

    results = results_with(columns_of, {"way": ["old", "new"]}, trait={"name": "grain"})
    charts, tables = blocks_by_name([section_of(results)])
    shown = tables["genetic_gain"].shown.set_index("")
    assert list(shown.index) == [
        "Gain in grain (x)",
        "Gain in oil (x)",
        "Heterosis (x)",
        "x_worth",
        "Cost a year",
    ]
    assert shown.loc["Cost a year"].tolist() == ["10", "20"]
    new = charts["gain_for_cost"].figure.axes[0].lines[0]
    assert new.get_xdata().tolist() == [10, 40]
    assert new.get_ydata() == pytest.approx((NEW[:, 2:] - OLD[:, [1]]).mean(axis=0))


def test_the_accuracies_shown_are_those_that_differ_first():
    def columns_of(way):
        shifts = {"a": [0, 0, 0, 0], "b": [0, 0, 0, 1], "c": [0, 0, 1, 1]}
        return {
            f"{stage}_{statistic}": OLD + np.array(shift) * (way == "new")
            for stage, shift in shifts.items()
            for statistic in ("mean_g", "accuracy")
        }

    shown = final_means(results_with(columns_of, {"way": ["old", "new"]})).index.unique("quantity")
    assert list(shown[-2:]) == ["Selection accuracy (c)", "Selection accuracy (b)"]


def test_a_lone_programme_has_its_course():
    results = results_with(lambda: {"x_mean_g": OLD, "x_accuracy": NOISE}, {}, programme="my.py:mine")
    charts, _ = blocks_by_name([programme_section(results, distinct_courses(results), compared=False)])
    drawn = [
        charts[name].figure.axes[0].lines[0].get_ydata()
        for name in ("programme_gain", "programme_statistics")
    ]
    assert drawn == [pytest.approx(OLD.mean(axis=0)), pytest.approx(NOISE.mean(axis=0))]
