"""Figures 1 and S3 of Aspheim et al. (2024): the additive variance as principal components are added."""

import pandas as pd
from component_grids import add_legend, family_colours, trial_panels, unstable_note, whole_fits
from matplotlib.figure import Figure

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.style import INK, MUTED

VARIANCE = (
    "The additive variance against the number of components (as Figure 1 of Aspheim et al.): the posterior "
    "mean and 95% interval of the sample variance of the breeding values, from fits to all records. The "
    "methods without components stand on the right."
)
SHARES = (
    "The heritability that the first components recover, as a share of that with the most components, "
    "against their share of the markers' variance (as Figure S3). The rule for the best k assumes the "
    "diagonal."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    fits = whole_fits(results).dropna(subset="variance")
    fits = fits[fits["engine"] != "bayesr-two-step"]
    grid = fits.dropna(subset="k")
    if grid.empty:
        return []
    charts = [
        Chart("figure_1", VARIANCE + unstable_note(fits), _variances(fits, results)),
        Chart("figure_s3", SHARES + unstable_note(grid), _shares(grid, results)),
    ]
    return [Section("Additive variance", charts)]


def _variances(fits: pd.DataFrame, results: StudyResults) -> Figure:
    colours, most = family_colours(results), fits["k"].max()
    truths = results.folded.true_variances if results.folded else {}
    figure, trials = trial_panels(fits)
    for axis, trial, rows in trials:
        for family, own in rows.dropna(subset="k").sort_values("k").groupby("family", sort=False):
            axis.plot(own["k"], own["variance"], ".-", color=colours[family], label=family)
            axis.fill_between(own["k"], own["lower"], own["upper"], color=colours[family], alpha=0.15, lw=0)
        for place, fit in enumerate(rows[rows["k"].isna()].itertuples(), start=1):
            beside = most * (1.02 + 0.05 * place)
            axis.vlines(beside, fit.lower, fit.upper, color=colours[fit.family])
            axis.plot(beside, fit.variance, "o", color=colours[fit.family], label=fit.family)
        if trial in truths:
            axis.axhline(truths[trial], color=INK, linestyle="--", linewidth=1, label="True value")
        axis.set(xlabel="Principal components, k", ylabel="Additive variance", xlim=(0, None), ylim=(0, None))
    add_legend(figure)
    return figure


def _shares(grid: pd.DataFrame, results: StudyResults) -> Figure:
    colours = family_colours(results)
    figure, trials = trial_panels(grid)
    for axis, _, rows in trials:
        axis.axline((0, 0), (1, 1), color=MUTED, linewidth=1)
        for family, own in rows.sort_values("k").groupby("family", sort=False):
            recovered = own["heritability"] / own["heritability"].iloc[-1]
            axis.plot(own["share"], recovered, "o-", color=colours[family], label=family)
        axis.set(xlabel="Share of the markers' variance", ylabel="Share of the heritability")
    add_legend(figure)
    return figure
