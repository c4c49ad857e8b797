"""The opening of a study's report: which method wins, and is the difference resolved?"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Answer, Block, Section, Table, Text
from breeding_sim.report.wording import counted, listed, with_error
from breeding_sim.scoring.summaries import ERROR_RATE, MINIMUM_STABILITY, Rule, compare_pairs, summarise

# With fewer, a standard error is itself too uncertain to pass without comment.
_FEW_PROGRAMMES = 10


@dataclass(frozen=True)
class Question:
    metric: str
    text: str
    measure: str  # completes "It averages 5.1 ± 0.1 …"
    higher_is_better: bool = True


QUESTIONS = (
    Question("top_genetic", "Which method picks the best varieties?", "of the {top} truly best lines"),
    Question("top_additive", "Which method picks the best parents?", "of the {top} truly best parents"),
    Question("crps_genetic", "Which method estimates genetic values best?", "in CRPS", False),
)


def verdict_section(results: StudyResults) -> Section:
    """An answer to each of `QUESTIONS`, in each scenario and size of trial."""
    scores, by = results.grouped_scores, results.by
    questions = {question.metric: question for question in QUESTIONS if question.metric in results.metrics}
    means = summarise(scores, ["stable", *questions], rules=[Rule.STABLE], by=by)
    pairs = dict(results.groups(compare_pairs(scores, list(questions), by=by)))
    answers = [
        (group, _answer(question, rows, pairs.get(group), results))
        for group, rows in results.groups(means)
        for question in questions.values()
    ]
    blocks: list[Block] = []
    if not answers:
        blocks.append(Text("No fit gave estimates to score, so no method can be ranked.", caution=True))
    elif len(answers) == len(questions):
        blocks += [answer for _, answer in answers]
    else:
        blocks.append(_answer_table(answers))
    return Section("Which method wins?", [*blocks, _basis(scores["replicate"].nunique())])


def _answer(
    question: Question, means: pd.DataFrame, pairs: pd.DataFrame | None, results: StudyResults
) -> Answer:
    labels = results.labels
    measure = question.measure.format(top=results.provenance.config.get("top", "few"))
    own = means[means["metric"] == question.metric].set_index("method")
    attempts = means[means["metric"] == "stable"].set_index("method")["datasets"]
    share = own["datasets"].reindex(attempts.index, fill_value=0) / attempts
    ranked = list(share.index[share > MINIMUM_STABILITY])
    unranked = [labels[name] for name in labels if name in share.index and name not in ranked]
    aside = f" Not ranked, for too few stable fits with this score: {listed(unranked)}." if unranked else ""
    if not ranked:
        return Answer(question.text, "No method can be ranked.", aside.strip(), settled=False)

    def average(method: str) -> str:
        value = with_error(own.at[method, "mean"], own.at[method, "se"])
        return f"{labels[method]} averages {value} {measure}."

    if pairs is None or len(ranked) == 1:
        headline = f"{labels[ranked[0]]} has no rival here."
        return Answer(question.text, headline, average(ranked[0]) + aside, settled=False)

    pairs = pairs[
        (pairs["metric"] == question.metric) & pairs["method"].isin(ranked) & pairs["other"].isin(ranked)
    ]
    pairs = pairs.assign(lead=pairs["difference"] * (1 if question.higher_is_better else -1))
    # Methods' own means can be over different datasets, so the leader is the one whose worst pairing is best.
    leader = pairs.groupby("method", sort=False)["lead"].min().idxmax()
    rivals = pairs[pairs["method"] == leader].sort_values("lead", kind="stable")
    beaten = rivals["resolved"] & (rivals["lead"] > 0)
    headline = _headline(labels[leader], rivals, beaten, labels)
    return Answer(
        question.text, headline, f"{average(leader)} {_leads(rivals, beaten, labels)}{aside}", beaten.all()
    )


def _headline(leader: str, rivals: pd.DataFrame, beaten: pd.Series, labels: Mapping[str, str]) -> str:
    if beaten.all():
        return f"{leader} wins, and the difference is resolved."
    tied = [labels[name] for name in rivals.loc[rivals["lead"].abs() < 1e-12, "other"]]
    if tied:
        return f"Not resolved: {listed([leader, *tied])} tie for first."
    if rivals["se"].isna().all():
        return f"Not resolved: {leader} leads, but one programme gives no error."
    close = [labels[name] for name in rivals.loc[~beaten, "other"]]
    return f"Not resolved: {leader} leads, but does not clearly beat {listed(close, most=3)}."


def _leads(rivals: pd.DataFrame, beaten: pd.Series, labels: Mapping[str, str]) -> str:
    named = rivals[(rivals.index == rivals.index[0]) | (rivals["other"] == "phenotype")]
    leads = [f"{with_error(row.lead, row.se)} over {labels[row.other]}" for row in named.itertuples()]
    sentence = f"On the same datasets its lead is {listed(leads)}."
    if beaten.any() and not beaten.all():
        sentence += f" It clearly beats {listed([labels[name] for name in rivals.loc[beaten, 'other']])}."
    return sentence


def _answer_table(answers: list[tuple[str, Answer]]) -> Table:
    rows = pd.DataFrame(
        [(group, answer.question, answer.headline, answer.detail) for group, answer in answers],
        columns=["group", "question", "answer", "evidence"],
    )
    shown = rows.pivot(index="group", columns="question", values="answer")
    shown = shown.loc[rows["group"].unique(), rows["question"].unique()].reset_index(names="")
    return Table("verdict", "The answers; the file also gives the evidence for each.", rows, shown)


def _basis(programmes: int) -> Text:
    if programmes == 1:
        return Text(
            "This study has one programme, so there are no standard errors and no difference can be "
            "resolved. Run it with more replicates.",
            caution=True,
        )
    basis = (
        f"± is one Monte Carlo standard error over {counted(programmes, 'programme')}. A lead is resolved "
        f"if it is significant at {ERROR_RATE:.0%}, allowing for the number of rivals."
    )
    if programmes < _FEW_PROGRAMMES:
        return Text(f"{basis} So few programmes resolve only large differences: run more replicates.", True)
    return Text(basis)
