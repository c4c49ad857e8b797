"""The programmes' yearly statistics, whether of the built-in programme or of a user's own."""

import pandas as pd

from breeding_sim.report.results import StudyResults
from breeding_sim.scoring.summaries import column_means

_STAGES = {
    "parents": "Parents",
    "f3": "F3",
    "pyt": "Preliminary trial",
    "ayt": "Advanced trial",
    "eyt": "Elite trial",
}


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


def stage_columns(years: pd.DataFrame, statistic: str) -> dict[str, str]:
    """The columns of a statistic such as `mean_g`, each with its stage's name, in the programme's order."""
    stages = [name.removesuffix(f"_{statistic}") for name in years if name.endswith(f"_{statistic}")]
    if set(stages) <= set(_STAGES):
        return {f"{stage}_{statistic}": title for stage, title in _STAGES.items() if stage in stages}
    return {f"{stage}_{statistic}": stage for stage in stages}


def means_by_year(years: pd.DataFrame) -> pd.DataFrame:
    """Columns: year, statistic, mean, se, lower, upper (95%), programmes."""
    means = column_means(years.rename_axis(columns="statistic").unstack("year")).reset_index()
    return means[["year", "statistic", "mean", "se", "lower", "upper", "programmes"]].sort_values(
        "year", kind="stable"
    )
