import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from simulate import plain, small

from breeding_sim.simulate.genotypes import PackedGenotypes, pack, unpack

around_a_word = st.sampled_from([1, 2, 7, 63, 64, 65, 128, 150])


@given(around_a_word, around_a_word | st.just(2100), st.integers(0, 1000))
def test_packed_sums_and_counts_match_the_plain_ones(individuals, loci, seed):
    rng = np.random.default_rng(seed)
    alleles = rng.random((individuals, 2, loci)) < rng.beta(0.3, 0.3, loci)
    dosages, trait = alleles.sum(axis=1), small.random_trait(loci, rng)
    genotypes = PackedGenotypes.from_haplotypes(pack(alleles), loci)

    assert_array_equal(unpack(pack(alleles), loci), alleles)
    assert_array_equal(genotypes.allele_counts, dosages.sum(axis=0))
    assert_allclose(genotypes.heterozygosity, (dosages == 1).mean(axis=0))
    assert_allclose(trait.values(genotypes), plain.values(trait, dosages), rtol=0, atol=1e-12)
    inbred = plain.values(trait, 2 * alleles[:, 0])
    assert_allclose(trait.inbred_values(pack(alleles)[:, 0]), inbred, rtol=0, atol=1e-11)
    for effect, expected in plain.decomposition(trait, dosages).items():
        assert_allclose(trait.decompose(genotypes)[effect], expected, rtol=0, atol=1e-11)


def test_a_marker_exactly_at_the_frequency_limit_is_kept():
    counts = np.array([0, 9, 10, 100, 190, 191, 200])
    genotypes = PackedGenotypes.from_haplotypes(pack(np.arange(200).reshape(100, 2, 1) < counts), len(counts))
    assert counts[genotypes.segregating(0.05)].tolist() == [10, 100, 190]
    assert counts[genotypes.segregating()].tolist() == [9, 10, 100, 190, 191]
