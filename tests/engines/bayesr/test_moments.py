import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeding_sim.engines.bayesr.kernels import CODE_UNIT
from breeding_sim.engines.bayesr.moments import MarkerSums


@given(st.integers(0, 1000), st.floats(0, 3), st.floats(-12, 12))
def test_the_moments_under_any_variances_are_those_summed_directly(seed, spread, log_ratio):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-CODE_UNIT, CODE_UNIT + 1, (5, 64), dtype=np.int8)
    codes[0] = 40
    weights = np.exp(spread * rng.standard_normal(50))
    precision, dosages = 1 / (np.exp(log_ratio) + 1 / weights), codes[:, :50] / CODE_UNIT
    means = np.average(dosages, axis=1, weights=precision)

    found = MarkerSums.of(codes, weights, individual_effect=True).moments(precision)
    assert found.means == pytest.approx(means, abs=1e-7)
    assert found.squares[1:] == pytest.approx(((dosages.T - means) ** 2).T[1:] @ precision, rel=1e-6)
    assert found.squares[0] == 0
