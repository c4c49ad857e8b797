"""Who is mated with whom, and who is kept."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from simulate import plain, small

from breeding_sim import simulate as sim
from breeding_sim.errors import InputError


@pytest.fixture
def inbreds(parents, rng):
    return sim.doubled_haploids(parents, progeny=1, rng=rng)


def matings(progeny):
    return list(zip(progeny.mothers.tolist(), progeny.fathers.tolist(), strict=True))


def test_every_design_passes_on_the_genes_of_the_parents_that_it_names(inbreds, rng):
    dosages = dict(zip(inbreds.ids, inbreds.dosages("markers"), strict=True))
    for progeny in (
        sim.cross(inbreds[3:], inbreds[:4], crosses=5, progeny=2, rng=rng),
        sim.cross_plan(inbreds[::-1], [(8, 12), (9, 7)], progeny=2, rng=rng),
        sim.cross_factorial(inbreds[4:], inbreds[:3], progeny=2, rng=rng),
        sim.cross_nested(inbreds[2:], inbreds[:2], progeny=2, rng=rng),
        sim.cross_contributions(inbreds, [0, 1, 2, 0, 1, 1], crosses=5, progeny=2, rng=rng),
    ):
        expected = [dosages[mother] + dosages[father] for mother, father in matings(progeny)]
        assert_array_equal(2 * progeny.dosages("markers"), expected)
        assert set(Counter(progeny.families).values()) == {2}


@given(st.sets(st.integers(0, 5), min_size=2), st.sets(st.integers(0, 5), min_size=1))
def test_two_populations_allow_each_pair_of_different_parents_once(first, second):
    rng = np.random.default_rng(0)
    parents = small.random_population(rng)[0]
    mothers, fathers = parents[rng.permutation([*first])], parents[rng.permutation([*second])]
    pairs = sorted({tuple(sorted(pair)) for pair in product(mothers.ids, fathers.ids) if pair[0] != pair[1]})
    progeny = sim.cross(mothers, fathers, crosses=len(pairs), progeny=1, rng=rng)
    assert sorted(tuple(sorted(pair)) for pair in matings(progeny)) == pairs
    with pytest.raises(InputError, match="distinct crosses"):
        sim.cross(mothers, fathers, crosses=len(pairs) + 1, progeny=1, rng=rng)


def test_females_are_mated_with_males_and_have_both(parents, rng):
    progeny = sim.cross(sim.assign_sexes(parents, males=2), crosses=8, progeny=2, rng=rng)
    assert sorted(set(matings(progeny))) == list(product([1, 2, 3, 4], [5, 6]))
    assert progeny.sexes.tolist() == ["F", "M"] * 8
    assert sim.clone(progeny.males, copies=2).sexes.tolist() == ["M"] * 16


def test_nested_and_factorial_designs(parents, rng):
    nested = sim.cross_nested(parents[:4], parents[4:], progeny=1, rng=rng)
    assert (nested.mothers.tolist(), sorted(nested.fathers)) == ([1, 2, 3, 4], [5, 5, 6, 6])
    factorial = sim.cross_factorial(parents[:2], parents[3:], progeny=1, rng=rng)
    assert matings(factorial) == list(product([1, 2], [4, 5, 6]))


@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([1, 2, 3]))
def test_every_parent_of_a_factorial_has_both_sexes_equally(dams, sires, progeny):
    rng = np.random.default_rng(1)
    herd = sim.assign_sexes(small.random_population(rng, dams + sires)[0], males=sires)
    born = sim.cross_factorial(herd.females, herd.males, progeny=progeny, rng=rng)
    excess = pd.Series(np.where(born.sexes == "F", 1, -1))
    assert all(
        excess.groupby(parent).sum().abs().max() <= 1
        for parent in (born.mothers, born.fathers, born.generations)
    )


def test_clones_are_new_individuals_with_the_same_genes(parents, rng):
    clones = sim.clone(sim.phenotype(parents[[3, 1]], residual_variance=1, rng=rng), copies=2)
    assert_array_equal(clones.dosages("qtl"), parents.dosages("qtl")[[3, 3, 1, 1]])
    assert len(sim.pool(parents, clones)) == 10
    assert clones.phenotypes is None


def test_each_backcross_halves_the_donors_share(inbreds, rng):
    donor, recurrent = inbreds[:1], inbreds[1:2]
    lines = sim.backcross(donor, recurrent, generations=3, progeny=2000, rng=rng)
    apart = [np.abs(one.dosages("markers") - recurrent.dosages("markers")).mean() for one in (lines, donor)]
    assert len(lines) == 2000
    assert apart[0] / apart[1] == pytest.approx(1 / 8, abs=0.006)


def test_a_testcross_gives_each_line_the_mean_of_its_hybrids(inbreds, rng):
    lines, testers = inbreds[:4], inbreds[4:]
    hybrids = [(lines.dosages("qtl") + tester) // 2 for tester in testers.dosages("qtl")]
    expected = np.mean([plain.values(lines.trait, dosages) for dosages in hybrids], axis=0)
    tested = sim.phenotype_testcrosses(lines, testers, residual_variance=0, rng=rng)
    assert_array_equal(tested.ids, lines.ids)
    assert_allclose(tested.phenotypes, expected)
    copies = sim.clone(lines[:1], copies=3000)
    noisy = sim.phenotype_testcrosses(copies, testers, residual_variance=12, replicates=3, rng=rng)
    assert noisy.phenotypes.var() == pytest.approx(2, rel=0.08)
    assert [column[0] for column in noisy.plots.of_trait(0)[1:]] == [6, 2]


@given(st.integers(0, 10_000))
def test_the_testcross_of_outbred_parents_is_the_mean_over_their_gametes(seed):
    rng = np.random.default_rng(seed)
    parents, alleles = small.random_population(rng, individuals=3, qtl=4)
    gametes = [[own[list(strands), range(4)] for strands in np.ndindex(2, 2, 2, 2)] for own in alleles["qtl"]]
    seeds = np.array([one + other for one in gametes[0] for other in gametes[1] + gametes[2]])
    tested = sim.phenotype_testcrosses(parents[:1], parents[1:], residual_variance=0, rng=rng)
    assert_allclose(tested.phenotypes, plain.values(parents.trait, seeds).mean(), atol=1e-12)


@given(st.integers(0, 10_000))
def test_selection_by_family_and_sex_agrees_with_pandas(seed):
    rng = np.random.default_rng(seed)
    parents = sim.assign_sexes(small.random_population(rng)[0], males=3)
    herd = sim.cross(parents, crosses=5, progeny=6, rng=rng)[rng.permutation(30)[:27]]
    herd = sim.phenotype(herd, residual_variance=1, rng=rng)
    table = pd.DataFrame({"y": herd.phenotypes, "family": herd.families, "sex": herd.sexes}, index=herd.ids)
    ranked = table.sort_values("y", ascending=False)
    within = ranked.groupby("family").head(2).index.tolist()
    assert sim.select_within_families(herd, 2).ids.tolist() == within
    assert sim.select(herd, 7, most_per_family=2).ids.tolist() == within[:7]
    by_sex = [*ranked.query("sex == 'M'").index[:2], *ranked.query("sex == 'F'").index[:5]]
    assert sim.select(herd, {"M": 2, "F": 5}).ids.tolist() == by_sex
    best = table.groupby("family").y.mean().nlargest(2).index
    assert sim.select_families(herd, 2).ids.tolist() == [
        i for f in best for i in table.index[table.family == f]
    ]


def test_parents_without_a_sex_are_not_left_out_in_silence(parents, rng):
    mixed = sim.pool(sim.assign_sexes(parents[:4], males=2), parents[4:])
    with pytest.raises(InputError, match="Not all"):
        sim.cross(mixed, crosses=1, progeny=1, rng=rng)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda herd, rng: sim.cross_plan(herd, [(1, 9)], progeny=1, rng=rng), "the id 9"),
        (lambda herd, rng: sim.cross_plan(herd, [1, 5], progeny=1, rng=rng), "pairs of ids"),
        (lambda herd, rng: sim.cross_plan(herd, [(5, 1)], progeny=1, rng=rng), "male cannot be a mother"),
        (lambda herd, rng: sim.self_pollinate(herd.females, progeny=1, rng=rng), "selfed"),
        (lambda herd, rng: sim.cross(herd.females, crosses=1, progeny=1, rng=rng), "4 mothers and 0 fathers"),
        (lambda herd, rng: sim.cross_nested(herd[:1], herd.males, progeny=1, rng=rng), "among 2 fathers"),
        (lambda herd, rng: sim.backcross(herd.females, herd.males, rng=rng), "one recurrent parent"),
        (lambda herd, rng: sim.single_seed_descent(herd, generations=0, rng=rng), "at least 1"),
        (lambda herd, rng: sim.assign_sexes(herd, males=7), "7 of 6"),
        (lambda herd, rng: sim.select(herd, {"M": 3}, on=herd.ids), "3 of 2 individuals of sex M"),
        (lambda herd, rng: sim.select(herd, {"male": 1}, on=herd.ids), "sexes are F and M"),
        (lambda herd, rng: sim.select_within_families(herd, 2, on=herd.ids), "smallest has 1"),
        (lambda herd, rng: sim.select_families(herd, 7, on=herd.ids), "7 of 6 families"),
        (lambda herd, rng: sim.select(herd, 1, on="height"), "no trait 'height'"),
    ],
)
def test_impossible_requests_are_refused(parents, rng, request_, message):
    with pytest.raises(InputError, match=message):
        request_(sim.assign_sexes(parents, males=2), rng)
