"""Every method against every other, on the same datasets."""

from collections.abc import Sequence

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.report.differences import PLANNING_RULE, difference_columns
from breeding_sim.report.facets import (
    MOST_GROUPS_DRAWN,
    folded_if_many,
    group_column,
    numbered_groups,
    with_groups,
)
from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.questions import Question, questions_of
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.wording import replicates_needed
from breeding_sim.scoring.summaries import MINIMUM_STABILITY

_PAIRING = (
    "Each difference is taken on the datasets where both methods are stable. The luck of the trial then "
    "cancels, so two methods can differ clearly even though their own intervals overlap."
)
_DOTS = "A dot marks a resolved difference; the rest are within Monte Carlo error."
_MOST_ROWS_UNFOLDED = 15


def pairs_section(results: StudyResults) -> Section:
    """Heat maps for the headline metrics; the table has every metric that methods are compared on."""
    pairs, questions = results.pairs, questions_of(results)
    headline = pairs[pairs["metric"].isin([question.metric for question in questions])]
    if headline.empty:
        return Section("Pairwise comparisons", [])
    shown = _shown(results, _each_once(headline, results).sort_values("p_value", kind="stable"))
    caption = "The differences, the clearest first; the file has every pair and score."
    table = Table("pairs", caption, pairs, shown, folded=True)
    return Section("Pairwise comparisons", [Text(_PAIRING), *_charts(results, headline, questions), table])


def planning_section(results: StudyResults) -> Section:
    """What it would take to resolve each difference that is still within its error."""
    title, pairs = "How many replicates?", _each_once(results.pairs, results)
    headline = [question.metric for question in questions_of(results)]
    total = pairs["metric"].isin(headline).sum()
    rows = pairs[pairs["replicates_needed"].notna()].sort_values("replicates_needed", kind="stable")
    if rows.empty:
        return Section(title, [])
    rows = rows.drop(columns=["group", "resolved"])
    shown = rows[rows["metric"].isin(headline)]
    summary = (
        f"Of {counted(total, 'difference')} on the headline scores, {len(shown):,} are within their error."
    )
    if shown.empty:
        summary, shown = f"{summary} These differences on other scores are.", rows
    else:
        half = replicates_needed(shown["replicates_needed"].quantile(0.5, interpolation="lower"))
        summary += f" At their observed sizes, resolving half of those takes {half} replicates."
    caption = "The unresolved differences, the nearest to being resolved first; the file has every score."
    page = _shown(results, pairs.loc[shown.index]).drop(columns="Resolved")
    table = Table("replicates_needed", caption, rows, page, folded=len(page) > _MOST_ROWS_UNFOLDED)
    return Section(title, [Text(summary), Text(PLANNING_RULE), table])


def _each_once(pairs: pd.DataFrame, results: StudyResults) -> pd.DataFrame:
    """The order with the positive difference, with a column `group`."""
    first = (pairs["difference"] > 0) | ((pairs["difference"] == 0) & (pairs["method"] < pairs["other"]))
    return with_groups(results, pairs[first]) if len(pairs) else pairs.assign(group="")


def _shown(results: StudyResults, pairs: pd.DataFrame) -> pd.DataFrame:
    titles = {question.metric: question.title for question in questions_of(results)}
    return pd.DataFrame(
        {
            **group_column(pairs["group"]),
            "Score": pairs["metric"].replace(titles),
            "Methods": pairs["method"].map(results.labels) + " − " + pairs["other"].map(results.labels),
            **difference_columns(pairs),
        }
    )


def _charts(results: StudyResults, pairs: pd.DataFrame, questions: Sequence[Question]) -> list[Block]:
    signs = {question.metric: question.sign or 1 for question in questions}
    titles = {one.metric: one.title if one.sign else f"{one.title} (blue is higher)" for one in questions}
    labels = list(results.labels.values())
    cells = pairs.assign(
        value=pairs["difference"] * pairs["metric"].map(signs),
        panel=pd.Categorical(pairs["metric"].map(titles), list(titles.values())),
        row=pd.Categorical(pairs["method"].map(results.labels), labels),
        column=pd.Categorical(pairs["other"].map(results.labels), labels),
    )
    groups = list(numbered_groups(results, cells, "pairs"))
    if len(groups) <= MOST_GROUPS_DRAWN:
        caption = f"How much better (blue) or worse (red) the row's method is than the column's. {_DOTS}"
        return folded_if_many(
            [Chart(name, title + caption, heat_maps(rows, centre=0)) for name, title, rows in groups]
        )
    cells = with_groups(results, cells)
    most = cells.groupby(["group", "metric"])["datasets"].transform("max")
    cells = cells[cells["datasets"] > MINIMUM_STABILITY * most]
    worst = cells.loc[cells.groupby(["group", "metric", "method"], sort=False)["value"].idxmin()]
    caption = f"How much better (blue) or worse (red) each method is than its strongest rival. {_DOTS}"
    return [
        Chart("pairs", caption, heat_maps(worst.assign(row=worst["group"], column=worst["row"]), centre=0))
    ]
