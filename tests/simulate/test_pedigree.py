"""Identity, descent, and what a programme remembers."""

import gc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small

from breeding_sim import simulate as sim
from breeding_sim.simulate.genotypes import unpack
from breeding_sim.simulate.individuals import Individuals
from breeding_sim.simulate.population import Cohort


def test_progeny_know_their_parents_family_and_generation(parents, rng):
    f1 = sim.cross_plan(parents, [(1, 2), (4, 3)], progeny=2, rng=rng)
    lines = sim.doubled_haploids(f1[np.array([3, 0])], progeny=2, rng=rng)
    assert lines.ids.tolist() == [11, 12, 13, 14]
    table = pd.DataFrame(lines[1:3].pedigree().columns()).drop(columns="sex")
    assert table.to_numpy().tolist() == [
        *([founder, 0, 0, founder, 0, 0] for founder in (1, 2, 3, 4)),
        [7, 1, 2, 7, 1, 0],
        [10, 4, 3, 9, 1, 0],
        [12, 10, 10, 9, 2, 1],
        [13, 7, 7, 7, 2, 1],
    ]
    assert repr(lines.pedigree()) == "<Pedigree: 4 individuals, 6 ancestors>"


def test_full_sib_mating_and_selfing_follow_wrights_series(parents, rng):
    pair, inbreeding = parents[:2], []
    for _ in range(6):
        pair = sim.cross(pair, crosses=1, progeny=2, rng=rng)
        inbreeding.append(pair.pedigree().inbreeding[0])
    assert inbreeding == [0, 1 / 4, 3 / 8, 1 / 2, 19 / 32, 43 / 64]
    assert set(sim.single_seed_descent(parents, generations=3, rng=rng).pedigree().inbreeding) == {7 / 8}


def test_inbred_founders_make_identical_f1(parents, rng):
    alleles = {
        panel: rng.integers(2, size=(2, 1, n)).repeat(2, axis=1)
        for panel, n in (("qtl", 70), ("markers", 90))
    }
    lines = sim.Population.from_alleles(parents.genome, parents.trait, **alleles)
    f1 = sim.cross(lines, crosses=1, progeny=2, rng=rng)
    expected = [[2, 0, 1, 1], [0, 2, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]]
    assert sim.pool(lines, f1).pedigree().relationships().tolist() == expected
    assert len(sim.pool(parents, lines)) == 8


@given(st.integers(0, 10_000))
def test_relationships_equal_the_tabular_method_in_any_pedigree(seed):
    rng = np.random.default_rng(seed)
    everyone, table = small.random_population(rng, individuals=3, qtl=40)[0], np.eye(3)
    for kind in rng.choice(["mated", "mated", "doubled", "cloned"], 12):
        mother, father = rng.integers(len(everyone), size=2)
        if kind == "mated":
            child = sim.cross_plan(everyone, [everyone.ids[[mother, father]]], progeny=1, rng=rng)
            row, own = (table[mother] + table[father]) / 2, 1 + table[mother, father] / 2
        elif kind == "doubled":
            child, row, own = sim.doubled_haploids(everyone[[mother]], progeny=1, rng=rng), table[mother], 2
        else:
            child, row, own = sim.clone(everyone[[mother]], copies=1), table[mother], table[mother, mother]
        everyone, table = sim.pool(everyone, child), np.block([[table, row[:, None]], [row, own]])
    some = rng.integers(len(everyone), size=5)
    assert_allclose(everyone[some].pedigree().relationships(), table[np.ix_(some, some)], atol=1e-14)
    assert_allclose(everyone[some].pedigree().inbreeding, table.diagonal()[some] - 1, atol=1e-14)


def test_pedigree_inbreeding_predicts_the_loss_of_heterozygosity(rng):
    herd = small.random_population(rng, markers=3000, chromosomes=300)[0]
    for _ in range(6):
        herd = sim.cross(herd, crosses=6, progeny=1, rng=rng)
    first, second = unpack(herd.haplotypes("markers"), 3000).swapaxes(0, 1)
    assert herd.pedigree().inbreeding.mean() > 0.2
    # Founder alleles are coin tosses, so two that are not identical by descent differ half the time.
    assert 1 - 2 * np.mean(first != second) == pytest.approx(herd.pedigree().inbreeding.mean(), abs=0.03)


def test_a_retested_line_is_one_candidate_with_all_its_plots(parents, rng):
    first = sim.phenotype(parents, residual_variance=6, replicates=2, rng=rng)
    second = sim.phenotype(parents[[4, 1]], residual_variance=6, replicates=4, rng=rng)
    expected = first.phenotypes.copy()
    expected[[4, 1]] = (2 * expected[[4, 1]] + 4 * second.phenotypes) / 6
    for pooled in (sim.pool(first, second), sim.pool(sim.pool(first, second), second, first[:3])):
        assert_array_equal(pooled.ids, parents.ids)
        assert_array_equal(pooled.dosages("qtl"), parents.dosages("qtl"))
        assert_allclose(pooled.phenotypes, expected)
        assert pooled.plots.of_trait(0).replicates.tolist() == [2, 6, 2, 2, 6, 2]
        assert_allclose(pooled.plots.of_trait(0).residual_variances, [3, 1, 3, 3, 1, 3])
    assert sim.pool(second, first).ids.tolist() == [5, 2, 1, 3, 4, 6]
    assert_allclose(sim.pool(second, first).phenotypes, expected[[4, 1, 0, 2, 3, 5]])


def test_a_rolling_list_of_parents_holds_no_more_as_the_years_pass(parents, rng):
    def held():
        gc.collect()
        alive = gc.get_objects()
        cohorts = sum(Cohort in type(one).__mro__ for one in alive)
        return np.array([cohorts, sum(len(one.rows) for one in alive if type(one) is Individuals)])

    history, counts = sim.History(years=2), {}
    for year in range(1, 49):
        lines = sim.doubled_haploids(sim.cross(parents, crosses=3, progeny=1, rng=rng), progeny=100, rng=rng)
        lines = sim.phenotype(lines, residual_variance=1, rng=rng)
        history.add(lines, year=year, stage="dh")
        parents = sim.pool(parents[2:], sim.select(lines, 2))
        if year % 24 == 0:
            counts[year] = held()
    cohorts, individuals = counts[48] - counts[24]
    assert cohorts <= 0
    assert individuals <= 24 * (6 + 3)  # those that had progeny, of 300 a year


def test_any_number_of_selfings_can_be_traced(parents, rng):
    lines = sim.single_seed_descent(parents, generations=1100, rng=rng)
    assert not (lines.dosages("qtl") == 1).any()
    assert set(lines.generations) == {1100}
