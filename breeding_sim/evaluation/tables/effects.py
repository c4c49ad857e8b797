"""The fixed, random and marker effects of a fit, and what they leave of each record."""

import numpy as np
import pandas as pd
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset, Grouping
from breeding_sim.data.load import LoadedData
from breeding_sim.data.panel import Panel
from breeding_sim.data.relationships import MARKER_TERMS
from breeding_sim.data.symmetric import PivotedRoot
from breeding_sim.evaluation.tables.values import stacked, summary
from breeding_sim.model.additive_forms import component_marker_effects
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import Method


def non_genetic_terms(fit: Fit, data: Dataset) -> dict[str, Grouping]:
    groupings = {"individual": Grouping(data.ids, data.records.individual), **data.records.groupings}
    return {term: grouping for term, grouping in groupings.items() if term in fit.values}


def fixed_effect_table(fit: Fit, data: Dataset) -> pd.DataFrame:
    return pd.DataFrame({"effect": data.records.fixed_names, **summary(fit.values["fixed"])})


def random_effect_table(fit: Fit, data: Dataset) -> pd.DataFrame | None:
    """The levels that have records."""
    if fit.by_trait:
        tables = {trait: random_effect_table(part, data) for trait, part in fit.by_trait.items()}
        return stacked({trait: rows for trait, rows in tables.items() if rows is not None}, "trait", at=2)
    terms = [
        pd.DataFrame({"term": term, "level": grouping.levels, **summary(fit.values[term])}).assign(
            records=np.bincount(grouping.codes, minlength=len(grouping.levels))
        )
        for term, grouping in non_genetic_terms(fit, data).items()
    ]
    return pd.concat(terms).query("records > 0").reset_index(drop=True) if terms else None


def residual_table(fit: Fit, loaded: LoadedData) -> pd.DataFrame:
    """`standardised` is the weighted residual over the root mean square in its trait and environment."""
    data, records = loaded.dataset, loaded.dataset.records
    groupings = {"trait": records.trait, "environment": records.environment}
    places = {key: np.take(by.levels, by.codes) for key, by in groupings.items() if by}
    fitted = _fitted(fit, data)
    residuals = records.response - fitted
    weighted = np.sqrt(records.weights) * residuals
    # A method that reproduces every record leaves only rounding, which must not be blown up.
    squares = pd.DataFrame({"left": weighted**2, "rounding": 1e-18 * records.response.var()})
    groups = [*places.values()] or np.zeros(len(records))
    spread = squares.groupby(groups).transform("mean").max(axis=1) ** 0.5
    if records.position is not None and "field" in fit.values:
        row, column = (records.position + 1).T
        places |= {"row": row, "column": column, "field": fit.values["field"].mean}
    return pd.DataFrame(
        {
            "id": np.array(data.ids)[records.individual],
            "line": loaded.phenotypes.table.lines,
            **places,
            "observed": records.response,
            "fitted": fitted,
            "residual": residuals,
            "standardised": weighted / spread,
        }
    )


def _fitted(fit: Fit, data: Dataset) -> Floats:
    records = data.records
    if fit.forecast:
        return fit.forecast(records, 0, np.random.default_rng(0)).mean
    fitted = records.fixed @ fit.values["fixed"].mean + fit.values["genetic"].mean[records.individual]
    for term, grouping in non_genetic_terms(fit, data).items():
        fitted += fit.values[term].mean[grouping.codes]
    return fitted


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
    if fit.effects_by_term:
        return table.assign(**{term: effects.mean for term, effects in fit.effects_by_term.items()})
    if method.components:
        return table.assign(**component_marker_effects(method, fit, data))
    for term in MARKER_TERMS:
        if term in fit.values and term in data.relationships:
            loadings = any_solution(data.relationships[term], fit.values[term].mean) / panel.divisors[term]
            table[term] = np.concatenate([loadings @ codes for _, codes in markers.codes(term)])
    return table


def any_solution(relationship: Floats, values: Floats) -> Floats:
    """The matrix is singular, but the values lie in its range, so all solutions predict alike."""
    root, solution = PivotedRoot(relationship, 1e-10), np.zeros(values.shape)
    solution[root.basis] = linalg.cho_solve((root.triangle, True), values[root.basis], check_finite=False)
    return solution
