"""A paper's conclusions, tested on a study's scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breeding_sim.report.comparison.pairs import difference_columns
from breeding_sim.report.sections import Block, Table, Text
from breeding_sim.scoring.summaries import ERROR_RATE, paired_differences

_VERDICTS = ("agree", "disagree", "unresolved")
_RULE = (
    "Each conclusion is split into claims. A claim is a paired difference, with its standard error over "
    "{unit}s. It is signed so that the paper says it is positive, or above minus the margin that the claim "
    "names. We agree if it is clearly so, and disagree if it is clearly not: significant at {level:.0%}, "
    "allowing for the number of the conclusion's claims. We agree with a conclusion if we agree with all its "
    "claims, and disagree if we disagree with some and agree with none; with some of each it is mixed. "
    "Claims about methods that the study lacks are left out."
)


@dataclass(frozen=True, eq=False)
class Claim:
    text: str
    score: str
    values: pd.Series  # by dataset; the claim is that their mean is above −margin
    margin: float = 0


@dataclass(frozen=True, eq=False)
class Conclusion:
    text: str
    source: str  # where the paper has it
    claims: Sequence[Claim]


def conclusion_blocks(
    conclusions: Mapping[str, Iterable[Conclusion]],
    name: str,
    *,
    by: str = "scenario",
    unit: str = "programme",
) -> list[Block]:
    """The tables `name`, with a row for each claim in each group, and `name`_summary.

    `by` names the column of the groups, which are the keys of `conclusions`.
    """
    parts = [
        tests.assign(**{by: group}, conclusion=conclusion.text, source=conclusion.source)
        for group, own in conclusions.items()
        for conclusion in own
        if len(tests := _tested(conclusion.claims))
    ]
    if not parts:
        return [Text("This study has none of the methods that the paper's conclusions compare.")]
    rows = pd.concat(parts, ignore_index=True)
    keys = [by, "conclusion", "source", "claim", "score", "verdict"]
    rows = rows[[*keys, *rows.columns.drop(keys)]]
    summary = pd.DataFrame(
        {**dict(zip(keys, key, strict=False)), "verdict": _overall(counts), **counts}
        for key, own in rows.groupby(keys[:3], sort=False)
        for counts in [{verdict: (own["verdict"] == verdict).sum() for verdict in _VERDICTS}]
    )
    cells = difference_columns(rows)
    cells = {"Difference": cells.pop("Difference"), "Verdict": list(rows["verdict"]), **cells}
    del cells["Resolved"]
    return [
        Text(_RULE.format(unit=unit, level=ERROR_RATE)),
        Table(
            f"{name}_summary",
            "The paper's conclusions.",
            summary,
            _side_by_side(summary, ["conclusion", "source"], {"Verdict": _in_words(summary)}, by),
        ),
        Table(
            name,
            "Every claim, with its difference and the replicates that would resolve it.",
            rows,
            _side_by_side(rows, ["conclusion", "claim", "score"], cells, by),
            folded=True,
        ),
    ]


def _tested(claims: Sequence[Claim]) -> pd.DataFrame:
    claims = [claim for claim in claims if claim.values.notna().any()]
    if not claims:
        return pd.DataFrame()
    values = pd.concat([claim.values + claim.margin for claim in claims], axis="columns", ignore_index=True)
    tests = paired_differences(values, rivals=len(claims))
    margins = [claim.margin for claim in claims]
    return tests.assign(
        **{column: tests[column] - margins for column in ("difference", "lower", "upper")},
        claim=[claim.text for claim in claims],
        score=[claim.score for claim in claims],
        verdict=np.select([~tests["resolved"], tests["difference"] > 0], ["unresolved", "agree"], "disagree"),
    )


def _overall(counts: dict[str, int]) -> str:
    if counts["disagree"]:
        return "mixed" if counts["agree"] else "disagree"
    return "unresolved" if counts["unresolved"] else "agree"


def _in_words(summary: pd.DataFrame) -> list[str]:
    cells = []
    for _, row in summary.iterrows():
        settled = ", ".join(f"{row[one]} {one}" for one in _VERDICTS[:2] if row[one]) or "0 resolved"
        cells.append(f"{row['verdict'].capitalize()}: {settled} of {row[list(_VERDICTS)].sum()}")
    return cells


def _side_by_side(rows: pd.DataFrame, keys: list[str], cells: dict[str, list[str]], by: str) -> pd.DataFrame:
    """A row for each value of the keys, with the cells once for each group."""
    table = pd.DataFrame(cells, pd.MultiIndex.from_frame(rows[keys]))
    parts = [
        own.add_prefix(f"{group}: " if rows[by].nunique() > 1 else "")
        for group, own in table.groupby(rows[by].to_numpy(), sort=False)
    ]
    wide = pd.concat(parts, axis="columns").reset_index()
    wide[keys[0]] = wide[keys[0]].mask(wide[keys[0]].duplicated(), "")
    return wide.rename(columns={key: key.capitalize() for key in keys})
