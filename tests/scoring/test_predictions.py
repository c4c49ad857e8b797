import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeding_sim.data.dataset import Grouping, Records
from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.scoring.fold_metrics import score_predictions
from breeding_sim.scoring.predictions import HeldOut, predict_records


def held_out_of(records, unknown=None):
    unknown = np.zeros((len(records), 0)) if unknown is None else unknown
    return HeldOut(**vars(records), effects=unknown, unknown=unknown)


@pytest.mark.parametrize("new_levels", [0, 1, 500])
def test_exact_sds_without_draws_give_calibrated_predictions(new_levels):
    """Unrelated individuals with genetic variance 1 and residual variance 3, each recorded twice."""
    rng, count = np.random.default_rng(1), 2000
    first, second = 10 + rng.normal(size=count) + rng.normal(0, 3**0.5, (2, count))
    unknown = np.equal.outer(np.arange(count) * new_levels // count, np.arange(new_levels)) * 1.0
    held_out = held_out_of(Records.one_each(second + unknown @ rng.normal(0, 20, new_levels)), unknown)
    exact = NormalMixture.normal((first - 10) / 4, 0.75**0.5)
    predictions = predict_records(Fit(Status.OK, {"genetic": exact}), Records.one_each(first), held_out, rng)
    # Among 500 levels, a record is set against the mean of three others.
    assert predictions.sd == pytest.approx((3.75 * (4 / 3 if new_levels == 500 else 1)) ** 0.5, rel=0.03)
    assert score_predictions(predictions, held_out)["coverage"] == pytest.approx(0.95, abs=0.015)


@given(st.integers(0, 2**32 - 1))
def test_each_record_is_set_against_a_regression_on_the_others(seed):
    rng = np.random.default_rng(seed)
    who, weights, unknown = 1 + rng.integers(6, size=12), rng.uniform(0.5, 2, 12), rng.normal(size=(12, 3))
    records = Records(who, rng.normal(size=12), weights, np.ones((12, 1)), ("intercept",))
    values = {"genetic": np.zeros((1, 7)), "individual": np.zeros((1, 7)), "fixed": np.zeros((1, 1))}
    draws = Draws({"residual": np.array([2.0]), "individual": np.array([3.0])}, values)
    fit = Fit(Status.OK, {name: Sample.of_draws(one) for name, one in values.items()}, draw=lambda *_: draws)
    found = predict_records(fit, Records.one_each(np.zeros(1)), held_out_of(records, unknown), rng)

    covariance = np.diag(2 / weights) + 3 * np.equal.outer(who, who)
    for record, alone in enumerate(np.eye(12)):
        weighted = unknown.T * weights * (1 - alone)
        contrast = alone - unknown[record] @ np.linalg.solve(weighted @ unknown, weighted)
        assert records.response[record] - found.level[record] == pytest.approx(contrast @ records.response)
        assert found.sd[record] ** 2 == pytest.approx(contrast @ covariance @ contrast)


def test_random_effects_that_an_estimator_does_not_give_are_estimated_for_it():
    rng, site = np.random.default_rng(1), np.arange(4000) // 5
    sites = {"site": Grouping(tuple(map(str, range(800))), site)}
    training, records = (
        Records(**vars(Records.one_each(response)) | {"groupings": sites})
        for response in rng.normal(size=800)[site] + rng.normal(0, 2, (2, 4000))
    )
    found = predict_records(Fit.of_estimates(genetic=np.zeros(4000)), training, held_out_of(records), rng)
    means = np.bincount(site, training.response)[site] / 5
    assert np.polyfit(means, found.correction, 1)[0] == pytest.approx(1 / (1 + 4 / 5), abs=0.05)
