"""variances.csv: the model's variances, their proportions, and the variances that the individuals realise."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.evaluation.value_table import summary
from breeding_sim.model.distributions import Distribution, Sample
from breeding_sim.model.fit import Draws, Fit

PROPORTIONS = {
    "broad_heritability": "genetic / phenotypic, for a single record of weight 1",
    "narrow_heritability": "additive / phenotypic, for a single record of weight 1",
    "additive_share": "additive / genetic",
    "dominance_share": "dominance / (dominance + epistasis)",
}
_DEFINITIONS = {
    "individual": "Permanent non-genetic variance, which an individual's repeated records share",
    "residual": "Residual variance of a record of weight 1",
    "genetic": "Sum of the genetic terms' variances",
    "phenotypic": "Sum of all terms' variances and the residual; fixed effects are not in it",
    **PROPORTIONS,
}


def variance_table(fit: Fit, draws: Draws | None, genetic_definitions: Mapping[str, str]) -> pd.DataFrame:
    rows = [
        {
            "term": term,
            **_in_range(term, summary(distribution)),
            "definition": _definition(term, genetic_definitions),
        }
        for term, distribution in fit.variances.items()
    ]
    if draws is not None:
        rows += [
            {
                "term": f"realised_{effect}",
                **_realised(fit.values[effect], draws.values[effect]),
                "definition": f"Sample variance of the true {effect} values of all genotyped individuals",
            }
            for effect in ("additive", "genetic")
        ]
    numbers = ["estimate", "sd", "lower", "upper"]
    return pd.DataFrame(rows, columns=["term", *numbers, "definition"]).astype(dict.fromkeys(numbers, float))


def _definition(term: str, genetic_definitions: Mapping[str, str]) -> str:
    return {**_DEFINITIONS, **genetic_definitions}.get(term, f"Variance among the levels of {term}")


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
