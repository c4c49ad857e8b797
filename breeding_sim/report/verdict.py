"""The opening of a study's report: which method wins, and is the difference resolved?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.report.leaders import TIE, Leader, verdict_cell, verdict_table
from breeding_sim.report.questions import Question, questions_of
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Answer, Block, Section, Text
from breeding_sim.report.wording import in_prose, replicates_needed, with_error
from breeding_sim.scoring.summaries import ERROR_RATE, MINIMUM_STABILITY, Rule, summarise

# With fewer, a standard error is itself too uncertain to pass without comment.
_FEW_PROGRAMMES = 10
_MOST_ANSWERS_SPELT_OUT = 10


@dataclass(frozen=True)
class _Verdict:
    answer: Answer
    brief: str  # for a table's cell


def verdict_section(results: StudyResults) -> Section:
    """An answer to each question, in each scenario and size of trial."""
    scores = results.grouped_scores
    questions = [question for question in questions_of(results) if question.sign]
    metrics = ["stable", *(question.metric for question in questions)]
    means = summarise(scores, metrics, rules=[Rule.STABLE], by=results.by)
    pairs = dict(results.groups(results.pairs))
    verdicts = [
        (group, _verdict(question, rows, pairs.get(group), results.labels))
        for group, rows in results.groups(means)
        for question in questions
    ]
    blocks: list[Block] = []
    if not verdicts:
        blocks.append(Text("No fit gave estimates to score, so no method can be ranked.", caution=True))
    elif len(verdicts) == len(questions):
        blocks += [verdict.answer for _, verdict in verdicts]
    else:
        cells = [(group, one.answer, one.brief) for group, one in verdicts]
        blocks += [verdict_table(cells, key="group", heading=""), *_unranked_caution(means, results)]
        if len(verdicts) <= _MOST_ANSWERS_SPELT_OUT:
            blocks += [
                replace(one.answer, question=f"{group}. {one.answer.question}") for group, one in verdicts
            ]
    return Section("Which method wins?", [*blocks, basis(scores["replicate"].nunique())])


def basis(programmes: int) -> Text:
    """What the errors mean, and whether there are enough programmes to trust them."""
    if programmes == 1:
        return Text(
            "This study has one programme, so there are no standard errors and no difference can be "
            "resolved. Run it with more replicates.",
            caution=True,
        )
    text = (
        f"± is one Monte Carlo standard error over {counted(programmes, 'programme')}. A lead is resolved "
        f"if it is significant at {ERROR_RATE:.0%}, allowing for the number of rivals."
    )
    if programmes < _FEW_PROGRAMMES:
        return Text(f"{text} So few programmes resolve only large differences: run more replicates.", True)
    return Text(text)


def _verdict(
    question: Question, means: pd.DataFrame, pairs: pd.DataFrame | None, labels: Mapping[str, str]
) -> _Verdict:
    own = means[means["metric"] == question.metric].set_index("method")
    stable = means[means["metric"] == "stable"].set_index("method")
    share = own["datasets"].reindex(stable.index, fill_value=0) / stable["datasets"]
    ranked = list(share.index[share > MINIMUM_STABILITY])
    unscored = (share == 0) & (stable["mean"] > 0)
    unstable = share.index[~unscored].difference(ranked)
    reasons = {"giving no such score": share.index[unscored], "too few stable fits with this score": unstable}
    aside = "".join(
        f" Not ranked, for {reason}: {in_prose([label for name, label in labels.items() if name in names])}."
        for reason, names in reasons.items()
        if len(names)
    )
    if not ranked:
        return _Verdict(
            Answer(question.text, "No method can be ranked.", aside.strip(), False), "None ranked"
        )

    def average(method: str) -> str:
        value = with_error(own.at[method, "mean"], own.at[method, "se"])
        return f"{labels[method]} averages {value} {question.measure}."

    if pairs is None or len(ranked) == 1:
        headline = f"{labels[ranked[0]]} has no rival here."
        return _Verdict(Answer(question.text, headline, average(ranked[0]) + aside, False), headline[:-1])

    pairs = pairs[
        (pairs["metric"] == question.metric) & pairs["method"].isin(ranked) & pairs["other"].isin(ranked)
    ]
    leader = Leader.among(pairs, question.sign)
    headline, brief = leader.headlines(labels, unit="programme")
    brief = verdict_cell(brief, [labels[name] for name in unstable])
    detail = f"{average(leader.method)} {_leads(leader.rivals, labels)}{_plan(leader.rivals, labels)}{aside}"
    return _Verdict(Answer(question.text, headline, detail, leader.wins), brief)


def _leads(rivals: pd.DataFrame, labels: Mapping[str, str]) -> str:
    named = rivals[(rivals.index == rivals.index[0]) | (rivals["other"] == "phenotype")]
    leads = [f"{with_error(row.lead, row.se)} over {labels[row.other]}" for row in named.itertuples()]
    sentence = f"On the same datasets its lead is {in_prose(leads)}."
    if (beaten := rivals["beaten"]).any() and not beaten.all():
        sentence += f" It clearly beats {in_prose([labels[name] for name in rivals.loc[beaten, 'other']])}."
    return sentence


def _plan(rivals: pd.DataFrame, labels: Mapping[str, str]) -> str:
    open_leads = rivals[(rivals["lead"] > TIE) & rivals["replicates_needed"].notna()]
    if open_leads.empty:
        return ""
    hardest = open_leads.loc[open_leads["replicates_needed"].idxmax()]
    plan = (
        f" If its lead of {hardest['lead']:.2g} over {labels[hardest['other']]} is real, resolving it takes "
        f"{replicates_needed(hardest['replicates_needed'])} replicates"
    )
    detectable = hardest["detectable"]
    return (
        f"{plan}."
        if np.isnan(detectable)
        else f"{plan}; the present ones can detect a lead of {detectable:.2g}."
    )


def _unranked_caution(means: pd.DataFrame, results: StudyResults) -> list[Text]:
    unstable = set(means.loc[(means["metric"] == "stable") & (means["mean"] <= MINIMUM_STABILITY), "method"])
    names = [label for name, label in results.labels.items() if name in unstable]
    if not names:
        return []
    return [
        Text(
            f"Not ranked where at most {MINIMUM_STABILITY:.0%} of their fits are stable: "
            f"{in_prose(names, len(names))}.",
            caution=True,
        )
    ]
