"""Figures and tables of a study's scores, for analysis scripts to arrange."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.metric_names import FAMILIES, panel_title
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Table
from breeding_sim.report.style import MUTED, PALETTE
from breeding_sim.report.wording import with_error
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
    means = summarise(results.grouped_scores, family_metrics(results, family), by=results.by)
    if means.empty:
        return []
    means = in_method_order(results, means)
    blocks: list[Block] = []
    for name, title, rows in numbered_groups(results, means, family):
        # The common datasets are among each method's own, so equal counts mean equal means.
        rules_differ = rows.groupby("metric")["datasets"].transform("nunique") > 1
        rows = rows[rules_differ | (rows["rule"] == Rule.STABLE)]
        points = rows.assign(estimate=rows["mean"], series=rows["rule"].map(_RULES))
        bars = "Bars are 95% intervals." if rows["se"].notna().any() else "One programme gives no intervals."
        blocks.append(Chart(name, f"{title}{caption} {bars}", _forest(results, points, family)))
    rule = means["rule"].map({Rule.STABLE: "", Rule.COMMON: ", common"})
    shown = wide_table(results, means, means["metric"].map(panel_title) + rule)
    return [*blocks, Table(family, "The means, with their standard errors.", means, shown, folded=True)]


def spread_blocks(results: StudyResults, family: str, caption: str) -> list[Block]:
    """As `mean_blocks`, but of the spread from one dataset to the next."""
    spread = spread_over_datasets(results.grouped_scores, family_metrics(results, family), by=results.by)
    if spread.empty:
        return []
    spread = in_method_order(results, spread)
    charts = [
        Chart(
            name,
            f"{title}{caption} Points are medians; bars span the middle 80% of the stable fits.",
            _forest(results, rows.assign(estimate=rows["median"]), family),
        )
        for name, title, rows in numbered_groups(results, spread, f"{family}_spread")
    ]
    return [*charts, Table(f"{family}_spread", "The medians and quantiles.", spread, folded=True)]


def numbered_groups(
    results: StudyResults, summary: pd.DataFrame, name: str
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """For each group of a summary: a file name, the opening of a caption, and its rows."""
    for number, (title, rows) in enumerate(results.groups(summary), start=1):
        yield (f"{name}_{number}", f"{title}. ", rows) if title else (name, "", rows)


def in_method_order(results: StudyResults, summary: pd.DataFrame) -> pd.DataFrame:
    """Sorted by group, then as the study lists its methods."""
    order = {name: index for index, name in enumerate(results.labels)}
    return summary.sort_values(
        [*results.by, "method"],
        key=lambda column: column.map(order) if column.name == "method" else column,
        kind="stable",
        ignore_index=True,
    )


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


def model_colours(results: StudyResults) -> dict[str, str]:
    """By label: blue, green and red for one, two and three genetic terms, and grey for none."""
    colours = (MUTED, *PALETTE)
    return {results.labels[method.name]: colours[len(method.terms)] for method in results.methods}


def _forest(results: StudyResults, points: pd.DataFrame, family: str) -> Figure:
    metrics = [metric for metric in family_metrics(results, family) if metric in set(points["metric"])]
    panel = pd.Categorical(points["metric"].map(panel_title), [panel_title(metric) for metric in metrics])
    return forest_plot(
        points.assign(row=points["method"].map(results.labels), panel=panel),
        axis_label=FAMILIES[family].axis_label,
        colours=model_colours(results),
        reference=FAMILIES[family].ideal,
    )
