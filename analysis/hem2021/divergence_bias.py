"""What Hem et al. (2021) could not measure: how far Stan's fits are from the exact posterior."""

import pandas as pd

from breeding_sim.report.facets import numbered_groups
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.wording import with_error
from breeding_sim.scoring.agreement import HIGH_HERITABILITY
from breeding_sim.scoring.summaries import column_means

POOLED = "All settings"
HEADINGS = {
    "exact_bias_heritability": "Heritability",
    "exact_bias_high_heritability": f"P(heritability > {HIGH_HERITABILITY})",
    "exact_shift_residual": "Residual variance, in SDs",
    "exact_shift_epistasis": "Epistatic variance, in SDs",
    "exact_sd_ratio_heritability": "SD of heritability, ratio",
    "exact_distance_genetic": "Genetic values' distance, in SDs",
    "exact_top_genetic": "Selected varieties in common",
}
PLOTTED = tuple(HEADINGS)[:3]

INTRODUCTION = (
    "Each of Stan's fits is compared with the exact posterior of the same trial under the same prior. "
    "Differences are Stan's minus the exact, so chance errors cancel in their mean and bias remains. SDs are "
    "the exact posterior's. The distance and the varieties in common do include chance error, which stable "
    "fits show the size of. Whether a chain diverges depends on where it happened to go, so judge a "
    "setting by all its fits: the stable ones alone are a selected sample."
)


def sections(results: StudyResults) -> list[Section]:
    scores = results.scores
    checked = scores[scores["metric"].str.startswith("exact_")]
    if checked.empty:
        return []
    blocks: list[Block] = [Text(INTRODUCTION)]
    for name, title, rows in numbered_groups(results, checked, "divergence_bias"):
        means = means_by_stability(results, rows)
        points = means[means["metric"].isin(PLOTTED) & (means["fits"] != "All")]
        figure = forest_plot(
            points.assign(
                row=points["setting"],
                estimate=points["mean"],
                series=points["fits"] + " fits",
                panel=points["metric"].map(HEADINGS),
            ),
            axis_label="Stan minus exact",
            colours=model_colours(results),
            reference=0,
        )
        pooled = means[means["setting"] == POOLED]
        blocks += [
            Table(f"{name}_pooled", f"{title}All settings together.", pooled, shown(pooled)),
            Chart(name, f"{title}Bias of posterior summaries. Bars are 95% intervals.", figure),
            Table(name, f"{title}Each setting.", means, shown(means), folded=True),
        ]
    return [Section("Do divergences bias the answers?", blocks)]


def means_by_stability(results: StudyResults, rows: pd.DataFrame) -> pd.DataFrame:
    """Columns: setting, fits (stable, unstable or all), metric, and those of `column_means`."""
    values = rows.pivot_table("value", ["method", "status", "replicate", "dataset"], "metric", observed=True)
    method, stable = values.index.get_level_values("method"), values.index.get_level_values("status") == "ok"
    settings = {POOLED: method.notna()} | {label: method == name for name, label in results.labels.items()}
    subsets = {"Stable": stable, "Unstable": ~stable, "All": stable | ~stable}
    means = pd.concat(
        {
            (setting, fits): column_means(values[chosen & kept])
            for setting, chosen in settings.items()
            for fits, kept in subsets.items()
            if (chosen & kept).any()
        },
        names=["setting", "fits"],
    )
    means = means.rename(columns={"datasets": "count"}).reset_index()
    # An interval from one or two programmes would set the scale of the whole figure.
    means.loc[means["programmes"] < 3, ["lower", "upper"]] = float("nan")
    return means


def shown(means: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (setting, fits), own in means.groupby(["setting", "fits"], sort=False):
        cells = dict(zip(own["metric"], map(with_error, own["mean"], own["se"]), strict=True))
        named = {heading: cells.get(metric, "") for metric, heading in HEADINGS.items()}
        rows.append({"Setting": setting, "Fits": f"{fits} ({own['count'].max():,})", **named})
    return pd.DataFrame(rows)
