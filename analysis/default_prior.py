"""How far each prior falls behind the best one, in every scenario of the study `default-prior`."""

import pandas as pd

from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section, Table
from breeding_sim.scoring.summaries import column_means


def sections(results: StudyResults) -> list[Section]:
    crps, coverage = (by_replicate(results, metric) for metric in ("crps_genetic", "coverage_genetic"))
    means = crps.groupby("scenario").mean()
    # Each replicate against the method that is best on average there, so that the errors are paired.
    best = means.idxmin(axis=1)
    leader = pd.Series([row[best[scenario]] for (scenario, _), row in crps.iterrows()], crps.index)
    excess = 100 * crps.sub(leader, axis=0).div(means.min(axis=1), axis=0, level="scenario")
    overall, covered = (column_means(scores.groupby("replicate").mean()) for scores in (excess, coverage))
    cells = pd.DataFrame(
        {
            "excess_crps": excess.groupby("scenario").mean().stack(),
            "excess_se": excess.groupby("scenario").sem().stack(),
            "coverage": coverage.groupby("scenario").mean().stack(),
        }
    ).reset_index()
    cells = results.in_order(cells)
    summary = pd.DataFrame(
        {
            "mean_excess": overall["mean"],
            "mean_excess_se": overall["se"],
            "worst_excess": cells.groupby("method", observed=True)["excess_crps"].max(),
            "coverage": covered["mean"],
            "coverage_se": covered["se"],
            "worst_coverage": cells.groupby("method", observed=True)["coverage"].min(),
        }
    ).sort_values("mean_excess")
    caption = "The CRPS of the genetic values, in percent above that of the scenario's best method"
    blocks = [
        Table("default_prior", f"{caption}, and coverage.", summary.rename_axis("method").reset_index()),
        Chart("default_prior", f"{caption}.", heat_maps(as_maps(cells, results))),
        Table("default_prior_scenarios", "The same in each scenario.", cells, folded=True),
    ]
    return [Section("Which prior is nowhere far behind?", blocks, first=True)]


def by_replicate(results: StudyResults, metric: str) -> pd.DataFrame:
    """Scenario and replicate × method."""
    scores = results.scores[results.scores["metric"] == metric].astype({"scenario": str, "method": str})
    return scores.pivot_table("value", ["scenario", "replicate"], "method")


def as_maps(cells: pd.DataFrame, results: StudyResults) -> pd.DataFrame:
    """A panel for each level of the first axis."""
    first, *others = results.scenarios.columns
    levels = results.scenarios.loc[cells["scenario"]].astype(str).set_axis(cells.index)
    return pd.DataFrame(
        {
            "panel": levels[first],
            "row": levels[others].apply(lambda row: ", ".join(f"{k} {v}" for k, v in row.items()), axis=1),
            "column": cells["method"].map(results.labels).astype(str),
            "value": cells["excess_crps"],
        }
    )
