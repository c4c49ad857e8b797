"""Figure 3 of Aspheim et al. (2024): each method's accuracy and slope, and how far it is from GBLUP."""

import pandas as pd
from component_grids import (
    add_legend,
    box_values,
    boxes_note,
    by_fold,
    draw_boxes,
    family_colours,
    fold_scores,
    unstable_note,
)
from matplotlib.figure import Figure

from breeding_sim.model.fit import Status
from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table
from breeding_sim.report.style import MUTED, panels
from breeding_sim.report.wording import with_error
from breeding_sim.scoring.summaries import column_means

METRICS = {"correlation": "Accuracy (correlation)", "slope": "Slope"}
FIGURE = (
    "Held-out individuals' mean records against their predicted breeding values (as Figure 3 of Aspheim et "
    "al.). Numbers under the boxes are components. A slope above 1 means too much shrinkage."
)
TABLE = (
    "Means over the {unit}s, unconverged fits included, with standard errors. The gain in accuracy over the "
    "animal model is taken fold by fold."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    scores = fold_scores(results)
    if scores.empty:
        return []
    drawn = scores[~scores["unit"] & (scores["engine"] != "bayesr-two-step")]
    blocks: list[Block] = [_table(scores, results)]
    if len(drawn):
        caption = FIGURE + boxes_note(results) + unstable_note(drawn)
        blocks.insert(0, Chart("figure_3", caption, _boxes(drawn, results)))
    return [Section("Accuracy and bias", blocks)]


def _boxes(scores: pd.DataFrame, results: StudyResults) -> Figure:
    colours, trials = family_colours(results), scores.groupby("trial", sort=False)
    methods = scores.drop_duplicates("method")
    places = {name: place for place, name in enumerate(methods["method"])}
    ticks = ["" if pd.isna(k) else f"{k:.0f}" for k in methods["k"]]
    figure, axes = panels(2 * len(trials), columns=2, height=3.4)
    for pair, (trial, rows) in zip(axes.reshape(-1, 2), trials, strict=True):
        for axis, (metric, heading) in zip(pair, METRICS.items(), strict=True):
            for family, own in rows.groupby("family", sort=False):
                boxes = {places[name]: values for name, values in box_values(own, metric, results).items()}
                draw_boxes(axis, boxes, width=0.65, colour=colours[family], label=family)
            axis.set(title=trial, ylabel=heading)
            axis.set_xticks(range(len(ticks)), ticks, rotation=90)
            axis.grid(axis="x", visible=False)
        pair[1].axhline(1, color=MUTED, linewidth=1)
    add_legend(figure)
    return figure


def _table(scores: pd.DataFrame, results: StudyResults) -> Table:
    trials = {trial: _summary(rows, results) for trial, rows in scores.groupby("trial", sort=False)}
    rows = pd.concat(trials, names=["trial"]).reset_index()
    shown = pd.DataFrame({"Trial": rows["trial"], "Method": rows["label"], "Folds": rows["folds"]})
    for column, heading in (METRICS | {"gain": "Gain over the animal model"}).items():
        cells = pd.Series(map(with_error, rows[column], rows[f"{column}_se"]))
        shown[heading] = cells.where(rows[column].notna())
    return Table(
        "accuracy",
        TABLE.format(unit=results.errors.unit),
        rows,
        shown.assign(**{"Unstable fits": rows["unstable"]}),
    )


def _summary(rows: pd.DataFrame, results: StudyResults) -> pd.DataFrame:
    summary = (
        rows.assign(unstable=rows["status"] != Status.OK)
        .groupby("method", sort=False)
        .agg(label=("label", "first"), k=("k", "first"), folds=("fold", "size"), unstable=("unstable", "sum"))
    )
    values = {metric: by_fold(rows, metric, results) for metric in METRICS}
    animal = rows.loc[rows["vanraden"], "method"].head(1)
    baseline = values["correlation"][animal].sum(axis="columns", min_count=1)
    values["gain"] = values["correlation"].sub(baseline, axis="index").drop(columns=animal)
    for name, by_method in values.items():
        means = column_means(by_method)
        summary[name], summary[f"{name}_se"] = means["mean"], means["se"]
    return summary
