"""The priors against tables computed independently for makemyprior's wheat data."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model

SETTINGS = {
    "A-tree*": "A-tree-expert",
    "AD-tree*": "AD-tree-expert",
    "ADX-tree*": "ADX-tree-expert",
    "ADX-tree-opp*": "ADX-tree-opposite",
}


def proportion_of(data, setting, heritability, split):
    method = resolve_method({"name": SETTINGS[setting], "prior": {"heritability": heritability}})
    return build_model(method, data).prior.partitions[["p_g", "p_a", "p_d"].index(split)].proportion


def test_densities_and_cdfs(reference_data, wheat_data):
    table = pd.read_csv(reference_data / "reference/priors/prior_grid.csv")
    for key, rows in table.groupby(["setting", "R_g", "split"]):
        proportion, logits = proportion_of(wheat_data, *key), rows.logit_p.to_numpy()
        np.testing.assert_allclose(proportion.distance(logits), rows.distance, rtol=1e-6)
        np.testing.assert_allclose(proportion.log_density(logits), rows.logdens, atol=2e-6)
        np.testing.assert_allclose(proportion.cdf(logits), rows.cdf, rtol=1e-6)


def test_rates_ends_and_quantiles(reference_data, wheat_data):
    for row in pd.read_csv(reference_data / "reference/priors/prior_parameters.csv").itertuples():
        proportion = proportion_of(wheat_data, row.setting, row.R_g, row.split)
        assert proportion.rate == pytest.approx(row.rate, rel=1e-6)
        assert proportion.distance.ends == pytest.approx((row.d_at_0, row.d_at_1), rel=1e-6)
        quantiles = proportion.quantile(np.array([0.025, 0.25, 0.75]))
        assert quantiles == pytest.approx([row.q2_5, row.q25, row.q75], rel=1e-3)
        above = 1 - proportion.cdf(special.logit(np.array([0.999])))[0]
        assert above == pytest.approx(row.prob_above_0_999, rel=1e-4)
