"""How the headline scores change along each axis of the grid of scenarios."""

import re
from collections.abc import Mapping

import pandas as pd

from breeding_sim.report.comparison.pairs import difference_columns
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.facets import in_pages
from breeding_sim.report.level_plot import level_plot
from breeding_sim.report.method_styles import method_lines
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.scoring.summaries import compare_scenarios

_TITLE = "Across the scenarios"
_INTRODUCTION = (
    "No scores are pooled over scenarios. A replicate has the same random numbers in every scenario, so "
    "differences between scenarios are paired, like those between methods, and can be resolved where the "
    "intervals overlap."
)
_MOST_PANELS = 24  # in one figure
_MOST_PANELS_UNFOLDED = 9


def scenario_section(results: Comparison) -> Section:
    """Empty unless an axis has several levels."""
    axes, titles = results.varied_axes, {metric.name: metric.axis_label for metric in results.headline}
    means = results.means[results.means["metric"].isin(titles)].drop(columns="rule")
    if not axes or means.empty:
        return Section(_TITLE, [])
    levels = results.scenarios.add_prefix("level_").rename_axis("scenario").reset_index()
    along = {
        axis: compare_scenarios(results.scores, list(titles), _baselines(results, axis), by=results.by)
        for axis in axes
    }
    changes = pd.concat({axis: results.in_order(rows) for axis, rows in along.items()}, names=["axis"])
    blocks: list[Block] = [
        Text(_INTRODUCTION),
        *(chart for axis in axes for chart in _charts(results, means, titles, axis)),
        Table("scenarios", "The means in each scenario.", levels.merge(means), folded=True),
    ]
    if len(changes):
        blocks.append(_changes_table(results, changes.reset_index("axis").reset_index(drop=True), titles))
    return Section(_TITLE, blocks)


def _baselines(results: Comparison, axis: str) -> dict[str, str]:
    """For each scenario past the axis's first level, the one that differs from it only in being at that."""
    lines = results.scenarios.groupby(results.other_levels(axis), sort=False).groups.values()
    return {name: first for first, *rest in lines for name in rest}


def _charts(results: Comparison, means: pd.DataFrame, titles: Mapping[str, str], axis: str) -> list[Chart]:
    places, parts = means["scenario"].map(results.other_levels(axis)), results.titles(means, scenario=False)
    points = means.assign(
        level=means["scenario"].map(results.scenarios[axis]),
        series=means["method"].map(results.labels),
        estimate=means["mean"],
        panel=[", ".join(filter(None, names)) for names in zip(places, parts, strict=True)],
    )
    levels, styles = _in_order(results.scenarios[axis]), method_lines(results)
    name = f"along_{_file_name(axis, results.varied_axes)}"
    note = f"along {axis}: means of the stable fits, with 95% intervals."
    if points["panel"].nunique() == 1:
        points = pd.concat(points[points["metric"] == one].assign(panel=titles[one]) for one in titles)
        return [Chart(name, f"The scores {note}", level_plot(points, levels, x_label=axis, styles=styles))]
    charts = []
    for metric, title in titles.items():
        rows = points[points["metric"] == metric]
        for file, page in in_pages(rows, "panel", f"{name}_{_file_name(metric, list(titles))}", _MOST_PANELS):
            figure = level_plot(page, levels, x_label=axis, y_label=title, styles=styles)
            folded = rows["panel"].nunique() > _MOST_PANELS_UNFOLDED
            charts.append(Chart(file, f"{title} {note}", figure, folded=folded))
    return charts


def _changes_table(results: Comparison, changes: pd.DataFrame, titles: Mapping[str, str]) -> Table:
    moved = changes[(changes["difference"] != 0) | (changes["se"] > 0)]
    parts = results.titles(moved, scenario=False)
    shown = pd.DataFrame(
        {
            "Scenario": moved["scenario"],
            "Minus": [
                f"{axis}={results.scenarios.at[baseline, axis]}"
                for axis, baseline in zip(moved["axis"], moved["baseline"], strict=True)
            ],
            **({"Trial": parts} if parts.any() else {}),
            "Method": moved["method"].map(results.labels),
            "Score": moved["metric"].map(titles),
            **difference_columns(moved),
        }
    )
    caption = "Each scenario minus the one at an axis's first level, for the methods that the axis affects."
    return Table("scenario_differences", caption, changes, shown, folded=True)


def _in_order(levels: pd.Series) -> list[str]:
    """Numbers rise; any other levels stay as the study lists them."""
    names = levels.drop_duplicates()
    numbers = pd.to_numeric(names, errors="coerce")
    return list(names if numbers.isna().any() else names[numbers.sort_values().index])


def _file_name(name: str, among: list[str]) -> str:
    """A user's name as part of a file's, numbered if another's comes to the same."""
    parts = [re.sub(r"[^a-z0-9]+", "_", one.lower())[:35] for one in among]
    place = among.index(name)
    return parts[place] if parts.count(parts[place]) == 1 else f"{parts[place]}-{place + 1}"
