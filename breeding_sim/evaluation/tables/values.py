"""values.csv: each individual's values and ranks, for fitted individuals and for new candidates alike."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.model.distributions import Distribution, Sample
from breeding_sim.scoring.direction import merit_of

# An individual's own performance, and the part of it that is passed on to offspring.
RANKED_EFFECTS = ("genetic", "additive")
# Clones' values differ by rounding alone, which is less than this share of the range.
_TIE = 1e-9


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
        terms = [unrecorded[term] for term in GENETIC_TERMS if term in unrecorded]
        unrecorded = {**unrecorded, "genetic": np.sum(terms, axis=0)}
    estimates: dict[str, Floats] = {}
    details: dict[str, Floats] = {}
    for effect in RANKED_EFFECTS:
        found = summary(values[effect])
        estimates |= {effect: found["estimate"], f"{effect}_sd": found["sd"]}
        details |= {f"{effect}_{end}": found[end] for end in ("lower", "upper")}
        details[f"{effect}_reliability"] = _reliability(found["sd"], unrecorded.get(effect, np.nan))
    for term in (*GENETIC_TERMS, "maternal"):
        if term in values and term not in RANKED_EFFECTS:
            details |= {term: values[term].mean, f"{term}_sd": values[term].sd}
    return pd.DataFrame({"id": ids, **estimates, **details})


def with_ranks(table: pd.DataFrame, lower_is_better: bool) -> pd.DataFrame:
    merits = {effect: merit_of(table[effect].to_numpy(), lower_is_better) for effect in RANKED_EFFECTS}
    return table.assign(**{f"{effect}_rank": ranks(merit) for effect, merit in merits.items()})


def with_top_probabilities(
    table: pd.DataFrame, draws: Mapping[str, Floats], ranked: np.ndarray, top: int, lower_is_better: bool
) -> pd.DataFrame:
    """The table's rows are the `ranked` among the individuals of the draws."""
    for effect in RANKED_EFFECTS:
        merit = merit_of(draws[effect][:, ranked], lower_is_better)
        chances = pd.Series(top_probabilities(merit, top), table.index)
        # Clones have the same chance, although the draws of what their markers miss differ.
        alike = [table[f"{effect}_rank"].to_numpy(), ranks(table[f"{effect}_sd"].to_numpy())]
        table = table.assign(**{f"{effect}_top_probability": chances.groupby(alike).transform("mean")})
    return table


def stacked(tables: Mapping[str, pd.DataFrame], key: str, *, at: int) -> pd.DataFrame | None:
    """With their names in a column `key` at that place; None if there are no tables."""
    if not tables:
        return None
    table = pd.concat(tables.values(), ignore_index=True)
    table.insert(at, key, np.repeat(list(tables), list(map(len, tables.values()))))
    return table


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that matter most, for a glance."""
    return table.sort_values("genetic_rank").filter(regex="^(id|(genetic|additive)(_sd|_rank|_top_.*)?)$")


def ranks(merit: Floats) -> Integers:
    """One more than the number that are better, so equals share the best of their ranks."""
    return 1 + len(merit) - np.searchsorted(np.sort(merit), merit + _TIE * np.ptp(merit), side="right")


def top_probabilities(draws: Floats, top: int) -> Floats:
    """From draws × individuals of merit. Equals share the places left, so the sum is `top`."""
    margin = draws - np.partition(draws, -top, axis=1)[:, [-top]]
    tie = _TIE * np.ptp(draws, axis=1, keepdims=True)
    above, tied = margin > tie, np.abs(margin) <= tie
    places = top - above.sum(axis=1, keepdims=True)
    return np.mean(above + tied * places / tied.sum(axis=1, keepdims=True), axis=0)


def _reliability(sd: Floats, unrecorded: Floats | float) -> Floats:
    """The share of the variance that a value has before any records which the records remove."""
    left = np.divide(sd**2, unrecorded, out=np.ones_like(sd), where=unrecorded != 0)
    # Uncertainty about the variances can leave an unrelated individual a little below zero.
    return np.maximum(1 - left, 0)
