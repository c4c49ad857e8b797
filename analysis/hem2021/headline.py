"""The study in one figure: how much better than the phenotype each method selects."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from breeding_sim.data.wording import counted
from breeding_sim.report.facets import MOST_GROUPS_DRAWN, folded_if_many, numbered_groups
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Chart, Section, Table
from breeding_sim.report.style import MUTED, PAGE_WIDTH, PALETTE

PANELS = {"top_genetic": "Selecting varieties", "top_additive": "Selecting parents"}
MODELS = {
    PALETTE[0]: "A: additive",
    PALETTE[1]: "AD: with dominance",
    PALETTE[2]: "ADX: and epistasis",
    PALETTE[3]: "Your own",
}
CAPTION = (
    "How many more of the truly best lines each method selects than the phenotype does, on the same trials."
)


def sections(results: StudyResults) -> list[Section]:
    pairs = results.pairs
    gains = pairs[(pairs["other"] == "phenotype") & pairs["metric"].isin(PANELS)]
    if gains.empty:
        return []
    groups = list(numbered_groups(results, gains, "headline"))
    charts = [
        Chart(name, f"{title}{CAPTION}", gains_plot(results, rows), png=True)
        for name, title, rows in groups[:MOST_GROUPS_DRAWN]
    ]
    table = Table("headline", "Each method minus the phenotype, in every scenario.", gains, folded=True)
    return [Section("Better than the phenotype?", [*folded_if_many(charts), table])]


def gains_plot(results: StudyResults, gains: pd.DataFrame) -> Figure:
    gains = gains.assign(label=gains["method"].map(results.labels))
    gains = gains.assign(colour=gains["label"].map(model_colours(results)).fillna(MUTED))
    metrics = [metric for metric in PANELS if metric in set(gains["metric"])]
    labels = pd.Index(gains.sort_values(["metric", "difference"], ascending=False)["label"].unique())
    figure = Figure(figsize=(PAGE_WIDTH, 1.35 + 0.2 * len(labels)), layout="constrained")
    [axes] = figure.subplots(1, len(metrics), sharex=True, sharey=True, squeeze=False)
    for axis, metric in zip(axes, metrics, strict=True):
        rows = gains[gains["metric"] == metric]
        y = labels.get_indexer(rows["label"])
        axis.barh(y, rows["difference"], 0.7, color=rows["colour"], alpha=0.2, linewidth=0)
        axis.hlines(y, rows["lower"], rows["upper"], colors=rows["colour"], linewidth=1.6)
        axis.scatter(rows["difference"], y, 22, rows["colour"], zorder=3)
        axis.axvline(0, color=MUTED, linewidth=1)
        axis.set_title(PANELS[metric])
        axis.grid(axis="y", visible=False)
    axes[0].set_yticks(range(len(labels)), labels)
    axes[0].set_ylim(len(labels) - 0.4, -0.6)

    top, programmes = results.provenance.config.get("top", "few"), gains["programmes"].max()
    errors = f"95% intervals over {counted(programmes, 'programme')}" if programmes > 1 else "one programme"
    figure.supxlabel(
        f"How many more of the {top} truly best lines are found than by the phenotype ({errors})",
        fontsize="medium",
    )
    keys = [
        Line2D([], [], color=colour, marker="o", markersize=4.5, label=model)
        for colour, model in MODELS.items()
        if colour in set(gains["colour"])
    ]
    if labels.str.endswith("*").any():
        keys.append(Line2D([], [], linestyle="", label="* prior with an expert's guesses"))
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    return figure
