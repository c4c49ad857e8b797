"""Figure 6 of Hem et al. (2021): how well each method predicts held-out phenotypes, trial by trial."""

from fold_boxes import TRIALS_PER_FIGURE, box_grid, stable_folds

from breeding_sim.report.facets import folded_if_many, in_pages
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section

METRICS = {"corrected_correlation": "Correlation (higher is better)", "crps": "CRPS (lower is better)"}
CAPTION = (
    "Prediction of held-out phenotypes (as Figure 6 of Hem et al.). Boxes span the stable folds of all "
    "repeats. Most of that spread is the luck of the folds, which the pairwise comparisons remove."
)


def sections(results: StudyResults) -> list[Section]:
    points = stable_folds(results, METRICS).rename(columns={"metric": "row", "trial": "column"})
    charts = [
        Chart(name, CAPTION, box_grid(page, model_colours(results)))
        for name, page in in_pages(points, "column", "prediction", TRIALS_PER_FIGURE)
    ]
    return [Section("Predicting phenotypes", folded_if_many(charts))]
