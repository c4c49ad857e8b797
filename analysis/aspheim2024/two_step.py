"""Figure S1 of Aspheim et al. (2024): BayesR in two steps, with either response."""

import numpy as np
import seaborn as sns
from component_grids import (
    add_legend,
    box_values,
    boxes_note,
    draw_boxes,
    draw_truth,
    family_colours,
    fold_scores,
    unstable_note,
    whole_fits,
)

from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.style import panels

CAPTION = (
    "Two-step BayesR (as Figure S1 of Aspheim et al.): accuracy in the folds, and {variances} "
    "from all records. Without repeated records both responses are the residual, and only "
    "the chains differ."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    scores = fold_scores(results).query("engine == 'bayesr-two-step'")
    if scores.empty:
        return []
    colours, whole, trials = family_colours(results), whole_fits(results), scores.groupby("trial", sort=False)
    figure, axes = panels(2 * len(trials), columns=2, height=3.2)
    for (left, right), (trial, rows) in zip(axes.reshape(-1, 2), trials, strict=True):
        for place, (family, own) in enumerate(rows.groupby("family", sort=False)):
            values = box_values(own, "correlation", results).stack()
            draw_boxes(left, {place: values}, width=0.5, colour=colours[family], label=family)
        fits = whole[whole["trial"] == trial]
        for family, own in fits[fits["engine"] == "bayesr-two-step"].groupby("family", sort=False):
            drawn = own["variance"] if results.has_populations else np.concatenate(own["trace"].iloc[0])
            sns.kdeplot(
                x=drawn, color=colours[family], fill=True, cut=0, label=family, warn_singular=False, ax=right
            )
        for family, variances in fits[fits["vanraden"].astype(bool)].groupby("family")["variance"]:
            right.axvline(variances.mean(), color=colours[family], label=family)
        draw_truth(right.axvline, fits)
        left.set(title=trial, ylabel="Accuracy (correlation)", xticks=[])
        right.set(title=trial, xlabel="Additive variance", xlim=(0, None))
    add_legend(figure)
    spread = "the populations' estimates" if results.has_populations else "the posterior"
    caption = CAPTION.format(variances=f"{spread} of the additive variance") + boxes_note(results)
    return [Section("BayesR in two steps", [Chart("figure_s1", caption + unstable_note(scores), figure)])]
