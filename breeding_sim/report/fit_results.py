"""What a genetic evaluation found: all that its files and its report are made from."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.load import LoadedData
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.methods import Method
from breeding_sim.model.trees import Node

# What each kind of value selects. Only the additive value is passed on to offspring.
PURPOSES = {"genetic": "varieties", "additive": "parents"}


@dataclass(frozen=True, eq=False)
class StatedPrior:
    """A prior over the terms that the data have."""

    tree: Node | None  # None if each variance has a prior of its own
    shares: Mapping[str, Floats]  # draws of the shares of the phenotypic variance, with their proportions


@dataclass(frozen=True, eq=False)
class FitResults:
    """docs/own-data.md defines the tables' columns."""

    data: LoadedData
    method: Method
    top: int
    lower_is_better: bool
    seed: int
    fit: Fit
    draws: Draws | None
    prior: StatedPrior | None
    values: pd.DataFrame
    variances: pd.DataFrame
    fixed_effects: pd.DataFrame
    random_effects: pd.DataFrame | None  # None: the model has none but the genetic ones
    marker_effects: pd.DataFrame | None  # None with ready matrices
    residuals: pd.DataFrame
    sensitivity: pd.DataFrame | None  # None without a prior, or if switched off
    notes: tuple[str, ...]  # on the model; `data.notes` are on the files
    warnings: tuple[str, ...]  # reasons to distrust the results
