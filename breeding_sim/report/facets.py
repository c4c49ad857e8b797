"""Keeping scenarios, trials and sizes of trial apart on the page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps

import pandas as pd

from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Text

Analysis = Callable[[StudyResults], list[Section]]

MOST_GROUPS_DRAWN = 8  # beyond these, one overview takes the place of a figure for each
_MOST_UNFOLDED = 3


def numbered_groups(
    results: Comparison, summary: pd.DataFrame, name: str
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """For each group of a summary: a file name, the opening of a caption, and its rows."""
    numbers = {scenario: number for number, scenario in enumerate(results.scenario_names, start=1)}
    for place, (title, rows) in enumerate(results.groups(summary), start=1):
        number = place if len(results.by) > 1 else numbers[rows["scenario"].iloc[0]]
        yield (f"{name}_{number}", f"{title}. ", rows) if title else (name, "", rows)


def group_column(groups: pd.Series) -> dict[str, pd.Series]:
    """The first column of a table on the page, unless the study has one group."""
    return {"Group": groups} if (groups != "").any() else {}


def panel_column(rows: pd.DataFrame, titles: Mapping[str, str]) -> pd.Categorical:
    """The title of each row's metric, for a figure whose panels follow the order of `titles`."""
    return pd.Categorical(rows["metric"].map(titles), list(titles.values()))


def folded_if_many(charts: Sequence[Chart]) -> list[Block]:
    """One figure for each of many groups would bury the rest of the page, so the reader opens them."""
    return [replace(chart, folded=len(charts) > _MOST_UNFOLDED) for chart in charts]


def in_pages(points: pd.DataFrame, by: str, name: str, most: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """A figure's name and its points, for each `most` values of the column `by`."""
    pages = points.groupby(pd.factorize(points[by])[0] // most)
    for number, (_, page) in enumerate(pages, start=1):
        yield f"{name}_{number}" if len(pages) > 1 else name, page


def first_scenario_only(analysis: Analysis) -> Analysis:
    """For an analysis that reads the methods' settings or the example, which are the first scenario's."""

    @wraps(analysis)
    def sections(results: StudyResults) -> list[Section]:
        if not results.has_scenarios:
            return analysis(results)
        first = results.scenario_names[0]
        note = Text(f"This section is of the first scenario alone: {first}.", caution=True)
        made = analysis(results.of_scenario(first))
        return [Section(section.title, [note, *section.blocks]) for section in made if section.blocks]

    return sections
