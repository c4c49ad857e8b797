"""Each split's distribution against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from scipy.stats import qmc
from small_models import field_records, model_of, trial

from breeding_sim.model.priors.distance import Distance, split_eigenvalues
from breeding_sim.model.priors.splits import (
    BetaProportion,
    PC0Proportion,
    PCMProportion,
    beta_around,
    default_alpha,
)

medians = st.floats(0.02, 0.98)
SPECTRA = {
    "regular": np.linspace(0.1, 0.8, 30),
    "singular first": np.append(np.linspace(0.1, 0.8, 30), 0),
    "both singular": np.append(np.linspace(0.1, 0.8, 30), [0, 1]),
    "equal matrices": np.full(30, 0.5),
}
spectra = st.sampled_from(list(SPECTRA)).map(SPECTRA.get)


@given(share=medians, base=medians, seed=st.integers(0, 100))
def test_distance_is_the_root_of_twice_the_divergence(share, base, seed):
    # Both matrices vanish in one direction, which must be left out.
    basis = np.linalg.qr(np.random.default_rng(seed).normal(size=(7, 7)))[0][:, :6]
    first, second = stats.wishart(9, np.eye(6)).rvs(2, random_state=seed)
    ratio = np.linalg.solve(base * first + (1 - base) * second, share * first + (1 - share) * second)
    eigenvalues = split_eigenvalues(basis @ first @ basis.T, basis @ second @ basis.T)
    distance = Distance(eigenvalues, base)(special.logit(np.array([share])))[0]
    assert distance**2 == pytest.approx(ratio.trace() - 6 - np.linalg.slogdet(ratio)[1], abs=1e-9)


@given(spectrum=spectra, median=medians, shrinks_to_zero=st.booleans())
def test_median_density_and_quantiles_agree(spectrum, median, shrinks_to_zero):
    proportion = PC0Proportion(spectrum, median) if shrinks_to_zero else PCMProportion(spectrum, median, 0.75)
    centre = special.logit(median)
    assert proportion.cdf(np.array([centre]))[0] == pytest.approx(0.5, abs=1e-8)
    for end in (centre - 3, centre + 2):
        mass, _ = integrate.fixed_quad(lambda x: np.exp(proportion.log_density(x)), centre, end, n=200)
        below = proportion.cdf(np.array([end]))
        assert below[0] - 0.5 == pytest.approx(mass, abs=1e-6)
        if 1e-6 < below[0] < 1 - 1e-6:
            assert special.logit(proportion.quantile(below))[0] == pytest.approx(end, abs=0.003)


@given(spectrum=spectra, median=medians, concentration=st.floats(0.5, 0.95))
def test_pcm_has_its_concentration(spectrum, median, concentration):
    cdf = PCMProportion(spectrum, median, concentration).cdf(special.logit(median) + np.array([-1, 1]))
    assert cdf[1] - cdf[0] == pytest.approx(concentration)


def test_beta_proportion():
    probabilities = np.array([0.01, 0.3, 0.9])
    assert BetaProportion(2, 0.7).quantile(probabilities) == pytest.approx(
        stats.beta(2, 0.7).ppf(probabilities), rel=1e-3
    )


@pytest.mark.parametrize("children", range(2, 11))
def test_default_alphas_leave_half_the_mass_near_even_shares(children):
    alpha = default_alpha(children)
    bounds = special.expit(special.logit(1 / children) + np.log([1 / 3, 3]))
    assert np.diff(stats.beta(alpha, (children - 1) * alpha).cdf(bounds))[0] == pytest.approx(0.5, abs=0.01)


def test_a_dirichlet_tree_has_dirichlet_shares():
    shares = model_of("ADX-tree", trial(0)).prior.shares(special.ndtri(qmc.Sobol(3, rng=0).random(2**13)))
    expected = stats.dirichlet([default_alpha(4)] * 4)
    np.testing.assert_allclose(shares.mean(axis=0), expected.mean(), atol=5e-4)
    np.testing.assert_allclose(np.cov(shares.T), expected.cov(), atol=5e-4)


def test_the_heritability_split_sees_the_records_not_the_rotation():
    """With repeated, weighted records its distance is still that between the full covariance matrices."""
    model = model_of("A-tree-expert", field_records(0, records=40))
    records = model.records
    roots = np.sqrt(records.weights)
    fixed = roots[:, None] * records.fixed
    outside = (np.eye(40) - fixed @ np.linalg.pinv(fixed)) * roots
    genetic, individual, block = (
        outside
        @ (np.eye(t.size) if t.relationship is None else t.relationship)[np.ix_(t.level, t.level)]
        @ outside.T
        for t in model.terms
    )
    environment = (individual + block + np.eye(40)) / 3
    ratio = np.linalg.solve(environment, 0.4 * genetic + 0.6 * environment)
    distance = model.prior.partitions[0].proportion.distance(special.logit(np.array([0.4])))[0]
    assert distance**2 == pytest.approx(ratio.trace() - 40 - np.linalg.slogdet(ratio)[1])


@given(median=st.floats(0.001, 0.999), concentration=st.floats(0.2, 0.99))
def test_a_beta_split_has_its_median_and_concentration(median, concentration):
    proportion = beta_around(median, concentration)
    beta = stats.beta(proportion.first, proportion.second)
    assert beta.cdf(median) == pytest.approx(0.5)
    assert np.diff(beta.cdf(special.expit(special.logit(median) + np.array([-1, 1])))) == pytest.approx(
        concentration
    )
