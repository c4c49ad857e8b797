"""Data on which a careless default misleads. The trials in trials/ are simulated, with their true values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import run_command
from data.input_files import base_phenotypes, load_base
from hypothesis import given, settings
from hypothesis import strategies as st
from marker_data import sib_dosages
from small_models import model_of, trial
from textbook import Plain

from breeding_sim.data.load import load_data
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.quadrature import engine
from breeding_sim.errors import InputError
from breeding_sim.evaluation.cross_validation import cross_validate
from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.evaluation.prediction import predict
from breeding_sim.evaluation.saved_fit import save_fit
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.methods import resolve_method

TRIALS = Path(__file__).with_name("trials")
ROUGH = {"tolerance": 0.05}
FAMILY = "two-parent-allele-coding"


def table(name, file):
    return pd.read_csv(TRIALS / name / f"{file}.csv", index_col="id")


def load(name, **changes):
    files = {"genotypes": TRIALS / name / "geno.csv", "phenotypes": TRIALS / name / "pheno.csv"}
    return load_data(**{**files, "trait": "y", **changes})


def fitted(data, method=None):
    return evaluate(data, method, sensitivity=False, draws=100)


def values_of(data, method=None):
    return fitted(data, method).values.set_index("id")


def coverage(values, truth):
    return truth.between(values["genetic_lower"], values["genetic_upper"]).mean()


def simulated(seed, lines, markers, heritability):
    """An additive trait at 300 loci, of which the first `markers` are known."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"L{line:03}" for line in range(lines)], name="id")
    genotypes = pd.DataFrame(sib_dosages(rng, lines, 300), ids).add_prefix("m")
    truth = genotypes @ rng.normal(size=300)
    truth = (truth - truth.mean()) / truth.std()
    records = truth + rng.normal(0, np.sqrt(1 / heritability - 1), lines)
    return genotypes.iloc[:, :markers], records.rename("y").reset_index(), truth


@pytest.mark.parametrize("method", [None, "A-REML", "AD-comp", "bpcrr"])
def test_weights_in_other_units_give_the_same_fit(method):
    tonnes, kilograms = (
        values_of(load("weights-units", trait=f"yield_{unit}", weights=f"w_{unit}"), method)
        for unit in ("t", "kg")
    )
    for column in ("genetic", "genetic_sd"):
        np.testing.assert_allclose(kilograms[column] / 1000, tonnes[column], atol=2e-4)


@settings(max_examples=3)
@given(factor=st.floats(1e-9, 1e9))
def test_a_common_factor_on_the_weights_changes_no_cross_validation(factor):
    plain, scaled = (
        cross_validate(
            load_base(phenotypes=base_phenotypes().assign(w=by * (1 + np.arange(40) % 3)), weights="w"),
            [resolve_method("A-tree-broad")],
        ).folds
        for by in (1, factor)
    )
    np.testing.assert_allclose(scaled["correlation"], plain["correlation"], atol=1e-6)
    np.testing.assert_allclose(scaled["crps"], plain["crps"], rtol=0.005)  # which comes from draws


@pytest.mark.parametrize("method", ["A-tree-broad", "bpcrr"])
def test_weights_that_the_records_contradict_are_refused(method):
    genotypes, records, truth = simulated(0, 120, 300, 0.5)
    rng, terms = np.random.default_rng(0), resolve_method(method).matrices
    plots = truth.to_numpy()[:, np.newaxis] + rng.normal(0, 1.4, (120, 2))
    errors = np.exp(rng.normal(0, 1, 120))

    def fit(response, weights):
        phenotypes = records.assign(y=response, w=weights)
        fitted(
            load_data(genotypes=genotypes, phenotypes=phenotypes, trait="y", weights="w", terms=terms), method
        )

    fit(rng.normal(truth, errors), errors**-2)
    for weights in (2 / plots.var(axis=1, ddof=1), np.where(np.arange(120) < 12, 1e-6, 1)):
        with pytest.raises(InputError, match="records contradict"):
            fit(plots.mean(axis=1), weights)


def test_a_record_that_dominates_but_may_be_real_is_named():
    genotypes, records, _ = simulated(0, 60, 300, 0.9)
    records.loc[7, "y"] = 11
    [warning] = fitted(load_data(genotypes=genotypes, phenotypes=records, trait="y"), "A-tree-broad").warnings
    assert "is 11, and alone" in warning


def test_a_slipped_decimal_stops_until_it_is_kept_or_dropped():
    with pytest.raises(InputError, match=r"line 5.* is 66\.5564.*decimal point"):
        load("decimal-slip", trait="slip")
    assert len(load("decimal-slip", trait="slip", real_values=[66.5564]).phenotypes) == 100
    assert len(load("decimal-slip", trait="slip", missing_codes=[66.5564]).phenotypes) == 99


def test_a_few_hybrids_among_inbred_lines_keep_their_heterosis():
    genotypes, truth = (table("hybrids-among-inbreds", file) for file in ("geno", "truth"))
    hybrids = genotypes.index[(genotypes == 1).any(axis=1)]
    strays = genotypes.mask(np.random.default_rng(0).random(genotypes.shape) < 0.01, 1)
    for calls in (genotypes, strays):
        found = values_of(load("hybrids-among-inbreds", genotypes=calls)).loc[hybrids]
        assert found["genetic"].mean() == pytest.approx(truth["g"][hybrids].mean(), abs=0.5)
    assert (
        "dominance" not in load("hybrids-among-inbreds", genotypes=strays.drop(hybrids)).dataset.relationships
    )


@pytest.mark.parametrize("stray_rate", [0, 0.02])
def test_untested_hybrids_are_predicted_with_a_warning(stray_rate):
    genotypes, records = (table("hybrids-among-inbreds", file) for file in ("geno", "pheno"))
    hybrids = genotypes.index[(genotypes == 1).any(axis=1)]
    calls = genotypes.mask(np.random.default_rng(0).random(genotypes.shape) < stray_rate, 1)
    results = fitted(
        load("hybrids-among-inbreds", genotypes=calls, phenotypes=records.drop(hybrids).reset_index())
    )
    assert len(results.values) == 104
    assert "heterosis" in results.warnings[0]


def test_a_hybrid_alone_in_its_level_is_fitted_with_a_warning():
    genotypes, records = (table("hybrids-among-inbreds", file) for file in ("geno", "pheno"))
    check, *others = genotypes.index[(genotypes == 1).any(axis=1)]
    records = (
        records.assign(kind=np.where(records.index == check, "check", "line")).drop(others).reset_index()
    )
    data = load(
        "hybrids-among-inbreds", genotypes=genotypes.drop(others), phenotypes=records, factors=["kind"]
    )
    assert "heterosis" in fitted(data).warnings[0]


@pytest.fixture(scope="module")
def family_fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    save_fit(fitted(load(FAMILY)), folder)
    return folder


def test_a_family_is_not_ranked_until_the_counted_allele_is_known(family_fit, tmp_path):
    same = table(FAMILY, "same")
    for candidates in (same, 2 - same, same.where(np.broadcast_to(same.mean() <= 1, same.shape), 2 - same)):
        with pytest.raises(InputError, match="option counted_allele"):
            predict(family_fit, candidates)
    expected = predict(family_fit, same, counted_allele="same").values.set_index("id")
    assert expected["genetic"].corr(table(FAMILY, "truth")["g"]) > 0.6

    (2 - same).to_csv(tmp_path / "other.csv")
    command = ["predict", family_fit, "--genotypes", tmp_path / "other.csv", "--out", tmp_path / "out"]
    assert "--counted-allele" in run_command(*command).messages
    assert run_command(*command, "--counted-allele", "other").succeeded
    found = pd.read_csv(tmp_path / "out/values.csv", index_col="id")
    np.testing.assert_allclose(found["genetic"], expected["genetic"], atol=1e-5)


def test_letters_that_only_label_the_parents_do_not_show_the_counted_allele(tmp_path):
    training, candidates = (table(FAMILY, file) for file in ("geno", "same"))
    save_fit(fitted(load(FAMILY, genotypes=training.replace({0: "A", 2: "B"})), "A-tree-broad"), tmp_path)
    swapped = candidates.replace({0: "B", 2: "A"})
    with pytest.raises(InputError, match="option counted_allele"):
        predict(tmp_path, swapped)
    found = predict(tmp_path, swapped, counted_allele="other").values.set_index("id")
    assert found["genetic"].corr(table(FAMILY, "truth")["g"]) > 0.6


def test_zeros_and_ones_after_a_fit_to_dosages_need_their_coding(family_fit):
    same = table(FAMILY, "same")
    with pytest.raises(InputError, match="option coding"):
        predict(family_fit, same // 2, counted_allele="same")
    halved, whole = (
        predict(family_fit, calls, counted_allele="same", coding=coding).values
        for calls, coding in ((same // 2, "0/1"), (same, None))
    )
    pd.testing.assert_frame_equal(halved, whole)


@pytest.mark.parametrize("name", [FAMILY, "decimal-slip"])
@pytest.mark.parametrize("missing", [0.25, 0.35, 0.5])
def test_many_failed_calls_do_not_pass_for_a_homozygote(name, missing):
    calls = table(name, "geno") // 2
    calls = calls.mask(np.random.default_rng(0).random(calls.shape) < missing, -1)
    with pytest.raises(InputError, match="seems to mean no call"):
        load(FAMILY, genotypes=calls)


def test_a_line_in_both_files_shows_the_counted_allele(family_fit):
    candidates = pd.concat([table(FAMILY, "geno")[:1], table(FAMILY, "same")])
    assert len(predict(family_fit, candidates).values) == 101
    with pytest.raises(InputError, match="option counted_allele"):
        predict(family_fit, 2 - candidates)


def test_an_uncalled_marker_is_an_absent_one(family_fit):
    kept = table(FAMILY, "same").iloc[:, ::10]
    uncalled = kept.reindex(columns=table(FAMILY, "same").columns)
    with pytest.raises(InputError, match="Matched 20 of the fit's 200"):
        predict(family_fit, uncalled, counted_allele="same")
    first, second = (
        predict(family_fit, one, min_matched=0, counted_allele="same") for one in (kept, uncalled)
    )
    pd.testing.assert_frame_equal(first.values, second.values)
    assert coverage(first.values.set_index("id"), table(FAMILY, "truth")["g"]) > 0.9


@pytest.mark.parametrize(
    "method",
    ["ADX-tree-broad", "A-REML", "bpcrr", {"name": "bayesr", "options": {"iterations": 300}}],
    ids=str,
)
def test_missing_calls_widen_the_sd_in_fit_and_predict(method, tmp_path):
    genotypes, records, _ = simulated(0, 80, 300, 0.6)
    holed = genotypes.astype(float)
    holed.iloc[::4, 60:] = np.nan
    whole, with_holes = (
        fitted(load_data(genotypes=calls, phenotypes=records, trait="y"), resolve_method(method))
        for calls in (genotypes, holed)
    )
    save_fit(whole, tmp_path)
    for found in (with_holes, predict(tmp_path, holed)):
        sds = found.values["genetic_sd"]
        assert sds[::4].min() > sds.drop(sds.index[::4]).mean()
    spread = with_holes.draws.values["genetic"].std(axis=0) / with_holes.values["genetic_sd"]
    assert spread[::4].mean() == pytest.approx(1, abs=0.1)


def test_without_the_allowance_predict_gives_the_fits_own_sds_despite_missing_calls(tmp_path):
    genotypes, records, _ = simulated(0, 80, 300, 0.6)
    holed = genotypes.astype(float)
    holed.iloc[::4, 60:] = np.nan
    method = resolve_method({"name": "A-tree-broad", "allow_for_unmarked": False})
    results = fitted(load_data(genotypes=holed, phenotypes=records, trait="y"), method)
    save_fit(results, tmp_path)
    sds = predict(tmp_path, holed).values["genetic_sd"]
    np.testing.assert_allclose(sds, results.values["genetic_sd"], rtol=0.01)


def test_the_allowance_does_not_depend_on_the_scale_of_the_matrix():
    """Among inbred lines VanRaden's matrix is twice ours, which REML's variance undoes."""
    entry = {"name": "A-REML", "options": {"variances_as_known": True}}
    ours, vanradens = (
        values_of(load("few-markers"), resolve_method({**entry, "vanraden": scaled}))
        for scaled in (False, True)
    )
    np.testing.assert_allclose(vanradens["genetic_sd"], ours["genetic_sd"], rtol=1e-4)


@pytest.mark.parametrize("name", ["A-REML", "A-tree-broad"])
def test_selection_gets_the_same_estimates_without_the_allowances(name):
    method, data = resolve_method(name), load("few-markers").dataset
    whole, bare = (estimator_for(one).fit(data, rng=None) for one in (method, method.for_estimates_alone()))
    np.testing.assert_array_equal(bare.values["genetic"].mean, whole.values["genetic"].mean)
    assert bare.model_values is None and whole.model_values is not None


def test_ten_markers_claim_no_more_than_they_know():
    values, truth = values_of(load("few-markers")), table("few-markers", "truth")["g"]
    assert coverage(values, truth - truth.mean()) > 0.9
    assert values["genetic_reliability"].mean() < values["genetic"].corr(truth) ** 2 + 0.1


@pytest.mark.parametrize(
    ("method", "lines", "markers"),
    [
        ({"name": "bpcrr", "options": ROUGH}, 150, 300),
        ({"name": "bpcrr", "components": {"count": 10}, "options": ROUGH}, 150, 300),
        ("animal", 150, 300),
        ("A-REML", 50, 300),
        ("AD-ML", 50, 300),
        ("A-tree-broad", 100, 15),
    ],
    ids=str,
)
def test_intervals_cover_in_small_trials(method, lines, markers):
    covered = []
    for seed in range(20):
        genotypes, records, truth = simulated(seed, lines, markers, 0.3)
        data = load_data(genotypes=genotypes, phenotypes=records, trait="y").dataset
        genetic = estimator_for(resolve_method(method)).fit(data, rng=None).values["genetic"]
        covered.append(np.mean(np.abs(genetic.cdf(truth.to_numpy()) - 0.5) < 0.475))
    assert 0.9 < np.mean(covered) < 0.995


def test_the_errors_of_reml_are_averaged_over_the_variances():
    """Against a grid over the heritability, on which the prior without guesses is uniform."""
    data, shares = trial(3, lines=30), (np.arange(400) + 0.5) / 400
    found = estimator_for(resolve_method("A-REML")).fit(data, rng=None).values["genetic"]
    plain = Plain(model_of("A-REML", data), np.column_stack([shares, 1 - shares]))
    weights = np.exp(-plain.restricted_log_determinant / 2) * plain.squares ** (-29 / 2)
    means, variances = plain.moments("genetic")
    errors = variances * (plain.squares / 27)[:, np.newaxis] + (means - found.mean) ** 2
    np.testing.assert_allclose(found.sd, np.sqrt(weights @ errors / weights.sum()), rtol=0.03)


def test_reml_gives_no_intervals_where_it_cannot_allow_for_its_variances(monkeypatch):
    monkeypatch.setattr(engine, "fit", lambda *_: Fit(Status.FAILED))
    results = fitted(load_base(), "A-REML")
    assert results.values["genetic_sd"].isna().all() and "genetic_top_probability" not in results.values
    assert "too uncertain" in results.warnings[0]
