from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from report.made_up_study import made_up_results, script_blocks, script_sections

from breeding_sim.bundle import BUNDLE
from breeding_sim.report.claims import Claim, Conclusion, conclusion_blocks
from breeding_sim.report.contrasts import extra_bias, extra_sd, lead


def test_the_conclusions_follow_the_scores_of_each_scenario():
    skills = {
        "phenotype": 0,
        "A-tree": 1,
        "A-ML": 1,
        "ADX-tree-expert": lambda levels: {"strong": 2, "weak": 0.5}[levels["dominance"]],
        "ADX-tree": 0.75,
        "mine": 0,
    }
    results = made_up_results(skills, axes={"dominance": ["weak", "strong"]}, failing={"mine": 1})
    _, tables = script_blocks("hem2021/conclusions", results)
    claims = tables["conclusions"].rows

    def verdicts(claim, score):
        return claims.loc[(claims["claim"] == claim) & (claims["score"] == score), "verdict"].tolist()

    assert verdicts("ADX-tree* beats A-tree", "Varieties") == ["disagree", "agree"]
    assert verdicts("A-tree beats ADX-tree*", "Parents") == ["agree", "disagree"]
    assert verdicts("A-tree beats Phenotype", "CRPS of g") == ["agree", "agree"]
    assert verdicts("A-tree beats A-ML", "Parents") == ["unresolved"] * 2
    assert not claims["claim"].str.contains("AD-").any()
    assert (claims["replicates_needed"].notna() == (claims["verdict"] == "unresolved")).all()
    summary = tables["conclusions_summary"].rows.query("source == 'Figure 5A'")
    assert summary[["verdict", "agree", "disagree"]].to_numpy().tolist() == [
        ["disagree", 0, 2],
        ["agree", 2, 0],
    ]
    dropped = tables["dropped_settings"].rows.query("quantity == 'Varieties, against the phenotype'")
    assert dropped["mean"].tolist() == pytest.approx([0.75, 0.75], abs=0.1)


def test_contrasts_of_bias_and_spread_have_the_right_mean_and_error():
    rng = np.random.default_rng(0)
    first, second = (pd.Series(rng.normal(mean, sd, 20_000)) for mean, sd in [(0.5, 3), (1.2, 1)])
    second[:100] = np.nan
    first_kept, second_kept = first[100:], second[100:]
    expected = abs(first_kept.mean() - 1) - abs(second_kept.mean() - 1)
    assert extra_bias(first, second, 1).mean() == pytest.approx(expected)
    spread = extra_sd(first, second)
    assert spread.mean() == pytest.approx(first_kept.std(ddof=0) - second_kept.std(ddof=0))
    assert spread.sem() == pytest.approx(np.sqrt((9 + 1) / (2 * 19_900)), rel=0.05)


def test_the_higher_score_leads_but_for_errors():
    metrics = ["top_genetic", "corrected_correlation", "crps_additive", "rmse_genetic", "rmse"]
    assert [lead(metric, pd.Series([3]), pd.Series([1])).item() for metric in metrics] == [2, 2, -2, -2, -2]


def test_harm_is_found_at_the_guesses_that_cause_it():
    pcm = {"expert": 1, "heritability 0.9": 0.5, "additive 0.05": -1, "both wrong": -1}
    skills = {
        "phenotype": -3,
        "A-tree": 0,
        "ADX-tree": 0,
        "ADX-PCM": lambda at: pcm[at["guess"]],
        "ADX-PC0": 1,
    }
    trials = {"stage": "advanced", "years": [3, 4]}
    results = made_up_results(skills, axes={"guess": list(pcm)}, source={"trials": trials})
    variances = {f"ayt_var_{part}": value for part, value in zip("gyadx", [8, 32, 6, 1.5, 0.5], strict=True)}
    results.years.loc[results.years["year"] > 2, list(variances)] = list(variances.values())
    harm, split = script_sections("prior_sensitivity", results)

    assert harm.blocks[0].headline == (
        "It is worse than ADX-tree at 2 of the 4 guesses: additive 0.05 and both wrong."
    )
    assert "CRPS: worse than ADX-tree at additive 0.05; both wrong." in harm.blocks[0].detail
    assert split.blocks[1].headline == "Of 4 guesses, PC0 is better at 3 and unresolved at 1."
    shares, chart, table = harm.blocks[2:5]
    assert shares.rows["mean"].tolist() == pytest.approx([0.25, 0.75, 0.75])
    curve = chart.figure.axes[1].lines[0]
    assert curve.get_xdata().tolist() == [0.05, 0.85]
    assert curve.get_ydata() == pytest.approx([-1, 1], abs=0.1)
    worse = table.rows.query("method == 'ADX-PCM'").groupby("rival")["worse"].unique()
    assert list(worse["ADX-tree"]) == ["additive 0.05; both wrong"]  # in every metric
    assert list(worse["phenotype"]) == [""]


def sampled_with_stan(diverging):
    """That many of each method's 20 fits diverge, and their heritability is then 0.1 too high."""
    results = made_up_results(dict.fromkeys(diverging, 0), replicates=10)
    fits = results.scores.query("metric == 'stable'")
    diverged = fits.groupby("method", observed=True).cumcount() < fits["method"].map(diverging).astype(int)
    fits = fits.assign(status=np.where(diverged, "divergent", "ok"), value=1.0 - diverged)
    bias = fits.assign(metric="exact_bias_heritability", value=0.1 * diverged)
    methods = [method.model_copy(update={"engine": "stan-latent"}) for method in results.methods]
    return replace(results, methods=methods, scores=pd.concat([fits, bias], ignore_index=True))


def test_stability_is_set_beside_the_published_table():
    published = pd.read_csv(BUNDLE / "analysis/hem2021/table2.csv", index_col="setting")["stability"]
    published = published[["A-tree", "AD-tree", "ADX-comp"]]
    assert published.is_monotonic_decreasing and published.is_unique
    charts, tables = script_blocks(
        "hem2021/stability", sampled_with_stan({"A-tree": 0, "AD-tree": 15, "ADX-comp": 5})
    )
    assert list(charts) == ["table2"]
    ours = [1, 0.25, 0.75]
    assert tables["table2"].rows[["published", "mean"]].to_numpy().T.tolist() == [published.tolist(), ours]
    closeness = tables["table2_closeness"].rows.iloc[0]
    assert closeness["spearman"] == pytest.approx(0.5)
    assert closeness["mean_absolute_error"] == pytest.approx((published - ours).abs().mean())
    assert closeness["mean_absolute_error_se"] > 0


def test_ml_fits_at_the_spike_are_counted_whether_or_not_they_converged():
    results = sampled_with_stan({"AD-ML": 2})
    fits = results.scores.query("metric == 'stable'")
    ratios = fits.assign(metric="variance_ratio_residual", value=[0.001] * 5 + [0.02] * 15)
    methods = [results.methods[0].model_copy(update={"engine": "ml-lbfgs"})]
    results = replace(results, methods=methods, scores=pd.concat([fits, ratios], ignore_index=True))
    [row] = script_blocks("hem2021/stability", results)[1]["table2_spike"].rows.itertuples()
    assert (row.spike, row.failed, row.published_failed) == pytest.approx((0.25, 0.1, 0.12))


def test_the_scenarios_of_a_sampler_are_set_side_by_side():
    results = made_up_results({"phenotype": 0}, axes={"draws": ["100", "200"]}, failing={"phenotype": 0.3})
    stable = results.scores.query("metric == 'stable'").groupby("scenario", observed=True)["value"].mean()
    table = script_blocks("hem2021/stability", results)[1]["table2"]
    assert table.rows[["draws", "mean"]].to_numpy().tolist() == [
        ["100", stable.iloc[0]],
        ["200", stable.iloc[1]],
    ]
    assert table.shown["Mean absolute error"][:2].astype(float).tolist() == pytest.approx(
        list(1 - stable), abs=0.006
    )


def test_the_growth_of_a_priors_advantage_is_paired_with_the_first_scenario():
    skills = {"A-REML": 0, "A-tree-expert": lambda at: {"plain": 1, "same": 1, "rich": 3}[at["model"]]}
    [section] = script_sections(
        "prior_payoff", made_up_results(skills, axes={"model": ["plain", "same", "rich"]})
    )
    assert section.blocks[0].headline == "Yes, with model=rich."
    rows = section.blocks[-1].rows.groupby(["contrast", "metric"])["difference"].agg(list)
    assert rows["advantage", "top_genetic"] == pytest.approx([1, 1, 3], abs=0.1)
    assert rows["growth", "crps_genetic"] == pytest.approx([0, 0.04], abs=0.003)


@pytest.mark.parametrize(("margin", "verdict"), [(0, "disagree"), (0.5, "unresolved"), (1, "agree")])
def test_a_claim_may_fall_short_by_its_margin(margin, verdict):
    shortfalls = pd.Series([-0.4, -0.5, -0.6] * 3, pd.RangeIndex(9, name="replicate"))
    conclusion = Conclusion(
        "As good", "Figure 1", [Claim("It trails by little", "Accuracy", shortfalls, margin)]
    )
    [row] = conclusion_blocks({"base": [conclusion]}, "claims")[-1].rows.itertuples()
    assert (row.verdict, row.difference) == (verdict, pytest.approx(-0.5))


def test_the_bias_of_divergent_fits_is_told_from_that_of_stable_ones():
    charts, tables = script_blocks("hem2021/divergence_bias", sampled_with_stan({"A-tree": 0, "AD-tree": 8}))
    assert list(charts) == ["divergence_bias"]
    means = tables["divergence_bias"].rows.set_index(["setting", "fits"])
    assert means.loc["All settings", "count"].to_dict() == {"Stable": 32, "Unstable": 8, "All": 40}
    assert means.loc["AD-tree", "mean"].tolist() == pytest.approx([0, 0.1, 0.04])
    assert list(means.loc["A-tree"].index) == ["Stable", "All"]
    assert not script_sections("hem2021/divergence_bias", made_up_results({"A-tree": 0}))


def test_an_analysis_says_what_it_lacks():
    [section] = script_sections("prior_sensitivity", made_up_results({"mine": 0}))
    assert section.blocks[0].text.startswith("This needs")


def test_a_small_trial_of_pure_noise_leaves_the_lower_splits_at_their_prior():
    _, tables = script_blocks("hem2021/confounding", made_up_results({"ADX-tree-expert": 0, "mine": 0}))
    below = tables["learning"].rows.iloc[1:]
    assert below["posterior_median"].tolist() == pytest.approx([0.85, 0.67], abs=0.02)
    assert below["spread_kept"].tolist() == pytest.approx([1, 1], abs=0.1)


def test_the_epistatic_matrix_of_unrelated_lines_is_nearly_the_environments():
    _, tables = script_blocks("hem2021/confounding", made_up_results({"mine": 0}))
    likeness = tables["confounding"].rows.set_index("matrix")["Environment"]
    # With 30 lines and 200 markers, the additive entries off the diagonal have a variance of 1/200.
    assert likeness["Additive"] == pytest.approx((1 + 29 / 200) ** -0.5, abs=0.02)
    assert likeness["Epistasis"] > 0.98
