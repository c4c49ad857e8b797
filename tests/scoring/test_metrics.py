from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from breeding_sim.data.dataset import Truth
from breeding_sim.errors import InputError
from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.scoring.metrics import score_fit, top_overlap

TRUE = np.array([-2.0, -1.0, 0.0, 1.0, 2.0])
TRUTH = Truth({"genetic": TRUE, "additive": TRUE, "dominance": TRUE / 2}, residual_variance=2.0)


def test_a_point_estimate_gets_its_absolute_error_and_no_coverage():
    estimate = Sample.at_point(np.array([-2.0, -1.0, 1.0, 0.0, 2.0]))
    scores = score_fit(Fit(Status.OK, {"genetic": estimate}), TRUTH, top=2)
    assert scores == pytest.approx(
        {"stable": 1, "top_genetic": 1, "top_additive": 1, "correlation_genetic": 0.9, "crps_genetic": 0.4}
        | {"slope_genetic": 0.9, "rmse_genetic": 0.4**0.5, "bias_genetic": 0}
    )


@given(st.integers(0, 2**32 - 1), st.sampled_from([1e-6, 1, 1e6]))
def test_error_and_slope_are_the_textbook_ones_in_any_unit(seed, unit):
    true, noise = unit * np.random.default_rng(seed).normal(size=(2, 9))
    estimate = 0.3 * true + noise + unit
    scores = score_fit(Fit.of_estimates(additive=estimate), Truth({"additive": true}, 1), top=2)
    line = stats.linregress(estimate, true)
    found = [scores[f"{name}_additive"] for name in ("correlation", "slope", "bias", "rmse")]
    assert found == pytest.approx(
        [line.rvalue, line.slope, estimate.mean() - true.mean(), np.linalg.norm(estimate - true) / 3]
    )


def test_a_calibrated_posterior_scores_its_closed_forms():
    rng = np.random.default_rng(0)
    mean, sd = rng.normal(0, 0.6, 100_000), np.full(100_000, 0.8)
    truth = Truth({"additive": rng.normal(mean, sd)}, residual_variance=2.0)
    variances = {"additive": Sample.of_draws(np.array([1.0, 1.0, 4.0])), "residual": Sample.at_point(1.0)}
    scores = score_fit(Fit(Status.OK, {"additive": NormalMixture.normal(mean, sd)}, variances), truth, top=10)
    assert scores["coverage_additive"] == pytest.approx(0.95, abs=0.003)
    assert scores["correlation_additive"] == pytest.approx(0.6, abs=0.01)
    assert scores["crps_additive"] == pytest.approx(0.8 / np.sqrt(np.pi), rel=0.01)
    assert scores["variance_ratio_additive"] == pytest.approx(2, rel=0.02)
    assert scores["sample_variance_ratio_additive"] == pytest.approx(1, rel=0.02)
    assert scores["variance_ratio_residual"] == 0.5


def test_sample_variance_is_the_mean_of_each_centred_draws_variance():
    draws = np.random.default_rng(0).normal(TRUE, 1, (50, 5))
    draws -= draws.mean(axis=1, keepdims=True)
    fit = Fit(Status.OK, {"additive": Sample.of_draws(draws)}, {"additive": Sample.at_point(1.0)})
    expected = draws.var(axis=1, ddof=1).mean() / 2.5
    assert score_fit(fit, TRUTH, top=1)["sample_variance_ratio_additive"] == pytest.approx(expected)


def test_a_variance_estimated_at_zero_selects_at_random_and_has_a_correlation_of_zero():
    nothing = NormalMixture.normal(np.zeros(5), np.zeros(5))
    scores = score_fit(Fit(Status.OK, {"additive": nothing}), TRUTH, top=2)
    assert scores == pytest.approx(
        {"stable": 1, "top_additive": 2 * 2 / 5, "crps_additive": 1.2, "coverage_additive": 0.2}
        | {"correlation_additive": 0, "rmse_additive": 2**0.5, "bias_additive": 0}
    )


def test_estimates_shrunk_to_almost_nothing_keep_their_correlation_but_have_no_slope():
    scores = score_fit(Fit.of_estimates(genetic=1e-6 * TRUE), TRUTH, top=2)
    assert scores["correlation_genetic"] == pytest.approx(1)
    assert "slope_genetic" not in scores


def test_a_true_effect_that_is_only_rounding_has_no_correlation_or_ratio():
    truth = Truth({"genetic": TRUE, "epistasis": TRUE * 1e-16}, residual_variance=1.0)
    fit = Fit(Status.OK, {"epistasis": Sample.at_point(TRUE)}, {"epistasis": Sample.at_point(1.0)})
    assert set(score_fit(fit, truth, top=1)) == {
        "stable",
        "crps_epistasis",
        "rmse_epistasis",
        "bias_epistasis",
    }


@pytest.mark.parametrize("status", [Status.DIVERGENT, Status.NOT_CONVERGED, Status.INACCURATE])
def test_an_unstable_fit_is_still_scored(status):
    scores = score_fit(Fit(status, {"genetic": Sample.at_point(TRUE)}), TRUTH, top=2)
    assert (scores["stable"], scores["top_genetic"]) == (0, 2)


def test_a_failed_fit_keeps_only_its_finite_diagnostics():
    fit = Fit(Status.FAILED, diagnostics={"iterations": 7, "r_hat": np.nan, "stable": 1})
    assert score_fit(fit, TRUTH, top=2) == {"iterations": 7, "stable": 0}


def test_missing_estimates_are_not_ranked():
    estimate = Sample.at_point(np.array([0, 1, 2, 3, np.nan]))
    assert score_fit(Fit(Status.OK, {"genetic": estimate}), TRUTH, top=2) == {"stable": 1}


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(-2, 2)), min_size=4, max_size=4), st.integers(1, 4))
def test_overlap_is_the_mean_over_all_tie_breaks(lines, top):
    estimates, truth = np.array(lines, dtype=float).T

    def selections(values):
        return [set(sorted(order, key=lambda line: -values[line])[:top]) for order in permutations(range(4))]

    overlaps = [len(chosen & best) for chosen in selections(estimates) for best in selections(truth)]
    assert top_overlap(estimates, truth, top) == pytest.approx(np.mean(overlaps))


def test_rounding_does_not_break_a_tie():
    assert top_overlap(1 + 1e-15 * TRUE, TRUE, 1) == pytest.approx(0.2)


@pytest.mark.parametrize("top", [0, 6])
def test_an_impossible_selection_is_refused(top):
    with pytest.raises(InputError, match=f"top {top} of 5"):
        top_overlap(TRUE, TRUE, top)


@pytest.mark.parametrize(("replicate", "year"), [(1, 21), (3, 25), (5, 30)])
def test_phenotype_selection_scores_as_in_alphasimr(reference_data, replicate, year):
    folder = reference_data / "reference" / "simulator"
    trial = np.load(folder / f"ayt_rep{replicate}_year{year}.npz")
    expected = pd.read_csv(folder / "years.csv", index_col=["replicate", "year"]).loc[replicate, year]
    y, g, a = (trial[name] - trial[name].mean() for name in "yga")
    fit = Fit(Status.OK, dict.fromkeys(["genetic", "additive"], Sample.at_point(y)))
    scores = score_fit(fit, Truth({"genetic": g, "additive": a}, residual_variance=1.2), top=10)
    assert [scores["top_genetic"], scores["top_additive"], scores["correlation_genetic"]] == pytest.approx(
        expected[["ayt_top10_g", "ayt_top10_a", "ayt_cor_y_g"]].tolist(), abs=1e-5
    )
