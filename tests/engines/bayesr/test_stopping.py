"""Chains of no given length run until they have converged."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_data import centred, family_dosages, markers_of
from numpy.testing import assert_allclose, assert_array_equal

from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.engines.bayesr import history
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.progress import no_progress


def few_genes(individuals, count):
    rng = np.random.default_rng(1)
    markers = markers_of(family_dosages(individuals, count, rng))
    response = centred(markers)[:, :3] @ [1, -0.8, 0.6] + rng.normal(size=individuals)
    return Dataset(markers.genotypes.ids, {}, Records.one_each(response), markers)


def fitted(data, name="bayesr", progress=no_progress, **options):
    estimator = estimator_for(resolve_method({"like": name, "options": options}), progress=progress)
    return estimator.fit(data, rng=np.random.default_rng(0))


def test_the_default_converges_in_everything_on_a_few_genes_among_many_markers():
    fit = fitted(few_genes(200, 1500))
    assert (fit.status, fit.message) == (Status.OK, "")
    assert fit.diagnostics["markers_with_effect_ess_bulk"] >= 100
    assert fit.diagnostics["iterations"] <= 2500
    assert set(np.argsort(fit.marker_effects.inclusion)[-2:]) == {0, 1}


@pytest.mark.parametrize("name", ["bayesr", "bayesr-two-step"])
def test_extended_chains_are_those_of_that_length_and_stop_at_the_first_check_passed(name):
    data, calls, options = few_genes(40, 20), [], {"chains": 2, "warmup": 50, "min_ess": 330}
    fit = fitted(data, name, lambda done, total: calls.append((done, total)), **options)
    length, lengths = fit.diagnostics["iterations"], BayesROptions().lengths()
    assert (fit.status, fit.message) == (Status.OK, "")
    assert length in lengths[1:-1]
    assert [done for done, _ in calls] == list(range(1, 2 * (50 + length) + 1))
    assert calls[-1][0] == calls[-1][1]

    whole = fitted(data, name, iterations=length, **options)
    assert_array_equal(fit.traces["additive"], whole.traces["additive"])
    assert_array_equal(fit.marker_effects.mean, whole.marker_effects.mean)
    assert_allclose(fit.values["genetic"].sd, whole.values["genetic"].sd, rtol=0.25)
    shorter = lengths[lengths.index(length) - 1]
    capped = fitted(data, name, max_iterations=shorter, **options)
    assert f"at the cap of {shorter:,} iterations" in capped.message


def test_a_fit_at_the_cap_says_so():
    fit = fitted(few_genes(40, 20), chains=1, max_iterations=1100, min_ess=1e4)
    assert (fit.status, fit.diagnostics["iterations"]) == (Status.NOT_CONVERGED, 1100)
    assert "have not converged at the cap of 1,100 iterations" in fit.message
    assert fit.message.endswith("Raise max_iterations.")


def test_given_iterations_are_run_exactly_whatever_the_diagnostics():
    calls = []
    fitted(
        few_genes(40, 20), progress=lambda done, _: calls.append(done), chains=1, iterations=1203, min_ess=0
    )
    assert len(calls) == 500 + 1203


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"iterations": 200, "max_iterations": 500}, "not both"), ({"max_iterations": 50}, "20 times thin")],
)
def test_lengths_that_cannot_be_met_are_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        fitted(few_genes(40, 20), **options)


class Counter:
    """A chain whose state is the number of its sweep."""

    def __init__(self):
        self.mixture, self.effects, self.inclusion = self, np.zeros(1), 0

    def advance(self, *, tune):
        self.effects += 1

    def scalars(self):
        return {"sweep": self.effects[0]}

    def values(self):
        return {}


def test_what_is_kept_stays_bounded_and_spread_over_the_whole_chain():
    options = BayesROptions()
    kept = history.History(Counter(), options)
    for length in options.lengths():
        kept.extend(length, lambda: None)
        gaps = np.diff([0, *(draw.effects[0] for draw in kept.draws), length])
        assert len(kept.draws) == 100
        assert gaps.max() < 3 * length / 100
        trace = [row["sweep"] for row in kept.trace]
        assert 200 <= len(trace) <= 1000
        assert_array_equal(trace, np.arange(trace[0], length + 1, trace[0]))
        assert kept.effect_sums[0] == length * (length + 1) / 2


@given(st.integers(1, 64), st.integers(1, 5), st.integers(64, 2000), st.integers(100, 2500))
def test_any_options_keep_as_many_distinct_draws_as_they_allow(chains, thin, kept_draws, cap):
    options = BayesROptions(chains=chains, thin=thin, kept_draws=kept_draws, max_iterations=cap)
    kept = history.History(Counter(), options)
    for length in options.lengths():
        kept.extend(length, lambda: None)
    assert kept.length == cap
    assert len({draw.effects[0] for draw in kept.draws}) == min(cap // thin, kept_draws // chains)
