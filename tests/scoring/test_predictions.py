import numpy as np
import pytest

from breeding_sim.data.dataset import Records
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.fit import Fit, Status
from breeding_sim.scoring.predictions import predict_records, score_predictions


def test_exact_sds_without_draws_give_calibrated_predictions():
    """Unrelated individuals with genetic variance 1 and residual variance 3, each recorded twice."""
    rng, count = np.random.default_rng(1), 4000
    training, held_out = map(
        Records.one_each, 10 + rng.normal(size=count) + rng.normal(0, 3**0.5, (2, count))
    )
    exact = NormalMixture.normal((training.response - 10) / 4, 0.75**0.5)
    predictions = predict_records(Fit(Status.OK, {"genetic": exact}), training, held_out, rng)
    assert predictions.sd == pytest.approx(3.75**0.5, rel=0.03)
    assert score_predictions(predictions, held_out)["coverage"] == pytest.approx(0.95, abs=0.015)
