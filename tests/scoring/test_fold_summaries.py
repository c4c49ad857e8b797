import numpy as np
import pandas as pd
import pytest

from breeding_sim.scoring.fold_summaries import compare_folds, summarise_folds


def folds_of(**scores):
    """Each method's scores are repeats × folds."""
    return pd.DataFrame(
        {"method": method, "repeat": repeat, "fold": fold, "status": "ok", "crps": value}
        for method, values in scores.items()
        for (repeat, fold), value in np.ndenumerate(values)
    )


def test_a_difference_is_paired_and_has_the_corrected_error():
    luck = np.array([[10.0, 30, 20], [50, 0, 40]])
    folds = folds_of(a=luck + np.array([[1, 2, 3], [3, 2, 1]]), b=luck)
    pair = compare_folds(folds, ["crps"]).iloc[0]
    assert (pair.method, pair.other, pair.folds, pair.resolved) == ("a", "b", 6, True)
    assert (pair.difference, pair.se) == pytest.approx((2, np.sqrt(0.8 * (1 / 6 + 1 / 2))))
    assert pair.upper == pytest.approx(2 + 2.570582 * pair.se)


def test_an_interval_stays_in_the_range_of_its_score():
    scores = folds_of(a=np.array([[1.0, 1, 0.1]])).eval("coverage = crps").eval("correlation = -crps")
    found = summarise_folds(scores, ["coverage", "correlation", "crps"])[["lower", "upper"]]
    margin = 4.302653 * np.sqrt(0.27 * (1 / 3 + 1 / 2))
    np.testing.assert_allclose(found, [[0, 1], [-1, 1], [0, 0.7 + margin]], rtol=1e-6)


def test_unstable_folds_are_left_out_and_rounding_is_no_difference():
    scores = np.array([[1.0, 2, 3, 100]])
    folds = folds_of(a=scores, b=scores + 1e-13)
    folds.loc[3, "status"] = "not_converged"
    assert summarise_folds(folds, ["crps"])["mean"].tolist() == pytest.approx([2, 26.5])
    assert not compare_folds(folds, ["crps"])["resolved"].any()


def test_the_error_is_near_the_spread_over_new_datasets_where_the_naive_one_is_far_too_small():
    rng, means, errors, naive = np.random.default_rng(1), [], [], []
    for _ in range(150):
        response = rng.normal(size=100)
        held_out = [rng.permutation(response).reshape(5, 20) for _ in range(5)]
        scores = np.array(
            [
                np.abs(fold - (fold.sum() - fold.sum(axis=1, keepdims=True)) / 80).mean(axis=1)
                for fold in held_out
            ]
        )
        summary = summarise_folds(folds_of(mean=scores), ["crps"]).iloc[0]
        means.append(summary["mean"])
        errors.append(summary["se"])
        naive.append(scores.std(ddof=1) / 5)
    assert 0.9 < np.mean(errors) / np.std(means) < 1.3
    assert np.mean(naive) / np.std(means) < 0.5
