"""The sums and proportions of variances that every engine reports."""

from collections.abc import Mapping

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS

PROPORTIONS = ("broad_heritability", "narrow_heritability", "additive_share", "dominance_share")
DERIVED = ("genetic", "phenotypic", *PROPORTIONS)


def with_proportions(variances: Mapping[str, Floats]) -> dict[str, Floats]:
    """Add to the variances of the terms and `residual` those of `DERIVED` that the model defines.

    `additive_share` is of the genetic variance, and `dominance_share` of the non-additive variance.
    """
    genetic_terms = [term for term in GENETIC_TERMS if term in variances]
    genetic = sum((variances[term] for term in genetic_terms), np.zeros_like(variances["residual"]))
    phenotypic = np.sum(list(variances.values()), axis=0)
    derived = {"genetic": genetic, "phenotypic": phenotypic, "broad_heritability": genetic / phenotypic}
    # A likelihood estimate can put a whole branch at zero, which leaves its shares undefined.
    with np.errstate(invalid="ignore"):
        if "additive" in variances:
            derived["narrow_heritability"] = variances["additive"] / phenotypic
            if len(genetic_terms) > 1:
                derived["additive_share"] = variances["additive"] / genetic
        if "dominance" in variances and "epistasis" in variances:
            nonadditive = variances["dominance"] + variances["epistasis"]
            derived["dominance_share"] = variances["dominance"] / nonadditive
    return {**variances, **derived}
