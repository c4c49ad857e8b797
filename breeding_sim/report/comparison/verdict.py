"""The opening of a report: which method leads, and is its lead over its closest rival resolved?"""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.report.comparison.metrics import Metric
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.comparison.stability import failure_caution
from breeding_sim.report.sections import Answer, Block, Section, Table, Text
from breeding_sim.report.wording import in_prose, replicates_needed, with_error
from breeding_sim.scoring.error_rules import OverlappingFolds
from breeding_sim.scoring.summaries import ERROR_RATE, MINIMUM_STABILITY, Exclusion

# With fewer, a standard error is itself too uncertain to pass without comment.
_FEW_UNITS = 10
_TERMS = (
    "A lead is the mean difference on the datasets where both methods gave a stable fit, which is one that "
    "converged. The closest rival is the method that the leader has most trouble beating. A lead is resolved "
    f"if it is significant at {ERROR_RATE:.0%}, allowing for the number of rivals."
)
_OVERLAP = (
    "± is one standard error, widened because folds share their training records (Nadeau and Bengio's). It "
    "is roughly how much a figure would vary between datasets like this one. More repeats hardly shrink it."
)


class _Verdict(NamedTuple):
    answer: Answer
    brief: str  # for a table's cell


def verdict_section(results: Comparison, cautions: Sequence[str] = ()) -> Section:
    """An answer for each headline metric, in each group. A lone method has only the cautions."""
    warnings = [*(Text(caution, caution=True) for caution in cautions), *failure_caution(results)]
    if len(results.labels) == 1:
        return Section("Caution", warnings)
    metrics = [metric for metric in results.headline if metric.sign and _is_contested(results, metric)]
    means, pairs, excluded = (
        dict(list(rows.groupby([results.titles(rows), "metric"], sort=False)))
        for rows in (results.means, results.ranked_pairs, results.exclusions)
    )
    verdicts = {
        (group, metric): _verdict(
            results, metric, *(one.get((group, metric.name)) for one in (means, pairs, excluded))
        )
        for group, _ in results.groups(pd.concat([results.means, results.exclusions]))
        for metric in metrics
    }
    blocks: list[Block] = [verdict.answer for verdict in verdicts.values()]
    if not verdicts:
        blocks = [Text("No fit gave estimates to score, so no method can be ranked.", caution=True)]
    elif len(verdicts) > len(metrics):
        meanings = " ".join(_explained(metric) for metric in metrics if metric.meaning)
        blocks = [_table(verdicts), Text(meanings), *_unranked_caution(results)]
    return Section("Which method wins?", [*blocks, *warnings, Text(_TERMS), error_note(results)])


def error_note(results: Comparison) -> Text:
    """What the errors mean, and whether there are enough replicates to trust them."""
    if results.errors is OverlappingFolds:
        return Text(_OVERLAP)
    unit, count = results.errors.unit, results.replicate_count
    if count == 1:
        text = (
            f"This study has one {unit}, so there are no standard errors and no difference can be resolved."
        )
        return Text(f"{text} Run it with more replicates.", caution=True)
    text = f"± is one Monte Carlo standard error over {counted(count, unit)}."
    text += " The folds of each are averaged first." * results.has_folds
    if count < _FEW_UNITS:
        return Text(f"{text} So few resolve only large differences: run more replicates.", caution=True)
    return Text(text)


def _is_contested(results: Comparison, metric: Metric) -> bool:
    """There is nothing to ask about distributions unless two methods give them."""
    excluded = results.exclusions
    points = excluded[(excluded["metric"] == metric.name) & (excluded["reason"] == Exclusion.POINT)]
    return len(results.labels) - points["method"].nunique() > 1


def _explained(metric: Metric) -> str:
    return f"{metric.axis_label}: {metric.meaning}." if metric.meaning else f"{metric.axis_label}."


def _verdict(
    results: Comparison,
    metric: Metric,
    means: pd.DataFrame | None,
    pairs: pd.DataFrame | None,
    excluded: pd.DataFrame | None,
) -> _Verdict:
    """The frames are of one group and metric, or None if they have no such rows."""
    labels, count = results.labels, results.errors.counts[0]
    reasons = {} if excluded is None else dict(list(excluded.groupby("reason")["method"]))
    aside = [f"Not ranked, for {why}: {in_prose(list(who.map(labels)))}." for why, who in reasons.items()]
    out = {method for who in reasons.values() for method in who}
    averages = {
        row["method"]: f"{with_error(row['mean'], row['se'])} over {counted(row[count], count[:-1])}"
        for row in ([] if means is None else means.to_dict("records"))
        if row["method"] not in out
    }

    def verdict(headline: str, brief: str, *evidence: str, settled: bool = False) -> _Verdict:
        # A win means less if a rival was too unstable to be ranked, so the cell says who.
        if averages and Exclusion.UNSTABLE in reasons:
            brief += f"\n(without {in_prose(list(reasons[Exclusion.UNSTABLE].map(labels)), most=2)})"
        detail = " ".join([_explained(metric), *evidence, *aside])
        return _Verdict(Answer(metric.question, headline, detail, settled), brief)

    if not averages:
        return verdict("No method can be ranked.", "None ranked")
    if pairs is None:
        method, average = next(iter(averages.items()))
        alone = f"{labels[method]} has no rival here"
        return verdict(f"{alone}.", alone, f"It averages {average}.")

    # Methods' own means can be over different datasets, so the leader is the one whose worst pairing is best.
    rivals = pairs[pairs["method"] == pairs.groupby("method", sort=False)["lead"].min().idxmax()]
    rivals = rivals.assign(beaten=rivals["resolved"] & (rivals["lead"] > 0))
    closest = rivals.sort_values(["beaten", "lead"], kind="stable").iloc[0]
    leader, rival = labels[closest["method"]], labels[closest["other"]]
    lead = with_error(closest["lead"], closest["se"])
    evidence = [
        f"{leader} averages {averages[closest['method']]}, and {rival} {averages[closest['other']]}.",
        f"The lead is {lead}.",
    ]
    if closest["beaten"]:
        headline = f"{leader} wins: it beats its closest rival, {rival}."
        return verdict(headline, f"{leader}\nbeats {rival}\nby {lead}", *evidence, settled=True)
    if beaten := rivals["beaten"].sum():
        evidence.append(f"{leader} does beat {beaten} of its {len(rivals)} rivals.")
    if closest["lead"] == 0:
        return verdict(f"{leader} and {rival} tie for first.", f"{leader} and {rival} tie", *evidence)
    doubt = f"one {results.errors.unit} gives no error" if pd.isna(closest["se"]) else "within the error"
    headline = f"Not resolved: {leader} leads {rival}, but {doubt}."
    if closest["lead"] < 0:
        headline = f"Not resolved: no method leads all others. {leader} comes nearest, but trails {rival}."
    brief = f"Unresolved:\n{leader}\nleads {rival}\nby {lead}"
    return verdict(headline, brief, *evidence, *_what_would_resolve(results, closest))


def _what_would_resolve(results: Comparison, pair: pd.Series) -> list[str]:
    errors, sentences = results.errors, []
    if needed := replicates_needed(pair[errors.needed], errors.most_needed):
        sentences.append(f"If the lead is real, resolving it takes {needed} {errors.replicate}s.")
    if pair["detectable"] > 0:
        sentences.append(f"These {errors.unit}s can detect a lead of {pair['detectable']:.2g}.")
    return sentences


def _table(verdicts: dict[tuple[str, Metric], _Verdict]) -> Table:
    rows, shown = [], dict[str, dict[str, str]]()
    for (group, metric), (answer, brief) in verdicts.items():
        rows.append((group, answer.question, answer.headline, answer.detail))
        shown.setdefault(group, {"": group})[metric.title] = brief
    caption = "The leader on each score, against its closest rival. The file gives the evidence."
    columns = ["group", "question", "answer", "evidence"]
    return Table("verdict", caption, pd.DataFrame(rows, columns=columns), pd.DataFrame(shown.values()))


def _unranked_caution(results: Comparison) -> list[Text]:
    excluded = results.exclusions
    names = [
        results.labels[name] for name in excluded["method"][excluded["reason"] == Exclusion.UNSTABLE].unique()
    ]
    text = f"Not ranked where at most {MINIMUM_STABILITY:.0%} of their fits are stable and have the score"
    return [Text(f"{text}: {in_prose(names, len(names))}.", caution=True)] if names else []
