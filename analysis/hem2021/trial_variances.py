"""Figure 7 of Hem et al. (2021): the variances that each method estimates, trial by trial."""

from fold_boxes import TRIALS_PER_FIGURE, box_grid, stable_folds

from breeding_sim.report.facets import folded_if_many, in_pages
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section, Table

TERMS = {f"variance_{term}": term.capitalize() for term in ("additive", "dominance", "epistasis", "residual")}
CAPTION = (
    "Posterior median variances, or likelihood estimates (as Figure 7 of Hem et al.). Boxes span the "
    "training sets of all stable folds. These are the model's parameters, which need not equal the variances "
    "among the individuals' values."
)


def sections(results: StudyResults) -> list[Section]:
    points = stable_folds(results, TERMS)
    if points.empty:
        return []
    charts = [
        Chart(name, CAPTION, box_grid(page, model_colours(results), from_zero=True))
        for name, page in in_pages(
            points.rename(columns={"trial": "row", "metric": "column"}), "row", "variances", TRIALS_PER_FIGURE
        )
    ]
    medians = points.pivot_table("value", ["trial", "method"], "metric", "median", sort=False).reset_index()
    table = Table("variances", "The medians over the folds.", medians, folded=True)
    return [Section("Estimated variances", [*folded_if_many(charts), table])]
