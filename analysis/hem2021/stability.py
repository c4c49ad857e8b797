"""Table 2 of Hem et al. (2021): the share of stable fits, beside the published one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from breeding_sim.report.facets import folded_if_many, numbered_groups
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section, Table, Text
from breeding_sim.report.wording import with_error
from breeding_sim.scoring.summaries import Rule, column_means, summarise

PUBLISHED = Path(__file__).with_name("table2.csv")  # doi:10.1093/genetics/iyab002, by the paper's labels
AS_IN_THE_PAPER = ("stan-latent", "ml-lbfgs", "phenotype")
RESAMPLES = 500
SPIKE = 0.01  # of the true residual variance; below it, a likelihood has run into its spike at zero

INTRODUCTION = (
    "A Bayesian fit is stable if under 1% of Stan's transitions diverged, and an ML fit if its optimiser "
    "converged. That describes the software as much as the model: the same posteriors are computed without "
    "divergences once the effects are integrated out. The paper does not give its sampler's settings."
)
SPIKE_CAPTION = (
    "ML's likelihood grows without bound as the residual variance goes to zero. These are the shares of its "
    f"fits that end below {SPIKE:.0%} of the true residual variance, converged or not, beside the "
    "shares that fail."
)


def sections(results: StudyResults) -> list[Section]:
    published = pd.read_csv(PUBLISHED, index_col="setting")["stability"]
    settings = pd.DataFrame(
        [
            (method.name, results.labels[method.name], method.engine, published[method.label])
            for method in results.methods
            if method.engine in AS_IN_THE_PAPER and method.label in published
        ],
        columns=["method", "setting", "engine", "published"],
    ).sort_values("published", ascending=False, kind="stable")
    if settings.empty:
        return []
    scores = results.scores
    table = settings.merge(summarise(scores, ["stable"], rules=[Rule.ALL], by=results.by))
    charts, tables = [], []
    for name, title, rows in numbered_groups(results, table, "table2"):
        own = scores.merge(rows[[*results.by, "method"]])
        caption = f"{title}The share of stable fits, on {rows['datasets'].max():,} trials."
        charts.append(Chart(name, f"{caption} Bars are 95% intervals.", comparison_plot(results, rows)))
        tables += [
            Table(name, caption, rows.drop(columns=["metric", "rule"]), shown(rows)),
            closeness_table(f"{name}_closeness", rows, own[own["metric"] == "stable"]),
            *spike_table(f"{name}_spike", rows, own),
        ]
    if results.has_scenarios:
        blocks = [overview(results, table), *(replace(block, folded=True) for block in [*charts, *tables])]
    else:
        blocks = [*folded_if_many(charts), *tables]
    return [Section("Stability of inference (Table 2)", [Text(INTRODUCTION), *blocks])]


def overview(results: StudyResults, table: pd.DataFrame) -> Table:
    cells = table.assign(cell=list(map(with_error, table["mean"], table["se"])))
    page = cells.pivot_table("cell", "scenario", "setting", "first", sort=False, observed=True)
    error = (table["mean"] - table["published"]).abs().groupby(table["scenario"], observed=True).mean()
    page = page.assign(**{"Mean absolute error": error.map("{:.2f}".format)}).reindex(results.scenario_names)
    page.loc["Published"] = table.groupby("setting")["published"].first().map("{:.2f}".format)
    rows = results.scenarios.reset_index(names="scenario").merge(table.drop(columns=["metric", "rule"]))
    return Table(
        "table2", "The share of stable fits in each scenario.", rows, page.reset_index(names="Scenario")
    )


def spike_table(name: str, rows: pd.DataFrame, scores: pd.DataFrame) -> list[Table]:
    """None without ML."""
    by_ml = rows[rows["engine"] == "ml-lbfgs"]
    ratios = scores[(scores["metric"] == "variance_ratio_residual") & scores["method"].isin(by_ml["method"])]
    if ratios.empty:
        return []
    at_spike = ratios.assign(value=ratios["value"] < SPIKE)
    spikes = column_means(at_spike.pivot_table("value", ["replicate", "dataset"], "method", observed=True))
    table = by_ml[["method", "setting"]].assign(
        failed=1 - by_ml["mean"], published_failed=1 - by_ml["published"]
    )
    table = table.join(spikes[["mean", "se"]].set_axis(["spike", "spike_se"], axis="columns"), on="method")
    page = {
        "Setting": table["setting"],
        "At the spike": list(map(with_error, table["spike"], table["spike_se"])),
        "Failed here": table["failed"].map("{:.2f}".format),
        "Failed in the paper": table["published_failed"].map("{:.2f}".format),
    }
    return [Table(name, SPIKE_CAPTION, table, pd.DataFrame(page))]


def shown(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Setting": rows["setting"],
            "This study": list(map(with_error, rows["mean"], rows["se"])),
            "Published": rows["published"].map("{:.2f}".format),
            "Difference": (rows["mean"] - rows["published"]).map("{:+z.2f}".format),
        }
    )


def comparison_plot(results: StudyResults, rows: pd.DataFrame):
    ours = rows.assign(estimate=rows["mean"], series="This study")
    theirs = rows.assign(estimate=rows["published"], series="Published", lower=np.nan, upper=np.nan)
    points = pd.concat([ours, theirs]).assign(row=lambda frame: frame["setting"], panel="")
    return forest_plot(points, axis_label="Share of stable fits", colours=model_colours(results))


def closeness_table(name: str, rows: pd.DataFrame, fits: pd.DataFrame) -> Table:
    by_programme = fits.pivot_table("value", "replicate", "method", observed=True)
    subsets = {"Sampled with Stan": rows[rows["engine"] == "stan-latent"], "All": rows}
    table = pd.DataFrame(
        {"settings": label, "count": len(subset)}
        | closeness(by_programme[subset["method"]].to_numpy(), subset["published"].to_numpy())
        for label, subset in subsets.items()
        if len(subset)
    )
    headings = {"spearman": "Spearman correlation", "mean_absolute_error": "Mean absolute error"}
    page = table[["settings", "count"]].rename(columns=str.capitalize)
    for column, heading in headings.items():
        page[heading] = list(map(with_error, table[column], table[f"{column}_se"]))
    return Table(
        name, "Closeness to the published table. Errors are from resampling programmes.", table, page
    )


def closeness(by_programme: np.ndarray, published: np.ndarray) -> dict[str, float]:
    def measures(programmes: np.ndarray) -> dict[str, float]:
        ours = programmes.mean(axis=0)
        ranked = np.ptp(ours) > 0 and np.ptp(published) > 0
        return {
            "spearman": spearmanr(ours, published).statistic if ranked else np.nan,
            "mean_absolute_error": np.abs(ours - published).mean(),
        }

    rng = np.random.default_rng(0)
    resampled = pd.DataFrame(measures(rng.choice(by_programme, len(by_programme))) for _ in range(RESAMPLES))
    return measures(by_programme) | resampled.std().add_suffix("_se").to_dict()
