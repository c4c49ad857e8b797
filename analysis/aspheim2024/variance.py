"""Figures 1 and S3 of Aspheim et al. (2024): the additive variance as principal components are added."""

import pandas as pd
from component_grids import (
    add_legend,
    draw_truth,
    family_colours,
    first_k_note,
    over_populations,
    trial_panels,
    unstable_note,
    whole_fits,
)
from matplotlib.figure import Figure

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table
from breeding_sim.report.style import MUTED
from breeding_sim.report.wording import with_error

VARIANCE = (
    "The additive variance against the number of components (as Figure 1 of Aspheim et al.): the sample "
    "variance of the breeding values, from fits to all records, as its {mean} with a 95% interval. The "
    "methods without components stand on the right."
)
TABLE = (
    "Means over the populations, unconverged fits included, ± one Monte Carlo standard error. Differences "
    "and ratios are taken within each population."
)
COLUMNS = {
    "variance": "Additive variance",
    "bias": "Less the truth",
    "less_animal": "Less the animal model's",
    "sd": "Posterior sd",
    "recovered": "Share of the heritability",
    "time_ratio": "CPU time ÷ the animal model's",
}
SHARES = (
    "The heritability that the first components recover, as a share of that with the most components, "
    "against their share of the markers' variance (as Figure S3). The rule for the best k assumes the "
    "diagonal."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    every_fit = whole_fits(results).dropna(subset="variance")
    if every_fit["k"].isna().all():
        return []
    every_fit = every_fit.assign(recovered=_recovered(every_fit))
    fits = every_fit[every_fit["engine"] != "bayesr-two-step"]
    grid = fits.dropna(subset="k")
    mean = "mean estimate over the populations" if results.has_populations else "posterior mean"
    variance = VARIANCE.format(mean=mean) + first_k_note(results) + unstable_note(fits)
    shares = SHARES + " Bars are 95% intervals over the populations." * results.has_populations
    blocks: list[Block] = [
        Chart("figure_1", variance, _variances(fits, results)),
        Chart("figure_s3", shares + unstable_note(grid), _shares(grid, results)),
    ]
    if results.has_populations:
        blocks.append(_table(every_fit))
    return [Section("Additive variance", blocks)]


def _recovered(fits: pd.DataFrame) -> pd.Series:
    """Each heritability as a share of its family's with the most components, in the same population."""
    grid = fits.dropna(subset="k").sort_values("k", kind="stable")
    return grid["heritability"] / grid.groupby(["replicate", "trial", "family"])["heritability"].transform(
        "last"
    )


def _table(fits: pd.DataFrame) -> Table:
    animal = fits[["variance", "cpu_seconds"]].where(fits["vanraden"], axis="index")
    animal = (
        animal.groupby([fits["replicate"], fits["trial"]])
        .transform("first")
        .mask(fits["vanraden"], axis="index")
    )
    fits = fits.assign(
        bias=fits["variance"] - fits["true_variance"],
        less_animal=fits["variance"] - animal["variance"],
        time_ratio=fits["cpu_seconds"] / animal["cpu_seconds"],
    )
    means = {column: over_populations(fits, column) for column in COLUMNS}
    rows = means["variance"][["trial", "method", "label", "k"]].assign(
        populations=means["variance"]["datasets"]
    )
    shown = pd.DataFrame({"Trial": rows["trial"], "Method": rows["label"]})
    for column, own in means.items():
        rows[column], rows[f"{column}_se"] = own["mean"], own["se"]
        cells = pd.Series(map(with_error, own["mean"], own["se"]), own.index)
        shown[COLUMNS[column]] = cells.where(own["mean"].notna())
    return Table("variances", TABLE, rows, shown, folded=True)


def _variances(fits: pd.DataFrame, results: StudyResults) -> Figure:
    colours, most = family_colours(results), fits["k"].max()
    means = (
        over_populations(fits, "variance") if results.has_populations else fits.assign(mean=fits["variance"])
    )
    figure, trials = trial_panels(means)
    for axis, trial, rows in trials:
        for family, own in rows.dropna(subset="k").sort_values("k").groupby("family", sort=False):
            axis.plot(own["k"], own["mean"], ".-", color=colours[family], label=family)
            axis.fill_between(own["k"], own["lower"], own["upper"], color=colours[family], alpha=0.15, lw=0)
        for place, fit in enumerate(rows[rows["k"].isna()].itertuples(), start=1):
            beside = most * (1.02 + 0.05 * place)
            axis.vlines(beside, fit.lower, fit.upper, color=colours[fit.family])
            axis.plot(beside, fit.mean, "o", color=colours[fit.family], label=fit.family)
        draw_truth(axis.axhline, fits[fits["trial"] == trial])
        axis.set(xlabel="Principal components, k", ylabel="Additive variance", xlim=(0, None), ylim=(0, None))
    add_legend(figure)
    return figure


def _shares(grid: pd.DataFrame, results: StudyResults) -> Figure:
    colours = family_colours(results)
    figure, trials = trial_panels(over_populations(grid, "recovered"))
    for axis, _, rows in trials:
        axis.axline((0, 0), (1, 1), color=MUTED, linewidth=1)
        for family, own in rows.sort_values("k").groupby("family", sort=False):
            axis.plot(own["share"], own["mean"], "o-", color=colours[family], label=family)
            axis.vlines(own["share"], own["lower"], own["upper"], color=colours[family])
        axis.set(xlabel="Share of the markers' variance", ylabel="Share of the heritability")
    add_legend(figure)
    return figure
