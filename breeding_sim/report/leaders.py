"""Naming the method that leads, whether over programmes or over folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from breeding_sim.report.sections import Answer, Table
from breeding_sim.report.wording import in_prose

TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Leader:
    """Methods' own means can be over different datasets, so this is the one whose worst pairing is best."""

    method: str
    rivals: pd.DataFrame  # its pairs, the nearest first, with the columns `lead` and `beaten`

    @classmethod
    def among(cls, pairs: pd.DataFrame, sign: int) -> Self:
        """`pairs` are one metric's differences in both orders, and `sign` makes a difference a lead."""
        pairs = pairs.assign(lead=sign * pairs["difference"])
        method = pairs.groupby("method", sort=False)["lead"].min().idxmax()
        rivals = pairs[pairs["method"] == method].sort_values("lead", kind="stable")
        return cls(method, rivals.assign(beaten=rivals["resolved"] & (rivals["lead"] > 0)))

    @property
    def wins(self) -> bool:
        return bool(self.rivals["beaten"].all())

    def headlines(self, labels: Mapping[str, str], *, unit: str) -> tuple[str, str]:
        """A sentence, and a few words for a table's cell. Errors are over each `unit`."""
        leader, rivals = labels[self.method], self.rivals
        if self.wins:
            return f"{leader} wins, and the difference is resolved.", f"{leader} wins"
        if tied := [labels[name] for name in rivals.loc[rivals["lead"].abs() < TIE, "other"]]:
            tie = f"{in_prose([leader, *tied])} tie"
            return f"Not resolved: {tie} for first.", tie
        brief = f"{leader} leads, unresolved"
        if rivals["se"].isna().all():
            return f"Not resolved: {leader} leads, but one {unit} gives no error.", brief
        close = [labels[name] for name in rivals.loc[~rivals["beaten"], "other"]]
        return f"Not resolved: {leader} leads, but does not clearly beat {in_prose(close, most=3)}.", brief


def verdict_cell(answer: str, unranked: Sequence[str]) -> str:
    """A win means less if a rival was too unstable to be ranked, so the cell says who."""
    return f"{answer} (without {in_prose(unranked, most=2)})" if unranked else answer


def verdict_table(answers: Sequence[tuple[str, Answer, str]], *, key: str, heading: str) -> Table:
    """From each answer's group, the answer and its cell. `key` names the groups in the file."""
    rows = pd.DataFrame(
        [(group, one.question, one.headline, one.detail, cell) for group, one, cell in answers],
        columns=[key, "question", "answer", "evidence", "cell"],
    )
    shown = rows.pivot(index=key, columns="question", values="cell")
    shown = shown.loc[rows[key].unique(), rows["question"].unique()].reset_index(names=heading)
    caption = "The answers; the file also gives the evidence for each."
    return Table("verdict", caption, rows.drop(columns="cell"), shown)
