"""Figures and tables of a study's scores, for analysis scripts to arrange."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.facets import (
    MOST_GROUPS_DRAWN,
    folded_if_many,
    group_column,
    numbered_groups,
    panel_column,
)
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.sections import Block, Chart, Table
from breeding_sim.report.wording import intervals_note, with_error
from breeding_sim.scoring.metrics import COVERAGE_LEVEL
from breeding_sim.scoring.summaries import MINIMUM_STABILITY, Rule, spread_over_datasets, summarise


class Scale(NamedTuple):
    axis_label: str
    ideal: float | None = None  # where the best value is neither the highest nor the lowest


# Of metrics that differ only in their effect, such as `crps_genetic` and `crps_additive`.
FAMILIES = {
    "top": Scale("The truly best among those selected (higher is better)"),
    "correlation": Scale("Correlation with the true values (higher is better)"),
    "rmse": Scale("Root mean squared error (lower is better)"),
    "bias": Scale("Mean error", 0.0),
    "slope": Scale("Slope of the true values on the estimates", 1.0),
    "crps": Scale("CRPS (lower is better)"),
    "coverage": Scale(f"Share of true values inside their {COVERAGE_LEVEL:.0%} interval", COVERAGE_LEVEL),
    "variance_ratio": Scale("Variance parameter ÷ variance of the true values", 1.0),
    "sample_variance_ratio": Scale("Estimated variance of the values ÷ variance of the true values", 1.0),
}
_RULES = {Rule.STABLE: "Each method's stable fits", Rule.COMMON: "Common datasets"}
RULES_EXPLAINED = (
    "Means are given in two ways. As in Hem et al., each method's unstable fits are dropped, so methods can "
    "be judged on different datasets. The common datasets are those on which all methods have a score from "
    f"a stable fit, leaving out any method that has one on {MINIMUM_STABILITY:.0%} of datasets or fewer. "
    "A panel shows one way if the two agree."
)


def panel_titles(results: Comparison, family: str) -> dict[str, str]:
    """The study's metrics in one of `FAMILIES`, in the order of the effects, and what sets each apart."""
    titles = {f"{family}_{effect}": effect.capitalize() for effect in EFFECTS}
    if family == "top":
        selected = "Varieties" if results.has_varieties else "Individuals"
        titles |= {"top_genetic": f"{selected} (genetic value)", "top_additive": "Parents (additive value)"}
    return {metric: title for metric, title in titles.items() if metric in results.metrics}


def mean_blocks(results: Comparison, family: str, caption: str) -> list[Block]:
    """A forest plot of the methods' means for each group, and their table. Empty if nothing was scored.

    Args:
        results: What an analysis is given.
        family: Metrics that differ only in their effect, such as `crps` for `crps_genetic` and
            `crps_additive`.
        caption: The figure's caption.
    """
    return metric_blocks(results, panel_titles(results, family), family, caption, FAMILIES[family])


def metric_blocks(
    results: Comparison, titles: Mapping[str, str], name: str, caption: str, scale: Scale
) -> list[Block]:
    """As `mean_blocks`, for any metrics. `titles` has the title of each one's panel."""
    means = summarise(results.scores, list(titles), by=results.by)
    if means.empty:
        return []
    means = results.in_order(means)
    # The common datasets are among each method's own, so equal counts mean equal means.
    rules_differ = means.groupby([*results.by, "metric"])[results.errors.counts[0]].transform("nunique") > 1
    rows = means[rules_differ | (means["rule"] == Rule.STABLE)]
    points = rows.assign(estimate=rows["mean"], series=rows["rule"].map(_RULES))
    bars = intervals_note(rows["se"], "Bars")
    charts = _charts(results, points, titles, name, scale, caption=caption, bars=bars)
    rule = {"Fits": rows["rule"].map(_RULES)} if rules_differ.any() else {}
    shown = wide_table(results, rows, titles, apart=rule)
    return [*charts, Table(name, "The means, with their standard errors.", means, shown, folded=True)]


def spread_blocks(results: Comparison, family: str, caption: str) -> list[Block]:
    """As `mean_blocks`, but of the spread from one dataset to the next."""
    titles, name = panel_titles(results, family), f"{family}_spread"
    spread = spread_over_datasets(results.scores, list(titles), by=results.by)
    if spread.empty:
        return []
    spread = results.in_order(spread)
    points = spread.assign(estimate=spread["median"], series=_RULES[Rule.STABLE])
    caption, bars = f"{caption} These are medians.", "Bars span the middle 80% of the stable fits."
    charts = _charts(results, points, titles, name, FAMILIES[family], caption=caption, bars=bars)
    return [*charts, Table(name, "The medians and quantiles.", spread, folded=True)]


def wide_table(
    results: Comparison,
    means: pd.DataFrame,
    headings: Mapping[str, str],
    *,
    apart: Mapping[str, pd.Series] | None = None,
    marks: Sequence[str] | str = "",
) -> pd.DataFrame:
    """`mean ± se` under each metric's heading, with a row for each group, method and value of `apart`.

    A row has the count of its means, and a mean of fewer scores has its own. `marks` follow the means.
    """
    keys = group_column(results.titles(means)) | {
        "Method": means["method"].map(results.labels),
        **(apart or {}),
    }
    count = results.errors.counts[0]
    cells = means.assign(heading=means["metric"].map(headings), mark=marks, count=means[count])
    rows: dict[tuple, list] = {}
    for key, cell in zip(zip(*keys.values(), strict=True), cells.to_dict("records"), strict=True):
        rows.setdefault(key, []).append(cell)
    table = []
    for key, own in rows.items():
        most = max(cell["count"] for cell in own)
        table.append(dict(zip(keys, key, strict=True)) | {count.capitalize(): f"{most:,}"})
        for cell in own:
            fewer = f" ({cell['count']:,})" * (cell["count"] < most)
            table[-1][cell["heading"]] = with_error(cell["mean"], cell["se"]) + cell["mark"] + fewer
    columns = [*keys, count.capitalize(), *dict.fromkeys(headings.values())]
    shown = pd.DataFrame(table, columns=columns).dropna(axis="columns", how="all")
    if "Group" in shown:
        shown["Group"] = shown["Group"].mask(shown["Group"].duplicated(), "")
    return shown


def _charts(
    results: Comparison,
    points: pd.DataFrame,
    titles: Mapping[str, str],
    name: str,
    scale: Scale,
    *,
    caption: str,
    bars: str,
) -> list[Block]:
    panel = panel_column(points, titles)
    points = points.assign(row=points["method"].map(results.labels), panel=panel)
    groups = list(numbered_groups(results, points, name))
    if len(groups) > MOST_GROUPS_DRAWN:
        own = points[points["series"] == _RULES[Rule.STABLE]]
        cells = own.assign(row=results.titles(own), column=own["row"], value=own["estimate"])
        figure = heat_maps(cells, centre=scale.ideal)
        figure.supxlabel(scale.axis_label, fontsize="medium")
        return [Chart(name, f"{caption} Each method's stable fits count; the table has the rest.", figure)]
    colours = model_colours(results)
    return folded_if_many(
        [
            Chart(
                file,
                f"{title}{caption} {bars}",
                forest_plot(rows, axis_label=scale.axis_label, colours=colours, reference=scale.ideal),
            )
            for file, title, rows in groups
        ]
    )
