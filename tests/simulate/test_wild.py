"""The wild population and its traits, against Mendel, Wright and the settings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.errors import InputError
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.wild_population import simulate_metapopulation
from breeding_sim.simulate.wild_settings import Metapopulation, WildTrait
from breeding_sim.simulate.wild_trait import (
    draw_breeding_values,
    draw_marker_effects,
    draw_records,
    random_histories,
)


def simulate(seed=1, **changes):
    """From founders in linkage equilibrium, with every frequency near a half."""
    rng = np.random.default_rng(seed)
    population = Metapopulation(**{"markers": 1500, "min_maf": 0} | changes)
    bank = [Chromosome(rng.random((400, 200)) < 0.5, np.sort(rng.random(200)), 10**8) for _ in range(10)]
    return simulate_metapopulation(population, bank, rng)


def fixation_index(sample):
    frequencies = pd.DataFrame(sample.dosages / 2).groupby(sample.histories["island"].to_numpy()).mean()
    return frequencies.var(ddof=0).sum() / (frequencies.mean() * (1 - frequencies.mean())).sum()


def test_offspring_are_mendelian_and_migrate_as_often_as_asked():
    sample = simulate(individuals=1280, migration=0.2)
    histories, dosages = sample.histories, sample.dosages
    assert sample.dosages.shape == (1280, 1500)
    assert histories.index.is_monotonic_increasing and histories.index.is_unique
    young = np.flatnonzero(histories["mother"].isin(histories.index))
    assert len(young) == 960
    mothers, fathers = (
        histories.index.get_indexer(histories[who].iloc[young]) for who in ("mother", "father")
    )
    assert set(histories["sex"].iloc[mothers]) == {"F"} and set(histories["sex"].iloc[fathers]) == {"M"}
    heterozygous = (dosages[mothers] == 1).astype(int) + (dosages[fathers] == 1)
    departures = dosages[young] - (dosages[mothers] + dosages[fathers]) / 2
    assert (np.abs(departures) <= heterozygous / 2).all()
    assert (departures**2).sum() == pytest.approx(heterozygous.sum() / 4, rel=0.02)
    island = histories["island"].to_numpy()
    assert (island[mothers] == island[fathers]).all()
    assert np.mean(island[young] != island[mothers]) == pytest.approx(0.2, abs=0.04)


def test_islands_drift_apart_as_wright_predicts_unless_migrants_join_them():
    one_year = {"sampled_years": 1, "individuals": 320, "years": 15}
    # Forty adults an island, sampled from the founders once and from their parents fifteen times.
    expected = (1 - (1 - 1 / 80) ** 16) * 7 / 8
    assert fixation_index(simulate(migration=0, **one_year)) == pytest.approx(expected, rel=0.1)
    assert fixation_index(simulate(migration=0.5, **one_year)) < expected / 5


def test_markers_reach_the_frequency_asked_for_or_are_refused():
    frequencies = simulate(min_maf=0.4, markers=500).dosages.mean(axis=0) / 2
    assert np.abs(frequencies - 0.5).max() <= 0.1 + 1e-12
    with pytest.raises(InputError, match="common enough"):
        simulate(min_maf=0.49)


def test_marker_effects_have_the_moments_of_the_mixture():
    effects = draw_marker_effects(WildTrait(name="t"), 2_000_000, np.random.default_rng(2))
    assert np.mean(effects == 0) == pytest.approx(0.95, abs=0.001)
    assert np.mean(effects**2) == pytest.approx(0.04e-4 + 0.008e-3 + 0.002e-2, rel=0.07)
    assert np.mean(effects**4) == pytest.approx(3 * (0.04e-8 + 0.008e-6 + 0.002e-4), rel=0.2)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(1e-6, 1e6))
def test_breeding_values_are_linear_in_the_dosages_with_exactly_the_variance_asked(seed, variance):
    rng = np.random.default_rng(seed)
    dosages = rng.integers(3, size=(60, 20))
    markers, _ = select_markers(numbered_genotypes(map(str, range(60)), dosages))
    trait = WildTrait(name="t", additive_variance=variance, marker_shares=(0, 0.5, 0.3, 0.2))
    values = draw_breeding_values(trait, markers, rng)
    assert values.var(ddof=1) == pytest.approx(variance)
    centred = dosages - dosages.mean(axis=0)
    assert centred @ np.linalg.lstsq(centred, values)[0] == pytest.approx(values, abs=1e-6 * variance**0.5)


def test_a_trait_without_any_causal_marker_is_refused():
    markers, _ = select_markers(numbered_genotypes("abc", np.eye(3)))
    trait = WildTrait(name="t", marker_shares=(1 - 1e-9, 1e-9, 0, 0))
    with pytest.raises(InputError, match="drew an effect"):
        draw_breeding_values(trait, markers, np.random.default_rng(0))


@pytest.mark.parametrize(("term", "column"), [("individual", "id"), ("island", "island"), ("year", "year")])
def test_records_have_the_effects_asked_for(term, column):
    rng = np.random.default_rng(3)
    histories = random_histories([str(number) for number in range(6000)], 1000, 1000, rng)
    effects = {"sex_effect": 2, "age_effect": -0.5, f"{term}_variance": 3}
    trait = WildTrait(name="t", residual_variance=0.25, records_per_individual=2.5, **effects)
    values = pd.Series(rng.normal(size=6000), histories.index)
    records = draw_records(trait, histories, values.to_numpy(), rng)
    assert records["id"].nunique() == 6000
    assert len(records) / 6000 == pytest.approx(2.5, rel=0.03)
    assert (records["year"] - records["age"] == records["id"].map(histories["hatched"])).all()
    rest = records["value"] - records["id"].map(values) - 2 * (records["sex"] == "M") + 0.5 * records["age"]
    levels = rest.groupby(records[column])
    within = ((rest - levels.transform("mean")) ** 2).sum() / (len(rest) - levels.ngroups)
    assert within == pytest.approx(0.25, rel=0.05)
    assert levels.mean().var() - np.mean(within / levels.size()) == pytest.approx(3, rel=0.15)


@pytest.mark.parametrize(
    ("kind", "content", "fault"),
    [
        (WildTrait, {"name": "t", "marker_shares": (0.9, 0.2, 0, 0)}, "sum to 1"),
        (WildTrait, {"name": "t", "marker_shares": (1, 0, 0, 0)}, "some markers"),
        (WildTrait, {"name": "t", "individual_variance": 1}, "records_per_individual"),
        (Metapopulation, {"individuals": 1281}, "have 1280"),
        (Metapopulation, {"years": 3}, "only 3 years"),
        (Metapopulation, {"markers": 20_001}, "founders.sites"),
    ],
)
def test_impossible_settings_are_refused(kind, content, fault):
    with pytest.raises(ValidationError, match=fault):
        kind(**content)
