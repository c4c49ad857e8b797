"""What priors say about each proportion of variance, and about each standard deviation."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import logit

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.component_prior import ComponentPrior
from breeding_sim.model.priors.splits import Proportion
from breeding_sim.model.priors.tree_prior import Partition, TreePrior
from breeding_sim.report.style import INK, PAGE_WIDTH, PALETTE, panels
from breeding_sim.report.tree_plot import branch_name

_SHARES = np.linspace(0.001, 0.999, 500)


def proportion_name(partition: Partition, prior: TreePrior) -> str:
    """Such as `genetic / phenotypic`."""
    branches = (partition.first, partition.first + partition.second)
    names = [branch_name(branch, prior.names) for branch in branches]
    return " / ".join(f"({name})" if " + " in name else name for name in names)


def proportion_density(proportion: Proportion, shares: Floats) -> Floats:
    """On the scale of the proportion itself."""
    return np.exp(proportion.log_density(logit(shares))) / (shares * (1 - shares))


def draw_proportion(axis: Axes, proportion: Proportion) -> None:
    """The density, with a dashed line at the median. Spikes at the ends run off the top."""
    density = proportion_density(proportion, _SHARES)
    axis.fill_between(_SHARES, density, color=PALETTE[0], alpha=0.2, linewidth=0)
    axis.plot(_SHARES, density, color=PALETTE[0])
    axis.axvline(proportion.median, color=INK, linestyle="--", linewidth=1)
    inner = (np.abs(_SHARES - 0.5) < 0.47) | (np.abs(_SHARES - proportion.median) < 0.01)
    axis.set(xlim=(0, 1), ylim=(0, 1.35 * density[inner].max()))


def proportions_plot(priors: Mapping[str, TreePrior]) -> Figure:
    """A row for each prior, by its label, and a panel for each of its proportions."""
    columns = max(len(prior.partitions) for prior in priors.values())
    size = (min(3.6 * columns, PAGE_WIDTH), 1.7 * len(priors) + 0.3)
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(len(priors), columns)
    for row, (label, prior) in enumerate(priors.items()):
        for column, partition in enumerate(prior.partitions):
            axis = figure.add_subplot(grid[row, column])
            draw_proportion(axis, partition.proportion)
            axis.set_title(proportion_name(partition, prior), fontsize="medium", weight="normal")
            axis.set_ylabel("" if column else label, weight="bold")
    figure.supxlabel("Proportion of variance", fontsize="medium")
    return figure


def proportions_table(priors: Mapping[str, TreePrior]) -> pd.DataFrame:
    """Quantiles of each proportion, and the mass of the spike near one."""
    rows = [
        (
            label,
            proportion_name(partition, prior),
            *partition.proportion.quantile(np.array([0.1, 0.5, 0.9])),
            1 - partition.proportion.cdf(logit(np.array([0.99])))[0],
        )
        for label, prior in priors.items()
        for partition in prior.partitions
    ]
    return pd.DataFrame(rows, columns=["method", "proportion", "q10", "median", "q90", "above_0.99"])


def components_plot(priors: Mapping[str, ComponentPrior]) -> Figure:
    """A panel for each prior, with the chance that each standard deviation exceeds a value."""
    figure, axes = panels(len(priors), columns=3, height=2.3, share_y=True)
    terms = list(dict.fromkeys(name for prior in priors.values() for name in prior.names))
    colours = dict(zip(terms, cycle(PALETTE)))
    lines = {}
    for axis, (label, prior) in zip(axes, priors.items(), strict=True):
        sd = np.linspace(0, 4 / prior.rates.min(), 200)
        # Different dashes keep equal priors visible on top of each other.
        for name, rate in zip(prior.names, prior.rates, strict=True):
            dashes = (None, None) if name == prior.names[0] else (2, 1.5 * terms.index(name))
            [lines[name]] = axis.plot(sd, np.exp(-rate * sd), color=colours[name], dashes=dashes)
        axis.set(title=label, xlim=(0, sd[-1]), ylim=(0, 1))
    figure.supxlabel("Standard deviation", fontsize="medium")
    figure.supylabel("Chance of exceeding it", fontsize="medium")
    figure.legend(lines.values(), lines, loc="outside upper right", ncols=len(lines))
    return figure
