"""The simulated programme's genetic gain, and the variance that it uses up."""

import pandas as pd

from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section, Table, Text
from breeding_sim.report.trends import trend_plot
from breeding_sim.scoring.summaries import mean_over_programmes

INTRODUCTION = (
    "The programme selects on phenotypes, so these trends are the same whichever method is being scored."
)
CHARTS = {
    "gain": (
        "Genetic gain and genetic variance at each stage.",
        {
            "parents_mean_g": ("Mean genetic value", "Parents"),
            "f3_mean_g": ("Mean genetic value", "F3"),
            "pyt_mean_g": ("Mean genetic value", "Preliminary trial"),
            "ayt_mean_g": ("Mean genetic value", "Advanced trial"),
            "eyt_mean_g": ("Mean genetic value", "Elite trial"),
            "parents_var_g": ("Genetic variance", "Parents"),
            "f3_var_g": ("Genetic variance", "F3"),
            "pyt_var_g": ("Genetic variance", "Preliminary trial"),
            "ayt_var_g": ("Genetic variance", "Advanced trial"),
        },
    ),
    "variances": (
        "The true variances in the advanced yield trial.",
        {
            "ayt_var_g": ("Genetic and additive", "Genetic"),
            "ayt_var_a": ("Genetic and additive", "Additive"),
            "ayt_var_d": ("Non-additive", "Dominance"),
            "ayt_var_x": ("Non-additive", "Epistasis"),
        },
    ),
}


def sections(results: StudyResults) -> list[Section]:
    if results.years.empty:
        return []
    years = results.years if "scenario" in results.years else results.years.assign(scenario="")
    statistics = [name for name in years if any(name in lines for _, lines in CHARTS.values())]
    means = pd.concat(
        mean_over_programmes(rows.set_index("replicate")[statistics]).assign(scenario=scenario, year=year)
        for (scenario, year), rows in years.groupby(["scenario", "year"], observed=True)
    ).rename(columns={"method": "statistic"})

    bands = "Bands are 95% intervals." if means["se"].notna().any() else "One programme gives no intervals."
    several = means["scenario"].nunique() > 1
    blocks = [Text(INTRODUCTION)]
    for number, (scenario, rows) in enumerate(means.groupby("scenario", sort=False), start=1):
        for name, (caption, lines) in CHARTS.items():
            places = pd.DataFrame(lines, index=["panel", "series"]).T.reset_index(names="statistic")
            points = places.merge(rows).rename(columns={"year": "x", "mean": "estimate"})
            figure = trend_plot(points, x_label="Year")
            file, title = (f"{name}_{number}", f"{scenario}. ") if several else (name, "")
            blocks.append(Chart(f"programme_{file}", f"{title}{caption} {bands}", figure))
    table = means[["scenario", "year", "statistic", "mean", "se", "lower", "upper", "programmes"]]
    blocks.append(Table("programme", "The means by year, with their standard errors.", table, folded=True))
    return [Section("The breeding programme", blocks)]
