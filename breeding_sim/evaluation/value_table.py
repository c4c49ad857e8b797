"""values.csv: each individual's values, for fitted individuals and for new candidates alike."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.evaluation.ranking import merit_of, ranks, top_probabilities
from breeding_sim.model.distributions import Distribution, Sample
from breeding_sim.report.fit_results import PURPOSES


def summary(distribution: Distribution) -> dict[str, Floats]:
    """The mean, sd and central 95% interval. A bare point estimate has only the first."""
    spread = {
        "sd": distribution.sd,
        "lower": distribution.quantile(0.025),
        "upper": distribution.quantile(0.975),
    }
    if isinstance(distribution, Sample) and len(distribution.weights) == 1:
        spread = dict.fromkeys(spread, np.full_like(distribution.mean, np.nan))
    return {"estimate": distribution.mean, **spread}


def value_table(
    ids: Sequence[str], values: Mapping[str, Distribution], unrecorded: Mapping[str, Floats]
) -> pd.DataFrame:
    """The columns that describe an individual without comparing it with others.

    `unrecorded` holds the variance that each genetic term's values have before any records.
    """
    if unrecorded:
        unrecorded = {**unrecorded, "genetic": np.sum(list(unrecorded.values()), axis=0)}
    estimates: dict[str, Floats] = {}
    details: dict[str, Floats] = {}
    for effect in PURPOSES:
        found = summary(values[effect])
        estimates |= {effect: found["estimate"], f"{effect}_sd": found["sd"]}
        details |= {f"{effect}_{end}": found[end] for end in ("lower", "upper")}
        details[f"{effect}_reliability"] = _reliability(found["sd"], unrecorded.get(effect, np.nan))
    for term in GENETIC_TERMS:
        if term in values and term not in PURPOSES:
            details |= {term: values[term].mean, f"{term}_sd": values[term].sd}
    return pd.DataFrame({"id": ids, **estimates, **details})


def with_ranks(table: pd.DataFrame, lower_is_better: bool) -> pd.DataFrame:
    merits = {effect: merit_of(table[effect].to_numpy(), lower_is_better) for effect in PURPOSES}
    return table.assign(**{f"{effect}_rank": ranks(merit) for effect, merit in merits.items()})


def with_top_probabilities(
    table: pd.DataFrame, draws: Mapping[str, Floats], top: int, lower_is_better: bool
) -> pd.DataFrame:
    return table.assign(
        **{
            f"{effect}_top_probability": top_probabilities(merit_of(draws[effect], lower_is_better), top)
            for effect in PURPOSES
        }
    )


def _reliability(sd: Floats, unrecorded: Floats | float) -> Floats:
    """The share of the variance that a value has before any records which the records remove."""
    left = np.divide(sd**2, unrecorded, out=np.ones_like(sd), where=unrecorded != 0)
    # Uncertainty about the variances can leave an unrelated individual a little below zero.
    return np.maximum(1 - left, 0)
