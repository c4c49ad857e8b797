"""variances.csv: the model's variances, their proportions, and the variances that the individuals realise."""

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.load import LoadedData
from breeding_sim.data.phenotypes import typical_weight
from breeding_sim.evaluation.value_table import summary
from breeding_sim.model.distributions import Distribution, Sample
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.methods import MARKER_ENGINES, Method

PROPORTIONS = {
    "broad_heritability": "genetic / phenotypic, for a single record of typical weight",
    "narrow_heritability": "additive / phenotypic, for a single record of typical weight",
    "additive_share": "additive / genetic",
    "dominance_share": "dominance / (dominance + epistasis)",
}
_DEFINITIONS = {
    "individual": "Permanent non-genetic variance, which an individual's repeated records share",
    "residual": "Residual variance of a record of typical weight",
    "genetic": "Sum of the genetic terms' variances",
    "phenotypic": "Sum of all terms' variances and the residual; fixed effects are not in it",
    **PROPORTIONS,
}


def variance_table(fit: Fit, draws: Draws | None, method: Method, data: LoadedData) -> pd.DataFrame:
    definitions = _DEFINITIONS | _genetic_definitions(method, data)
    if (weight := typical_weight(data.phenotypes.weights)) != 1:
        definitions["residual"] += f", {weight:.6g}, the geometric mean of the weights"
    rows = [
        {
            "term": term,
            **_in_range(term, summary(distribution)),
            "definition": definitions.get(term, f"Variance among the levels of {term}"),
        }
        for term, distribution in fit.variances.items()
    ]
    if draws is not None:
        rows += [
            {
                "term": f"realised_{effect}",
                **_realised(fit.unwidened_values[effect], draws.model_values(effect)),
                "definition": f"Sample variance of the true {effect} values of all genotyped individuals",
            }
            for effect in ("additive", "genetic")
        ]
    numbers = ["estimate", "sd", "lower", "upper"]
    return pd.DataFrame(rows, columns=["term", *numbers, "definition"]).astype(dict.fromkeys(numbers, float))


def _genetic_definitions(method: Method, data: LoadedData) -> dict[str, str]:
    if method.engine in MARKER_ENGINES:
        return {"additive": "Sample variance of the true additive values of the individuals with records"}
    multiplied = {
        term: f"the {term} matrix, which was divided by {divisor:.6g} to make its typical diagonal 1"
        for term, divisor in data.summary.divisors.items()
    }
    if method.components:
        multiplied["additive"] = "the principal components' scores, scaled so that their variances sum to 1"
    elif method.vanraden and data.panel:
        multiplied["additive"] = "VanRaden's matrix, ZZ' / 2 sum p(1 - p)"
    return {term: f"Variance parameter of {what}" for term, what in multiplied.items()}


def _in_range(term: str, found: dict[str, Floats]) -> dict[str, Floats | float]:
    """A likelihood estimate's normal interval can leave the range, and at the boundary there is none."""
    if not found["sd"] > 1e-6 * found["estimate"]:
        return {"estimate": found["estimate"]}
    highest = 1 if term in PROPORTIONS else np.inf
    return {**found, **{end: np.clip(found[end], 0, highest) for end in ("lower", "upper")}}


def _realised(values: Distribution, draws: Floats) -> dict[str, Floats]:
    found = summary(Sample.of_draws(draws.var(axis=1, ddof=1)))
    # Values that sum to zero, as those of centred markers do, have an exact mean that needs no draws.
    if np.abs(draws.mean(axis=1)).max() <= 1e-5 * draws.std():
        found["estimate"] = np.sum(values.mean**2 + values.sd**2) / (draws.shape[1] - 1)
    return found
