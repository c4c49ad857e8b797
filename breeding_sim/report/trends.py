"""Estimates with their intervals, against a number such as the year or the size of the trial."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from breeding_sim.report.style import MUTED, PALETTE, panels, wrapped_title

_TITLE_LETTERS = 96  # across the page
_LEGEND_LETTERS = 14  # to the inch


def trend_plot(
    estimates: pd.DataFrame,
    *,
    x_label: str,
    y_label: str = "",
    styles: Mapping[str, Mapping[str, Any]] | None = None,
    reference: float | None = None,
) -> Figure:
    """Lines with their bands, in panels.

    Args:
        estimates: The columns `estimate`, `lower` and `upper` at each `x`, for each `series` and `panel`.
        x_label: The label of the horizontal axis.
        y_label: The label of the vertical axis.
        styles: matplotlib's line options, with `color`, by series.
        reference: Where to draw a dashed line.
    """
    series = estimates["series"].unique()
    styles = styles or {name: {"color": PALETTE[index % len(PALETTE)]} for index, name in enumerate(series)}
    by_panel = estimates.groupby("panel", sort=False, observed=True)
    columns = 2 if len(by_panel) in (2, 4) else 3
    figure, axes = panels(len(by_panel), columns=columns, height=3.3 if len(by_panel) < 5 else 2.8)
    lines = {}
    for axis, (title, panel) in zip(axes, by_panel, strict=True):
        for name, line in panel.sort_values("x").groupby("series", observed=True):
            style = styles[name]
            axis.fill_between(line["x"], line["lower"], line["upper"], color=style["color"], alpha=0.12, lw=0)
            [lines[name]] = axis.plot(line["x"], line["estimate"], **{"marker": ".", "ms": 4, **style})
        if reference is not None:
            axis.axhline(reference, color=MUTED, linestyle="--", linewidth=1)
        axis.set_title(wrapped_title(str(title), _TITLE_LETTERS // min(columns, len(axes))))
        axis.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    figure.supxlabel(x_label, fontsize="medium")
    figure.supylabel(y_label, fontsize="medium")
    if named := [name for name in series if name != ""]:
        fitting = int(_LEGEND_LETTERS * figure.get_figwidth()) // (8 + max(len(str(name)) for name in named))
        handles = [lines[name] for name in named]
        figure.legend(handles, named, loc="outside upper center", ncols=min(max(fitting, 1), 6))
    return figure
