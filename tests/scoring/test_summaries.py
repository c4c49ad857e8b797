import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from breeding_sim.errors import InputError
from breeding_sim.scoring.summaries import (
    Rule,
    column_means,
    compare_pairs,
    compare_scenarios,
    count_statuses,
    spread_over_datasets,
    summarise,
)

pytestmark = pytest.mark.filterwarnings("error")


def scores_of(values, unstable=(), scenario="base"):
    """`values` is programmes × years by method; NaN failed. `unstable` has (method, programme, year)."""
    rows = []
    for method, grid in values.items():
        for (programme, year), value in np.ndenumerate(np.array(grid, dtype=float)):
            status = "divergent" if (method, programme, year) in unstable else "ok"
            status = "failed" if np.isnan(value) else status
            key = (scenario, programme, f"year{year}", method, status)
            rows += [(*key, "stable", float(status == "ok"))] + [(*key, "x", value)] * (status != "failed")
    labels = ["scenario", "replicate", "dataset", "method", "status", "metric"]
    return pd.DataFrame(rows, columns=[*labels, "value"]).astype(dict.fromkeys(labels, "category"))


def means_of(scores, rule, metric="x"):
    return summarise(scores, [metric], rules=[rule]).set_index("method")


def test_balanced_errors_are_those_of_the_programmes_means():
    grid = np.random.default_rng(0).normal(size=(6, 4))
    row = means_of(scores_of({"a": grid}), Rule.STABLE).loc["a"]
    test = stats.ttest_1samp(grid.mean(axis=1), 0)
    assert (row["mean"], row["se"]) == pytest.approx((grid.mean(), stats.sem(grid.mean(axis=1))))
    assert (row["lower"], row["upper"]) == pytest.approx(test.confidence_interval())
    assert (row["datasets"], row["programmes"]) == (24, 6)


def test_intervals_cover_with_correlated_years_and_dropped_fits():
    rng = np.random.default_rng(0)
    programmes, years, studies = 40, 10, 4000
    values = rng.normal(size=(programmes, 1, studies)) + rng.normal(size=(programmes, years, studies))
    values[rng.random(values.shape) < rng.random((programmes, 1, studies))] = np.nan
    index = pd.Index(np.repeat(range(programmes), years), name="replicate")
    means = column_means(pd.DataFrame(values.reshape(-1, studies), index))
    assert ((means["lower"] < 0) & (means["upper"] > 0)).mean() == pytest.approx(0.95, abs=0.015)


def test_each_rule_keeps_its_own_fits():
    grid = np.arange(10.0).reshape(5, 2)
    rare = np.where(grid == 0, 0, np.nan)
    scores = scores_of({"a": grid, "b": grid + 1, "rare": rare, "never": grid * np.nan}, [("b", 4, 1)])
    assert means_of(scores, Rule.ALL)["mean"].to_dict() == {"a": 4.5, "b": 5.5, "rare": 0}
    assert means_of(scores, Rule.STABLE)["mean"].to_dict() == {"a": 4.5, "b": 5, "rare": 0}
    assert means_of(scores, Rule.COMMON)["mean"].to_dict() == {"a": 4, "b": 5}
    stability = means_of(scores, Rule.STABLE, "stable")["mean"].to_dict()
    assert stability == {"a": 1, "b": 0.9, "rare": 0.1, "never": 0}
    counts = count_statuses(scores).set_index("method")[["fits", "ok", "divergent", "failed", "inaccurate"]]
    assert counts.loc[["b", "never"]].to_numpy().tolist() == [[10, 9, 1, 0, 0], [10, 0, 0, 10, 0]]
    spread = spread_over_datasets(scores, ["x"]).set_index("method")
    assert spread.loc["b", ["lower", "median", "upper"]].tolist() == pytest.approx([1.8, 5, 8.2])


def test_pairs_match_a_paired_t_test_on_the_datasets_that_both_fit():
    first, second = np.random.default_rng(0).normal(size=(2, 8, 1))
    pairs = compare_pairs(scores_of({"a": first, "b": second}, [("a", 0, 0), ("b", 1, 0)]), ["x"])
    row = pairs.set_index("method").loc["a"]
    test = stats.ttest_rel(first[2:, 0], second[2:, 0])
    assert (row["difference"] / row["se"], row["p_value"]) == pytest.approx((test.statistic, test.pvalue))
    assert pairs["difference"].sum() == pytest.approx(0)


def test_more_rivals_need_more_evidence():
    lead = np.array([[1.0], [2], [3], [4]])  # p = 0.03
    two = {"a": lead, "b": 0 * lead}
    assert compare_pairs(scores_of(two), ["x"])["resolved"].all()
    assert not compare_pairs(scores_of({**two, "c": 0 * lead}), ["x"])["resolved"].any()


@pytest.mark.parametrize(("programmes", "lead", "p_value"), [(2, 0.1, 0.5), (8, 0.1, 1 / 128), (8, 0, 1)])
def test_the_same_difference_in_every_programme_gets_a_sign_test(programmes, lead, p_value):
    grid = np.arange(programmes)[:, np.newaxis]
    pairs = compare_pairs(scores_of({"a": grid + lead, "b": grid}), ["x"])
    assert pairs["p_value"].tolist() == [p_value] * 2


def test_one_programme_has_no_error_and_resolves_nothing():
    scores = scores_of({"a": [[1, 2, 3]], "b": [[101, 102, 103]]})
    assert means_of(scores, Rule.STABLE)[["se", "lower", "upper"]].isna().all(axis=None)
    assert compare_pairs(scores, ["x"])["resolved"].tolist() == [False, False]


def test_nothing_to_average_gives_empty_tables():
    scores = scores_of({"a": [[np.nan], [np.nan]], "b": [[np.nan], [np.nan]]})
    assert summarise(scores, ["x"]).empty
    assert compare_pairs(scores, ["x"]).empty
    assert spread_over_datasets(scores, ["x"]).empty


def test_wide_scores_are_refused_with_the_remedy():
    with pytest.raises(InputError, match="without wide=True"):
        summarise(scores_of({"a": [[1]]}).drop(columns="metric"))


def test_groups_are_kept_apart():
    scores = pd.concat([scores_of({"a": [[1, 3], [1, 5]]}), scores_of({"a": [[7, 9]]}, scenario="other")])
    means = summarise(scores, ["x"], rules=[Rule.STABLE], by=["scenario", "dataset"])
    assert means.set_index(["scenario", "dataset"])["mean"].to_dict() == {
        ("base", "year0"): 1,
        ("base", "year1"): 4,
        ("other", "year0"): 7,
        ("other", "year1"): 9,
    }


def test_scenarios_are_paired_by_programme_even_if_their_datasets_differ():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(6, 2)), rng.normal(size=(6, 3))
    scores = pd.concat([scores_of({"a": first}), scores_of({"a": second}, scenario="other")])
    [row] = compare_scenarios(scores, ["x"], {"other": "base"}).itertuples()
    test = stats.ttest_rel(second.mean(axis=1), first.mean(axis=1))
    assert (row.difference / row.se, row.p_value) == pytest.approx((test.statistic, test.pvalue))


@given(st.integers(0, 2**32 - 1))
def test_any_row_order_and_failures_give_the_plain_means(seed):
    rng = np.random.default_rng(seed)
    grids = np.where(rng.random((2, 4, 3)) < 0.3, np.nan, rng.normal(size=(2, 4, 3)))
    grids[:, 0, 0] = 1
    scores = scores_of({"a": grids[0], "b": grids[1]}).sample(frac=1, random_state=rng)
    assert means_of(scores, Rule.STABLE).loc["b", "mean"] == pytest.approx(np.nanmean(grids[1]))
    difference = compare_pairs(scores, ["x"]).set_index("method").loc["a", "difference"]
    assert difference == pytest.approx(np.nanmean(grids[0] - grids[1]))
