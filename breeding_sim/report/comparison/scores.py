"""The scores of some methods on the same datasets, and the groups of them that are never pooled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import pandas as pd

from breeding_sim.model.methods import Method
from breeding_sim.report.comparison.metrics import (
    OF_HELD_OUT_RECORDS,
    OF_TRUE_VALUES,
    QUESTIONS,
    SIGNS,
    Metric,
    without_varieties,
)
from breeding_sim.scoring.error_rules import ErrorRule, Populations, error_rule
from breeding_sim.scoring.metrics import RANKING_FAMILIES, family_of
from breeding_sim.scoring.summaries import Rule, compare_pairs, exclusions, kept_apart, summarise

WHOLE_TRIAL = 0  # in the column `lines`, for a scenario that takes no samples of its trials


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """`scores` has the columns that docs/scores.md lists. `methods` are those of the first scenario."""

    scores: pd.DataFrame
    """A row for each metric of each fit, in all scenarios."""
    methods: Sequence[Method] = ()
    """The first scenario's methods."""
    scenarios: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each scenario, in the study's order, and a column of levels, as text, for each axis."""
    own_metrics: Mapping[str, Literal["higher", "lower"] | None] = field(default_factory=dict)
    """The study's own metrics, and which way is better."""
    has_varieties: bool = True  # otherwise the individuals are called just that

    @property
    def replicate_count(self) -> int:
        return self.scores["replicate"].nunique()

    @property
    def errors(self) -> type[ErrorRule]:
        return error_rule(self.scores)

    @property
    def has_folds(self) -> bool:
        return "fold" in self.scores

    @property
    def has_populations(self) -> bool:
        """Whether each replicate of a cross-validation was simulated anew."""
        return self.errors is Populations

    @cached_property
    def labels(self) -> dict[str, str]:
        """What to print for each method's name, in the study's order. No two are the same."""
        uses = Counter(method.label for method in self.methods)
        labels = {method.name: method.label for method in self.methods if uses[method.label] == 1}
        names = [*(method.name for method in self.methods), *self.scores["method"].unique()]
        return {name: labels.get(name, name) for name in names}

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        """Those that at least one fit has."""
        return tuple(self.scores["metric"].unique())

    @property
    def standard(self) -> list[Metric]:
        """The built-in metrics that every report shows, as far as the scores have them."""
        listed = OF_HELD_OUT_RECORDS if self.has_folds else OF_TRUE_VALUES
        scored = [metric for metric in listed if metric.name in self.metrics]
        return scored if self.has_varieties else list(map(without_varieties, scored))

    @property
    def own(self) -> list[Metric]:
        """Those of the user's metrics that a fit has."""
        return [
            Metric(name, name, "", SIGNS[way])
            for name, way in self.own_metrics.items()
            if name in self.metrics
        ]

    @property
    def headline(self) -> list[Metric]:
        return [*(metric for metric in self.standard if metric.name in QUESTIONS), *self.own]

    @cached_property
    def means(self) -> pd.DataFrame:
        """The means over the stable fits, for the standard metrics and the study's own."""
        metrics = [metric.name for metric in (*self.standard, *self.own)]
        return self.in_order(summarise(self.scores, metrics, rules=[Rule.STABLE], by=self.by))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`compare_pairs`, for the metrics that rank methods and for the study's own."""
        metrics = [
            one for one in self.metrics if family_of(one) in RANKING_FAMILIES or one in self.own_metrics
        ]
        return self.in_order(compare_pairs(self.scores, metrics, by=self.by))

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        return self.in_order(exclusions(self.scores, [one.name for one in self.headline], by=self.by))

    @cached_property
    def ranked_pairs(self) -> pd.DataFrame:
        """The pairs of methods that can both be ranked on a headline metric, with a column `lead`."""
        signs = {metric.name: metric.sign or 1 for metric in self.headline}
        pairs = self.pairs[self.pairs["metric"].isin(signs)]
        excluded = pd.MultiIndex.from_frame(self.exclusions.drop(columns="reason"))
        for side in ("method", "other"):
            pairs = pairs[~pairs.set_index([*self.by, "metric", side]).index.isin(excluded)]
        return pairs.assign(lead=pairs["difference"] * pairs["metric"].map(signs).astype(float))

    @cached_property
    def by(self) -> tuple[str, ...]:
        """The columns that summaries keep apart. A group is one value of each."""
        return kept_apart(self.scores)

    def in_order(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Sorted by group and method, as the study lists them."""

        def place(column: pd.Series) -> pd.Series:
            order = self._orders.get(str(column.name))
            return column if order is None else pd.Series(order.get_indexer(column), column.index)

        keys = [name for name in (*self.by, "method") if name in rows]
        return rows.sort_values(keys, key=place, kind="stable", ignore_index=True)

    def titles(self, rows: pd.DataFrame, *, scenario: bool = True) -> pd.Series:
        """Each row's group in words, which are empty if there is only one group."""
        parts = [rows["scenario"]] if scenario and self.has_scenarios else []
        if "trial" in self.by and len(self._orders["trial"]) > 1:
            parts.append(rows["trial"])
        if "lines" in self.by:
            parts.append([f"{lines} lines" * (lines != WHOLE_TRIAL) for lines in rows["lines"]])
        titles = [", ".join(filter(None, names)) for names in zip(*parts, strict=True)] if parts else ""
        return pd.Series(titles, rows.index, dtype=str)

    def groups(self, summary: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each group's title, and its rows of a summary."""
        for _, rows in self.in_order(summary).groupby(list(self.by), observed=True, sort=False):
            yield self.titles(rows[:1]).iloc[0], rows

    @cached_property
    def scenario_names(self) -> tuple[str, ...]:
        """In the study's order."""
        return tuple(dict.fromkeys([*self.scenarios.index, *self.scores["scenario"].unique()]))

    @property
    def has_scenarios(self) -> bool:
        return len(self.scenario_names) > 1

    @property
    def varied_axes(self) -> list[str]:
        return [axis for axis, levels in self.scenarios.items() if levels.nunique() > 1]

    def other_levels(self, axis: str) -> pd.Series:
        """By scenario, its place on the other axes, such as `dominance=degree`. Empty if there are none."""
        others = [name for name in self.varied_axes if name != axis]
        places = [", ".join(f"{name}={row[name]}" for name in others) for _, row in self.scenarios.iterrows()]
        return pd.Series(places, self.scenarios.index, dtype=str)

    @cached_property
    def _orders(self) -> dict[str, pd.Index]:
        trials = list(self.scores["trial"].unique()) if "trial" in self.by else []
        orders = {"scenario": self.scenario_names, "trial": trials, "method": list(self.labels)}
        return {key: pd.Index(order) for key, order in orders.items()}
