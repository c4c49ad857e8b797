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
    """What `evaluate` found. docs/fit-results.md defines the tables' columns."""

    data: LoadedData
    """What was fitted."""
    method: Method
    """The method that fitted it."""
    top: int
    """The length of the shortlists."""
    lower_is_better: bool
    """Whether the lowest values rank first."""
    checks: tuple[str, ...]
    """The ids that values are also given relative to."""
    seed: int
    """The seed of the draws."""
    fit: Fit
    """The estimator's own result."""
    draws: Draws | None
    """Its joint draws, if it has any."""
    prior: StatedPrior | None
    """The prior as it was spelt out for these data, if the method has one."""
    values: pd.DataFrame
    """A row for each individual."""
    environment_values: pd.DataFrame | None
    """A row for each individual and environment. `None` without environments."""
    trait_values: pd.DataFrame | None
    """A row for each individual and trait. `None` with one trait."""
    combining_abilities: pd.DataFrame | None
    """A row for each parent. `None` unless the records name the hybrids' parents."""
    crosses: pd.DataFrame | None
    """The most promising crosses that were not made. `None` likewise."""
    correlations: pd.DataFrame | None
    """Between traits, environments, or direct and maternal effects. `None` if the model has none."""
    variances: pd.DataFrame
    """The variances and their proportions, such as the heritabilities."""
    chromosomes: pd.DataFrame | None
    """Each chromosome's share of the additive variance. `None` unless the method is by chromosome."""
    fixed_effects: pd.DataFrame
    """A row for each fixed effect."""
    random_effects: pd.DataFrame | None
    """A row for each level of the non-genetic random effects. `None` if the model has none."""
    marker_effects: pd.DataFrame | None
    """A row for each kept marker. `None` unless the markers alone relate the individuals."""
    residuals: pd.DataFrame
    """A row for each record."""
    sensitivity: pd.DataFrame | None
    """The results under other priors. `None` without a prior, or if they were not fitted."""
    notes: tuple[str, ...]
    """Sentences on the model. `data.notes` are on the files."""
    warnings: tuple[str, ...]
    """Reasons to distrust the results."""

    @property
    def merit(self) -> str:
        """What `values` are of, in words."""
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
