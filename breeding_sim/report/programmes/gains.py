"""The means and paired differences of programmes' yearly statistics, with gains counted from the burn-in."""

from itertools import combinations

import pandas as pd

from breeding_sim.report.programmes.distinct import Contest
from breeding_sim.report.programmes.quantities import quantities_of, with_a_shared_stage
from breeding_sim.report.years import means_by_year
from breeding_sim.scoring.summaries import paired_differences
from breeding_sim.simulate.year_columns import COST


class Gains:
    """Of one contest. `means` and `pairs` have a row for each quantity, year, and level or pair of levels."""

    def __init__(self, contest: Contest) -> None:
        courses = with_a_shared_stage(contest.courses)
        self.setting, self.levels = contest.setting, list(courses)
        self.quantities = quantities_of(list(courses.values()))
        self.first_trait = courses[self.levels[0]].first_trait
        tables = [course.years for course in courses.values()]
        self.burn_in = min(course.burn_in for course in courses.values())
        self.start = max(self.burn_in, *(_years(table).min() for table in tables))
        self.last = min(_years(table).max() for table in tables)
        self._titles = {quantity.column: quantity.title for quantity in self.quantities}
        early = [one[_years(one) <= self.burn_in].reindex(columns=list(self._titles)) for one in tables]
        self.differ_early = contest.same_genetics and not all(
            one.equals(early[0]) for one in early if one.index.equals(early[0].index)
        )
        self.stand_ins: dict[str, str] = {}  # for each column that starts late, the one that gives its origin

        # One origin for all levels, so that a difference in gain is the difference in the means.
        values = {
            level: table.reindex(columns=list(self._titles)).sub(
                self._origins(tables[0] if contest.same_genetics else table), level="replicate"
            )
            for level, table in zip(courses, tables, strict=True)
        }
        means = {level: means_by_year(table) for level, table in values.items()}
        self.means = self._titled(pd.concat(means, names=["level"]).reset_index("level"))
        pairs = {
            (level, other): paired_differences(
                (values[level] - values[other]).rename_axis(columns="statistic").unstack("year"),
                rivals=len(values) - 1,
            )
            for other, level in combinations(values, 2)
        }
        self.pairs = self._titled(pd.concat(pairs, names=["level", "other"]).reset_index())
        # By level: the mean cost of each year after the burn-in.
        self.costs = {
            level: table.loc[_years(table) > self.burn_in, COST].groupby("year").mean()
            for level, table in zip(courses, tables, strict=True)
            if COST in table
        }

    def _origins(self, years: pd.DataFrame) -> pd.DataFrame:
        """By replicate. A stage that is not there yet is measured from the first one that is."""
        then = years.xs(self.start, level="year").dropna(axis="columns", how="all")
        origins = pd.DataFrame(0.0, then.index, list(self._titles))
        for quantity in self.quantities:
            if column := next((name for name in quantity.origins if name in then), None):
                origins[quantity.column] = then[column]
                if column != quantity.column:
                    self.stand_ins[quantity.column] = column
        return origins

    def _titled(self, rows: pd.DataFrame) -> pd.DataFrame:
        return pd.concat(
            rows[rows["statistic"] == column].assign(quantity=title, setting=self.setting)
            for column, title in self._titles.items()
        )


def _years(table: pd.DataFrame) -> pd.Index:
    return table.index.get_level_values("year")
