"""A paper's conclusions, tested on a study's scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breeding_sim.report.comparison.pairs import difference_columns
from breeding_sim.report.contrasts import Score, scores_by_scenario
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Table, Text
from breeding_sim.scoring.summaries import ERROR_RATE, paired_differences

_VERDICTS = ("agree", "disagree", "unresolved")
_RULE = (
    "Each conclusion is split into claims. A claim is a paired difference, signed so that the paper says it "
    "is positive, with its standard error over programmes. We agree if it is positive and resolved, and "
    f"disagree if it is negative and resolved: significant at {ERROR_RATE:.0%}, allowing for the number of "
    "the conclusion's claims. We agree with a conclusion if we agree with all its claims, and disagree if we "
    "disagree with some and agree with none; with some of each it is mixed. Claims about methods that the "
    "study lacks are left out."
)


@dataclass(frozen=True, eq=False)
class Claim:
    text: str
    score: str
    values: pd.Series  # by dataset; the claim is that their mean is positive


@dataclass(frozen=True, eq=False)
class Conclusion:
    text: str
    source: str  # where the paper has it
    claims: Sequence[Claim]


def conclusion_blocks(
    results: StudyResults, conclusions: Callable[[Score], Iterable[Conclusion]], name: str
) -> list[Block]:
    """The tables `name`, with a row for each scenario and claim, and `name`_summary."""
    parts = [
        tests.assign(scenario=scenario, conclusion=conclusion.text, source=conclusion.source)
        for scenario, score in scores_by_scenario(results).items()
        for conclusion in conclusions(score)
        if len(tests := _tested(conclusion.claims))
    ]
    if not parts:
        return [Text("This study has none of the methods that the paper's conclusions compare.")]
    rows = pd.concat(parts, ignore_index=True)
    keys = ["scenario", "conclusion", "source", "claim", "score", "verdict"]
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
        Text(_RULE),
        Table(
            f"{name}_summary",
            "The paper's conclusions.",
            summary,
            _side_by_side(summary, ["conclusion", "source"], {"Verdict": _in_words(summary)}, results),
        ),
        Table(
            name,
            "Every claim, with its difference and the replicates that would resolve it.",
            rows,
            _side_by_side(rows, ["conclusion", "claim", "score"], cells, results),
            folded=True,
        ),
    ]


def _tested(claims: Sequence[Claim]) -> pd.DataFrame:
    claims = [claim for claim in claims if claim.values.notna().any()]
    if not claims:
        return pd.DataFrame()
    values = pd.concat([claim.values for claim in claims], axis="columns", ignore_index=True)
    tests = paired_differences(values, rivals=len(claims))
    return tests.assign(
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


def _side_by_side(
    rows: pd.DataFrame, keys: list[str], cells: dict[str, list[str]], results: StudyResults
) -> pd.DataFrame:
    """A row for each value of the keys, with the cells once for each scenario."""
    table = pd.DataFrame(cells, pd.MultiIndex.from_frame(rows[keys]))
    parts = [
        own.add_prefix(f"{scenario}: " if results.has_scenarios else "")
        for scenario, own in table.groupby(rows["scenario"].to_numpy(), sort=False)
    ]
    wide = pd.concat(parts, axis="columns").reset_index()
    wide[keys[0]] = wide[keys[0]].mask(wide[keys[0]].duplicated(), "")
    return wide.rename(columns={key: key.capitalize() for key in keys})
