import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from data.input_files import load_base
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from trial_tables import small_experiment

from breeding_sim.data.load import load_data
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.cross_validation import cross_validate
from breeding_sim.evaluation.cross_validation_report import cautions, write_cross_validation
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.evaluation.folds import assign_folds
from breeding_sim.evaluation.whole_fits import fit_whole
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import resolve_method
from breeding_sim.report.wording import with_error
from breeding_sim.scoring.fold_metrics import FOLD_METRICS

GENOTYPES, PHENOTYPES = small_experiment()
THREE = FoldScheme(count=3)
REML = resolve_method({"name": "A-REML", "options": {"variances_as_known": True}})  # the textbook BLUP


def loaded(phenotypes=PHENOTYPES, genotypes=GENOTYPES, **columns):
    return load_data(genotypes=genotypes, phenotypes=phenotypes, trait="yield", **columns)


def normal_crps(mean, sd, observed):
    z = (observed - mean) / sd
    return sd * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi))


def residuals(values, columns, weights):
    roots = np.sqrt(weights)
    return values - columns @ np.linalg.lstsq(roots[:, None] * columns, roots * values)[0]


@pytest.mark.parametrize("column", ["family", "pen", "year"])
def test_predictions_are_those_of_universal_kriging(column):
    """Of new individuals; or of known ones in a new level, each record against that level's others."""
    data = loaded(factors=["year"], random=["pen"], weights="plots")
    result = cross_validate(data, [REML], folds=FoldScheme(columns=[column]))
    records, folds = data.dataset.records, result.assignments[0]
    out, rest = folds.codes == 1, folds.codes != 1
    row, predicted = result.folds.iloc[1], result.predictions[result.predictions["fold"] == folds.levels[1]]

    who, pen, weights = records.individual, records.groupings["pen"].codes, records.weights[out]
    genetic = row.variance_additive * data.dataset.relationships["additive"][np.ix_(who, who)]
    pens = row.variance_pen * (pen[:, None] == pen)
    own = row.variance_individual * (who[:, None] == who)
    covariance = (
        genetic
        + pens
        + own
        + np.diag(row.variance_residual * stats.gmean(records.weights[rest]) / records.weights)
    )
    inverse, fixed = np.linalg.inv(covariance[np.ix_(rest, rest)]), records.fixed[rest]
    of_effects = np.linalg.pinv(fixed.T @ inverse @ fixed) @ fixed.T @ inverse
    surprise = inverse - inverse @ fixed @ of_effects
    kriging = records.fixed[out] @ of_effects + covariance[np.ix_(out, rest)] @ surprise
    to_errors = np.eye(len(records))[out] - kriging @ np.eye(len(records))[rest]
    if column != "family":
        others = weights * (1 - np.eye(len(weights)))
        to_errors -= others / others.sum(axis=1, keepdims=True) @ to_errors
    errors, sd = to_errors @ records.response, np.sqrt(np.diag(to_errors @ covariance @ to_errors.T))

    found = predicted["observed"] - predicted["predicted"] - predicted["unseen_effect"]
    np.testing.assert_allclose(found, errors, atol=1e-5)
    # The sd of 200 draws has a relative error of 5%, and only part of each variance is drawn.
    np.testing.assert_allclose(predicted["predicted_sd"], sd, rtol=0.1)
    assert row.crps == pytest.approx(normal_crps(0, sd, errors).mean(), rel=0.02)
    assert row.rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)
    assert row.bias == pytest.approx(-errors.mean() if column == "family" else np.nan, abs=1e-5, nan_ok=True)


def test_correlations_are_those_of_regressions_on_the_held_out_records():
    table = PHENOTYPES.assign(pen=PHENOTYPES["pen"].str[-1].astype(int) % 2)
    data = loaded(table, factors=["year"], random=["pen"], weights="plots")
    result = cross_validate(data, [REML], folds=FoldScheme(columns=["family"]))
    row, out = result.folds.iloc[0], result.assignments[0].codes == 0
    rows, records = result.predictions.query("fold == 'fam0'"), data.dataset.records
    means = rows.groupby("id")[["genetic", "observed"]].mean()
    raw = stats.linregress(means["genetic"], means["observed"])
    assert (row.correlation, row.slope) == pytest.approx((raw.rvalue, raw.slope))

    weights = records.weights[out]
    effects = np.column_stack([records.fixed, records.groupings["pen"].codes])[out]
    left = {name: weights * residuals(rows[name], effects, weights) for name in ("genetic", "observed")}
    totals = pd.DataFrame(left).assign(weight=weights).groupby(rows["id"]).sum()
    genetic, observed = (totals[name] / totals["weight"] for name in left)
    within = stats.linregress(genetic, observed)
    assert (row.corrected_correlation, row.corrected_slope) == pytest.approx((within.rvalue, within.slope))
    assert row.top_share == len(set(genetic.nlargest(2).index) & set(observed.nlargest(2).index)) / 2


def test_no_record_of_a_held_out_individual_reaches_its_prediction():
    moved = PHENOTYPES.assign(**{"yield": PHENOTYPES["yield"] + 5 * (PHENOTYPES["id"] == "g07")})
    before, after = (
        cross_validate(loaded(table, factors=["year"]), ["A-tree-expert"], folds=THREE).predictions
        for table in (PHENOTYPES, moved)
    )
    own_fold = before["fold"] == before.loc[before["id"] == "g07", "fold"].iloc[0]
    assert (before.groupby("id")["fold"].nunique() == 1).all()
    np.testing.assert_array_equal(before["predicted"][own_fold], after["predicted"][own_fold])
    assert (before["predicted"] != after["predicted"])[~own_fold].all()


@settings(max_examples=5)
@given(st.integers(0, 1000), st.sampled_from([1e-3, 1, 1e4]), st.sampled_from([0, 1000]))
def test_scores_do_not_depend_on_row_order_units_or_origin(shuffle, unit, origin):
    changed = PHENOTYPES.assign(**{"yield": unit * (PHENOTYPES["yield"] + origin)})
    tables = [table.sample(frac=1, random_state=shuffle) for table in (changed, GENOTYPES)]
    plain, other = (
        cross_validate(data, [REML], folds=THREE).folds
        for data in (loaded(factors=["year"]), loaded(*tables, factors=["year"]))
    )
    for metric in ("correlation", "slope", "corrected_correlation"):
        np.testing.assert_allclose(other[metric], plain[metric], atol=1e-4)
    np.testing.assert_allclose(other["crps"], unit * plain["crps"], rtol=1e-4)


@given(st.integers(2, 48), st.integers(0, 1000))
def test_random_folds_are_even_and_keep_individuals_whole(count, seed):
    data = loaded(terms=[])
    folds = assign_folds(
        FoldScheme(count=count), 1, data.phenotypes, data.dataset.ids, np.random.default_rng(seed)
    )
    sizes = pd.Series(data.phenotypes.individual).groupby(folds.codes).nunique()
    assert (len(sizes), sizes.sum()) == (count, 48)
    assert np.ptp(sizes) <= 1


def test_repeats_differ_but_no_result_depends_on_cores_or_on_other_methods():
    alone = cross_validate(loaded(), ["A-tree-expert"], folds=THREE, repeats=2)
    both = cross_validate(loaded(), [REML, "A-tree-expert"], folds=THREE, repeats=2, cores=2)
    assert (alone.assignments[0].codes != alone.assignments[1].codes).any()
    same = both.predictions.query("method == 'A-tree-expert'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.predictions, same, rtol=1e-9)


TRIALS = PHENOTYPES.assign(trial=2 * PHENOTYPES["year"] + (PHENOTYPES["family"] < "fam2"))


@pytest.mark.parametrize(
    ("effects", "moved"),
    [
        ({"factors": ["year"]}, "year == 2021"),
        ({"random": ["year"]}, "year == 2021"),
        ({"factors": ["trial"]}, "trial == 4043"),
        ({"factors": ["year"], "random": ["trial"]}, "trial == 4043"),
        ({"factors": ["family"], "random": ["year:family", "year:plots"]}, "year == 2021 and plots == 2"),
        ({"covariates": ["drought"]}, "drought"),
    ],
)
def test_no_score_depends_on_an_effect_that_training_cannot_know(effects, moved):
    table = TRIALS.assign(drought=(TRIALS["year"] == 2021) * TRIALS["plots"])
    table["yield"] -= 3 * (table["year"] - 2020)
    scores = [
        cross_validate(
            loaded(table.assign(**{"yield": table["yield"] + shift * table.eval(moved)}), **effects),
            [REML],
            folds=FoldScheme(columns=["year"]),
        ).folds.set_index("fold")
        for shift in (0, 50)
    ]
    before, after = (one.loc["2021", list(FOLD_METRICS)].drop("bias").astype(float) for one in scores)
    assert before.notna().all()
    np.testing.assert_allclose(after, before, rtol=1e-7)


def test_the_report_says_which_levels_are_unseen():
    result = cross_validate(loaded(factors=["year"]), [REML], folds=FoldScheme(columns=["year"]))
    assert result.folds["fold"].tolist() == ["2020", "2021", "2022"]
    tested, unseen = cautions(result)
    assert "records in several folds" in tested
    assert "levels of year" in unseen
    assert not cautions(cross_validate(loaded(factors=["year"]), [REML], folds=THREE))


def test_the_only_record_of_an_unseen_fixed_level_is_not_scored():
    table = PHENOTYPES.assign(site=["lone", *["main"] * 95])
    result = cross_validate(loaded(table, factors=["site", "year"]), [REML], folds=THREE)
    assert result.predictions.loc[result.predictions["crps"].isna(), "id"].tolist() == ["g00"]
    assert result.folds[list(FOLD_METRICS)].notna().all(axis=None)


class KnowsOnlyTheSite:
    def fit(self, data, *, rng):
        return Fit.of_estimates(genetic=100.0 * (np.arange(48) % 4 < 2))


@pytest.mark.parametrize("kind", ["factors", "random"])
def test_differences_between_known_levels_earn_no_corrected_correlation(kind):
    data = loaded(PHENOTYPES.assign(site=PHENOTYPES["family"] < "fam2"), **{kind: ["site"]})
    result = cross_validate(data, [], estimators={"site": KnowsOnlyTheSite()}, folds=THREE)
    assert result.folds["corrected_correlation"].tolist() == [0] * 3


def fold_table():
    number = np.arange(48)
    return pd.DataFrame({"first": number % 12 + 1, "line": GENOTYPES["id"], "second": number // 24})


def test_each_column_of_a_fold_file_is_a_repeat_joined_by_id(tmp_path):
    fold_table()[::-1].to_csv(tmp_path / "folds.csv", index=False)
    scheme = FoldScheme(file=tmp_path / "folds.csv", columns=["first", "second"])
    result = cross_validate(loaded(), ["phenotype"], folds=scheme)
    assert result.folds["fold"].tolist() == [*map(str, range(1, 13)), "0", "1"]
    given_folds = result.predictions.groupby(["repeat", "id"])["fold"].first().astype(int)
    assert given_folds[1].tolist() == fold_table()["first"].tolist()
    assert given_folds[2].tolist() == fold_table()["second"].tolist()


@pytest.mark.parametrize(
    ("table", "named"),
    [
        (fold_table()[1:], "no fold to 1 individual with records: g00"),
        (pd.concat([fold_table(), fold_table()[:1].assign(first=2)]), "more than one fold to g00"),
        (fold_table().assign(first=1), "every record in one fold"),
        (fold_table().assign(first=[None, *range(47)]), "first on line 2 is missing"),
        (fold_table().drop(columns="first"), "no column first"),
        (fold_table()[["first"]], "no column of ids"),
    ],
)
def test_a_faulty_fold_file_is_refused(tmp_path, table, named):
    table.to_csv(tmp_path / "folds.csv", index=False)
    with pytest.raises(InputError, match=named):
        cross_validate(loaded(), folds=FoldScheme(file=tmp_path / "folds.csv", columns=["first"]))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"folds": FoldScheme(count=49)}, "49 folds of 48 individuals"),
        ({"folds": FoldScheme(columns=["year"]), "repeats": 2}, "only 1, not 2"),
        ({"methods": ["A-REML", "A-REML"]}, "More than one method"),
        ({"methods": []}, "at least one method"),
        ({"seed": -1}, "from 0 up, not -1"),
        ({"cores": 0}, "at least one core"),
        ({"repeats": 10**9}, "more than 100,000 fits"),
    ],
)
def test_an_impossible_request_is_refused(options, named):
    with pytest.raises(InputError, match=named):
        cross_validate(loaded(), **options)


class FailsWithoutG00:
    def __init__(self, oddity):
        self.oddity = oddity

    def fit(self, data, *, rng):
        fit = estimator_for(REML).fit(data, rng=rng)
        return fit if 0 in data.records.individual else self.oddity(fit)


@pytest.mark.parametrize(
    ("oddity", "reason"),
    [(lambda fit: 1 / 0, "ZeroDivisionError"), (lambda fit: replace(fit, values={}), "cannot predict")],
)
def test_a_failing_fold_is_a_row_and_the_report_says_so(tmp_path, oddity, reason):
    own = {"=<b>mine": FailsWithoutG00(oddity)}
    result = cross_validate(loaded(), [REML], estimators=own, folds=THREE)
    [failed] = result.folds.query("status != 'ok'").itertuples()
    assert (failed.status, np.isnan(failed.crps)) == ("failed", True)
    assert reason in failed.message
    assert set(result.pairs["folds"]) == {2}
    page = write_cross_validation(result, tmp_path).read_text()
    assert reason in page
    assert "Not ranked, for too few stable fits with this score: =&lt;b&gt;mine" in page
    assert "\n'=<b>mine," in (tmp_path / "folds.csv").read_text()


class Zeros:
    def fit(self, data, *, rng):
        return Fit.of_estimates(genetic=np.zeros(len(data.ids)))


def test_an_estimator_with_only_genetic_values_is_scored_by_its_absolute_error():
    result = cross_validate(loaded(), [], estimators={"zeros": Zeros()}, folds=FoldScheme(columns=["family"]))
    inside = PHENOTYPES["family"] == "fam0"
    error = (PHENOTYPES["yield"][inside] - PHENOTYPES["yield"][~inside].mean()).abs().mean()
    assert result.folds["crps"][0] == pytest.approx(error)
    assert (result.folds["correlation"] == 0).all()
    assert result.folds[["slope", "coverage"]].isna().all(axis=None)


def test_the_same_folds_give_rrblups_scores_and_the_posterior_does_as_well(reference_data):
    folder = reference_data / "data" / "wheat599"
    peer = json.loads((folder / "reference.json").read_text())["fits"]["rrblup_env1_cv"]
    data = load_data(genotypes=folder / "geno.csv.gz", phenotypes=folder / "pheno.csv", trait="yield_env1")
    scheme = FoldScheme(file=folder / "folds.csv", columns=[peer["folds"]])
    folds = cross_validate(data, ["A-REML", "A-tree-expert"], folds=scheme).folds.set_index("method")
    np.testing.assert_allclose(folds.loc["A-REML", "correlation"], peer["cor_by_fold"], rtol=1e-3)
    np.testing.assert_allclose(folds.loc["A-REML", "slope"], peer["slope_by_fold"], rtol=1e-3)
    assert folds.loc["A-tree-expert", "correlation"].mean() > peer["cor_mean"] - 0.005


def test_folds_of_one_individual_are_compared_on_their_errors(tmp_path):
    data = loaded(PHENOTYPES[:24], GENOTYPES[:12], factors=["year"])
    result = cross_validate(data, [REML, "phenotype"], folds=12)
    assert set(result.summary["metric"]) == {"rmse", "bias", "crps", "coverage"}
    page = result.save(tmp_path).read_text()
    assert "predicts held-out records best" in page and "ranks held-out individuals" not in page
    assert "have no correlation or slope" in page


def test_a_whole_fit_reports_the_variance_that_its_components_recover():
    entry, dataset = {"name": "bpcrr", "components": {"count": 2}}, loaded(factors=["year"]).dataset
    widened, plain = (
        fit_whole(
            estimator_for(resolve_method(entry | {"allow_for_unmarked": allow})),
            dataset,
            np.random.default_rng(1),
        )
        for allow in (True, False)
    )
    assert widened["variance"] == pytest.approx(plain["variance"])


class BareReml:
    def fit(self, data, *, rng):
        fit = estimator_for(REML).fit(data, rng=rng)
        return Fit.of_estimates(genetic=fit.values["genetic"].mean)


def test_the_same_estimates_tie_and_the_result_shows_and_saves_itself(tmp_path):
    data = loaded(PHENOTYPES.drop_duplicates("id"), factors=["year"])
    result = cross_validate(data, [REML], estimators={"<bare>": BareReml()}, folds=THREE)
    assert set(result.pairs["metric"]) == {"correlation", "corrected_correlation", "rmse", "top_share"}
    assert (result.pairs["difference"] == 0).all()
    assert repr(result).startswith("<CrossValidation: yield, 48 records of 48 individuals, in 1 repeat of 3")
    rmse = result.summary.query("metric == 'rmse'").iloc[0]
    assert f"<td>{with_error(rmse['mean'], rmse['se'])}</td>" in result._repr_html_()
    assert "<bare>" not in result._repr_html_()
    assert result.save(tmp_path).read_text().count("A-REML and &lt;bare&gt; tie for first.") == 2
    assert {"scores.tex", "pairs.pdf"} <= {file.name for file in tmp_path.glob("*/*")}


def test_one_method_and_a_number_of_folds_need_no_wrapping():
    folds = cross_validate(load_base(), "A-REML", folds=4).folds
    assert (folds["method"].unique().tolist(), folds["fold"].nunique()) == (["A-REML"], 4)
