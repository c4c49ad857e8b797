from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES, base_genotypes, load_base

from breeding_sim.data import limits
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.relationships import typical_variance
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation import prediction, saved_fit, scorers
from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.evaluation.prediction import predict
from breeding_sim.evaluation.saved_fit import save_fit
from breeding_sim.model.methods import resolve_method

AS_KNOWN = {"variances_as_known": True}


def saved(data, method, folder, **options):
    results = evaluate(data, method, sensitivity=False, draws=100, **options)
    save_fit(results, folder)
    return results


def joint_matrices(dosages, count):
    """A, D and X of everyone, centred and scaled on the first `count`."""

    def scaled(matrix):
        centring = np.eye(len(matrix))
        centring[:, :count] -= 1 / count
        centred = centring @ matrix @ centring.T
        return centred / typical_variance(centred.diagonal()[:count])

    additive, heterozygous = scaled(dosages @ dosages.T), (dosages == 1).astype(float)
    return {
        "additive": additive,
        "dominance": scaled(heterozygous @ heterozygous.T),
        "epistasis": scaled(additive**2),
    }


@pytest.mark.parametrize(
    ("method", "options", "repeated", "tolerance"),
    # With more individuals to get right, quadrature may choose other nodes; its tolerance is 0.003 sd.
    [
        ("ADX-REML", AS_KNOWN, True, 1e-6),
        ("ADX-tree-broad", {}, False, 1e-3),
        ("ADX-tree-expert", {}, True, 1e-3),
    ],
)
def test_predictions_equal_a_joint_fit_with_the_training_centring(
    method, options, repeated, tolerance, tmp_path
):
    genotypes = base_genotypes().sort_index()
    records = pd.read_csv(CASES / ("several_records" if repeated else "base") / "phenotypes.csv")
    records = records.assign(pen=np.arange(len(records)) % 4, plots=1 + np.arange(len(records)) % 3)
    data = load_base(genotypes=genotypes[:30], phenotypes=records, weights="plots", random=["pen"] * repeated)
    method = resolve_method({"name": method, "allow_for_unmarked": False, "options": options})
    saved(data, method, tmp_path)
    found = predict(tmp_path, genotypes[30:].iloc[::-1, ::-1]).values

    everyone = Dataset(
        tuple(genotypes.index), joint_matrices(genotypes.to_numpy(float), 30), data.dataset.records
    )
    joint = estimator_for(method).fit(everyone, rng=np.random.default_rng(0))
    assert found["id"].tolist() == genotypes.index[30:].tolist()
    for effect in ("genetic", "additive", "dominance", "epistasis"):
        np.testing.assert_allclose(found[effect], joint.values[effect].mean[30:], rtol=0, atol=tolerance)
        np.testing.assert_allclose(
            found[f"{effect}_sd"], joint.values[effect].sd[30:], rtol=0, atol=tolerance
        )


@pytest.mark.parametrize("method", ["ADX-tree-expert", "AD-ML", "animal", "bpcrr"])
def test_the_training_genotypes_in_another_format_get_their_fitted_values(method, tmp_path, monkeypatch):
    data = load_base(genotypes=CASES / "plink_bed/genotypes.bed")
    fitted = saved(data, method, tmp_path, lower_is_better=True).values
    monkeypatch.setattr(prediction, "PAIRS_PER_PASS", 40 * 25)
    monkeypatch.setattr(scorers, "CANDIDATES_PER_FIT", 12)
    predicted = predict(tmp_path, CASES / "hapmap/genotypes.hmp.txt")
    assert predicted.match.flipped > 0
    pd.testing.assert_frame_equal(predicted.values, fitted[predicted.values.columns], rtol=0, atol=1e-7)


@pytest.mark.parametrize("count", [7, "best"])
def test_components_need_no_relationship_matrix(count, tmp_path):
    method = resolve_method({"name": "bpcrr-fixed", "components": {"count": count}})
    results = evaluate(load_base(terms=()), method, draws=100)
    save_fit(results, tmp_path)
    assert results.sensitivity["status"].eq("ok").all()
    genotypes, effects = base_genotypes().sort_index(), results.marker_effects.set_index("marker")
    by_effects = (genotypes - effects["mean_dosage"]) @ effects["additive"]
    np.testing.assert_allclose(by_effects, results.values["additive"], atol=1e-6)
    np.testing.assert_allclose(predict(tmp_path, genotypes[:9]).values["additive"], by_effects[:9], atol=1e-6)


def test_with_all_components_new_genotypes_are_as_uncertain_as_under_gblup(tmp_path):
    genotypes, found = base_genotypes().sort_index(), []
    for folder, components in (tmp_path / "matrix", None), (tmp_path / "components", {}):
        method = resolve_method(
            {"name": "A-REML", "components": components, "allow_for_unmarked": False, "options": AS_KNOWN}
        )
        saved(load_base(genotypes=genotypes[:30]), method, folder)
        found.append(predict(folder, genotypes[30:]).values)
    pd.testing.assert_frame_equal(*found, atol=1e-4)


def test_inbred_lines_predict_their_hybrids_without_dominance(tmp_path):
    files = {kind: CASES / "inbred_lines" / f"{kind}.csv" for kind in ("genotypes", "phenotypes")}
    fitted = saved(load_base(**files), None, tmp_path).values
    parents = pd.read_csv(files["genotypes"], index_col=0).sort_index()[:2]
    [hybrid] = predict(tmp_path, parents.mean().to_frame("F1").T).values.to_dict("records")
    assert hybrid["additive"] == pytest.approx(fitted["additive"][:2].mean())
    assert "dominance" not in hybrid


def test_a_fit_by_stan_predicts_without_stan(tmp_path):
    results = evaluate(load_base(), "A-tree", sensitivity=False, draws=100)
    by_stan = results.method.model_copy(update={"engine": "stan", "options": {"chains": 2}})
    save_fit(replace(results, method=by_stan), tmp_path)
    np.testing.assert_allclose(
        predict(tmp_path, base_genotypes()).values["genetic"], results.values["genetic"]
    )


def test_a_users_estimator_is_neither_evaluated_nor_loaded_from_a_saved_fit(tmp_path):
    own = resolve_method({"estimator": "absent.py:Mine"})
    with pytest.raises(InputError, match="can be cross-validated"):
        evaluate(load_base(), own)
    save_fit(replace(evaluate(load_base(), "A-REML", draws=100), method=own), tmp_path)
    with pytest.raises(InputError, match="not built in"):
        predict(tmp_path, base_genotypes())


def test_too_few_matching_markers_are_refused_unless_allowed(tmp_path):
    saved(load_base(), "A-REML", tmp_path)
    half = base_genotypes().iloc[:, :30]
    with pytest.raises(InputError, match="Too few markers match"):
        predict(tmp_path, half)
    assert len(predict(tmp_path, half, min_matched=0.5).unmatched_markers) == 30


@pytest.mark.parametrize(("spelling", "cause"), [("{}.", "punctuation"), ("0{}", "leading zeros")])
def test_markers_that_are_spelt_otherwise_are_named_as_the_cause(spelling, cause, tmp_path):
    saved(load_base(), "A-REML", tmp_path)
    with pytest.raises(InputError, match=f"differ only in .*{cause}"):
        predict(tmp_path, base_genotypes().rename(columns=spelling.format))


def test_candidates_without_a_call_are_left_out_even_if_a_pass_has_no_others(tmp_path, monkeypatch):
    saved(load_base(), "A-REML", tmp_path)
    genotypes = base_genotypes().sort_index().astype(float)
    genotypes.iloc[-1] = np.nan
    monkeypatch.setattr(prediction, "PAIRS_PER_PASS", 40 * 39)
    predicted = predict(tmp_path, genotypes)
    assert predicted.values["id"].tolist() == genotypes.index[:-1].tolist()
    assert f"without any called marker: {genotypes.index[-1]}" in " ".join(predicted.notes)


@pytest.mark.parametrize("scale", [1, 0.9], ids=["whole calls", "imputed dosages"])
def test_a_large_fit_with_marker_effects_keeps_only_a_sample_of_its_genotypes(scale, tmp_path, monkeypatch):
    genotypes = scale * base_genotypes().sort_index()
    short = resolve_method({"like": "bayesr", "options": {"chains": 1, "warmup": 10, "iterations": 100}})
    results = evaluate(load_base(genotypes=genotypes), short, draws=100)
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 39)
    monkeypatch.setattr(saved_fit, "_SAMPLED_INDIVIDUALS", 30)
    save_fit(results, tmp_path)
    loaded = saved_fit.load_fit(tmp_path)
    assert (len(loaded.panel.ids), len(loaded.genotyped_ids)) == (30, 40)
    predicted = predict(tmp_path, genotypes).values
    pd.testing.assert_frame_equal(predicted, results.values[predicted.columns], rtol=0, atol=1e-4)
