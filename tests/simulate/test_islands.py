"""Island mating, as a verb and as a step. test_wild.py checks its drift against Wright."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breeding_sim.errors import InputError
from breeding_sim.simulate import assign_sexes, draw_founders, island_mating, pool, run_programme
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.population_settings import GenomeSettings, TraitSettings

GENOME = {"chromosomes": 1, "qtl_per_chromosome": 30, "markers_per_chromosome": 10}


def founders(count, males, seed=0):
    rng = np.random.default_rng(seed)
    bank = [Chromosome(rng.random((2 * count, 40)) < 0.5, np.arange(40) / 40, 1000, inbred=False)]
    return assign_sexes(draw_founders(GenomeSettings(**GENOME), TraitSettings(), bank, rng), males=males)


def mating(adults, islands=4, pairs=10, migration=0.0, seed=1):
    rng = np.random.default_rng(seed)
    return island_mating(adults, islands=islands, pairs_per_island=pairs, migration=migration, rng=rng)


def natal_islands(young, adults):
    return adults.islands[adults.positions_of(young.mothers)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 5), st.integers(1, 6), st.integers(1, 20), st.sampled_from([0, 0.3, 1]), st.integers(0, 99)
)
def test_islands_are_filled_with_the_young_of_monogamous_neighbours(islands, pairs, males, migration, seed):
    adults = mating(founders(21, males), islands, pairs, migration, seed)
    young = mating(adults, islands, pairs, migration, seed + 1)
    for sex in (young.females, young.males):
        assert np.bincount(sex.islands).tolist() == [0, *[pairs] * islands]
    mothers, fathers = adults[adults.positions_of(young.mothers)], adults[adults.positions_of(young.fathers)]
    assert set(mothers.sexes) == {"F"} and set(fathers.sexes) == {"M"}
    assert (mothers.islands == fathers.islands).all()
    families = set(zip(young.families, young.mothers, young.fathers, strict=True))
    assert len(families) == len(set(young.families)) == len(set(young.mothers)) == len(set(young.fathers))
    if migration in (0, 1):
        assert set(mothers.islands != young.islands) == {migration == 1 and islands > 1}


def test_migrants_come_equally_from_every_other_island():
    adults = mating(founders(20, 10))
    young = mating(adults, pairs=2000, migration=0.3)
    shares = np.histogram2d(young.islands, natal_islands(young, adults), bins=4)[0] / 4000
    assert shares == pytest.approx(0.1 + 0.6 * np.eye(4), abs=0.025)


def test_an_island_without_a_pair_is_settled_from_the_others_and_lone_males_serve_all():
    adults = mating(founders(20, 10))
    left = pool(adults.females, adults.males[np.array([0, 20])])
    young = mating(left, pairs=300)
    sources = {island: set(natal_islands(young, adults)[young.islands == island]) for island in range(1, 5)}
    assert sources == {1: {1}, 2: {1, 3}, 3: {3}, 4: {1, 3}}
    assert len(set(young.mothers)) == 20


def test_newcomers_join_the_residents_without_swamping_them():
    base = founders(20, 10)
    young = mating(pool(mating(base), base[np.array([0])]), pairs=1000)
    theirs = young[young.mothers == base.ids[0]]
    assert len(set(theirs.islands)) == 1 and len(theirs) == pytest.approx(2000 / 11, rel=0.2)


def test_what_cannot_mate_is_refused():
    adults = mating(founders(20, 10))
    for candidates, changes, fault in [
        (adults.females, {}, "No island has both"),
        (founders(5, 0), {}, "No island has both"),
        (adults, {"islands": 3}, "live on island 4"),
        (adults, {"migration": 1.5}, "between 0 and 1"),
    ]:
        with pytest.raises(InputError, match=fault):
            mating(candidates, **changes)


def test_any_scheme_can_select_and_mate_on_islands():
    adults = {"island_mating": "last measured", "islands": 3, "pairs_per_island": 15, "migration": 0.1}
    scheme = {
        "adults": adults | {"best": 45},
        "measured": {"trial": "adults", "start": {"trial": "founders"}},
    }
    keys = {"years": 6, "scheme": scheme, "costs": {"individual": 2}}
    years = run_programme(keys, founders(90, 45)).years
    assert years["adults_mean_g"].iloc[-1] > 1 and set(years["cost"]) == {180}
    assert years["adults_inbreeding"].iloc[0] == 0 < years["adults_inbreeding"].iloc[-1]
    with pytest.raises(InputError, match="Step adults, year 1: Island mating needs adults with sexes"):
        run_programme(
            keys
            | {"genome": GENOME, "bank_size": 1, "founders": {"base_pairs": 10**6, "mutation_rate": 1e-7}}
        )
