"""All that a study's report, and each of its analysis scripts, is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.model.methods import Method
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.scoring.fold_metrics import FOLD_METRICS

if TYPE_CHECKING:
    from breeding_sim.simulate.rehearsal import Outline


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
    whole_fits: pd.DataFrame = field(default_factory=pd.DataFrame)  # by scenario, replicate, trial and method


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyResults(Comparison, Displayed):
    """A finished study, as an analysis script's `sections(results)` gets it. docs/scores.md lists the
    columns.
    """

    title: str
    """The study's title."""
    description: str
    """The text under that title."""
    years: pd.DataFrame
    """The programmes' statistics as in `years.csv`, with a column `scenario`."""
    example: Dataset | None
    """One of the first scenario's datasets, if it has any, for whatever depends on the relationships."""
    example_truth: Truth | None
    """That dataset's true values, if they are known."""
    provenance: Provenance
    """What it takes to run the study again: `versions`, `seed` and `config`."""
    folded: FoldedData | None = None  # None unless the datasets are folds
    cautions: Sequence[str] = ()
    generation: str = ""  # how the source makes its data, in a sentence or two
    outlines: Mapping[str, Outline] = field(default_factory=dict)  # by scenario, of schemes of steps
    founder_notes: Sequence[str] = ()  # on a user's own founders

    @property
    def replicate_count(self) -> int:
        """A programme without trials has only its years."""
        return (self.years if self.scores.empty else self.scores)["replicate"].nunique()

    def _headline(self) -> str:
        fits = counted(int((self.scores["metric"] == "stable").sum()), "fit")
        return f"{self.title}, {fits} of {counted(len(self.labels), 'method')}"

    def _table(self) -> pd.DataFrame:
        return self.means

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A cross-validation's scores as in folds.csv, with `scenario` and `trial`, in the study's order.

        Among several scenarios a trial's name starts with its scenario's, so grouping by trial never pools
        them.
        """
        keys = ["scenario", "trial", "dataset", "replicate", "fold", "method", "status", "message"]
        scores = self.scores.astype(dict.fromkeys({*keys, "metric"} - {"replicate"}, str))
        wide = scores.set_index([*keys, "metric"])["value"].unstack("metric")
        columns = dict.fromkeys([*FOLD_METRICS, "cpu_seconds", *self.own_metrics, *wide.columns])
        folds = self.in_order(
            scores[keys].drop_duplicates().join(wide.reindex(columns=list(columns)), on=keys)
        )
        trial = folds["scenario"] + ": " + folds["trial"] if self.has_scenarios else folds["trial"]
        return folds.assign(trial=trial).rename(columns={"replicate": "repeat"})

    def of_scenario(self, name: str) -> Self:
        """The results of the scenario `name` alone: its scores, years and whole fits."""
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
