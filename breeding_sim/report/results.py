"""All that a study's report, and each of its analysis scripts, is given."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.model.methods import Method


@dataclass(frozen=True)
class Provenance:
    """What it takes to run the study again."""

    versions: Mapping[str, str]  # by package
    seed: int
    config: Mapping[str, Any]  # resolved, and made of plain JSON values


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
