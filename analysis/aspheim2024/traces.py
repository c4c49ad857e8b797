"""Figures S2 and S5 of Aspheim et al. (2024): BayesR's chains."""

import pandas as pd
from component_grids import whole_fits
from matplotlib.figure import Figure

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.style import panels

FIGURES = {"bayesr-two-step": ("S2", "two steps"), "bayesr": ("S5", "one step")}
CAPTION = (
    "BayesR in {steps} (as Figure {number} of Aspheim et al.): the additive variance in each chain after "
    "warm-up, fitted to all records. R-hat and the effective draws are the worst over all the variances."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    fits = whole_fits(results).query("replicate == 1")
    caption = CAPTION + " These are the first population's." * results.has_populations
    charts = [
        Chart(f"figure_{number.lower()}", caption.format(steps=steps, number=number), _traces(rows))
        for engine, (number, steps) in FIGURES.items()
        if len(rows := fits[fits["engine"] == engine])
    ]
    return [Section("BayesR's chains", charts)]


def _traces(fits: pd.DataFrame) -> Figure:
    figure, axes = panels(len(fits), columns=2, height=2.6)
    for axis, fit in zip(axes, fits.itertuples(), strict=True):
        for chain in fit.trace:
            axis.plot(chain, linewidth=0.5, alpha=0.8)
        verdict = f"{fit.status.replace('_', ' ')}: R-hat {fit.r_hat:.2f}, {fit.ess_bulk:.0f} effective draws"
        axis.set(title=f"{fit.trial}, {fit.label}\n{verdict}", xlabel="Kept draw", ylabel="Additive variance")
    return figure
