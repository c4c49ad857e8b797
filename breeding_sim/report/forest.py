"""Estimates with their intervals, one row each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from breeding_sim.report.style import INK, MUTED, PALETTE, panels

_MARKERS = "oDs^v"


def forest_plot(
    estimates: pd.DataFrame,
    *,
    axis_label: str,
    colours: Mapping[str, str] | None = None,
    reference: float | Mapping[str, float] | None = None,
    columns: int = 4,
) -> Figure:
    """Points with their intervals, in rows and panels.

    Args:
        estimates: The columns `estimate`, `lower` and `upper` for each `row` and `panel`. An optional column
            `series` gives a row several markers. All appear in the order of the frame, except that
            categorical panels follow their categories.
        axis_label: What the estimates are of.
        colours: A colour for each row.
        reference: Where to draw a dashed line, in all panels or by panel.
        columns: The most panels side by side.
    """
    estimates = estimates if "series" in estimates else estimates.assign(series="")
    position = {row: index for index, row in enumerate(estimates["row"].unique())}
    series = list(estimates["series"].unique())
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.64 / len(series)
    by_panel = estimates.groupby("panel", sort=estimates["panel"].dtype == "category", observed=True)
    height = 1.15 + len(position) * (0.14 + 0.08 * len(series))
    figure, axes = panels(len(by_panel), columns=columns, height=height, share_y=True)

    for axis, (title, panel) in zip(axes, by_panel, strict=True):
        for name, points in panel.groupby("series", sort=False, observed=True):
            index = series.index(name)
            y = [position[row] + offsets[index] for row in points["row"]]
            colour = [(colours or {}).get(row, PALETTE[0]) for row in points["row"]]
            axis.hlines(y, points["lower"], points["upper"], colors=colour, linewidth=0.9 if index else 1.6)
            face = "white" if index else colour
            axis.scatter(
                points["estimate"], y, 24, marker=_marker(index), facecolors=face, edgecolors=colour, zorder=3
            )
        if (line := reference.get(title) if isinstance(reference, Mapping) else reference) is not None:
            axis.axvline(line, color=MUTED, linestyle="--", linewidth=1)
        axis.set_title(title)
        axis.xaxis.set_major_locator(
            MaxNLocator(7 if len(axes) < 3 else 4 if len(axes) < 5 else 3, steps=[1, 2, 5, 10])
        )
    axes[0].set_yticks(range(len(position)), list(position))
    axes[0].set_ylim(len(position) - 0.4, -0.6)
    figure.supxlabel(axis_label, fontsize="medium")
    if len(series) > 1:
        keys = [
            Line2D([], [], color=INK, marker=_marker(index), markerfacecolor="white" if index else INK, ms=5)
            for index in range(len(series))
        ]
        figure.legend(keys, series, loc="outside upper right", ncols=len(series))
    return figure


def _marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]
