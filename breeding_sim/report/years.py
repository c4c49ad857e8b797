"""The programmes' yearly statistics, whether of the built-in programme or of a user's own."""

import pandas as pd

from breeding_sim.report.results import StudyResults
from breeding_sim.scoring.summaries import column_means


def years_by_scenario(results: StudyResults) -> dict[str, pd.DataFrame]:
    """In the study's order: the statistics that each scenario has, indexed by replicate and year."""
    if results.years.empty:
        return {}
    scenarios = dict(list(results.years.groupby("scenario", observed=True)))
    return {
        name: scenarios[name]
        .drop(columns="scenario")
        .set_index(["replicate", "year"])
        .dropna(axis="columns", how="all")
        for name in results.scenario_names
        if name in scenarios
    }


def means_by_year(years: pd.DataFrame) -> pd.DataFrame:
    """Columns: year, statistic, mean, se, lower, upper (95%), programmes."""
    means = column_means(years.rename_axis(columns="statistic").unstack("year")).reset_index()
    return means[["year", "statistic", "mean", "se", "lower", "upper", "programmes"]].sort_values(
        "year", kind="stable"
    )
