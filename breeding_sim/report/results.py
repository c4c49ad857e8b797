"""All that a study's report, and each of its analysis scripts, is given."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import Method
from breeding_sim.scoring.fold_summaries import METRICS
from breeding_sim.scoring.predictions import FOLD_SEPARATOR
from breeding_sim.scoring.summaries import compare_pairs

OwnMetrics = Mapping[str, Literal["higher", "lower"] | None]

WHOLE_TRIAL = 0  # in the column `lines`, for a scenario that takes no samples of its trials

_COMPARED = ("top_", "correlation_", "crps_")  # the built-in metrics that are better higher, or lower


def size_title(lines: int) -> str:
    return "" if lines == WHOLE_TRIAL else f"{lines} lines"


@dataclass(frozen=True)
class Provenance:
    """What it takes to run the study again."""

    versions: Mapping[str, str]  # by package
    seed: int
    config: Mapping[str, Any]  # resolved, and made of plain JSON values


@dataclass(frozen=True, eq=False)
class FoldedData:
    """What a reader must know of the data that a study cross-validates."""

    notes: Sequence[str]
    caution: str = ""
    whole_methods: Sequence[Method] = ()
    whole_fits: pd.DataFrame = field(default_factory=pd.DataFrame)  # by scenario, trial and whole method
    true_variances: Mapping[str, float] = field(default_factory=dict)  # additive, in the first scenario


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyResults:
    """A finished study. `scores` and `years` have the columns that docs/scores.md lists.

    `methods` and `example` are those of the first scenario.
    """

    title: str
    description: str
    scores: pd.DataFrame
    years: pd.DataFrame
    methods: Sequence[Method]
    example: Dataset  # one of the study's datasets, for whatever depends on the relationship matrices
    example_truth: Truth | None
    provenance: Provenance
    folded: FoldedData | None = None  # None unless the datasets are folds, and the replicates their repeats
    # By scenario name, in the study's order: a column of levels, as text, for each axis of the grid.
    scenarios: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The user's metrics, and which way is better.
    own_metrics: OwnMetrics = field(default_factory=dict)
    cautions: Sequence[str] = ()  # about the programmes
    generation: str = ""  # how the source makes its data, in a sentence or two
    founder_notes: Sequence[str] = ()  # on a user's own founders

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A cross-validation's scores as in folds.csv, with `scenario` and `trial`, in the study's order.

        Among several scenarios a trial's name starts with its scenario's, so grouping by trial never pools
        them. `trial_alone` is the rest of it.
        """
        keys = ["scenario", "dataset", "replicate", "method", "status", "message"]
        scores = self.scores.astype(dict.fromkeys({*keys, "metric"} - {"replicate"}, str))
        wide = scores.set_index([*keys, "metric"])["value"].unstack("metric")
        columns = dict.fromkeys([*METRICS, "cpu_seconds", *self.own_metrics, *wide.columns])
        folds = scores[keys].drop_duplicates().join(wide.reindex(columns=list(columns)), on=keys)
        folds = self.in_order(folds, ["scenario"]).rename(columns={"replicate": "repeat"})
        names = folds["dataset"].str.rpartition(FOLD_SEPARATOR)
        trial = folds["scenario"] + ": " + names[0] if self.has_scenarios else names[0]
        return folds.assign(trial=trial, trial_alone=names[0], fold=names[2])

    def stable_folds(self, metrics: Mapping[str, str]) -> pd.DataFrame:
        """Columns trial, method, metric and value, to plot: methods by label, and metrics renamed."""
        stable = self.folds[self.folds["status"] == Status.OK].rename(columns=metrics)
        present = [name for name in metrics.values() if name in stable]
        points = stable.melt(["trial", "method"], present, var_name="metric").dropna()
        return points.assign(method=points["method"].map(self.labels))

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        """Those that at least one fit has."""
        return tuple(self.scores["metric"].unique())

    @cached_property
    def labels(self) -> dict[str, str]:
        """What to print for each method's name, in the study's order. No two are the same."""
        uses = Counter(method.label for method in self.methods)
        labels = {method.name: method.label for method in self.methods if uses[method.label] == 1}
        names = [*(method.name for method in self.methods), *self.scores["method"].unique()]
        return {name: labels.get(name, name) for name in names}

    @cached_property
    def grouped_scores(self) -> pd.DataFrame:
        """The scores, with a column `lines` if any scenario has several sizes of trial."""
        found = {name: re.search(r"-lines(\d+)$", name) for name in self.scores["dataset"].unique()}
        sizes = {name: int(match[1]) if match else WHOLE_TRIAL for name, match in found.items()}
        if len(set(sizes.values())) < 2:
            return self.scores
        scores = self.scores.assign(lines=self.scores["dataset"].map(sizes).astype("int32"))
        several = scores.groupby("scenario", observed=True)["lines"].nunique().max() > 1
        return scores if several else self.scores

    @property
    def by(self) -> tuple[str, ...]:
        """The columns of `grouped_scores` that summaries keep apart."""
        return ("scenario", "lines") if "lines" in self.grouped_scores else ("scenario",)

    def groups(self, summary: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each scenario's and size's rows of a summary, with its title: empty if the study has one group."""
        ordered = self.in_order(summary, self.by)
        for (scenario, *lines), rows in ordered.groupby(list(self.by), observed=True, sort=False):
            names = [str(scenario)] if self.has_scenarios else []
            yield ", ".join([*names, *filter(None, map(size_title, lines))]), rows

    def in_order(self, rows: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        """Sorted by these columns: scenarios and methods as the study lists them, others by value."""
        orders = {"scenario": self.scenario_names, "method": tuple(self.labels)}

        def place(column: pd.Series) -> pd.Series:
            if column.name not in orders:
                return column
            return pd.Series(pd.Index(orders[column.name]).get_indexer(column), column.index)

        return rows.sort_values(list(columns), key=place, kind="stable", ignore_index=True)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`compare_pairs` in each group, for the metrics that rank methods and for the user's own."""
        metrics = [name for name in self.metrics if name.startswith(_COMPARED) or name in self.own_metrics]
        return self.in_order(compare_pairs(self.grouped_scores, metrics, by=self.by), [*self.by, "method"])

    @cached_property
    def scenario_names(self) -> tuple[str, ...]:
        """In the study's order."""
        return tuple(dict.fromkeys([*self.scenarios.index, *self.scores["scenario"].unique()]))

    @property
    def has_scenarios(self) -> bool:
        return len(self.scenario_names) > 1

    def of_scenario(self, name: str) -> "StudyResults":
        """With the scores, years and whole fits of this scenario alone."""
        years = self.years[self.years["scenario"] == name] if "scenario" in self.years else self.years
        folded = self.folded
        if folded and folded.whole_methods:
            folded = replace(folded, whole_fits=folded.whole_fits[folded.whole_fits["scenario"] == name])
        return replace(
            self,
            folded=folded,
            scores=self.scores[self.scores["scenario"] == name],
            years=years,
            scenarios=self.scenarios[self.scenarios.index == name],
        )
