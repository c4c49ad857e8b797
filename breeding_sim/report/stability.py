"""How the fits ended: every one is counted."""

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.reasons import reason_blocks
from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import in_method_order, wide_table
from breeding_sim.report.sections import Block, Section, Table, Text
from breeding_sim.scoring.summaries import Rule, count_statuses, summarise

_HEADINGS = {"stable": "Share stable", "cpu_seconds": "CPU seconds per fit"}
_NOT_TABLE_2 = (
    "This is not Table 2 of Hem et al. (2021), which counts divergences when Stan samples the genetic "
    "effects (engine stan-latent). Quadrature and the engine stan integrate those effects out, so their "
    "stability says nothing about that sampler. The study wheat-stability measures it."
)


def stability_section(results: StudyResults) -> Section:
    """Counts by status, the share of stable fits, their cost, and the messages of the rest."""
    scores, by = results.grouped_scores, list(results.by)
    counts = in_method_order(results, count_statuses(scores, by=by))
    engines = {method.name: method.engine for method in results.methods}
    counts.insert(len(by) + 1, "engine", counts["method"].map(engines))
    metrics = [metric for metric in _HEADINGS if metric in results.metrics]
    means = in_method_order(results, summarise(scores, metrics, rules=[Rule.ALL], by=by))

    statuses = [status.value for status in Status if status == Status.OK or counts[status.value].any()]
    shown = wide_table(results, means, means["metric"].map(_HEADINGS))
    shown = shown.join(counts[["engine", *statuses]].rename(columns=_heading))
    for metric in metrics:
        columns = {"mean": metric, "se": f"{metric}_se"}
        values = means.loc[means["metric"] == metric, [*by, "method", *columns]].rename(columns=columns)
        counts = counts.merge(values, on=[*by, "method"], how="left")

    fits, stable, failed = (int(counts[column].sum()) for column in ("fits", "ok", "failed"))
    blocks: list[Block] = [
        Text(
            f"Of {counted(fits, 'fit')}, {stable:,} ended stable, {fits - stable - failed:,} gave estimates "
            f"but were unstable, and {failed:,} gave none. Methods are ranked on stable fits alone."
        )
    ]
    if {"quadrature", "stan"} & set(engines.values()):
        blocks.append(Text(_NOT_TABLE_2, caution=True))
    blocks.append(Table("fits", "How each method's fits ended.", counts, shown, folded=len(shown) > 25))
    return Section("Stability and failures", [*blocks, *reason_blocks(fit_endings(results), results.labels)])


def fit_endings(results: StudyResults) -> pd.DataFrame:
    """A row for each fit: which one it is, its status and its message."""
    columns = ["scenario", "replicate", "dataset", "method", "status", "message"]
    return results.scores.loc[results.scores["metric"] == "stable", columns]


def _heading(column: str) -> str:
    return "Stable fits" if column == Status.OK else column.replace("_", " ").capitalize()
