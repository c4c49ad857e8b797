"""Figures S14 to S16 of Hem et al. (2021): what more lines in the trial buy."""

from itertools import cycle

import pandas as pd

from breeding_sim.report.metric_names import FAMILIES, panel_title
from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import family_metrics, in_method_order, model_colours, wide_table
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.style import MUTED
from breeding_sim.report.trends import trend_plot
from breeding_sim.scoring.summaries import spread_over_datasets, summarise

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
    scores, by = results.grouped_scores, results.by
    blocks = [Text(INTRODUCTION)]
    for family, caption in CAPTIONS.items():
        means = in_method_order(results, summarise(scores, family_metrics(results, family), by=by))
        if means.empty:
            continue
        stable = means[means["rule"] == "stable"]
        bands = (
            "Bands are 95% intervals." if means["se"].notna().any() else "One programme gives no intervals."
        )
        points = stable.assign(estimate=stable["mean"])
        blocks += charts(results, points, family, f"size_{family}", f"{caption} {bands}")
        shown = wide_table(results, stable, stable["metric"].map(panel_title))
        blocks.append(Table(f"size_{family}", "The means, with standard errors.", means, shown, folded=True))

    spread = spread_over_datasets(scores, family_metrics(results, "variance_ratio"), by=by)
    if not spread.empty:
        spread, name = in_method_order(results, spread), "size_variance_ratio_spread"
        caption = "How single estimates of the variances scatter: medians, and the middle 80% of the fits."
        blocks += charts(results, spread.assign(estimate=spread["median"]), "variance_ratio", name, caption)
        blocks.append(Table(name, "The medians and quantiles.", spread, folded=True))
    return [Section(TITLE, blocks)]


def charts(results: StudyResults, points: pd.DataFrame, family: str, name: str, caption: str) -> list[Block]:
    """One for each scenario."""
    points = points.sort_values(
        "metric", key=lambda column: column.map(family_metrics(results, family).index), kind="stable"
    )
    points = points.assign(
        x=points["lines"],
        panel=points["metric"].map(panel_title),
        series=points["method"].map(results.labels),
    )
    scenarios = points.groupby("scenario", observed=True)
    return [
        Chart(
            f"{name}_{number}" if len(scenarios) > 1 else name,
            f"{scenario}. {caption}" if len(scenarios) > 1 else caption,
            trend_plot(
                rows,
                x_label="Lines in the trial",
                y_label=FAMILIES[family].axis_label,
                styles=line_styles(results),
                reference=FAMILIES[family].ideal,
            ),
        )
        for number, (scenario, rows) in enumerate(scenarios, start=1)
    ]


def line_styles(results: StudyResults) -> dict[str, dict[str, str]]:
    """Methods that share a model share its colour, and take the next dash and marker."""
    colours = model_colours(results)
    dashes = {}
    styles = {}
    for label in results.labels.values():
        colour = colours.get(label, MUTED)
        dash, marker = next(dashes.setdefault(colour, cycle(zip(cycle(["-", "--", ":", "-."]), "os^vDPX"))))
        styles[label] = {"color": colour, "linestyle": dash, "marker": marker}
    return styles
