import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulate import plain

from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.genotypes import PackedGenotypes, pack
from breeding_sim.simulate.population_settings import EffectCorrelations, TraitSettings
from breeding_sim.simulate.trait import Trait, draw_traits


def genotypes_of(dosages):
    return PackedGenotypes.from_haplotypes(
        pack(np.stack([dosages > 0, dosages > 1], axis=1)), dosages.shape[1]
    )


def draw_trait(settings, founders, rng):
    return draw_traits({"yield": settings}, EffectCorrelations(), founders, named_streams(rng))[0]


@pytest.fixture
def inbred():
    return 2 * np.random.default_rng(1).integers(2, size=(50, 4000))


def test_matches_alphasimr_on_its_tiny_case():
    case = json.loads((Path(__file__).parent / "alphasimr/tiny_case.json").read_text())
    keys = ("add_effect", "dom_effect", "epi_pairs", "epi_effect")
    trait = Trait(case["intercept"], *(np.array(case[key]) for key in keys))
    qtl, zeros = genotypes_of(np.array(case["genotypes"])), np.zeros(20)
    parts = trait.decompose(qtl)
    ours = {
        "gv": trait.values(qtl),
        "bv": parts["additive"],
        "dd": parts["dominance"],
        "aa": parts["epistasis"],
        "gv_a": qtl.locus_sums(trait.additive, zeros),
        "gv_d": qtl.locus_sums(zeros, trait.dominance),
        "gv_aa": qtl.pair_sums(trait.pairs, trait.epistatic),
        **{f"var_{letter}": values.var() for letter, values in zip("gadx", parts.values(), strict=True)},
    }
    for name, values in ours.items():
        assert_allclose(values, case["expected"][name], rtol=0, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("dominance_by", ["degree", "variance"])
def test_founders_have_the_mean_and_additive_variance_asked_for(inbred, dominance_by):
    settings = TraitSettings(mean=7, additive_variance=3, dominance_by=dominance_by)
    trait = draw_trait(settings, genotypes_of(inbred), np.random.default_rng(2))
    assert plain.values(trait, inbred).mean() == pytest.approx(7)
    assert plain.decomposition(trait, inbred)["additive"].var() == pytest.approx(3)
    assert sorted(trait.pairs.ravel()) == list(range(4000))
    assert trait.epistatic.var() / trait.additive.var() == pytest.approx(4 * 0.1 / 3, rel=0.15)


def test_dominance_by_degree_sets_the_variance_of_the_degrees(inbred):
    trait = draw_trait(TraitSettings(), genotypes_of(inbred), np.random.default_rng(3))
    assert np.var(trait.dominance / np.abs(trait.additive)) == pytest.approx(0.5, rel=0.08)


def test_dominance_by_variance_is_realised_under_random_mating(inbred):
    rng = np.random.default_rng(4)
    trait = draw_trait(TraitSettings(dominance_by="variance"), genotypes_of(inbred), rng)
    outbred = rng.binomial(2, inbred.mean(axis=0) / 2, size=(3000, 4000))
    assert trait.decompose(genotypes_of(outbred))["dominance"].var() == pytest.approx(0.5, rel=0.08)


def test_an_additive_trait_has_exactly_no_other_parts(inbred):
    rng = np.random.default_rng(5)
    settings = TraitSettings(dominance_by="variance", dominance_variance=0, epistatic_variance=0)
    parts = draw_trait(settings, genotypes_of(inbred), rng).decompose(
        genotypes_of(rng.integers(3, size=(30, 4000)))
    )
    assert not parts["dominance"].any()
    assert not parts["epistasis"].any()
    assert_allclose(parts["additive"], parts["genetic"], atol=1e-12)


def test_founders_that_cannot_carry_the_trait_are_refused():
    rng = np.random.default_rng(6)
    with pytest.raises(InputError, match="do not differ"):
        draw_trait(TraitSettings(), genotypes_of(np.full((5, 10), 2)), rng)
    settings = TraitSettings(dominance_by="variance", dominance_variance=100)
    with pytest.raises(InputError, match="alone gives more"):
        draw_trait(settings, genotypes_of(rng.integers(2, size=(5, 10))), rng)


def test_heterozygous_founders_meet_both_variances():
    rng = np.random.default_rng(8)
    outbred = rng.binomial(2, rng.uniform(0.1, 0.9, 200), size=(40, 200))
    trait = draw_trait(TraitSettings(dominance_by="variance"), genotypes_of(outbred), rng)
    frequency = outbred.mean(axis=0) / 2
    assert plain.decomposition(trait, outbred)["additive"].var() == pytest.approx(1)
    assert np.sum((2 * frequency * (1 - frequency) * trait.dominance) ** 2) == pytest.approx(0.5)


def test_genic_variance_is_the_additive_variance_of_unlinked_loci_under_random_mating():
    rng = np.random.default_rng(7)
    trait = Trait(0.0, rng.normal(size=2), rng.normal(size=2), np.array([[0, 1]]), rng.normal(size=1))
    # Frequencies 1/4 and 2/3, in exact Hardy-Weinberg proportions and independent of each other.
    first, second = np.repeat([0, 1, 2], [9, 6, 1]), np.repeat([0, 1, 2], [1, 4, 4])
    dosages = np.column_stack([first.repeat(9), np.tile(second, 16)])
    expected = plain.decomposition(trait, dosages)["additive"].var()
    assert trait.genic_variance(genotypes_of(dosages)) == pytest.approx(expected)
