"""The look shared by all figures."""

import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure

INK = "#22302b"
MUTED = "#7b8580"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9")
PAGE_WIDTH = 10.0  # inches


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw and save figures inside this block."""
    settings: dict[Any, Any] = {
        "axes.axisbelow": True,
        "axes.edgecolor": "#c9cfcb",
        "axes.facecolor": "white",
        "axes.formatter.useoffset": False,
        "axes.grid": True,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10.5,
        "axes.titleweight": "bold",
        "axes.titley": 1.0,  # finding room for each title is slow, and no figure has ticks on top
        "figure.constrained_layout.h_pad": 0.08,
        "figure.constrained_layout.w_pad": 0.08,
        "figure.facecolor": "white",
        "font.family": "sans-serif",
        # Layout measures the first, which Matplotlib ships. Few fonts that a reader has instead are wider.
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "font.size": 9.5,
        "grid.color": "#eaedeb",
        "legend.frameon": False,
        "lines.solid_capstyle": "round",
        "patch.edgecolor": "white",
        "patch.force_edgecolor": True,
        "svg.fonttype": "none",  # text stays text, so the reader's fonts supply any script
        "svg.hashsalt": "breeding-sim",  # the same figure gives the same bytes
        "text.parse_math": False,  # a dollar in a user's label is a dollar
        "xtick.bottom": False,
        "ytick.left": False,
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    }
    with mpl.rc_context(settings):
        yield


def panels(
    count: int, *, columns: int, height: float, share_x: bool = False, share_y: bool = False
) -> tuple[Figure, np.ndarray]:
    """A figure and its `count` axes, in rows of at most `columns`, each row `height` inches high."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = PAGE_WIDTH if columns > 1 else 0.65 * PAGE_WIDTH
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    axes = figure.subplots(rows, columns, sharex=share_x, sharey=share_y, squeeze=False).ravel()
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def wrapped_title(title: str, letters: int) -> str:
    """In lines of at most so many letters. A remark in brackets then gets a line of its own."""
    parts = (title.replace(" (", "\n(", 1) if len(title) > letters else title).splitlines()
    return "\n".join(textwrap.fill(part, letters) for part in parts)
