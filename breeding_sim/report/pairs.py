"""Every method against every other, on the same datasets."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import in_method_order, numbered_groups
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.style import INK, panels
from breeding_sim.report.verdict import QUESTIONS
from breeding_sim.scoring.summaries import compare_pairs

_SHOWN = {"top_genetic": "Varieties", "top_additive": "Parents", "crps_genetic": "CRPS of genetic values"}
_COMPARED = ("top_", "correlation_", "crps_")


def pairs_section(results: StudyResults) -> Section:
    """Heat maps for the verdict's metrics; the table has every metric that is better higher or lower."""
    metrics = [metric for metric in results.metrics if metric.startswith(_COMPARED)]
    pairs = in_method_order(results, compare_pairs(results.grouped_scores, metrics, by=results.by))
    if pairs.empty:
        return Section("Pairwise comparisons", [])
    blocks: list[Block] = [
        Text(
            "Each difference is taken on the datasets where both methods are stable. The luck of the trial "
            "then cancels, so two methods can differ clearly even though their own intervals overlap."
        )
    ]
    for name, title, rows in numbered_groups(results, pairs[pairs["metric"].isin(_SHOWN)], "pairs"):
        caption = (
            f"{title}How much better (blue) or worse (red) the row's method is than the column's. "
            "A dot marks a resolved difference; the rest are within Monte Carlo error."
        )
        blocks.append(Chart(name, caption, _heat_maps(rows, results.labels)))
    shown = pairs[pairs["metric"].isin(_SHOWN) & (pairs["difference"] >= 0)].sort_values("p_value")
    caption = "The differences (method minus other), the clearest first; the file has every pair and score."
    return Section("Pairwise comparisons", [*blocks, Table("pairs", caption, pairs, shown, folded=True)])


def _heat_maps(pairs: pd.DataFrame, labels: dict[str, str]) -> Figure:
    methods = list(pairs["method"].unique())
    names = [labels[method] for method in methods]
    questions = [question for question in QUESTIONS if question.metric in set(pairs["metric"])]
    figure, axes = panels(len(questions), columns=3, height=min(2.8 + 0.15 * len(methods), 5))
    for axis, question in zip(axes, questions, strict=True):
        cells = pairs[pairs["metric"] == question.metric].set_index(["method", "other"])
        lead, resolved = (
            cells[column].astype(float).unstack().reindex(index=methods, columns=methods)
            for column in ("difference", "resolved")
        )
        # Saturating the largest keeps one poor method from washing out the rest.
        limit = np.nanquantile(lead.abs(), 0.85) or 1.0
        sns.heatmap(
            lead if question.higher_is_better else -lead,
            ax=axis,
            cmap="vlag_r",
            vmin=-limit,
            vmax=limit,
            linewidths=0.5,
            xticklabels=names,
            yticklabels=names if axis is axes[0] else False,
            cbar_kws={"location": "bottom", "extend": "both", "shrink": 0.85, "pad": 0.02},
        )
        row, column = np.nonzero(resolved.to_numpy() == 1)
        axis.scatter(column + 0.5, row + 0.5, 14, color=INK, edgecolors="white", linewidths=0.5)
        axis.set(title=_SHOWN[question.metric], xlabel="", ylabel="")
        axis.grid(False)
        axis.tick_params(axis="x", labelrotation=90, labelsize=8)
        axis.tick_params(axis="y", labelrotation=0, labelsize=8)
    return figure
