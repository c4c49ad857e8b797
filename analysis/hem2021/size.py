"""Figures S14 to S16 of Hem et al. (2021): what more lines in the trial buy."""

from collections.abc import Iterator

import pandas as pd

from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.report.claims import Claim, Conclusion, conclusion_blocks
from breeding_sim.report.comparison.scores import WHOLE_TRIAL
from breeding_sim.report.contrasts import Score, extra_bias, extra_sd, lead, scores_by_scenario
from breeding_sim.report.facets import folded_if_many
from breeding_sim.report.method_styles import model_lines
from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import FAMILIES, Scale, panel_titles, wide_table
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import intervals_note
from breeding_sim.scoring.summaries import Rule, spread_over_datasets, summarise

TITLE = "The size of the trial"
INTRODUCTION = (
    "Each programme's trial is analysed at several sizes. The figures use each method's stable fits, as in "
    "Hem et al.; the tables also give the means on the datasets common to the methods. Models with additive "
    "effects alone (A) are blue, with dominance (AD) green, and with epistasis too (ADX) red."
)
CAPTIONS = {
    "correlation": "Correlation with the truth (as Figure S15 of Hem et al.).",
    "crps": "CRPS of the lines' values (as Figure S16 of Hem et al.).",
    "variance_ratio": "Variance parameters (as Figure S14 of Hem et al.).",
}


def sections(results: StudyResults) -> list[Section]:
    if "lines" not in results.by:
        return [Section(TITLE, [Text("This study has trials of one size, so there is no trend to draw.")])]
    scores, by = results.scores, results.by
    blocks = [Text(INTRODUCTION)]
    for family, caption in CAPTIONS.items():
        titles = panel_titles(results, family)
        means = results.in_order(summarise(scores, list(titles), by=by))
        if means.empty:
            continue
        stable = means[means["rule"] == "stable"]
        bands = intervals_note(means["se"], "Bands")
        points = stable.assign(estimate=stable["mean"])
        blocks += charts(results, points, family, f"size_{family}", f"{caption} {bands}")
        shown = wide_table(results, stable, titles)
        blocks.append(Table(f"size_{family}", "The means, with standard errors.", means, shown, folded=True))

    spread = spread_over_datasets(scores, list(panel_titles(results, "variance_ratio")), by=by)
    if not spread.empty:
        spread, name = results.in_order(spread), "size_variance_ratio_spread"
        caption = "How single estimates of the variances scatter: medians, and the middle 80% of the fits."
        blocks += charts(results, spread.assign(estimate=spread["median"]), "variance_ratio", name, caption)
        blocks.append(Table(name, "The medians and quantiles.", spread, folded=True))
    stability = results.in_order(summarise(scores, ["stable"], rules=[Rule.ALL], by=by))
    points = stability.assign(estimate=stability["mean"], panel="")
    caption = "The share of stable fits. Bands are 95% intervals."
    blocks += scenario_charts(results, points, Scale("Share of stable fits"), "size_stability", caption)
    conclusions = conclusion_blocks(
        {name: size_conclusions(own, results) for name, own in scores_by_scenario(results).items()},
        "size_conclusions",
    )
    return [Section(TITLE, blocks), Section("The paper's conclusions on size", conclusions)]


def charts(results: StudyResults, points: pd.DataFrame, family: str, name: str, caption: str) -> list[Block]:
    titles = panel_titles(results, family)
    points = pd.concat(points[points["metric"] == one].assign(panel=title) for one, title in titles.items())
    return scenario_charts(results, points, FAMILIES[family], name, caption)


def scenario_charts(
    results: StudyResults, points: pd.DataFrame, scale: Scale, name: str, caption: str
) -> list[Block]:
    points = points[points["lines"] != WHOLE_TRIAL]
    points = points.assign(x=points["lines"], series=points["method"].map(results.labels))
    return folded_if_many(
        [
            Chart(
                f"{name}_{number}" if results.has_scenarios else name,
                f"{scenario}. {caption}" if results.has_scenarios else caption,
                trend_plot(
                    rows,
                    x_label="Lines in the trial",
                    y_label=scale.axis_label,
                    styles=model_lines(results),
                    reference=scale.ideal,
                ),
            )
            for number, scenario in enumerate(results.scenario_names, start=1)
            if len(rows := points[points["scenario"] == scenario])
        ]
    )


def size_conclusions(score: Score, results: StudyResults) -> Iterator[Conclusion]:
    """They compare the largest trials with the smallest."""
    labels = results.labels
    sizes = score("stable", next(iter(labels))).index.unique("lines")
    small, large = sizes.min(), sizes.max()
    if small == large:
        return

    years = results.scores.drop_duplicates("dataset").astype({"dataset": str}).set_index("dataset")["year"]

    def at(lines: int, metric: str, method: str) -> pd.Series:
        # The samples of one year's trial are paired.
        scores = score(metric, method).xs(lines, level="lines").reset_index(name="value")
        return scores.set_index(["replicate", scores["dataset"].astype(str).map(years)])["value"]

    def advantage(lines: int, metric: str, tree: str, ml: str) -> pd.Series:
        return lead(metric, at(lines, metric, tree), at(lines, metric, ml))

    trees = [(f"{model}-tree-expert", f"{model}-ML") for model in ("A", "AD", "ADX")]
    trees = [pair for pair in trees if set(pair) <= set(labels)]
    values = {"correlation_genetic": "Correlation with g", "crps_genetic": "CRPS of g"}
    ratios = {f"variance_ratio_{term}": f"{term.capitalize()} variance ratio" for term in GENETIC_TERMS}
    yield Conclusion(
        "Correlation and CRPS improve with size, for every model",
        "Figures S15, S16",
        [
            Claim(
                f"{label} is better with {large} lines than {small}",
                title,
                lead(metric, at(large, metric, method), at(small, metric, method)),
            )
            for metric, title in values.items()
            for method, label in labels.items()
        ],
    )
    yield Conclusion(
        "Estimates of variances vary less in larger trials",
        "Figure S14",
        [
            Claim(
                f"{label} has a smaller sd with {large} lines than {small}",
                title,
                extra_sd(at(small, metric, method), at(large, metric, method)),
            )
            for metric, title in ratios.items()
            for method, label in labels.items()
        ],
    )
    yield Conclusion(
        "In the largest trials maximum likelihood is still more biased for dominance and epistasis",
        "Figure S14",
        [
            Claim(
                f"{labels[ml]} is more biased than {labels[tree]}",
                title,
                extra_bias(at(large, metric, ml), at(large, metric, tree), 1),
            )
            for metric, title in list(ratios.items())[1:]
            for tree, ml in trees
        ],
    )
    yield Conclusion(
        "The prior matters less in larger trials",
        "Discussion",
        [
            Claim(
                f"{labels[tree]} leads {labels[ml]} by less with {large} lines than {small}",
                title,
                advantage(small, metric, tree, ml) - advantage(large, metric, tree, ml),
            )
            for metric, title in values.items()
            for tree, ml in trees
        ],
    )
