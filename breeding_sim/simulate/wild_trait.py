"""The mixture trait of Aspheim et al. (2024) on any genotypes, and its records in the field."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data.markers import Markers
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import FEMALE, MALE
from breeding_sim.simulate.wild_settings import WildTrait

_CLASS_VARIANCES = np.array([0, 1e-4, 1e-3, 1e-2])
_YEARS_BETWEEN_RECORDS = 0.7  # on average; an individual can be caught twice in a year


def draw_marker_effects(trait: WildTrait, count: int, rng: np.random.Generator) -> Floats:
    """Before they are scaled to the trait's additive variance."""
    return rng.normal(0, np.sqrt(rng.choice(_CLASS_VARIANCES, count, p=trait.marker_shares)))


def draw_breeding_values(trait: WildTrait, markers: Markers, rng: np.random.Generator) -> Floats:
    """The markers themselves are the causal loci. The values are centred."""
    effects = draw_marker_effects(trait, len(markers.mean_dosage), rng)
    if not effects.any():
        raise InputError(
            f"None of the {len(effects):,} markers drew an effect on {trait.name}. Lower the first of its "
            "marker_shares."
        )
    values = np.sum([codes @ effects[block] for block, codes in markers.codes()], axis=0)
    return values * np.sqrt(trait.additive_variance / values.var(ddof=1))


def random_histories(ids: Sequence[str], islands: int, years: int, rng: np.random.Generator) -> pd.DataFrame:
    """For individuals of whom only the genotypes are known. Nothing here depends on their genes."""
    columns = {
        "sex": rng.choice([FEMALE, MALE], len(ids)),
        "island": rng.integers(1, islands + 1, len(ids)),
        "hatched": rng.integers(1, years + 1, len(ids)),
    }
    return pd.DataFrame(columns, index=pd.Index(ids, name="id"))


def draw_records(
    trait: WildTrait, histories: pd.DataFrame, breeding_values: Floats, rng: np.random.Generator
) -> pd.DataFrame:
    """Columns id, sex, island, age, year, breeding_value and value, a row for each record."""
    count = len(histories)
    individual = np.arange(count).repeat(rng.geometric(1 / trait.records_per_individual, count))
    caught = histories.iloc[individual].reset_index()
    waits = pd.Series(rng.poisson(_YEARS_BETWEEN_RECORDS, len(caught)))
    age = 1 + waits.groupby(individual).cumsum()
    records = caught[["id", "sex", "island"]].assign(
        age=age, year=caught["hatched"] + age, breeding_value=breeding_values[individual]
    )

    def shared(levels: np.ndarray | pd.Series, variance: float) -> Floats:
        names, codes = np.unique(levels, return_inverse=True)
        return rng.normal(0, np.sqrt(variance), len(names))[codes]

    return records.assign(
        value=records["breeding_value"]
        + trait.sex_effect * (records["sex"] == MALE)
        + trait.age_effect * age
        + shared(individual, trait.individual_variance)
        + shared(records["island"], trait.island_variance)
        + shared(records["year"], trait.year_variance)
        + rng.normal(0, np.sqrt(trait.residual_variance), len(records))
    )
