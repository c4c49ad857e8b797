"""Figure 4 of Aspheim et al. (2024): CPU time by number of components."""

from component_grids import (
    add_legend,
    family_colours,
    first_k_note,
    over_populations,
    trial_panels,
    unstable_note,
    whole_fits,
)
from matplotlib.ticker import LogLocator

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.style import MUTED

CAPTION = (
    "CPU time of one fit to all records, on one core (as Figure 4 of Aspheim et al.). The relationship "
    "matrix and the decomposition are made once beforehand, and are not counted. BayesR's time is that of "
    "the chains that the study asks for."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    fits = whole_fits(results)
    fits = fits[fits["engine"] != "bayesr-two-step"]
    if fits["k"].isna().all():
        return []
    colours = family_colours(results)
    figure, trials = trial_panels(over_populations(fits, "cpu_seconds"))
    for axis, _, rows in trials:
        for family, own in rows.dropna(subset="k").sort_values("k").groupby("family", sort=False):
            axis.plot(own["k"], own["mean"], ".-", color=colours[family], label=family)
        for fit in rows[rows["k"].isna()].itertuples():
            axis.axhline(fit.mean, color=colours[fit.family], label=fit.family)
        for best in rows.loc[rows["best"], "k"].unique():
            axis.axvline(best, color=MUTED, linestyle=":", label="Best k, by the paper's rule")
        axis.set(xlabel="Principal components, k", ylabel="CPU seconds", yscale="log", xlim=(0, None))
        # The report's style leaves Matplotlib's own labels of a log scale as raw TeX.
        axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.yaxis.set_major_formatter("{x:g}")
        axis.tick_params(axis="y", which="minor", labelleft=False)
    add_legend(figure)
    caption = CAPTION + " Times are means over the populations." * results.has_populations
    caption += first_k_note(results) + unstable_note(fits)
    return [Section("CPU time", [Chart("figure_4", caption, figure)])]
