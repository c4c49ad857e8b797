"""The simulated programme's genetic gain, and the variance that it uses up."""

import pandas as pd

from breeding_sim.report.facets import MOST_GROUPS_DRAWN, folded_if_many
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section, Table, Text
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import in_prose, intervals_note
from breeding_sim.report.years import means_by_year, stage_columns, years_by_scenario

INTRODUCTION = "The methods that are scored take no part in the programme, so these trends hold for them all."
CAPTIONS = {
    "gain": "Genetic gain and genetic variance at each stage.",
    "variances": "The true variances in the advanced yield trial.",
}
TRIAL_VARIANCES = {
    "ayt_var_g": ("Genetic and additive", "Genetic"),
    "ayt_var_a": ("Genetic and additive", "Additive"),
    "ayt_var_d": ("Non-additive", "Dominance"),
    "ayt_var_x": ("Non-additive", "Epistasis"),
}


def sections(results: StudyResults) -> list[Section]:
    means, charts, distinct = {}, [], {}
    scenarios = years_by_scenario(results)
    for scenario, years in scenarios.items():
        # Scenarios that differ only in their methods have the same programmes.
        twin = next((first for first in distinct if scenarios[first].equals(years)), scenario)
        distinct.setdefault(twin, []).append(scenario)
        statistics = list(dict.fromkeys(name for lines in lines_of(years).values() for name in lines))
        means[scenario] = means[twin] if twin != scenario else means_by_year(years[statistics])
    if not means:
        return []
    for scenario, twins in list(distinct.items())[:MOST_GROUPS_DRAWN]:
        rows, number = means[scenario], results.scenario_names.index(scenario) + 1
        bands = intervals_note(rows["se"], "Bands")
        for name, lines in lines_of(scenarios[scenario]).items():
            places = pd.DataFrame(lines, index=["panel", "series"]).T.reset_index(names="statistic")
            points = places.merge(rows).rename(columns={"year": "x", "mean": "estimate"})
            file, title = (f"{name}_{number}", f"{in_prose(twins, 2)}. ") if len(distinct) > 1 else (name, "")
            caption = f"{title}{CAPTIONS[name]} {bands}"
            charts.append(Chart(f"programme_{file}", caption, trend_plot(points, x_label="Year")))
    rest = f" The first {MOST_GROUPS_DRAWN} programmes are drawn; the table has all {len(distinct)}."
    table = pd.concat(means, names=["scenario"]).reset_index("scenario")
    blocks = [
        Text(INTRODUCTION + rest * (len(distinct) > MOST_GROUPS_DRAWN)),
        *folded_if_many(charts),
        Table("programme", "The means by year, with their standard errors.", table, folded=True),
    ]
    return [Section("The breeding programme", blocks)]


def lines_of(years: pd.DataFrame) -> dict[str, dict[str, tuple[str, str]]]:
    """For each figure that these statistics allow, each statistic's panel and line."""
    gain = {
        column: (panel, stage)
        for statistic, panel in {"mean_g": "Mean genetic value", "var_g": "Genetic variance"}.items()
        for column, stage in stage_columns(years, statistic).items()
    }
    return {"gain": gain} | ({"variances": TRIAL_VARIANCES} if set(TRIAL_VARIANCES) <= set(years) else {})
