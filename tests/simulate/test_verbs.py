import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from simulate import plain, small

from breeding_sim.errors import InputError
from breeding_sim.simulate.genotypes import unpack
from breeding_sim.simulate.verbs import cross, doubled_haploids, phenotype, pool, select, self_pollinate


def assert_values_match_dosages(population):
    expected = plain.values(population.trait, population.dosages("qtl"))
    assert_allclose(population.genetic_values, expected, rtol=0, atol=1e-11)


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 63, 64, 65, 128]), st.sampled_from([1.0, 2.6]))
def test_three_generations_inherit_what_the_plain_twin_inherits(seed, loci, interference):
    rng = np.random.default_rng(seed)
    founders, alleles = small.random_population(rng, qtl=loci, markers=66, interference=interference)
    f1 = cross(founders, crosses=2, progeny=2, rng=rng)
    f2 = self_pollinate(f1, progeny=1, rng=rng)
    inbred = doubled_haploids(f2, progeny=2, rng=rng)
    for panel, expected in alleles.items():
        morgans = founders.genome.loci(panel).morgans
        for generation in (f1, f2, inbred):
            expected = plain.progeny_alleles(expected, morgans, generation.cohort)
            rows = rng.integers(len(generation), size=5)
            assert_array_equal(unpack(generation[rows].haplotypes(panel), len(morgans)), expected[rows])
        assert not (inbred.dosages(panel) == 1).any()


@pytest.mark.parametrize("verb", [self_pollinate, doubled_haploids])
@pytest.mark.parametrize("sibs", [1, 4, 10, 16, 17, 70])
@given(seed=st.integers(0, 10_000), loci=st.sampled_from([1, 2, 5, 63, 64, 65, 128, 300]))
def test_values_from_crossovers_equal_values_from_genotypes(verb, sibs, seed, loci):
    rng = np.random.default_rng(seed)
    assert_values_match_dosages(verb(small.random_population(rng, qtl=loci)[0], progeny=sibs, rng=rng))


def test_values_hold_across_batches_and_for_inbred_and_fully_heterozygous_parents(parents, rng):
    inbred = doubled_haploids(parents, progeny=100, rng=rng)
    assert_values_match_dosages(self_pollinate(inbred, progeny=5, rng=rng))
    assert_values_match_dosages(cross(inbred[::20], crosses=60, progeny=10, rng=rng))
    assert_values_match_dosages(
        self_pollinate(cross(parents, crosses=10, progeny=60, rng=rng), progeny=5, rng=rng)
    )
    population, _ = small.random_population(rng, qtl=128, markers=128)
    alleles = np.array([[[0] * 128, [1] * 128]])
    f1 = population.from_alleles(population.genome, population.trait, qtl=alleles, markers=alleles)
    assert_values_match_dosages(self_pollinate(f1, progeny=40, rng=rng))


def test_selfing_halves_heterozygosity(parents, rng):
    selfed = self_pollinate(parents, progeny=1000, rng=rng)
    before, after = (one.genotypes("markers").heterozygosity.mean() for one in (parents, selfed))
    assert after / before == pytest.approx(0.5, abs=0.01)


def test_crosses_are_distinct_pairs_of_different_parents(parents, rng):
    donors = cross(parents, crosses=15, progeny=2, rng=rng).cohort.donors
    pairs, counts = np.unique(donors, axis=0, return_counts=True)
    assert pairs.tolist() == [[i, j] for i in range(6) for j in range(i + 1, 6)]
    assert set(counts) == {2}


def test_replicates_divide_the_residual_variance(parents, rng):
    lines = self_pollinate(parents, progeny=2000, rng=rng)
    grown = phenotype(lines, residual_variance=6, replicates=0.2, rng=rng)
    assert np.var(grown.phenotypes - grown.genetic_values) == pytest.approx(30, rel=0.05)
    assert lines.phenotypes is None


def test_selection_keeps_the_best_on_any_criterion_and_breaks_ties_by_order(parents, rng):
    grown = phenotype(parents, residual_variance=1, rng=rng)
    assert select(grown, 3).phenotypes.tolist() == sorted(grown.phenotypes, reverse=True)[:3]
    chosen = select(grown, 3, on=[1, 5, 2, 2, 0, 2])
    assert_array_equal(chosen.dosages("markers"), parents.dosages("markers")[[1, 2, 3]])
    assert_array_equal(chosen.phenotypes, grown.phenotypes[[1, 2, 3]])


def test_a_pool_keeps_each_individual_whole(parents, rng):
    parts = [parents[::2], self_pollinate(parents, progeny=4, rng=rng)[3:9], parents[1:2]]
    parts = [phenotype(part, residual_variance=0, rng=rng) for part in parts]
    for rows in (rng.permutation(10), np.array([5, 4])):
        pooled = pool(*parts)[rows]
        assert_array_equal(pooled.dosages("qtl"), np.vstack([part.dosages("qtl") for part in parts])[rows])
        assert_array_equal(pooled.phenotypes, pooled.genetic_values)
        assert_values_match_dosages(pooled)
    assert pool(parts[0], parents).phenotypes is None


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda parents, rng: select(parents, 2), "no phenotypes"),
        (lambda parents, rng: select(parents, 7, on=np.arange(6)), "7 of 6"),
        (lambda parents, rng: select(parents, 2, on=np.arange(5)), "each of 6"),
        (lambda parents, rng: select(parents, 2, on=np.full(6, np.nan)), "finite"),
        (lambda parents, rng: cross(parents, crosses=16, progeny=1, rng=rng), "16 distinct"),
        (lambda parents, rng: self_pollinate(parents, progeny=0, rng=rng), "at least one"),
        (lambda parents, rng: phenotype(parents, residual_variance=1, replicates=0, rng=rng), "replicates"),
        (lambda parents, rng: pool(parents, small.random_population(rng)[0]), "same founders"),
    ],
)
def test_impossible_requests_are_refused(parents, rng, request_, message):
    with pytest.raises(InputError, match=message):
        request_(parents, rng)
