"""Fits, predictions and cross-validations with environments, fields, pedigrees and several traits."""

import numpy as np
import pandas as pd
import pytest
from command_line import run_command
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from trial_tables import herd, three_fields

import breeding_sim as bs
from breeding_sim.evaluation.cross_validation_report import cautions
from breeding_sim.evaluation.folds import assign_folds
from breeding_sim.evaluation.weights import check_weights

GENOTYPES, PLOTS = three_fields()
KNOWN = bs.resolve_method(
    {"like": "A-REML", "options": {"variances_as_known": True}, "allow_for_unmarked": False}
)
COMMON = {"environment": "site", "gxe": "common", "individual_effect": False}


def load(plots=PLOTS, genotypes=GENOTYPES, **options):
    return bs.load_data(phenotypes=plots, genotypes=genotypes, **{"trait": "grain"} | options)


def test_a_balanced_variety_trial_gives_the_analysis_of_variance():
    data = load(genotypes=None, factors=["site"])
    results = bs.evaluate(data, KNOWN, checks="l03", draws=4000)
    table = PLOTS.pivot(index="id", columns="site", values="grain")
    means = table.mean(axis=1) - table.mean(axis=None)
    residual = np.sum((table.sub(means, axis=0) - table.mean()).to_numpy() ** 2) / (29 * 2)
    genetic = means.var() - residual / 3
    variances = results.variances.set_index("term")["estimate"]
    assert_allclose(variances[["genetic", "residual"]], [genetic, residual], rtol=1e-4)
    assert "narrow_heritability" not in variances

    values, shrinkage = results.values.set_index("id"), genetic / (genetic + residual / 3)
    assert_allclose(values["over_check"], shrinkage * (means - means["L03"]), atol=1e-4)
    assert_allclose(values["over_check_sd"].drop("L03"), np.sqrt(2 * genetic * (1 - shrinkage)), rtol=0.06)
    assert values.loc["L03", "over_check_sd"] == 0
    with pytest.raises(bs.InputError, match="The check L99 is not among"):
        bs.evaluate(data, KNOWN, checks=["L03", "L99"])


def test_values_in_environments_and_stability_follow_from_the_dense_posterior():
    data = load(**COMMON)
    results, records = bs.evaluate(data, KNOWN, draws=4000), data.dataset.records
    variances = results.variances.fillna({"environment": ""}).set_index(["term", "environment"])["estimate"]
    between = variances["additive", ""] + variances["additive:environment", ""] * np.eye(3)
    prior = np.kron(between, data.dataset.relationships["additive"])
    cells = records.environment.codes * 36 + records.individual
    noise = variances["residual"][["East", "North", "West"]].to_numpy()[records.environment.codes]
    inverse = np.linalg.inv(prior[np.ix_(cells, cells)] + np.diag(noise))
    weighted = inverse @ records.fixed
    projection = inverse - weighted @ np.linalg.solve(records.fixed.T @ weighted, weighted.T)
    mean = prior[:, cells] @ projection @ records.response
    errors = prior - prior[:, cells] @ projection @ prior[cells]
    assert_allclose(results.environment_values["genetic"], mean, atol=1e-5)
    assert_allclose(results.environment_values["genetic_sd"], np.sqrt(errors.diagonal()), atol=1e-5)

    centring = np.kron(np.eye(3) - 1 / 3, np.eye(36))
    squares = (centring @ mean) ** 2 + np.diag(centring @ errors @ centring)
    assert_allclose(
        results.values["stability_sd"], np.sqrt(squares.reshape(3, 36).sum(axis=0) / 2), rtol=0.04
    )


def test_an_index_sums_the_traits_in_any_units():
    options = {"trait": ["grain", "height"], "factors": ["site"], "individual_effect": False}
    results = bs.evaluate(load(**options, index={"grain": 1, "height": -0.1}), KNOWN, draws=100)
    traits = results.trait_values.pivot(index="id", columns="trait", values=["genetic", "genetic_rank"])
    assert_allclose(results.values["genetic"], traits["genetic"] @ [1, -0.1], atol=1e-9)
    assert traits["genetic_rank", "height"].idxmin() == traits["genetic", "height"].idxmin()
    in_metres = load(PLOTS.assign(height=PLOTS["height"] / 100), **options, index={"grain": 1, "height": -10})
    other = bs.evaluate(in_metres, KNOWN, draws=100)
    assert_allclose(
        other.values[["genetic", "genetic_sd"]], results.values[["genetic", "genetic_sd"]], atol=1e-5
    )
    assert_allclose(other.correlations["estimate"], results.correlations["estimate"], atol=1e-5)


def test_the_commands_fit_everything_together_and_predict_what_the_fit_does(tmp_path):
    GENOTYPES.to_csv(lines := tmp_path / "lines.csv")
    PLOTS.to_csv(tmp_path / "plots.csv", index=False)
    options = (
        "--trait grain --trait height --index grain=1 --index height=-0.1 --environment site --gxe common "
        "--field row col --no-individual-effect --shared-residual --check L00 --method A-REML --draws 100"
    )
    files = ["--genotypes", lines, "--phenotypes", tmp_path / "plots.csv", "--out", fit := tmp_path / "fit"]
    assert (ending := run_command("fit", *options.split(), *files)).succeeded, ending.messages
    assert {"field.svg", "correlations.svg", "environment-profiles.svg"} <= {
        figure.name for figure in (fit / "figures").iterdir()
    }
    assert (ending := run_command("predict", fit, "--genotypes", lines, "--out", tmp_path / "new")).succeeded
    for name, keys in {
        "values": [],
        "environment_values": ["environment"],
        "trait_values": ["trait"],
    }.items():
        fitted, predicted = (pd.read_csv(folder / f"{name}.csv") for folder in (fit, tmp_path / "new"))
        assert list(fitted)[: 2 + len(keys)] == ["id", *keys, "genetic"]
        assert fitted[["id", *keys]].equals(predicted[["id", *keys]])
        assert_allclose(predicted["genetic"], fitted["genetic"], atol=0.01 * fitted["genetic"].std())


def test_the_default_fit_of_a_herd_has_maternal_values_and_no_varieties(tmp_path):
    pedigree, weights = herd()
    results = bs.evaluate(bs.load_data(phenotypes=weights, pedigree=pedigree, trait="weight", maternal=True))
    assert results.method.name == "A-tree-broad" and set(results.sensitivity["status"]) == {"ok"}
    assert results.correlations[["first", "second"]].to_numpy().tolist() == [["direct", "maternal"]]
    values, offspring = results.values.set_index("id"), weights["weight"].groupby(pedigree["dam"]).mean()
    assert values["maternal"].corr(offspring) > 0.6 and values["inbreeding"].max() > 0
    assert "variet" not in results.save(tmp_path).read_text(encoding="utf-8")
    with pytest.raises(bs.InputError, match="no markers of its own"):
        bs.predict(tmp_path, "calves.vcf")


@pytest.mark.parametrize(
    ("options", "choice", "complaint"),
    [
        ({}, {"guesses": {"field_share": 0.7}}, "needs a field"),
        ({}, {"shared_residual": True}, "the data have none"),
        ({"trait": ["grain", "height"]}, {"name": "phenotype"}, "one trait at a time"),
    ],
)
def test_a_choice_that_would_be_ignored_is_refused(options, choice, complaint):
    with pytest.raises(bs.InputError, match=complaint):
        bs.evaluate(load(**options), bs.choose_method(**choice))


SITES = load(**COMMON)


@given(st.integers(3, 7), st.integers(0, 99))
def test_folds_of_cells_are_even_and_leave_each_line_in_other_environments(count, seed):
    scheme, phenotypes = bs.FoldScheme(count=count, hold_out="cells"), SITES.phenotypes
    folds = assign_folds(scheme, 1, phenotypes, SITES.dataset.ids, np.random.default_rng(seed))
    assert np.ptp(np.bincount(folds.codes)) <= 1
    assert pd.crosstab(phenotypes.individual, folds.codes).max(axis=None) == 1


@pytest.mark.parametrize("hold_out", ["lines", "cells", "environments"])
def test_scores_are_within_environments_and_no_held_out_record_is_used(hold_out):
    def validated(plots):
        scheme = bs.FoldScheme(count=3, hold_out=hold_out)
        return bs.cross_validate(load(plots, **COMMON), KNOWN.for_estimates_alone(), folds=scheme)

    result = validated(PLOTS)
    within = result.predictions.groupby(["fold", "environment"])[["observed", "predicted"]].corr()
    expected = within.xs("observed", level=2)["predicted"].groupby("fold").mean()
    assert_allclose(result.folds["correlation"], expected)
    held_out = result.predictions.query("fold == '1'")
    changed = validated(
        PLOTS.assign(grain=PLOTS["grain"] + PLOTS["row"] * np.isin(PLOTS.index + 1, held_out["line"]))
    )
    assert_allclose(changed.predictions.query("fold == '1'")["predicted"], held_out["predicted"])


def test_each_trait_and_the_index_are_scored(tmp_path):
    data = load(trait=["grain", "height"], factors=["site"], index={"grain": 1, "height": 0.2})
    result = bs.cross_validate(data, KNOWN, folds=2)
    assert result.folds["trait"].tolist() == ["grain", "height", "index"] * 2
    first = result.predictions.query("fold == '1'")
    index = first[["observed", "genetic"]].mul(first["trait"].map({"grain": 1, "height": 0.2}), axis=0)
    assert result.folds["correlation"][2] == pytest.approx(index.groupby(first["id"]).sum().corr().iloc[0, 1])
    assert result.save(tmp_path).exists()
    apart = bs.cross_validate(data, KNOWN, folds=bs.FoldScheme(count=2, hold_out="cells"))
    assert set(apart.folds["trait"]) == {"grain", "height"}
    assert "the index has no scores" in cautions(apart)[-1]


def test_a_single_step_predicts_new_genotypes_by_regression_on_the_genotyped(tmp_path):
    (pedigree, weights), genotyped = herd(count=80), [f"a{animal}" for animal in range(40, 70)]
    genotypes = GENOTYPES[:30].set_axis(pd.Index(genotyped, name="id"))
    data = bs.load_data(phenotypes=weights, pedigree=pedigree, genotypes=genotypes, trait="weight")
    results = bs.evaluate(data, KNOWN, draws=100)
    results.save(tmp_path)
    predicted = bs.predict(tmp_path, GENOTYPES[30:], counted_allele="same").values

    genomic, centred = data.dataset.pedigree.genomic, (GENOTYPES - genotypes.mean()).to_numpy()
    blended = 0.95 * centred @ centred[:30].T / (genotypes.mean() @ (1 - genotypes.mean() / 2))
    blended[:30] += 0.05 * genomic.by_descent
    tuned = np.polyval(np.polyfit(blended[:30].ravel(), genomic.by_markers.ravel(), 1), blended)
    known = results.values.set_index("id")["additive"][genotyped]
    assert known.std() > 0.1
    assert_allclose(predicted["additive"], tuned[30:] @ np.linalg.solve(tuned[:30], known), atol=1e-4)

    def of_offspring(letter):
        named = GENOTYPES[30:35].set_axis(
            pd.Index([f"{letter}{animal}" for animal in range(75, 80)], name="id")
        )
        return bs.predict(tmp_path, named, counted_allele="same").values["additive"]

    assert_allclose(of_offspring("A"), of_offspring("a"))
    assert not np.allclose(of_offspring("b"), of_offspring("a"), atol=1e-3)


def test_a_posterior_with_environments_and_a_field_has_a_report(tmp_path):
    PLOTS.query("site != 'West'").to_csv(plots := tmp_path / "plots.csv", index=False)
    options = "--trait grain --environment site --field row col --field-share 0.7 --effective-draws 20"
    ending = run_command(
        "fit", "--phenotypes", plots, *options.split(), "--no-sensitivity", "--out", tmp_path / "fit"
    )
    assert ending.succeeded, ending.messages
    assert "field_share: 0.7" in (tmp_path / "fit/report.html").read_text(encoding="utf-8")
    assert "field / phenotypic" in (tmp_path / "fit/figures/prior-and-posterior.svg").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("options", "lower_is_better", "negated"),
    [
        ({}, True, ["grain"]),
        (COMMON, True, ["grain"]),
        ({"index": {"grain": 1, "height": -0.1}}, False, ["height"]),
        ({"index": {"grain": 1, "height": -0.1}}, True, ["grain"]),
    ],
)
def test_selecting_low_values_scores_as_selecting_high_ones_of_the_negated_trait(
    options, lower_is_better, negated
):
    def top_shares(plots, options, lower_is_better=False):
        if "index" in options:
            options = options | {"trait": ["grain", "height"], "individual_effect": False}
        result = bs.cross_validate(load(plots, **options), KNOWN, folds=2, lower_is_better=lower_is_better)
        return result.folds["top_share"].tolist()

    upwards = options | ({"index": {"grain": 1, "height": 0.1}} if "index" in options else {})
    expected = top_shares(PLOTS.assign(**{trait: -PLOTS[trait] for trait in negated}), upwards)
    assert top_shares(PLOTS, options, lower_is_better) == expected != top_shares(PLOTS, upwards)


def test_weights_that_the_records_contradict_are_refused():
    rng = np.random.default_rng(1)
    plots = PLOTS.assign(plots=np.exp(rng.normal(0, 2, 90)))
    with pytest.raises(bs.InputError, match="equal weights fit far better"):
        bs.evaluate(load(plots, None, **COMMON, weights="plots"), KNOWN)
    borne_out = plots.assign(grain=rng.normal(100, plots["plots"] ** -0.5))
    data = load(borne_out, None, **COMMON, weights="plots", real_values=borne_out["grain"])
    check_weights(data.dataset, data.phenotypes)
