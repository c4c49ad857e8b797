import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from breeding_sim.scoring.summaries import (
    Rule,
    column_means,
    compare_pairs,
    kept_apart,
    stable_scores,
    summarise,
)


def folds_of(metric="crps", **scores):
    """Each method's scores are repeats × folds."""
    keys = ["method", "replicate", "fold", "dataset", "metric", "value"]
    rows = [
        (method, repeat, fold, f"fold {fold}", *score)
        for method, values in scores.items()
        for (repeat, fold), value in np.ndenumerate(values)
        for score in [("stable", 1.0), (metric, value)]
    ]
    return pd.DataFrame(rows, columns=keys).assign(scenario="base", trial="yield")


def summarise_folds(scores, metrics):
    return summarise(scores, metrics, rules=[Rule.STABLE])


def test_a_difference_is_paired_and_has_the_corrected_error():
    luck = np.array([[10.0, 30, 20], [50, 0, 40]])
    folds = folds_of(a=luck + np.array([[1, 2, 3], [3, 2, 1]]), b=luck)
    pair = compare_pairs(folds, ["crps"]).iloc[0]
    assert (pair.method, pair.other, pair.folds, pair.resolved) == ("a", "b", 6, True)
    assert (pair.difference, pair.se) == pytest.approx((2, np.sqrt(0.8 * (1 / 6 + 1 / 2))))
    assert pair.upper == pytest.approx(2 + 2.570582 * pair.se)


def test_an_interval_stays_in_the_range_of_its_score():
    grid = np.array([[1.0, 1, 0.1]])
    found = pd.concat(
        summarise_folds(folds_of(metric, a=sign * grid), [metric])[["lower", "upper"]]
        for metric, sign in {"coverage": 1, "correlation": -1, "crps": 1}.items()
    )
    margin = 4.302653 * np.sqrt(0.27 * (1 / 3 + 1 / 2))
    np.testing.assert_allclose(found, [[0, 1], [-1, 1], [0, 0.7 + margin]], rtol=1e-6)


def test_unstable_folds_are_left_out_and_rounding_is_no_difference():
    scores = np.array([[1.0, 2, 3, 100]])
    folds = folds_of(a=scores, b=scores + 1e-13)
    folds.loc[6, "value"] = 0  # the stability of a's last fold
    assert summarise_folds(folds, ["crps"])["mean"].tolist() == pytest.approx([2, 26.5])
    assert not compare_pairs(folds, ["crps"])["resolved"].any()


def test_the_error_is_near_the_spread_over_new_datasets_where_the_naive_one_is_far_too_small():
    rng, scores = np.random.default_rng(1), {}
    for dataset in range(150):
        response = rng.normal(size=100)
        held_out = [rng.permutation(response).reshape(5, 20) for _ in range(5)]
        scores[str(dataset)] = np.array(
            [
                np.abs(fold - (fold.sum() - fold.sum(axis=1, keepdims=True)) / 80).mean(axis=1)
                for fold in held_out
            ]
        )
    summary = summarise_folds(folds_of(**scores), ["crps"])
    assert 0.9 < summary["se"].mean() / summary["mean"].std() < 1.3
    assert np.mean([one.std(ddof=1) / 5 for one in scores.values()]) / summary["mean"].std() < 0.5


def test_trials_are_kept_apart_and_each_has_the_overlap_of_its_own_folds():
    halves, tenths = np.array([[1.0, 3]]), np.arange(10.0)[np.newaxis]
    scores = pd.concat([folds_of(a=halves), folds_of(a=tenths).assign(trial="height")])
    found = summarise_folds(scores, ["crps"]).set_index("trial")["se"].to_dict()
    assert found == pytest.approx(
        {"yield": (2 * 1.5) ** 0.5, "height": tenths.std(ddof=1) * (0.1 + 1 / 9) ** 0.5}
    )


@given(st.integers(0, 10**6), st.integers(3, 8), st.integers(2, 5))
def test_populations_weigh_the_same_and_get_a_t_test_of_their_means(seed, populations, folds):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, populations, folds)) + rng.normal(size=(2, populations, 1))
    first[:, 1:][rng.random((populations, folds - 1)) < 0.4] = np.nan
    scores = folds_of("bias", a=first, b=second).dropna().eval("population_id = replicate")
    test = stats.ttest_1samp(np.nanmean(first - second, axis=1), 0)
    pair = compare_pairs(scores, ["bias"]).iloc[0]
    assert isinstance(pair.folds, np.integer)
    assert (pair.populations, pair.folds) == (populations, np.isfinite(first).sum())
    assert (pair.p_value, pair.lower, pair.upper) == pytest.approx((test.pvalue, *test.confidence_interval()))
    own, means = summarise_folds(scores, ["bias"]).iloc[0], np.nanmean(first, axis=1)
    assert (own["mean"], own["se"]) == pytest.approx((means.mean(), stats.sem(means)))
    assert column_means(stable_scores(scores, "bias")).loc["a", "se"] == pytest.approx(own["se"])


def test_a_programmes_kinds_of_trial_are_kept_apart_only_if_it_has_several():
    scores = folds_of(a=np.ones((2, 2))).drop(columns="fold").assign(lines=0)
    assert kept_apart(scores) == ("scenario",)
    assert kept_apart(pd.concat([scores, scores.assign(trial="height")])) == ("scenario", "trial")
