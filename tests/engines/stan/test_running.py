"""Options, statuses, files and failures."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.stan import latent, sampling
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method

ENGINES = ("stan", "stan-latent")


def fit(data, engine, seed=0, name="A-tree-expert", **options):
    options = {"chains": 2, "warmup": 200, "draws": 200} | options
    method = resolve_method({"name": name, "engine": engine, "options": options})
    return estimator_for(method).fit(data, rng=np.random.default_rng(seed))


@pytest.mark.parametrize("engine", ENGINES)
def test_parallel_fits_equal_serial_ones_and_leave_no_files(trial, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("cmdstanpy.utils.filesystem._TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def genetic(seed):
        return fit(trial, engine, seed).values["genetic"].points

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(genetic, range(4)))
    np.testing.assert_array_equal(together, [genetic(seed) for seed in range(4)])
    assert not np.array_equal(together[0], together[1])
    assert list(tmp_path.iterdir()) == []


def test_divergences_are_counted_over_every_transition_and_marked_on_their_draws(trial):
    result = fit(trial, "stan-latent", name="ADX-comp", adapt_delta=0.3, draws=1500)
    draws = result.draw(10_000, np.random.default_rng(0))
    assert result.status == Status.DIVERGENT
    assert len(result.values["genetic"].points) < len(draws.divergent) == 3000
    assert result.diagnostics["divergences"] == draws.divergent.sum()
    assert result.diagnostics["divergent_share"] == draws.divergent.mean()


def test_chains_that_disagree_are_not_converged_unless_r_hat_is_ignored(trial):
    crawling = {"max_treedepth": 1, "adapt_delta": 0.99, "draws": 51}
    for chains in (1, 2):
        result = fit(trial, "stan-latent", chains=chains, **crawling)
        assert result.status == Status.NOT_CONVERGED
        assert result.diagnostics["r_hat"] > 1.05
    assert fit(trial, "stan-latent", max_r_hat=None, **crawling).status == Status.OK


@pytest.mark.parametrize(("count", "expected"), [(1, 1), (7, 6), (400, 400), (1000, 400)])
def test_joint_draws_belong_together(trial, count, expected):
    draws = fit(trial, "stan", name="AD-comp").draw(count, np.random.default_rng(0))
    assert len(draws.variances["residual"]) == len(draws.values["genetic"]) == expected
    np.testing.assert_allclose(draws.values["genetic"], draws.values["additive"] + draws.values["dominance"])
    if expected == 400:
        assert np.corrcoef(draws.variances["additive"], draws.values["additive"].var(axis=1))[0, 1] > 0.5


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_no_default_depends_on_the_units(trial, engine, unit):
    rescaled = replace(trial, records=Records.one_each(unit * trial.records.response))
    ours, theirs = (fit(data, engine, draws=2000).variances["residual"] for data in (trial, rescaled))
    assert theirs.mean / unit**2 == pytest.approx(ours.mean, abs=0.15 * ours.sd)


def test_the_intercept_prior_and_zero_start_are_on_the_raw_scale(trial):
    result = fit(trial, "stan-latent", start="zero", intercept_variance=1e-4)
    assert abs(result.values["fixed"].mean[0]) < 0.01
    assert result.variances["residual"].mean > 0.8 * np.mean(trial.records.response) ** 2


def test_a_rounded_relationship_matrix_is_accepted(trial):
    rounded = {"additive": trial.relationships["additive"].round(5)}
    assert np.linalg.eigvalsh(rounded["additive"])[0] < -1e-6
    assert fit(replace(trial, relationships=rounded), "stan", draws=1000).status == Status.OK


def test_a_sampler_that_stops_gives_a_failed_fit(trial, monkeypatch):
    valid = latent.latent_data
    monkeypatch.setattr(latent, "latent_data", lambda *model: valid(*model) | {"intercept_offset": np.inf})
    result = fit(trial, "stan-latent")
    assert result.status == Status.FAILED
    assert "Error during sampling" in result.message


def test_a_killed_sampler_is_an_error_and_no_result(trial, tmp_path, monkeypatch):
    dying = tmp_path / "latent"
    dying.write_text(f'#!/bin/sh\n[ "$1" = info ] && exec "{sampling.compiled("latent")}" info\nkill -9 $$\n')
    dying.chmod(0o755)
    monkeypatch.setattr(sampling, "compiled", lambda program: dying)
    with pytest.raises(OSError, match="Stan was killed"):
        fit(trial, "stan-latent")


def test_a_model_too_large_for_stan_is_refused():
    data = Dataset.one_record_each(np.arange(5001.0), {"additive": np.broadcast_to(1.0, (5001, 5001))})
    with pytest.raises(InputError, match="Use the engine quadrature"):
        fit(data, "stan")


@pytest.mark.parametrize(
    ("engine", "options"),
    [("stan", {"parameterisation": "centred"}), ("stan", {"adapt_delta": 1}), ("stan-latent", {"chains": 0})],
)
def test_bad_options_are_named(trial, engine, options):
    with pytest.raises(InputError, match=next(iter(options))):
        fit(trial, engine, **options)
