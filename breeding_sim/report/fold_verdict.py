"""The opening of a cross-validation's report: which method predicts best?"""

from collections.abc import Mapping

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.report.fold_metrics import NO_METRICS, heading, headline_signs
from breeding_sim.report.leaders import Leader, verdict_cell, verdict_table
from breeding_sim.report.results import OwnMetrics
from breeding_sim.report.sections import Answer, Block, Section, Text
from breeding_sim.report.wording import in_prose, with_error
from breeding_sim.scoring.fold_summaries import compare_folds, summarise_folds
from breeding_sim.scoring.summaries import ERROR_RATE, MINIMUM_STABILITY

_QUESTIONS = {
    "corrected_correlation": "Which method ranks held-out individuals best?",
    "correlation": "Which method ranks held-out individuals best?",
    "crps": "Which method predicts held-out records best, uncertainty included?",
}
_ERRORS = (
    "Folds share their training records, so ± is a standard error widened for that overlap (Nadeau and "
    "Bengio's). It is roughly how much the figure would vary between datasets like this one, and more "
    f"repeats hardly shrink it. A lead is resolved if it is significant at {ERROR_RATE:.0%}, allowing for "
    "the number of rivals."
)


def verdict_section(folds: pd.DataFrame, labels: Mapping[str, str], own: OwnMetrics = NO_METRICS) -> Section:
    """The arguments are those of `fold_sections`."""
    signs = {metric: sign for metric, sign in headline_signs(folds, own).items() if sign}
    answers, unranked = [], set[str]()
    for trial, rows in folds.groupby("trial", sort=False):
        for metric, sign in signs.items():
            ranked = _ranked(rows, metric)
            unranked |= set(folds["method"]) - set(ranked.index)
            if len(ranked):
                left_out = [labels[name] for name in rows["method"].unique() if name not in ranked.index]
                answer = _answer(rows, ranked, metric, sign, labels, left_out)
                answers.append((trial, answer, verdict_cell(answer.headline.removesuffix("."), left_out)))
    blocks: list[Block] = [answer for _, answer, _ in answers]
    if not answers:
        blocks = [Text("No method has enough stable fits to be ranked.", caution=True)]
    elif folds["trial"].nunique() > 1:
        blocks = [verdict_table(answers, key="trial", heading="Trial")]
        if names := [label for name, label in labels.items() if name in unranked]:
            caution = "Too few stable fits with the score, and so left out of some answers"
            blocks.append(Text(f"{caution}: {in_prose(names, len(names))}.", caution=True))
    return Section("Which method predicts best?", [*blocks, Text(_ERRORS)])


def _ranked(folds: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The means of the methods that have enough stable fits."""
    means = summarise_folds(folds, [metric]).set_index("method")
    return means[means["folds"] > MINIMUM_STABILITY * means["folds"].max()]


def _answer(
    folds: pd.DataFrame,
    ranked: pd.DataFrame,
    metric: str,
    sign: int,
    labels: Mapping[str, str],
    unranked: list[str],
) -> Answer:
    pairs = compare_folds(folds[folds["method"].isin(ranked.index)], [metric])
    leader = None if pairs.empty else Leader.among(pairs, sign)
    best = leader.method if leader else ranked.index[0]
    average = with_error(ranked.at[best, "mean"], ranked.at[best, "se"])
    question = _QUESTIONS.get(metric, f"Which method is best on {metric}?")
    measure = heading(metric).lower() if metric in _QUESTIONS and metric != "crps" else heading(metric)
    detail = f"Its {measure} averages {average} over {counted(ranked.at[best, 'folds'], 'fold')}."
    aside = f" Not ranked, for too few stable fits with this score: {in_prose(unranked)}." if unranked else ""
    if leader is None:
        return Answer(
            question, f"{labels[best]}, which has no rival here, scores {average}.", detail + aside, False
        )
    nearest = leader.rivals.iloc[0]
    detail += f" Its lead over {labels[nearest['other']]} is {with_error(nearest['lead'], nearest['se'])}."
    return Answer(question, leader.headlines(labels, unit="fold")[0], detail + aside, leader.wins)
