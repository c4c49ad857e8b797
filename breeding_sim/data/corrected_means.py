"""Records corrected for their fixed effects: what selection on the phenotype ranks."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset, Records


def fixed_effects_of(response: Floats, records: Records) -> Floats:
    """By weighted least squares, for any response of these records. No record need be left over."""
    roots = np.sqrt(records.weights)
    return np.linalg.lstsq(roots[:, np.newaxis] * records.fixed, roots * response)[0]


def corrected_means(dataset: Dataset, fixed_effects: Floats | None = None) -> Floats:
    """Each individual's weighted mean, or the index of its traits' means. One without records gets 0.

    Known `fixed_effects` save work.
    """
    records = dataset.records
    if fixed_effects is None:
        fixed_effects = fixed_effects_of(records.response, records)
    corrected = records.response - records.fixed @ fixed_effects
    means = np.zeros(len(dataset.ids))
    for trait, importance in enumerate(dataset.index or (1.0,)):
        weights = records.weights * (records.trait.codes == trait) if records.trait else records.weights
        sums, totals = (
            np.bincount(records.individual, one, len(means)) for one in (weights * corrected, weights)
        )
        means += importance * sums / np.where(totals, totals, 1)
    return means
