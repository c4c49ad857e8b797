"""chromosomes.csv: each chromosome's share of the additive variance, beside its share of the markers."""

import pandas as pd

from breeding_sim.evaluation.value_table import summary
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.model import Model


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
