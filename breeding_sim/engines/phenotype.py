"""Phenotype selection: an individual's own records are the estimate of its value."""

from dataclasses import dataclass

import numpy as np

from breeding_sim.data.corrected_means import corrected_means, fixed_effects_of
from breeding_sim.data.dataset import Dataset
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.progress import Progress
from breeding_sim.settings import Settings


@dataclass(frozen=True)
class PhenotypeSelection:
    """The mean record, corrected for the fixed effects. An individual without records counts as average."""

    options: Settings
    progress: Progress

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        effects = fixed_effects_of(data.records.response, data.records)
        means = Sample.at_point(corrected_means(data, effects))
        return Fit(Status.OK, {"genetic": means, "additive": means, "fixed": Sample.at_point(effects)})
