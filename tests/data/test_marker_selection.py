"""Which markers and individuals are kept, whether they are inbred, and what they leave out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_data import genotypes_of, markers_of

from breeding_sim.data.markers import select_markers
from breeding_sim.errors import InputError


@given(seed=st.integers(0, 999), of_markers=st.floats(0, 0.8), of_individuals=st.floats(0, 0.8))
def test_call_rates_filter_individuals_and_then_markers(seed, of_markers, of_individuals):
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, 0.5, (40, 50)).astype(float)
    dosages[rng.random((40, 50)) < np.outer(rng.random(40), rng.random(50))] = np.nan
    rates = {"min_marker_call_rate": of_markers, "min_individual_call_rate": of_individuals}
    markers, summary = select_markers(genotypes_of(dosages), **rates)
    expected = dosages[np.isfinite(dosages).mean(axis=1) >= of_individuals]
    expected = expected[:, np.isfinite(expected).mean(axis=0) >= of_markers]
    np.testing.assert_allclose(markers.mean_dosage, np.nanmean(expected, axis=0))
    assert (len(summary.seldom_called_ids), summary.seldom_called) == (
        40 - len(expected),
        50 - expected.shape[1],
    )


@pytest.mark.parametrize("option", ["min_marker_call_rate", "min_individual_call_rate"])
def test_a_call_rate_that_nothing_reaches_is_named(option):
    dosages = np.where(np.eye(10), np.nan, np.arange(10)[:, np.newaxis] % 3)
    with pytest.raises(InputError, match=r"call rate of 0\.95"):
        select_markers(genotypes_of(dosages), **{option: 0.95})


@given(seed=st.integers(0, 999), markers=st.sampled_from([100, 2000]), stray_rate=st.floats(0, 0.02))
def test_one_hybrid_tells_and_stray_calls_do_not(seed, markers, stray_rate):
    rng = np.random.default_rng(seed)
    lines = 2.0 * rng.binomial(1, rng.uniform(0.2, 0.8, markers), (200, markers))
    called = np.where(rng.random(lines.shape) < stray_rate, 1, lines)
    assert select_markers(genotypes_of(called))[1].inbred
    assert not select_markers(genotypes_of(np.vstack([called, lines[:2].mean(axis=0)])))[1].inbred


@pytest.mark.parametrize(("segments", "copies"), [(100, 2), (200, 4), (100, 10)])
def test_the_number_of_segments_is_recovered_from_linked_markers(segments, copies):
    """Markers are drawn with replacement from independent segments, whose number is therefore known."""
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, 0.5, (400, segments))[:, rng.integers(segments, size=segments * copies)]
    assert markers_of(dosages).reach.between_markers == pytest.approx(max(1 / copies - 0.15, 0) / 2, rel=0.25)


def test_among_independent_markers_a_missing_call_hides_its_share():
    dosages = np.random.default_rng(0).binomial(2, 0.5, (200, 400)).astype(float)
    dosages[0, :100] = np.nan
    markers = markers_of(dosages)
    assert markers.reach.between_markers == 0
    np.testing.assert_allclose(markers.reach.uncalled(markers.genotypes)[:2], [0.25, 0], atol=0.002)
