"""What a genetic evaluation found: all that its files and its report are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.load import LoadedData
from breeding_sim.display import Displayed
from breeding_sim.evaluation.tables.values import best_first
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.methods import Method
from breeding_sim.model.priors.trees import Node


@dataclass(frozen=True, eq=False)
class StatedPrior:
    """A prior over the terms that the data have. With several traits, it is that of the first."""

    tree: Node | None  # None if each variance has a prior of its own
    shares: Mapping[str, Floats]  # draws of the variances in any unit, with their proportions


@dataclass(frozen=True, eq=False, repr=False)
class FitResults(Displayed):
    """docs/own-data.md defines the tables' columns."""

    data: LoadedData
    method: Method
    top: int
    lower_is_better: bool
    checks: tuple[str, ...]
    seed: int
    fit: Fit
    draws: Draws | None
    prior: StatedPrior | None
    values: pd.DataFrame
    environment_values: pd.DataFrame | None  # this and the next four are None where the data have none
    trait_values: pd.DataFrame | None
    combining_abilities: pd.DataFrame | None
    crosses: pd.DataFrame | None
    correlations: pd.DataFrame | None
    variances: pd.DataFrame
    chromosomes: pd.DataFrame | None  # None unless the method is by chromosome
    fixed_effects: pd.DataFrame
    random_effects: pd.DataFrame | None  # None: the model has none but the genetic ones
    marker_effects: pd.DataFrame | None  # None unless the markers alone relate the individuals
    residuals: pd.DataFrame
    sensitivity: pd.DataFrame | None  # None without a prior, or if switched off
    notes: tuple[str, ...]  # on the model; `data.notes` are on the files
    warnings: tuple[str, ...]  # reasons to distrust the results

    @property
    def merit(self) -> str:
        """What `values` are of."""
        dataset = self.data.dataset
        traits = dataset.records.trait
        return "the index" if dataset.index else traits.levels[0] if traits else self.data.phenotypes.trait

    def save(self, out: Path | str) -> Path:
        """Write the tables, the saved fit and the report in the folder `out`. Returns the report's path."""
        from breeding_sim.evaluation.result_files import save_results

        return save_results(self, out)

    def _headline(self) -> str:
        fitted = f"{self.data.phenotypes.trait} of {len(self.values):,} individuals by {self.method.name}"
        return ". ".join([fitted, *self.warnings])

    def _table(self) -> pd.DataFrame:
        return best_first(self.values)
