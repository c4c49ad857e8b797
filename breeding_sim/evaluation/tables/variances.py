"""The model's variances and correlations, and what the individuals and their chromosomes realise."""

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.load import LoadedData
from breeding_sim.data.phenotypes import typical_weight
from breeding_sim.evaluation.tables.values import summary
from breeding_sim.model.distributions import Distribution, Sample
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.methods import MARKER_ENGINES, Method
from breeding_sim.model.model import Model
from breeding_sim.model.variances import PROPORTIONS

FIELD_CORRELATIONS = {
    "row_correlation": "Of the field effects of neighbouring plots in adjacent rows",
    "column_correlation": "Of the field effects of neighbouring plots in adjacent columns",
}
_AT_LIMIT = 0.999  # a likelihood estimate of a correlation has no standard error there
_NUMBERS = dict.fromkeys(["estimate", "sd", "lower", "upper"], float)
_DEFINITIONS = {
    "field": "Variance of the smooth trend over the plots",
    "maternal": "Genetic variance of a dam's effect on her offspring's records",
    **{
        f"{term}:environment": f"What the {term} variance in one environment has beyond that over all"
        for term in (*GENETIC_TERMS, "individual")
    },
    **FIELD_CORRELATIONS,
    "individual": "Permanent non-genetic variance, which an individual's repeated records share",
    "residual": "Residual variance of a record of typical weight",
    "genetic": "Sum of the genetic terms' variances",
    "phenotypic": "Sum of all terms' variances and the residual; fixed effects are not in it",
    "broad_heritability": "genetic / phenotypic, for a single record of typical weight",
    "narrow_heritability": "additive / phenotypic, for a single record of typical weight",
    "additive_share": "additive / genetic",
    "dominance_share": "dominance / (dominance + epistasis)",
}


def variance_table(fit: Fit, draws: Draws | None, method: Method, data: LoadedData) -> pd.DataFrame:
    """The rows over everything come first, then those of each trait and of each environment."""
    definitions = _DEFINITIONS | _genetic_definitions(method, data)
    if (weight := typical_weight(data.phenotypes.weights)) != 1:
        definitions["residual"] += f", {weight:.6g}, the geometric mean of the weights"
    if "maternal" in fit.variances:
        definitions["phenotypic"] += ". It includes the covariance of additive and maternal effects"
    if fit.by_environment:
        definitions["individual"] = "What an individual's records share beyond its modelled genes"
    # Nothing tells the additive part of unrelated individuals' values from the rest.
    unknown = ("narrow_heritability", "realised_additive") if data.dataset.unrelated else ()

    def rows_of(part: Fit, **keys: str) -> list[dict[str, object]]:
        return [
            {
                "term": term,
                **keys,
                **_in_range(summary(distribution), *_range(term)),
                "definition": definitions.get(term, f"Variance among the levels of {term}"),
            }
            for term, distribution in part.variances.items()
        ]

    overall = {"trait": "index" if data.dataset.index else next(iter(fit.by_trait))} if fit.by_trait else {}
    rows = rows_of(fit, **overall)
    if draws is not None:
        rows += [
            {
                "term": f"realised_{effect}",
                **overall,
                **_realised(fit.unwidened_values[effect], draws.model_values(effect)),
                "definition": f"Sample variance of the true {effect} values of all the individuals",
            }
            for effect in ("additive", "genetic")
        ]
    for trait, part in fit.by_trait.items():
        if trait != overall["trait"]:
            rows += rows_of(part, trait=trait)
    for environment, part in fit.by_environment.items():
        rows += rows_of(part, **overall, environment=environment)
    keys = ["term", *overall, "environment"] if fit.by_environment else ["term", *overall]
    table = pd.DataFrame(rows, columns=[*keys, *_NUMBERS, "definition"]).astype(_NUMBERS)
    return table[~table["term"].isin(unknown)].reset_index(drop=True)


def chromosome_table(fit: Fit, draws: Draws | None, model: Model | None) -> pd.DataFrame | None:
    """`share` is among the individuals at hand, which is how Aspheim et al. take the additive variance."""
    if model is None or draws is None or fit.chromosome_shares is None:
        return None
    components, variances = model.terms[0].chromosomes, draws.chromosome_variances
    assert components is not None and variances is not None
    shares = variances / variances.sum(axis=1, keepdims=True)
    expected = components.sums_of_squares / components.sums_of_squares.sum()
    realised, parameter = summary(Sample.of_draws(shares)), summary(fit.chromosome_shares)
    return pd.DataFrame(
        {
            "chromosome": components.chromosomes.names,
            "markers": list(map(len, components.chromosomes.markers)),
            "components": components.counts,
            "marker_share": expected,
            "share": realised.pop("estimate"),
            **realised,
            "probability_above": (shares > expected).mean(axis=0),
            "variance": variances.mean(axis=0),
            "parameter_share": parameter["estimate"],
            **{f"parameter_{end}": parameter[end] for end in ("lower", "upper")},
        }
    )


def correlation_table(fit: Fit) -> pd.DataFrame | None:
    rows = [
        {"term": term, "first": first, "second": second} | _correlation(own)
        for (term, first, second), own in fit.correlations.items()
    ]
    table = pd.DataFrame(rows, columns=["term", "first", "second", *_NUMBERS])
    return table.astype(_NUMBERS) if rows else None


def _correlation(correlation: Distribution) -> dict[str, Floats | float]:
    if is_unknown_correlation(correlation):
        return {"lower": -1, "upper": 1}
    if abs(correlation.mean) > _AT_LIMIT:
        return {"estimate": np.clip(correlation.mean, -1, 1)}
    return _in_range(summary(correlation), -1, 1)


def is_unknown_correlation(correlation: Distribution) -> bool:
    """No record links its sides, a variance is estimated at zero, or its standard error exceeds 1."""
    return not (np.isfinite(correlation.mean) and correlation.sd < 1)


def _genetic_definitions(method: Method, data: LoadedData) -> dict[str, str]:
    if method.engine in MARKER_ENGINES:
        return {"additive": "Sample variance of the true additive values of the individuals with records"}
    if data.hybrids:
        return {
            "additive": "Variance of the sum of two parents' general combining abilities",
            "dominance": "Variance of specific combining ability",
        }
    if data.dataset.pedigree:
        return {"additive": "Additive variance among the pedigree's founders, as unrelated and not inbred"}
    if data.dataset.unrelated:
        return {"additive": "Variance among the individuals: all that is genetic, whether additive or not"}
    multiplied = {
        term: f"the {term} matrix, which was divided by {divisor:.6g} to make its typical diagonal 1"
        for term, divisor in data.summary.divisors.items()
    }
    if method.components:
        multiplied["additive"] = "the principal components' scores, scaled so that their variances sum to 1"
        multiplied["dominance"] = "the dominance components' scores, scaled to a typical variance of 1"
    elif method.vanraden and data.panel:
        multiplied["additive"] = "VanRaden's matrix, ZZ' / 2 sum p(1 - p)"
    return {term: f"Variance parameter of {what}" for term, what in multiplied.items()}


def _range(term: str) -> tuple[float, float]:
    return (-1, 1) if term in FIELD_CORRELATIONS else (0, 1 if term in PROPORTIONS else np.inf)


def _in_range(found: dict[str, Floats], lowest: float, highest: float) -> dict[str, Floats | float]:
    """A likelihood estimate's normal interval can leave the range, and at the boundary there is none."""
    if not found["sd"] > 1e-6 * abs(found["estimate"]):
        found = {"estimate": found["estimate"]}
    return {key: own if key == "sd" else np.clip(own, lowest, highest) for key, own in found.items()}


def _realised(values: Distribution, draws: Floats) -> dict[str, Floats]:
    found = summary(Sample.of_draws(draws.var(axis=1, ddof=1)))
    # Values that sum to zero, as those of centred markers do, have an exact mean that needs no draws.
    if np.abs(draws.mean(axis=1)).max() <= 1e-5 * draws.std():
        found["estimate"] = np.sum(values.mean**2 + values.sd**2) / (draws.shape[1] - 1)
    return found
