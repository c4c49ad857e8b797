"""All that a study's report, and each of its analysis scripts, is given."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import Method
from breeding_sim.scoring.fold_summaries import METRICS
from breeding_sim.scoring.predictions import FOLD_SEPARATOR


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
    whole_fits: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each trial and whole method
    true_variances: Mapping[str, float] = field(default_factory=dict)  # additive, by simulated trial


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyResults:
    """A finished study. `scores` and `years` have the columns that docs/scores.md lists."""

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
    own_metrics: Mapping[str, Literal["higher", "lower"] | None] = field(default_factory=dict)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A cross-validation's scores as in folds.csv, with a column `trial`, in the study's order."""
        keys = ["dataset", "replicate", "method", "status", "message"]
        scores = self.scores.astype(dict.fromkeys({*keys, "metric"} - {"replicate"}, str))
        wide = scores.set_index([*keys, "metric"])["value"].unstack("metric")
        wide = wide.reindex(columns=list(dict.fromkeys([*METRICS, *wide.columns])))
        folds = scores[keys].drop_duplicates().join(wide, on=keys).reset_index(drop=True)
        names = folds["dataset"].str.rpartition(FOLD_SEPARATOR)
        return folds.assign(trial=names[0], fold=names[2]).rename(columns={"replicate": "repeat"})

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
        """The scores, with a column `lines` if the datasets' names give several sizes of trial."""
        found = {name: re.search(r"-lines(\d+)$", name) for name in self.scores["dataset"].unique()}
        sizes = {name: int(match[1]) for name, match in found.items() if match}
        if len(sizes) < len(found) or len(set(sizes.values())) < 2:
            return self.scores
        return self.scores.assign(lines=self.scores["dataset"].map(sizes).astype("int32"))

    @property
    def by(self) -> tuple[str, ...]:
        """The columns of `grouped_scores` that summaries keep apart."""
        return ("scenario", "lines") if "lines" in self.grouped_scores else ("scenario",)

    def groups(self, summary: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each scenario's and size's rows of a summary, with its title: empty if the study has one group."""
        for (scenario, *lines), rows in summary.groupby(list(self.by), observed=True, sort=False):
            names = [str(scenario)] if self._has_scenarios else []
            yield ", ".join([*names, *(f"{count} lines" for count in lines)]), rows

    @cached_property
    def _has_scenarios(self) -> bool:
        return self.scores["scenario"].nunique() > 1
