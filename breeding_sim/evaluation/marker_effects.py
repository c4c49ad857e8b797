"""Marker effects, as sampled or transformed back from the individuals' values."""

import numpy as np
import pandas as pd
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.markers import MARKER_TERMS
from breeding_sim.data.panel import Panel
from breeding_sim.model.additive_forms import chosen_components
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import Method


def marker_effect_table(fit: Fit, data: Dataset, panel: Panel, method: Method) -> pd.DataFrame:
    """With K = C Cᵀ / divisor and values u, the effects' posterior mean is Cᵀ K⁻ u / divisor."""
    markers = panel.markers
    names = {"name": "marker", "counted": "counted_allele", "other": "other_allele"}
    table = markers.genotypes.markers.rename(columns=names).assign(
        mean_dosage=markers.mean_dosage, mean_heterozygosity=markers.mean_heterozygosity
    )
    if sampled := fit.marker_effects:
        return table.assign(
            additive=sampled.mean, additive_sd=sampled.sd, inclusion_probability=sampled.inclusion
        )
    if method.components:
        components = chosen_components(data, method.components)
        effects = fit.values["additive"].mean @ components.scores / components.squared_singular_values
        return table.assign(additive=components.marker_effects(markers, effects))
    for term in MARKER_TERMS:
        if term in fit.values and term in data.relationships:
            loadings = _any_solution(data.relationships[term], fit.values[term].mean) / panel.divisors[term]
            table[term] = np.concatenate([loadings @ codes for _, codes in markers.codes(term)])
    return table


def _any_solution(relationship: Floats, values: Floats) -> Floats:
    """The matrix is singular, but the values lie in its range, and Cᵀ maps all solutions to the same."""
    factor, pivots, rank, _ = linalg.lapack.dpstrf(relationship, lower=True, tol=1e-10)
    basis, solution = pivots[:rank] - 1, np.zeros(len(values))
    solution[basis] = linalg.cho_solve((factor[:rank, :rank], True), values[basis], check_finite=False)
    return solution
