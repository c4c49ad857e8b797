import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from simulate import small

from breeding_sim import simulate as sim
from breeding_sim.errors import InputError


def related(rng, sexes):
    """Two generations of sibs, and clones, which make the relationships singular."""
    herd = small.random_population(rng)[0]
    herd = sim.assign_sexes(herd, males=3) if sexes else herd
    for _ in range(2):
        herd = sim.cross(herd, crosses=5, progeny=3, rng=rng)
    return sim.pool(herd, sim.clone(herd[:2], copies=1))


@pytest.mark.parametrize("sexes", [False, True])
@pytest.mark.parametrize("rate", [0.001, 0.02, 0.15, 1])
@pytest.mark.parametrize("seed", range(5))
def test_contributions_agree_with_a_general_solver(seed, rate, sexes):
    rng = np.random.default_rng(seed)
    herd = related(rng, sexes)
    merit, coancestry = rng.normal(size=len(herd)), herd.pedigree().relationships() / 2
    groups = np.array([herd.sexes == sex for sex in np.unique(herd.sexes)], dtype=float)
    equal = sum(group / group.sum() for group in groups) / len(groups)
    limit = 1 - (1 - rate) * (1 - equal @ coancestry @ equal)
    general = minimize(
        lambda c: -merit @ c,
        equal,
        jac=lambda c: -merit,
        method="SLSQP",
        bounds=[(0, 1)] * len(herd),
        constraints=[
            {"type": "eq", "fun": lambda c: groups @ c - 1 / len(groups)},
            {
                "type": "ineq",
                "fun": lambda c: limit - c @ coancestry @ c,
                "jac": lambda c: -2 * coancestry @ c,
            },
        ],
        options={"ftol": 1e-12, "maxiter": 500},
    )
    shares = sim.optimal_contributions(herd, inbreeding_rate=rate, on=merit)
    assert shares.min() >= 0
    assert shares @ coancestry @ shares <= limit + 1e-11
    assert merit @ shares == pytest.approx(-general.fun, abs=1e-7)
    assert_allclose(shares, general.x, atol=1e-5)


@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([1e-9, 0.01, 0.3]), st.integers(1, 3))
def test_tied_merit_still_keeps_to_the_limit(seed, sexes, rate, levels):
    rng = np.random.default_rng(seed)
    herd = related(rng, sexes)
    merit = rng.integers(levels, size=len(herd))
    coancestry = herd.pedigree().relationships() / 2
    equal = np.array([1 / np.sum(herd.sexes == sex) for sex in herd.sexes]) / (1 + sexes)
    shares = sim.optimal_contributions(herd, inbreeding_rate=rate, on=merit)
    assert shares.sum() == pytest.approx(1)
    assert 1 - shares @ coancestry @ shares >= (1 - rate) * (1 - equal @ coancestry @ equal) - 1e-9
    assert merit @ shares >= merit @ equal - 1e-6


@given(st.integers(0, 10_000), st.booleans(), st.integers(2, 30))
def test_matings_follow_the_contributions_without_selfing(seed, sexes, crosses):
    rng = np.random.default_rng(seed)
    herd = related(rng, sexes)
    shares = sim.optimal_contributions(herd, inbreeding_rate=0.03, on=herd.genetic_values)
    progeny = sim.cross_contributions(herd, shares, crosses=crosses, progeny=1, rng=rng)
    uses = np.array([np.sum(progeny.mothers == one) + np.sum(progeny.fathers == one) for one in herd.ids])
    assert np.abs(uses - 2 * crosses * shares).max() < 1
    assert not (progeny.mothers == progeny.fathers).any()


def test_inbreeding_rises_at_the_target_rate():
    rng = np.random.default_rng(1)
    herd, remaining = sim.assign_sexes(small.random_population(rng, individuals=60)[0], males=30), []
    for _ in range(8):
        shares = sim.optimal_contributions(herd, inbreeding_rate=0.03, on=herd.genetic_values)
        herd = sim.cross_contributions(herd, shares, crosses=150, progeny=2, rng=rng)
        remaining.append(1 - herd.pedigree().relationships().mean() / 2)
    # The progeny's own Mendelian sampling adds about 1/(4 × 300).
    assert 1 - (remaining[-1] / remaining[0]) ** (1 / 7) == pytest.approx(0.03 + 1 / 1200, abs=0.001)


def test_impossible_contributions_are_refused():
    rng = np.random.default_rng(1)
    herd = related(rng, sexes=True)
    with pytest.raises(InputError, match="above 0"):
        sim.optimal_contributions(herd, inbreeding_rate=0, on=herd.ids)
    with pytest.raises(InputError, match="both females and males"):
        sim.optimal_contributions(herd.males, inbreeding_rate=0.01, on=herd.males.ids)
    with pytest.raises(InputError, match="5,000 candidates"):
        sim.optimal_contributions(sim.clone(herd, copies=300), inbreeding_rate=0.01)
    with pytest.raises(InputError, match="a mother and a father"):
        sim.cross_contributions(herd, herd.sexes == "F", crosses=3, progeny=1, rng=rng)
