import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from breeding_sim.scoring.error_rules import Clusters, detectable_difference
from breeding_sim.scoring.summaries import paired_differences

pytestmark = pytest.mark.filterwarnings("error")


def exact_power(effect, count, level):
    critical = stats.t.isf(level / 2, count - 1)
    return stats.nct.sf(critical, count - 1, effect * np.sqrt(count))


def differences_of(values, rivals=1):
    """`values` is programmes × years × comparisons."""
    programmes, years, _ = np.shape(values)
    index = pd.Index(np.repeat(range(programmes), years), name="replicate")
    return paired_differences(pd.DataFrame(np.reshape(values, (len(index), -1)), index), rivals=rivals)


@pytest.mark.parametrize("level", [0.05, 0.05 / 16])
@pytest.mark.parametrize("effect", [0.05, 0.2, 0.5, 1, 2])
def test_the_number_is_that_of_the_noncentral_t_distribution(effect, level):
    needed = Clusters(range(9)).units_needed(size=3 * effect, se=1, units=9, level=level)
    assert exact_power(effect, needed - 2, level) < 0.8 < exact_power(effect, needed + 1, level)
    detectable = detectable_difference(1 / np.sqrt(needed), needed - 1, level)
    assert exact_power(detectable, needed, level) == pytest.approx(0.8)


def test_the_promised_replicates_and_the_detectable_difference_resolve_four_times_in_five():
    rng = np.random.default_rng(0)

    def noise(programmes, studies):
        """Years are correlated, and a programme's mean has variance 1."""
        return 0.8 * rng.normal(size=(programmes, 1, studies)) + 1.2 * rng.normal(
            size=(programmes, 4, studies)
        )

    pilot = noise(20, 1)
    pilot = (pilot - pilot.mean()) / pilot.mean(axis=1).std(ddof=1) + 0.3
    [plan] = differences_of(pilot, rivals=3).itertuples()
    assert not plan.resolved
    for programmes, difference in [(int(plan.replicates_needed), 0.3), (20, plan.detectable)]:
        resolved = differences_of(difference + noise(programmes, 4000), rivals=3)["resolved"]
        assert resolved.mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("differences", "needed"),
    [
        ([0, 0, 0], np.inf),
        ([-1, 1e-4, 1], np.inf),
        ([1, 1, 1], 6),  # 2 × 0.5⁶ is the first run of signs below 5%
        ([1, 1, 1, 1, 1, 1], np.nan),
        ([1], np.nan),
    ],
)
def test_edge_cases(differences, needed):
    found = differences_of(np.reshape(differences, (-1, 1, 1)).astype(float))["replicates_needed"]
    np.testing.assert_equal(found.tolist(), [needed])


def test_programmes_without_a_score_are_paid_for_too():
    whole, gappy = [-1.0, 0, 1, 2], [-1, 0, 1, 2, *[np.nan] * 4]
    first, second = (
        differences_of(np.reshape(one, (-1, 1, 1))).at[0, "replicates_needed"] for one in (whole, gappy)
    )
    assert second == 2 * first


@given(st.integers(0, 2**32 - 1), st.integers(2, 30), st.integers(1, 20))
def test_exactly_the_unresolved_differences_need_more_replicates(seed, programmes, rivals):
    found = differences_of(np.random.default_rng(seed).normal(0.5, size=(programmes, 1, 20)), rivals)
    assert ((found["replicates_needed"] > programmes) == ~found["resolved"]).all()
    assert (found["resolved"] | (found["difference"].abs() < found["detectable"])).all()


@pytest.mark.parametrize(("lead", "needed"), [(0.5, np.inf), (1.8, 3), (9, np.nan)])
def test_repeats_help_only_above_the_floor_that_shared_records_set(lead, needed):
    # With sd 1 and five folds, one repeat resolves above 1.86; two detect 1.86, three 1.70, and none 1.40.
    noise = np.array([-2, -1, 0, 1, 2]) / np.sqrt(2.5)
    folds = pd.MultiIndex.from_product([[1], range(5)], names=["replicate", "fold"])
    np.testing.assert_equal(
        paired_differences(pd.DataFrame(lead + noise, folds))["repeats_needed"].tolist(), [needed]
    )
