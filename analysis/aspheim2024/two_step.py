"""Figure S1 of Aspheim et al. (2024): BayesR in two steps, with either response."""

import seaborn as sns
from component_grids import add_legend, draw_boxes, family_colours, fold_scores, unstable_note, whole_fits

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.style import INK, panels

CAPTION = (
    "Two-step BayesR (as Figure S1 of Aspheim et al.): accuracy in the folds, and the posterior of the "
    "additive variance from all records. Without repeated records both responses are the residual, and only "
    "the chains differ."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    scores = fold_scores(results).query("engine == 'bayesr-two-step'")
    if scores.empty:
        return []
    colours, whole, trials = family_colours(results), whole_fits(results), scores.groupby("trial", sort=False)
    two_step = whole.query("engine == 'bayesr-two-step'")
    truths = results.folded.true_variances if results.folded else {}
    figure, axes = panels(2 * len(trials), columns=2, height=3.2)
    for (left, right), (trial, rows) in zip(axes.reshape(-1, 2), trials, strict=True):
        for place, (family, values) in enumerate(rows.groupby("family", sort=False)["correlation"]):
            draw_boxes(left, {place: values}, width=0.5, colour=colours[family], label=family)
        for fit in two_step[two_step["trial"] == trial].itertuples():
            draws = [draw for chain in fit.trace for draw in chain]
            sns.kdeplot(x=draws, color=colours[fit.family], fill=True, cut=0, label=fit.family, ax=right)
        for fit in whole[whole["vanraden"] & (whole["trial"] == trial)].itertuples():
            right.axvline(fit.variance, color=colours[fit.family], label=fit.family)
        if trial in truths:
            right.axvline(truths[trial], color=INK, linestyle="--", linewidth=1, label="True value")
        left.set(title=trial, ylabel="Accuracy (correlation)", xticks=[])
        right.set(title=trial, xlabel="Additive variance", xlim=(0, None))
    add_legend(figure)
    return [Section("BayesR in two steps", [Chart("figure_s1", CAPTION + unstable_note(scores), figure)])]
