"""How the fits ended: every one is counted, and the reasons of those that did not end stable are given."""

import textwrap

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.facets import group_column
from breeding_sim.report.sections import Block, Section, Table, Text
from breeding_sim.report.wording import in_prose, with_error
from breeding_sim.scoring.summaries import Rule, count_statuses, summarise

_HEADINGS = {"stable": "Share stable", "cpu_seconds": "CPU seconds per fit"}
_NUMBER = r"\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
_LONGEST_SHOWN = 400  # characters; an external program can print pages
_MOST_ROWS_UNFOLDED = 25


def stability_section(results: Comparison) -> Section:
    """Counts by status, the share of stable fits, their cost, and the messages of the rest."""
    keys = [*results.by, "method"]
    counts = results.in_order(count_statuses(results.scores, by=results.by))
    shown = group_column(results.titles(counts)) | {"Method": counts["method"].map(results.labels)}
    if results.methods:
        shown["Engine"] = counts["method"].map({method.name: method.engine for method in results.methods})
        counts.insert(len(keys), "engine", shown["Engine"])
    shown["Fits"], shown["Stable"] = counts["fits"], counts[Status.OK]
    for status in Status:
        if status != Status.OK and counts[status].any():
            shown[status.replace("_", " ").capitalize()] = counts[status]
    means = summarise(results.scores, list(_HEADINGS), rules=[Rule.ALL], by=results.by)
    for metric, own in means.groupby("metric", sort=False):
        columns = {"mean": metric, "se": f"{metric}_se"}
        counts = counts.merge(own[[*keys, *columns]].rename(columns=columns), on=keys, how="left")
        shown[_HEADINGS[metric]] = pd.Series(map(with_error, counts[metric], counts[f"{metric}_se"]))

    fits, stable, failed = (int(counts[column].sum()) for column in ("fits", Status.OK, Status.FAILED))
    blocks: list[Block] = [
        Text(
            f"Of {counted(fits, 'fit')}, {stable:,} ended stable, {fits - stable - failed:,} gave estimates "
            f"but were unstable, and {failed:,} gave none. Methods are ranked on stable fits alone."
        ),
        Table(
            "fits",
            "How each method's fits ended.",
            counts,
            pd.DataFrame(shown),
            folded=len(counts) > _MOST_ROWS_UNFOLDED,
        ),
    ]
    return Section("Stability and failures", [*blocks, *_reasons(results)])


def failure_caution(results: Comparison) -> list[Text]:
    """For the top of a report, so that no failure goes unseen."""
    counts = count_statuses(results.scores, by=["scenario"]).groupby("method")[["failed", "fits"]].sum()
    parts = [
        f"{failed:,} of {counted(fits, 'fit')} of {results.labels[method]}"
        for method, failed, fits in counts.sort_values("failed", ascending=False, kind="stable").itertuples()
        if failed
    ]
    if not parts:
        return []
    text = f"Some fits failed: {in_prose(parts)}. The section on stability gives the reasons."
    return [Text(text, caution=True)]


def _reasons(results: Comparison) -> list[Table]:
    scores, kinds = results.scores, ["method", "status", "reason"]
    fits = scores[(scores["metric"] == "stable") & (scores["status"] != Status.OK.value)]
    if fits.empty:
        return []
    fits = fits.astype(str).fillna({"message": ""})
    fits = fits.assign(reason=fits["message"].str.replace(_NUMBER, "#", regex=True))
    rows = fits.groupby(["scenario", *kinds], sort=False).agg(
        message=("message", "first"),
        fits=("message", "size"),
        first_replicate=("replicate", "first"),
        first_dataset=("dataset", "first"),
    )
    rows = rows.reset_index().assign(failed=lambda frame: frame["status"] == Status.FAILED.value)
    rows = rows.sort_values(["failed", "fits"], ascending=False, kind="stable")
    shown = pd.DataFrame(
        {
            "Method": results.labels[method],
            "Status": status.replace("_", " "),
            "Fits": own["fits"].sum(),
            **({"Scenarios": _where(own["scenario"], results)} if results.has_scenarios else {}),
            "Message": textwrap.shorten(own["message"].iloc[0], _LONGEST_SHOWN, placeholder=" …"),
        }
        for (method, status, _), own in rows.groupby(kinds, sort=False)
    )
    caption = (
        "Why fits failed or were unstable. Messages that differ only in their numbers are counted together."
    )
    saved = rows.drop(columns=["reason", "failed"])
    return [Table("messages", caption, saved, shown, folded=not rows["failed"].any())]


def _where(scenarios: pd.Series, results: Comparison) -> str:
    total = len(results.scenario_names)
    if len(scenarios) == total:
        return "all"
    return scenarios.iloc[0] if len(scenarios) == 1 else f"{len(scenarios)} of {total}"
