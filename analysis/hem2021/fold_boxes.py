"""Box plots over the folds of a cross-validation."""

from collections.abc import Mapping
from itertools import product

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from breeding_sim.model.fit import Status
from breeding_sim.report.results import StudyResults
from breeding_sim.report.style import INK, panels

TRIALS_PER_FIGURE = 4


def stable_folds(results: StudyResults, metrics: Mapping[str, str]) -> pd.DataFrame:
    """Columns trial, method, metric and value, to plot: methods by label, and metrics renamed."""
    stable = results.folds[results.folds["status"] == Status.OK].rename(columns=metrics)
    present = [name for name in metrics.values() if name in stable]
    points = stable.melt(["trial", "method"], present, var_name="metric").dropna()
    return points.assign(method=points["method"].map(results.labels))


def box_grid(points: pd.DataFrame, colours: Mapping[str, str], *, from_zero: bool = False) -> Figure:
    """A box of `value` for each `method`, in a panel for each `row` and `column`, in the frame's order.

    `colours` is by method, and gives their order. With `from_zero`, a row's panels share one scale.
    """
    rows, columns = points["row"].unique(), points["column"].unique()
    methods = [method for method in colours if method in set(points["method"])]
    figure, axes = panels(len(rows) * len(columns), columns=len(columns), height=2.6, share_x=True)
    for axis, (row, column) in zip(axes, product(rows, columns), strict=True):
        in_row = points[points["row"] == row]
        shown = in_row[in_row["column"] == column]
        if len(shown):
            sns.boxplot(
                shown,
                x="method",
                y="value",
                hue="method",
                order=methods,
                palette=dict(colours),
                legend=False,
                width=0.6,
                fliersize=2.5,
                linecolor=INK,
                linewidth=0.8,
                ax=axis,
            )
        if from_zero:
            top = 1.05 * in_row["value"].max()
            axis.set_ylim(-0.03 * top, top)
        # A scenario's name and its trial's are too long for one line.
        title, label = (name.replace(": ", ":\n").replace(", ", ",\n") for name in (column, row))
        axis.set(title=title * (row == rows[0]), xlabel="", ylabel=label * (column == columns[0]))
        axis.tick_params(axis="x", labelrotation=90)
    return figure
