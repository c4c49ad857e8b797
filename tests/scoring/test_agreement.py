import numpy as np
import pytest

from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.scoring.agreement import score_agreement


def fit_with(heritabilities, means, sd):
    return Fit(
        Status.OK,
        values={"genetic": NormalMixture.normal(np.array(means), np.full(len(means), sd))},
        variances={"broad_heritability": Sample.of_draws(np.array(heritabilities))},
    )


def test_a_fit_that_misses_high_heritabilities_has_negative_bias():
    exact = fit_with([0.15, 0.95], [4.0, 3, 2, 1], 2.0)
    sampled = fit_with([0.15, 0.55], [5.0, 2, 3, 0], 1.0)
    assert score_agreement(sampled, exact, top=2) == pytest.approx(
        {
            "exact_shift_broad_heritability": -0.5,
            "exact_bias_heritability": -0.2,
            "exact_bias_high_heritability": -0.5,
            "exact_sd_ratio_heritability": 0.5,
            "exact_distance_genetic": 0.5,
            "exact_sd_ratio_genetic": 0.5,
            "exact_top_genetic": 1,
        }
    )


def test_ratios_to_a_point_estimate_are_left_out():
    scores = score_agreement(fit_with([0.2, 0.4], [1.0, 2], 1.0), fit_with([0.5], [1.0, 3], 0.0), top=1)
    assert set(scores) == {"exact_bias_heritability", "exact_bias_high_heritability", "exact_top_genetic"}
