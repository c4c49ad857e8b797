"""The fixed effects, the non-genetic random effects, and what they leave of each record."""

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import Dataset, Grouping
from breeding_sim.data.load import LoadedData
from breeding_sim.evaluation.value_table import summary
from breeding_sim.model.fit import Fit


def non_genetic_terms(fit: Fit, data: Dataset) -> dict[str, Grouping]:
    groupings = {"individual": Grouping(data.ids, data.records.individual), **data.records.groupings}
    return {term: grouping for term, grouping in groupings.items() if term in fit.values}


def fixed_effect_table(fit: Fit, data: Dataset) -> pd.DataFrame:
    return pd.DataFrame({"effect": data.records.fixed_names, **summary(fit.values["fixed"])})


def random_effect_table(fit: Fit, data: Dataset) -> pd.DataFrame | None:
    """The levels that have records."""
    tables = [
        pd.DataFrame({"term": term, "level": grouping.levels, **summary(fit.values[term])}).assign(
            records=np.bincount(grouping.codes, minlength=len(grouping.levels))
        )
        for term, grouping in non_genetic_terms(fit, data).items()
    ]
    return pd.concat(tables).query("records > 0").reset_index(drop=True) if tables else None


def residual_table(fit: Fit, loaded: LoadedData) -> pd.DataFrame:
    """`standardised` is the weighted residual over the root mean square of them all."""
    data, records = loaded.dataset, loaded.dataset.records
    fitted = records.fixed @ fit.values["fixed"].mean + fit.values["genetic"].mean[records.individual]
    for term, grouping in non_genetic_terms(fit, data).items():
        fitted += fit.values[term].mean[grouping.codes]
    residuals = records.response - fitted
    weighted = np.sqrt(records.weights) * residuals
    # A method that reproduces every record leaves only rounding, which must not be blown up.
    spread = max(np.sqrt(np.mean(weighted**2)), 1e-9 * records.response.std())
    return pd.DataFrame(
        {
            "id": np.array(data.ids)[records.individual],
            "line": loaded.phenotypes.table.lines,
            "observed": records.response,
            "fitted": fitted,
            "residual": residuals,
            "standardised": weighted / spread,
        }
    )
