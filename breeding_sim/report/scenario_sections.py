"""How the headline scores change along each axis of the grid of scenarios."""

import re
from collections.abc import Mapping

import pandas as pd

from breeding_sim.report.axes import baselines, other_levels, varied_axes
from breeding_sim.report.differences import difference_columns
from breeding_sim.report.facets import in_pages
from breeding_sim.report.fold_metrics import heading, headline_signs
from breeding_sim.report.level_plot import level_plot
from breeding_sim.report.method_styles import method_lines
from breeding_sim.report.questions import questions_of, with_direction
from breeding_sim.report.results import StudyResults, size_title
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.scoring.fold_summaries import compare_folds, summarise_folds
from breeding_sim.scoring.summaries import Rule, compare_scenarios, summarise

_TITLE = "Across the scenarios"
_INTRODUCTION = (
    "No scores are pooled over scenarios. A replicate has the same random numbers in every scenario, so "
    "differences between scenarios are paired, like those between methods, and can be resolved where the "
    "intervals overlap."
)
_MOST_PANELS = 24  # in one figure
_MOST_PANELS_UNFOLDED = 9


def scenario_section(results: StudyResults) -> Section:
    """Empty unless an axis has several levels."""
    axes = varied_axes(results)
    if not axes:
        return Section(_TITLE, [])
    titles, means, changes = _of_folds(results, axes) if results.folded else _of_programmes(results, axes)
    if means.empty:
        return Section(_TITLE, [])
    means = results.in_order(means, ["scenario"])
    levels = results.scenarios.add_prefix("level_").rename_axis("scenario").reset_index()
    rows = levels.merge(means.drop(columns="part").astype({"scenario": str}))
    blocks: list[Block] = [
        Text(_INTRODUCTION),
        *(chart for axis in axes for chart in _charts(results, means, titles, axis)),
        Table("scenarios", "The means in each scenario.", rows, folded=True),
    ]
    if len(changes):
        blocks.append(_changes_table(results, changes, titles))
    return Section(_TITLE, blocks)


def _of_programmes(
    results: StudyResults, axes: list[str]
) -> tuple[dict[str, str], pd.DataFrame, pd.DataFrame]:
    """The metrics' titles, the means, and the changes along the axes. `part` names a size of trial."""
    titles = {question.metric: question.axis_label for question in questions_of(results)}
    scores, by = results.grouped_scores, results.by
    means = summarise(scores, list(titles), rules=[Rule.STABLE], by=by).drop(columns="rule")
    along = {axis: compare_scenarios(scores, list(titles), baselines(results, axis), by=by) for axis in axes}
    changes = pd.concat(along, names=["axis"]).reset_index("axis")

    def with_part(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(part=rows["lines"].map(size_title) if "lines" in by else "")

    return titles, with_part(means), with_part(changes)


def _of_folds(results: StudyResults, axes: list[str]) -> tuple[dict[str, str], pd.DataFrame, pd.DataFrame]:
    """Likewise, and `part` names a trial."""
    folds = results.folds.assign(trial=results.folds["trial_alone"])
    titles = {
        metric: with_direction(heading(metric), sign)
        for metric, sign in headline_signs(folds, results.own_metrics).items()
    }
    trials = folds.groupby(["scenario", "trial"], sort=False)
    means = pd.concat({key: summarise_folds(rows, list(titles)) for key, rows in trials})
    means = means.rename_axis(["scenario", "trial", None]).reset_index(["scenario", "trial"])
    # With scenarios in the place of methods, they are compared fold by fold.
    changes = pd.concat(
        compare_folds(rows.assign(method=rows["scenario"]), list(titles), against=baseline)
        .rename(columns={"method": "scenario", "other": "baseline"})
        .assign(axis=axis, trial=trial, method=method)
        for axis in axes
        for _, line in folds.groupby(folds["scenario"].map(other_levels(results, axis)), sort=False)
        for baseline in line["scenario"].iloc[:1]
        for (trial, method), rows in line.groupby(["trial", "method"], sort=False)
    )
    several = folds["trial"].nunique() > 1
    means, changes = (rows.assign(part=rows["trial"] if several else "") for rows in (means, changes))
    return titles, means, changes


def _charts(results: StudyResults, means: pd.DataFrame, titles: Mapping[str, str], axis: str) -> list[Chart]:
    places = means["scenario"].map(other_levels(results, axis))
    points = means.assign(
        level=means["scenario"].map(results.scenarios[axis]),
        series=means["method"].map(results.labels),
        estimate=means["mean"],
        panel=[", ".join(filter(None, names)) for names in zip(places, means["part"], strict=True)],
    )
    levels, styles = _in_order(results.scenarios[axis]), method_lines(results)
    name = f"along_{_file_name(axis, varied_axes(results))}"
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


def _changes_table(results: StudyResults, changes: pd.DataFrame, titles: Mapping[str, str]) -> Table:
    keys = ["axis", "scenario", "baseline", "metric", "method"]
    changes = changes[[*keys, *changes.columns.drop(keys)]].reset_index(drop=True)
    moved = changes[(changes["difference"] != 0) | (changes["se"] > 0)]
    shown = pd.DataFrame(
        {
            "Scenario": moved["scenario"],
            "Minus": [
                f"{axis}={results.scenarios.at[baseline, axis]}"
                for axis, baseline in zip(moved["axis"], moved["baseline"], strict=True)
            ],
            **({"Trial": moved["part"]} if (moved["part"] != "").any() else {}),
            "Method": moved["method"].map(results.labels),
            "Score": moved["metric"].map(titles),
            **difference_columns(moved),
        }
    )
    caption = "Each scenario minus the one at an axis's first level, for the methods that the axis affects."
    return Table("scenario_differences", caption, changes.drop(columns="part"), shown, folded=True)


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
