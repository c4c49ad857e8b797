import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeding_sim.data.dataset import Grouping
from breeding_sim.data.outliers import slips


@given(
    seed=st.integers(0, 999),
    size=st.integers(40, 400),
    count=st.integers(1, 4),
    shift=st.sampled_from([10, 100, 1000]),
    unit=st.sampled_from([1e-4, 1, -1, 1e6]),
)
def test_slips_are_found_in_any_unit(seed, size, count, shift, unit):
    values = unit * np.random.default_rng(seed).normal(8, 1, size)
    values[:count] *= shift
    assert slips(values).tolist() == list(range(count))


def test_a_slip_downwards_is_found():
    values = np.random.default_rng(0).normal(8, 0.8, 100)
    values[7] /= 10
    assert slips(values).tolist() == [7]


def test_slips_that_are_no_multiple_of_their_neighbours_are_found():
    rng = np.random.default_rng(0)
    age, noise = rng.uniform(0, 10, 150), rng.normal(0, 1, 150)
    for values, covariates, slipped in (
        (noise, [], 20),  # centred, from 2.0
        (12 + noise, [], -12),
        (2 + 5 * age + noise, [age], 60),  # from 6, at an age of 0.8
    ):
        age[0] = 0.8
        assert slips(np.r_[slipped, values[1:]], covariates=covariates).tolist() == [0]


def test_a_record_is_judged_within_its_site():
    sites = Grouping(("dry", "wet", "tiny"), np.repeat([0, 1, 2], [50, 50, 5]))
    values = np.random.default_rng(0).normal(1, 0.1, 105) * np.array([2, 15, 200])[sites.codes]
    assert slips(values, [sites]).size == 0
    values[0] *= 10
    assert slips(values, [sites]).tolist() == [0]


@pytest.mark.parametrize(
    ("distribution", "parameters"),
    [
        ("lognormal", (0, 1.5)),
        ("exponential", (1,)),
        ("gamma", (0.3, 1)),
        ("standard_t", (3,)),
        ("poisson", (0.3,)),
        ("negative_binomial", (0.3, 0.05)),
        ("binomial", (1, 0.2)),
    ],
)
@pytest.mark.parametrize("size", [5, 30, 300])
def test_skewed_heavy_tailed_and_counted_traits_pass(distribution, parameters, size):
    draw = getattr(np.random.default_rng(0), distribution)
    assert sum(slips(draw(*parameters, size).astype(float)).size > 0 for _ in range(300)) <= 3
