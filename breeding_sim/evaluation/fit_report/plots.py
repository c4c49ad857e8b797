"""The figures of a genetic evaluation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import ndtri

from breeding_sim.arrays import Floats
from breeding_sim.model.distributions import Sample
from breeding_sim.report.style import INK, MUTED, PAGE_WIDTH, PALETTE, panels

_LONGEST_LABEL = 24
_DIVERGING = "RdBu"
_NO_VALUE = "#b4bab6"
_REFERENCE = "#c9cfcb"


def shortlist_plot(shortlists: Mapping[str, pd.DataFrame], purposes: Mapping[str, str], trait: str) -> Figure:
    """For each kind of value, the best rows of the table of values with their intervals."""
    longest = max(map(len, shortlists.values()))
    figure, axes = panels(len(shortlists), columns=2, height=1 + 0.24 * longest, share_x=True)
    for axis, colour, (effect, rows) in zip(axes, PALETTE, shortlists.items(), strict=False):
        places = np.arange(len(rows))
        axis.axvline(0, color=MUTED, linewidth=1)
        axis.hlines(places, rows[f"{effect}_lower"], rows[f"{effect}_upper"], color=colour, alpha=0.6)
        axis.plot(rows[effect], places, "o", color=colour)
        axis.set_yticks(places, [_shortened(name) for name in rows["id"]])
        axis.set(title=purposes[effect].capitalize(), ylim=(longest - 0.4, -0.6))
        axis.set_xlabel(f"{effect.capitalize()} value of {_shortened(trait)}")
    return figure


def learning_plot(proportions: Mapping[str, tuple[Floats, Sample]]) -> Figure:
    """By the name of each proportion, draws from its prior and its posterior."""
    figure, axes = panels(len(proportions), columns=3, height=2.4)
    edges = np.linspace(0, 1, 51)
    for axis, (name, (prior, posterior)) in zip(axes, proportions.items(), strict=True):
        before = np.histogram(prior, edges, density=True)[0]
        after = np.histogram(posterior.points, edges, weights=posterior.weights, density=True)[0]
        axis.stairs(after, edges, fill=True, color=PALETTE[0], alpha=0.55, label="Posterior")
        axis.stairs(before, edges, color=INK, linewidth=1.2, label="Prior")
        axis.set(title=name, xlim=(0, 1), yticks=[])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def residual_plot(residuals: pd.DataFrame) -> Figure:
    figure, (against_fitted, against_normal) = panels(2, columns=2, height=3.2, share_y=True)
    count, standardised = len(residuals), residuals["standardised"]
    dots = {"s": 16 if count < 300 else 6, "alpha": 0.6, "linewidths": 0, "rasterized": count > 300}
    against_fitted.axhline(0, color=MUTED, linewidth=1)
    against_fitted.scatter(residuals["fitted"], standardised, **dots)
    against_fitted.set(xlabel="Fitted value", ylabel="Standardised residual")
    against_normal.axline((0, 0), slope=1, color=MUTED, linewidth=1)
    against_normal.scatter(ndtri((np.arange(count) + 0.5) / count), np.sort(standardised), **dots)
    against_normal.set(xlabel="Expected if residuals are normal")
    return figure


def profile_plot(values: pd.DataFrame, trait: str) -> Figure:
    """From individuals × environments."""
    figure, (axis,) = panels(1, columns=1, height=3.8)
    figure.set_figwidth(PAGE_WIDTH)
    axis.axhline(0, color=MUTED, linewidth=1)
    lines = axis.plot(values.to_numpy().T, "o-", markersize=4)
    axis.set_xticks(range(values.shape[1]), map(_shortened, values), rotation=90 * (values.shape[1] > 8))
    axis.set_ylabel(f"Genetic value of {_shortened(trait)}")
    figure.legend(lines, map(_shortened, values.index), loc="outside right upper")
    return figure


def correlation_plot(correlations: pd.DataFrame) -> Figure:
    """A matrix for each term."""
    import seaborn as sns  # slow to import, and most reports do without

    terms = correlations.groupby("term", sort=False)
    figure, axes = panels(len(terms), columns=2, height=4.2)
    for axis, (term, rows) in zip(axes, terms, strict=True):
        names = pd.Index(pd.unique(rows[["first", "second"]].to_numpy().ravel()))
        first, second = names.get_indexer(rows["first"]), names.get_indexer(rows["second"])
        matrix = np.where(np.eye(len(names)), 1, np.nan)
        matrix[first, second] = matrix[second, first] = rows["estimate"]
        labels = list(map(_shortened, names))
        sns.heatmap(
            pd.DataFrame(matrix, labels, labels),
            ax=axis,
            vmin=-1,
            vmax=1,
            cmap=_DIVERGING,
            annot=len(names) <= 8,
            fmt="z.2f",
            square=True,
            cbar=len(names) > 8,
        )
        axis.set(title=_shortened(term), facecolor=_NO_VALUE)
        axis.grid(False)
    return figure


def field_plot(fields: Mapping[str, pd.DataFrame]) -> Figure:
    """By the name of each field, its rows of the table of residuals."""
    figure, axes = panels(2 * len(fields), columns=2, height=3.2)
    for pair, (name, plots) in zip(axes.reshape(-1, 2), fields.items(), strict=True):
        row, column = plots["row"].to_numpy(), plots["column"].to_numpy()
        reach = plots[["field", "residual"]].abs().max(axis=None) or 1
        for axis, (part, title) in zip(
            pair, {"field": "Trend", "residual": "Residuals"}.items(), strict=True
        ):
            grid = np.full((row.max(), column.max()), np.nan)
            grid[row - 1, column - 1] = plots[part]
            extent = (0.5, column.max() + 0.5, row.max() + 0.5, 0.5)
            image = axis.imshow(
                grid, _DIVERGING, vmin=-reach, vmax=reach, extent=extent, aspect="auto", interpolation="none"
            )
            axis.set(title=f"{title}: {_shortened(name)}" if name else title, xlabel="Column", ylabel="Row")
            axis.set_facecolor(_NO_VALUE)
            axis.grid(False)
            for side in (axis.xaxis, axis.yaxis):
                side.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        figure.colorbar(image, ax=pair)
    return figure


def trace_plot(traces: Mapping[str, Floats]) -> Figure:
    """By the name of each quantity, its chains × draws."""
    figure, axes = panels(len(traces), columns=2, height=1.9)
    for axis, (name, chains) in zip(axes, traces.items(), strict=True):
        axis.set_prop_cycle(color=PALETTE)
        axis.plot(chains.T, linewidth=0.6, alpha=0.7, rasterized=True)
        axis.set(title=_shortened(name), xlim=(0, chains.shape[1] - 1))
    figure.supxlabel("Draw, after the warm-up and thinning", fontsize="medium")
    return figure


def inclusion_plot(probabilities: Floats) -> Figure:
    figure, (axis,) = panels(1, columns=1, height=2.6)
    axis.scatter(np.arange(len(probabilities)) + 1, probabilities, s=6, linewidths=0, rasterized=True)
    axis.set(xlabel="Marker, in the order of the genotype file", ylabel="Inclusion probability")
    axis.set_ylim(-0.02, 1.02)
    return figure


def chromosome_plot(rows: pd.DataFrame) -> Figure:
    """From the table of chromosomes."""
    places, names = np.arange(len(rows)), list(map(_shortened, rows["chromosome"]))
    upright = max(map(len, names)) * len(names) > 110
    figure, (axis,) = panels(1, columns=1, height=3.6 + 0.08 * max(map(len, names)) * upright)
    figure.set_figwidth(PAGE_WIDTH)
    bars = axis.bar(places, rows["marker_share"], color=_REFERENCE, linewidth=0)
    axis.vlines(places, rows["lower"], rows["upper"], color=PALETTE[0])
    [dots] = axis.plot(places, rows["share"], "o", color=PALETTE[0], markersize=5)
    axis.set_xticks(places, names, rotation=90 * upright)
    axis.set(xlabel="Chromosome", ylabel="Share", xlim=(-0.7, len(rows) - 0.3), ylim=(0, None))
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    axis.grid(False, axis="x")
    labels = ["Of the additive variance", "Of the markers' variance"]
    figure.legend([dots, bars], labels, loc="outside upper right", ncols=2)
    return figure


def _shortened(label: str) -> str:
    """Ids often differ only at their ends, so the middle gives way."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
