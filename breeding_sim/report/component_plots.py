"""What the figures over numbers of principal components share."""

from collections.abc import Iterator, Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from breeding_sim.report.component_grids import family_of
from breeding_sim.report.results import StudyResults
from breeding_sim.report.style import INK, MUTED, PALETTE, panels


def family_colours(results: StudyResults) -> dict[str, str]:
    methods = [*results.methods, *(results.folded.whole_methods if results.folded else ())]
    return dict(zip(dict.fromkeys(map(family_of, methods)), cycle([*PALETTE, MUTED]), strict=False))


def trial_panels(rows: pd.DataFrame) -> tuple[Figure, Iterator[tuple[Axes, str, pd.DataFrame]]]:
    """A figure, and each trial's titled axes, name and rows."""
    trials = rows.groupby("trial", sort=False)
    figure, axes = panels(len(trials), columns=2, height=3.8)
    for axis, (trial, _) in zip(axes, trials, strict=True):
        axis.set_title(str(trial))
    return figure, ((axis, str(trial), own) for axis, (trial, own) in zip(axes, trials, strict=True))


def add_legend(figure: Figure) -> None:
    """One below all the panels, with each label once."""
    entries = {
        label: handle
        for axis in figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=3)


def draw_boxes(
    axis: Axes, values: Mapping[float, pd.Series], *, width: float, colour: str, label: str | None = None
) -> None:
    """A box at each position."""
    axis.boxplot(
        [np.asarray(one.dropna()) for one in values.values()],
        positions=list(values),
        widths=width,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": colour, "edgecolor": INK, "linewidth": 0.8},
        medianprops={"color": INK},
        flierprops={"markersize": 2.5},
        label=label,
    )
