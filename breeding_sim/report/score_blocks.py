"""Figures and tables of a study's scores, for analysis scripts to arrange."""

from collections.abc import Mapping

import pandas as pd

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.report.facets import MOST_GROUPS_DRAWN, folded_if_many, numbered_groups, with_groups
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.metric_names import FAMILIES, Family, panel_title
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Table
from breeding_sim.report.wording import intervals_note, with_error
from breeding_sim.scoring.summaries import MINIMUM_STABILITY, Rule, spread_over_datasets, summarise

_RULES = {Rule.STABLE: "Each method's stable fits", Rule.COMMON: "Common datasets"}
RULES_EXPLAINED = (
    "Means are given in two ways. As in Hem et al., each method's unstable fits are dropped, so methods can "
    "be judged on different datasets. The common datasets are those on which all methods have a score from "
    f"a stable fit, leaving out any method that has one on {MINIMUM_STABILITY:.0%} of datasets or fewer. "
    "A panel shows one way if the two agree."
)


def family_metrics(results: StudyResults, family: str) -> list[str]:
    """The study's metrics in one of `FAMILIES`, in the order of the effects."""
    metrics = [f"{family}_{effect}" for effect in EFFECTS]
    return [metric for metric in metrics if metric in results.metrics]


def mean_blocks(results: StudyResults, family: str, caption: str) -> list[Block]:
    """A forest plot of the methods' means for each group, and their table. Empty if nothing was scored."""
    return metric_blocks(results, _titles(results, family), family, caption, FAMILIES[family])


def metric_blocks(
    results: StudyResults, titles: Mapping[str, str], name: str, caption: str, scale: Family
) -> list[Block]:
    """As `mean_blocks`, for any metrics. `titles` has the title of each one's panel."""
    means = summarise(results.grouped_scores, list(titles), by=results.by)
    if means.empty:
        return []
    means = in_method_order(results, means)
    # The common datasets are among each method's own, so equal counts mean equal means.
    rules_differ = means.groupby([*results.by, "metric"])["datasets"].transform("nunique") > 1
    rows = means[rules_differ | (means["rule"] == Rule.STABLE)]
    points = rows.assign(estimate=rows["mean"], series=rows["rule"].map(_RULES))
    bars = intervals_note(rows["se"], "Bars")
    charts = _charts(results, points, titles, name, scale, caption=caption, bars=bars)
    rule = means["rule"].map({Rule.STABLE: "", Rule.COMMON: ", common"})
    shown = wide_table(results, means, means["metric"].map(titles) + rule)
    return [*charts, Table(name, "The means, with their standard errors.", means, shown, folded=True)]


def spread_blocks(results: StudyResults, family: str, caption: str) -> list[Block]:
    """As `mean_blocks`, but of the spread from one dataset to the next."""
    titles, name = _titles(results, family), f"{family}_spread"
    spread = spread_over_datasets(results.grouped_scores, list(titles), by=results.by)
    if spread.empty:
        return []
    spread = in_method_order(results, spread)
    points = spread.assign(estimate=spread["median"], series=_RULES[Rule.STABLE])
    caption, bars = f"{caption} These are medians.", "Bars span the middle 80% of the stable fits."
    charts = _charts(results, points, titles, name, FAMILIES[family], caption=caption, bars=bars)
    return [*charts, Table(name, "The medians and quantiles.", spread, folded=True)]


def in_method_order(results: StudyResults, summary: pd.DataFrame) -> pd.DataFrame:
    """Sorted by group, then as the study lists its methods."""
    return results.in_order(summary, [*results.by, "method"])


def wide_table(results: StudyResults, means: pd.DataFrame, headings: pd.Series) -> pd.DataFrame:
    """`mean ± se`, with a row for each group and method, and each mean under its heading."""
    cells = means.assign(heading=headings, cell=list(map(with_error, means["mean"], means["se"])))
    rows = [
        {
            **({"Group": title} if title else {}),
            "Method": results.labels[method],
            **dict(zip(own["heading"], own["cell"], strict=True)),
        }
        for title, group in results.groups(cells)
        for method, own in group.groupby("method", sort=False)
    ]
    return pd.DataFrame(rows)


def _titles(results: StudyResults, family: str) -> dict[str, str]:
    return {metric: panel_title(metric) for metric in family_metrics(results, family)}


def _charts(
    results: StudyResults,
    points: pd.DataFrame,
    titles: Mapping[str, str],
    name: str,
    scale: Family,
    *,
    caption: str,
    bars: str,
) -> list[Block]:
    panel = pd.Categorical(points["metric"].map(titles), list(titles.values()))
    points = points.assign(row=points["method"].map(results.labels), panel=panel)
    groups = list(numbered_groups(results, points, name))
    if len(groups) > MOST_GROUPS_DRAWN:
        own = with_groups(results, points[points["series"] == _RULES[Rule.STABLE]])
        cells = own.assign(row=own["group"], column=own["row"], value=own["estimate"])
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
