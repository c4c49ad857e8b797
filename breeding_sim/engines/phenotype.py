"""Phenotype selection: an individual's own records are the estimate of its value."""

from dataclasses import dataclass

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Fit, Progress, Status
from breeding_sim.model.least_squares import fixed_effects_of
from breeding_sim.settings import Settings


@dataclass(frozen=True)
class PhenotypeSelection:
    """The mean record, corrected for the fixed effects. An individual without records counts as average."""

    options: Settings
    progress: Progress

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        records, count = data.records, len(data.ids)
        effects = fixed_effects_of(records.response, records)
        corrected = records.response - records.fixed @ effects
        totals = np.bincount(records.individual, records.weights * corrected, count)
        weights = np.bincount(records.individual, records.weights, count)
        means = Sample.at_point(np.divide(totals, weights, out=np.zeros(count), where=weights > 0))
        return Fit(Status.OK, {"genetic": means, "additive": means, "fixed": Sample.at_point(effects)})
