import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from breeding_sim.model.distributions import DeferredSample, NormalMixture, Sample

GRID = np.linspace(-15, 15, 6001)


def random_distribution(kind, seed):
    rng = np.random.default_rng(seed)
    means, weights = rng.normal(size=(5, 2)), rng.dirichlet(np.ones(5))
    return (
        Sample(means, weights)
        if kind is Sample
        else NormalMixture(means, rng.uniform(0.1, 2, (5, 2)), weights)
    )


@pytest.mark.parametrize("kind", [Sample, NormalMixture])
@pytest.mark.parametrize("seed", range(3))
def test_summaries_are_integrals_of_the_cdf(kind, seed):
    distribution, truth = random_distribution(kind, seed), np.array([0.3, -2.0])
    cdf = np.array([distribution.cdf(value) for value in GRID])
    squared_gap = (cdf - (GRID[:, None] >= truth)) ** 2
    assert distribution.crps(truth) == pytest.approx(np.trapezoid(squared_gap, GRID, axis=0), abs=0.005)
    middles, masses = (GRID[1:] + GRID[:-1]) / 2, np.diff(cdf, axis=0)
    assert distribution.mean == pytest.approx(middles @ masses, abs=0.003)
    assert distribution.sd == pytest.approx(np.sqrt(middles**2 @ masses - (middles @ masses) ** 2), abs=0.003)


@given(seed=st.integers(0, 1000), probability=st.floats(0.001, 0.999))
def test_quantiles_invert_the_cdf(seed, probability):
    mixture, sample = (random_distribution(kind, seed) for kind in (NormalMixture, Sample))
    assert mixture.cdf(mixture.quantile(probability)) == pytest.approx(probability, abs=1e-6)
    quantile = sample.quantile(probability)
    assert np.all(sample.cdf(quantile - 1e-9) <= probability)
    assert np.all(sample.cdf(quantile) >= probability)


def test_a_point_scores_its_absolute_error():
    estimate, truth = np.array([1.0, -2.0]), np.array([0.5, 1.0])
    for point in Sample.at_point(estimate), NormalMixture.normal(estimate, np.zeros(2)):
        assert point.crps(truth) == pytest.approx([0.5, 3])


@pytest.mark.parametrize("sd", [1e-9, 0.7, 1e6])
def test_a_normal_has_the_textbook_crps(sd):
    z = np.linspace(-9, 9, 2001)
    exact = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi)
    normal = NormalMixture.normal(np.zeros_like(z), np.full_like(z, sd))
    np.testing.assert_allclose(normal.crps(sd * z) / sd, exact, rtol=2e-7)


def test_a_deferred_sample_is_made_only_when_its_points_are_needed():
    made = []

    def make():
        made.append(True)
        return Sample.of_draws(np.array([1.0, 2.0, 6.0]))

    known = DeferredSample(make, np.float64(3))
    assert (known.mean, made) == (3, [])
    assert known.quantile(0.5) == 2
    assert DeferredSample(make, None).mean == pytest.approx(3)
