"""The true variances in the wheat programme's advanced trial, which the methods estimate."""

import pandas as pd

from breeding_sim.report.facets import MOST_GROUPS_DRAWN, folded_if_many
from breeding_sim.report.programmes.distinct import distinct_courses
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import in_prose, intervals_note
from breeding_sim.report.years import means_by_year

LINES = pd.DataFrame(
    [
        ("ayt_var_g", "Genetic and additive", "Genetic"),
        ("ayt_var_a", "Genetic and additive", "Additive"),
        ("ayt_var_d", "Non-additive", "Dominance"),
        ("ayt_var_x", "Non-additive", "Epistasis"),
    ],
    columns=["statistic", "panel", "series"],
)


def sections(results: StudyResults) -> list[Section]:
    courses = [one for one in distinct_courses(results) if set(LINES["statistic"]) <= set(one.years)]
    charts = []
    for course in courses[:MOST_GROUPS_DRAWN]:
        means = means_by_year(course.years[LINES["statistic"]])
        points = LINES.merge(means).rename(columns={"year": "x", "mean": "estimate"})
        number = results.scenario_names.index(course.scenarios[0]) + 1
        suffix, title = (f"_{number}", f"{in_prose(course.scenarios, 2)}. ") if len(courses) > 1 else ("", "")
        caption = (
            f"{title}The true variances in the advanced yield trial. {intervals_note(means['se'], 'Bands')}"
        )
        charts.append(Chart(f"programme_variances{suffix}", caption, trend_plot(points, x_label="Year")))
    return [Section("The advanced trial's variances", folded_if_many(charts))]
