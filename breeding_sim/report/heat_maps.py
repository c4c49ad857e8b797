"""Tables of numbers as colours."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from breeding_sim.report.style import INK, panels


def heat_maps(cells: pd.DataFrame, *, centre: float | None = None) -> Figure:
    """Colour the `value` of each `row` and `column` of `cells`, with a scale for each `panel`.

    Rows and columns are in the order of the frame, or of their categories. Values above `centre` are blue and
    those below it red. An optional column `resolved` puts dots on cells. Cells without a value are grey.
    """
    rows, columns = (_in_order(cells[name]) for name in ("row", "column"))
    titles = _in_order(cells["panel"])
    height = 2.4 + 0.16 * len(rows)
    figure, axes = panels(len(titles), columns=4 if len(titles) == 4 else 3, height=height, share_y=True)
    for axis, title in zip(axes, titles, strict=True):
        panel = cells[cells["panel"] == title]
        y, x = rows.get_indexer(panel["row"]), columns.get_indexer(panel["column"])
        values = np.full((len(rows), len(columns)), np.nan)
        values[y, x] = panel["value"]
        # Saturating the extremes keeps one poor method from washing out the rest.
        if centre is None:
            colours, limits = "crest", panel["value"].quantile([0.1, 0.9]).tolist()
        else:
            reach = (panel["value"] - centre).abs().quantile(0.75) or 1.0
            colours, limits = "vlag_r", [centre - reach, centre + reach]
        palette = sns.color_palette(colours, as_cmap=True)
        mesh = axis.pcolormesh(values, cmap=palette, vmin=limits[0], vmax=limits[1], ec="white", lw=0.3)
        figure.colorbar(mesh, location="bottom", extend="both", shrink=0.85, pad=0.04, ticks=MaxNLocator(3))
        if "resolved" in panel:
            dots = panel["resolved"].to_numpy(bool)
            axis.scatter(x[dots] + 0.5, y[dots] + 0.5, 14, color=INK, edgecolors="white", linewidths=0.5)
        axis.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90, fontsize=8)
        axis.set_yticks(np.arange(len(rows)) + 0.5, rows, fontsize=8)
        axis.set(title=title, ylim=(len(rows), 0), facecolor="#dfe3e0")
        axis.spines[:].set_visible(False)
        axis.grid(False)
    return figure


def _in_order(names: pd.Series) -> pd.Index:
    return pd.Index(list((names.sort_values() if names.dtype == "category" else names).unique()))
