"""Estimates with their intervals, along the levels of an axis."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from breeding_sim.report.style import PAGE_WIDTH, panels, wrapped_title

_CHARACTERS_PER_INCH = 11


def level_plot(
    estimates: pd.DataFrame,
    levels: Sequence[str],
    *,
    x_label: str,
    y_label: str = "",
    styles: Mapping[str, Mapping[str, Any]],
) -> Figure:
    """Lines with their intervals at evenly spaced levels, in panels.

    Args:
        estimates: The columns `estimate`, `lower` and `upper` at each `level`, for each `series` and `panel`.
        levels: The levels, from left to right.
        x_label: The label of the horizontal axis.
        y_label: With one, the panels are of one quantity, and share its scale.
        styles: matplotlib's line options, with `color`, by series. It also gives their order.
    """
    series = [name for name in styles if name in set(estimates["series"])]
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * min(0.5 / len(series), 0.016 * len(levels))
    by_panel = estimates.groupby("panel", sort=False, observed=True)
    columns = _columns(len(by_panel), len(levels))
    room = int(_CHARACTERS_PER_INCH * PAGE_WIDTH / max(columns, 1.5))
    longest = max(map(len, levels))
    slanted = (longest + 1) * len(levels) > room
    rows = math.ceil(len(by_panel) / columns)
    height = (2.9 if rows < 3 else 2.1) + (0.9 + 0.05 * longest * slanted) / rows
    figure, axes = panels(len(by_panel), columns=columns, height=height, share_y=bool(y_label))
    lines = {}
    for place, (axis, (title, panel)) in enumerate(zip(axes, by_panel, strict=True)):
        for name, points in panel.groupby("series", observed=True):
            line = points.set_index("level").reindex(levels)
            x = np.arange(len(levels)) + offsets[series.index(name)]
            axis.vlines(
                x, line["lower"], line["upper"], color=styles[name]["color"], linewidth=0.8, alpha=0.7
            )
            [lines[name]] = axis.plot(x, line["estimate"], **{"ms": 4, "linewidth": 1.3, **styles[name]})
        axis.set_xticks(range(len(levels)), levels, **({"rotation": 45, "ha": "right"} if slanted else {}))
        axis.tick_params(labelbottom=place >= len(axes) - columns)
        axis.set_xlim(-0.5, len(levels) - 0.5)
        # A long title names a level of each other axis.
        text = str(title) if len(str(title)) <= room - 3 else str(title).replace(", ", "\n")
        axis.set_title(wrapped_title(text, room - 3), fontsize="medium")
    figure.supxlabel(x_label, fontsize="medium")
    figure.supylabel(y_label, fontsize="medium")
    figure.legend(
        [lines[name] for name in series], series, loc="outside upper center", ncols=6 if columns > 1 else 3
    )
    return figure


def _columns(count: int, levels: int) -> int:
    most = 1 if levels > 24 else 2 if levels > 12 else 3 if levels > 5 else 4
    rows = math.ceil(count / most)
    return math.ceil(count / rows)  # so that the rows are evenly filled
