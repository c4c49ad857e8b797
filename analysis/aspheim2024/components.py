"""Figures 2 and S4 of Aspheim et al. (2024): expected and observed accuracy by number of components."""

import numpy as np
import pandas as pd
from component_grids import (
    add_legend,
    box_values,
    boxes_note,
    draw_boxes,
    family_colours,
    first_k_note,
    fold_scores,
    trial_panels,
    unstable_note,
    whole_fits,
)
from matplotlib.figure import Figure

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.style import INK, MUTED

ASSUMED_HERITABILITY = 0.3  # the paper's advice where there is no estimate
FIXED = (
    "Accuracy in the folds with the fixed prior (as Figure 2 of Aspheim et al.). The curve is the square "
    "root of their equation 6, at the animal model's heritability if it was fitted to all records. It knows "
    "nothing of relatives, repeated records or other effects."
)
DEFAULT = "The same with the default prior, and with every component scaled to one variance (as Figure S4)."


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    grid = fold_scores(results).dropna(subset="k")
    if grid.empty:
        return []
    figures = [("figure_2", FIXED, grid[grid["fixed"]]), ("figure_s4", DEFAULT, grid[~grid["fixed"]])]
    charts = [
        Chart(
            name,
            caption + boxes_note(results) + first_k_note(results) + unstable_note(rows),
            _accuracies(rows, results),
        )
        for name, caption, rows in figures
        if len(rows)
    ]
    return [Section("How many components?", charts)]


def _accuracies(grid: pd.DataFrame, results: StudyResults) -> Figure:
    colours, most = family_colours(results), int(grid["k"].max())
    components, width = results.example.components(most), 0.03 * most
    animal = whole_fits(results).query("vanraden").drop_duplicates(["replicate", "trial"])
    estimates = animal.groupby("trial")["heritability"].mean()
    figure, trials = trial_panels(grid)
    for axis, trial, rows in trials:
        heritability = estimates.get(trial, ASSUMED_HERITABILITY)
        expected = np.sqrt(components.expected_r2(heritability))
        axis.plot(np.arange(1, most + 1), expected, color=INK, linewidth=1.2, label="Expected")
        for best in rows.loc[rows["best"], "k"].unique():
            axis.axvline(best, color=MUTED, linestyle=":", label="Best k, by the paper's rule")
        families = rows.groupby("family", sort=False)
        for place, (family, own) in enumerate(families):
            shift = 1.15 * width * (place - (len(families) - 1) / 2)
            values, counts = box_values(own, "correlation", results), own.groupby("method")["k"].first()
            boxes = {k + shift: values[method] for method, k in counts.items()}
            draw_boxes(axis, boxes, width=width, colour=colours[family], label=family)
        axis.set(
            title=f"{trial} (heritability {heritability:.2f})",
            xlabel="Principal components, k",
            ylabel="Accuracy (correlation)",
        )
    add_legend(figure)
    return figure
