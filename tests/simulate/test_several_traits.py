"""Correlated traits, directional dominance, heavy tails and environments."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from simulate import plain, small
from simulate.small import BANK, GENOME

from breeding_sim import simulate as sim
from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.genotypes import PackedGenotypes, pack
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.population_settings import EffectCorrelations, GeneticSettings, GenomeSettings
from breeding_sim.simulate.trait import draw_traits


@pytest.fixture
def founders(rng):
    others = {"protein": GeneticSettings(mean=12, additive_variance=4)}
    return sim.draw_founders(
        GenomeSettings(**GENOME), GeneticSettings(gxe_variance=2), BANK, rng, other_traits=others
    )


def replaying(normals):
    """A generator whose normal draws are these, given as rows × traits."""
    return SimpleNamespace(standard_normal=lambda shape: np.transpose(normals).reshape(shape))


def test_two_traits_match_alphasimr_from_normal_draws_to_phenotypes(rng):
    case = json.loads((Path(__file__).parent / "alphasimr/two_traits.json").read_text())
    stated, effects, measured = case["settings"], case["effects"], case["phenotype"]
    keys = {
        "mean": "mean",
        "additive_variance": "var_a",
        "gxe_variance": "var_gxe",
        "environment_variance": "var_env",
        "dominance_mean": "mean_dominance_degree",
        "dominance_variance": "var_dominance_degree",
    }
    settings = {
        name: GeneticSettings(epistatic_variance=0, **{ours: stated[key][i] for ours, key in keys.items()})
        for i, name in enumerate("ab")
    }
    correlations = EffectCorrelations(
        additive=stated["cor_a"], dominance=stated["cor_dominance_degree"], gxe=stated["cor_gxe"]
    )
    dosages = np.array(case["dosages"])
    alleles = np.stack([dosages > 0, dosages > 1], axis=1)
    draws = {kind: replaying(normals) for kind, normals in case["standard_normals"].items()}
    base = PackedGenotypes.from_haplotypes(pack(alleles[: case["founders"]]), 12)
    traits = draw_traits(settings, correlations, base, lambda kind: draws.get(kind, rng))
    genome = small.random_population(rng, qtl=12, markers=12)[0].genome
    everyone = sim.Population.from_alleles(genome, traits, qtl=alleles, markers=alleles)

    def check(of_trait, expected):
        assert_allclose(np.transpose([of_trait(trait) for trait in traits]), expected, rtol=0, atol=1e-12)

    def check_grown(expected, variances, **trial):
        variances, normals = dict(zip("ab", variances, strict=True)), replaying(measured["standard_normals"])
        grown = sim.phenotype(everyone, residual_variance=variances, rng=normals, **trial)
        check(lambda trait: grown.phenotypes_of(trait.name), expected)

    for key in ("intercept", "additive", "dominance"):
        check(lambda trait, key=key: getattr(trait, key), effects[key])
    check(lambda trait: trait.slope.additive, effects["slope"])
    check(everyone.values, case["g"])
    check(lambda trait: everyone.values(trait.slope), case["slopes"])
    for environment in case["environments"]:
        check_grown(environment["values"], [0, 0], environment=environment["p"])
    trial = {"replicates": measured["replicates"], "residual_correlation": measured["cor_e"]}
    check_grown(measured["y"], measured["var_e"], environment=measured["p"], **trial)


def test_heavy_tailed_effects_are_students_t_and_keep_their_correlation(rng):
    base = PackedGenotypes.from_haplotypes(pack(rng.integers(2, size=(10, 2, 40_000))), 40_000)
    settings = dict.fromkeys("ab", GeneticSettings(effect_degrees_of_freedom=6))
    first, second = draw_traits(settings, EffectCorrelations(additive=-0.6), base, named_streams(rng))
    scaled = first.additive * stats.t(6).ppf(0.75) / np.median(np.abs(first.additive))
    assert stats.kstest(scaled, stats.t(6).cdf).pvalue > 0.01
    assert np.mean(np.abs(scaled) > stats.t(6).isf(0.005)) == pytest.approx(0.01, rel=0.2)
    assert np.corrcoef(first.additive, second.additive)[0, 1] == pytest.approx(-0.6, abs=0.02)


def test_directional_dominance_gives_the_heterosis_of_its_effects(rng):
    trait = GeneticSettings(dominance_mean=0.9, dominance_variance=0, epistatic_variance=0)
    lines = sim.draw_founders(GenomeSettings(**GENOME), trait, BANK, rng)
    hybrids = sim.cross_factorial(lines, lines, progeny=1, rng=rng)
    expected = 0.9 * np.abs(lines.trait.additive) @ lines.genotypes("qtl").expected_heterozygosity
    assert hybrids.genetic_values.mean() - lines.genetic_values.mean() == pytest.approx(expected)


def test_every_trait_is_inherited(founders, rng):
    lines = sim.self_pollinate(sim.cross(founders, crosses=3, progeny=1, rng=rng), progeny=8, rng=rng)
    for population in (lines, sim.pool(founders, lines[::2]), lines.stored()):
        for trait in (*founders.traits, founders.trait.slope):
            assert_allclose(
                population.values(trait), plain.values(trait, population.dosages("qtl")), atol=1e-11
            )


def test_random_environments_give_the_stated_interaction_which_replicates_do_not_shrink(founders, rng):
    trials = [sim.phenotype(founders, residual_variance=0, replicates=9, rng=rng) for _ in range(2000)]
    departures = np.array([trial.phenotypes for trial in trials]) - founders.genetic_values
    assert departures.var() == pytest.approx(2, rel=0.1)
    assert np.linalg.matrix_rank(departures, tol=1e-9) == 1


def test_traits_measured_apart_are_pooled_and_make_an_index(founders, rng):
    field = sim.phenotype(founders, residual_variance=1, rng=rng)
    laboratory = sim.phenotype(founders[::-1], residual_variance={"protein": 1}, rng=rng)
    index = field.phenotypes - 2 * laboratory.phenotypes_of("protein")[::-1]
    best = sim.select(sim.pool(field, laboratory), 4, on={"yield": 1, "protein": -2})
    assert_array_equal(best.ids, founders.ids[np.argsort(-index)[:4]])
    with pytest.raises(InputError, match="9 of these 12 individuals have no phenotype of protein"):
        sim.select(sim.pool(field, laboratory[:3]), 2, on="protein")


def test_a_scheme_gets_the_other_traits_and_their_statistics(rng):
    def scheme(founders, rng):
        yield {"base": founders}

    others = {"protein": {"mean": 12, "additive_variance": 4, "epistatic_variance": 0}}
    settings = {"genome": GENOME, "years": 1, "trials": {"years": []}, "other_traits": others}
    year = sim.run_programme(settings, BANK, rng, scheme=scheme).years.iloc[0]
    assert [year.base_mean_g_protein, year.base_var_g_protein] == pytest.approx([12, 4])


def test_the_built_in_trials_of_a_year_share_its_environment(rng):
    settings = small.programme(trait={"environment_variance": 4, "residual_variance": 1e-20})
    founders = sim.draw_founders(settings.genome, settings.trait, BANK, rng)
    values = {}

    def note(stages):
        for stage in stages.values():
            values.update(zip(stage.ids, stage.genetic_values, strict=True))

    records = sim.run_programme(settings, founders, rng, statistics={"none": note}, keep_records=True).records
    effects = (records.value - records.id.map(values)).groupby(records.year)
    assert records.stage.nunique() == 4
    assert (effects.max() - effects.min()).max() < 1e-8
    assert effects.mean().std() > 0.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"other_traits": {"yield": {}}}, "name of the first trait"),
        ({"correlations": {"gxe": 0.5}}, "names none"),
        ({"other_traits": {"a": {}, "b": {}}, "correlations": {"additive": -0.6}}, "No 3 traits"),
        ({"other_traits": {"a": {}}, "correlations": {"additive": [[1, 0.2], [0.3, 1]]}}, "symmetric"),
        ({"other_traits": {"a": {}}, "correlations": {"dominance": [[1, 0.2]]}}, "dominance must .* 2 × 2"),
        ({"trait": {"dominance_mean": 1, "dominance_by": "variance"}}, "needs dominance_by"),
    ],
)
def test_impossible_traits_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        sim.run_programme(settings, scheme=iter)


def test_settings_that_would_do_nothing_are_refused():
    with pytest.raises(InputError, match="programme of your own"):
        small.programme(other_traits={"protein": {}})
    with pytest.raises(InputError, match="no effect here"):
        HybridDesign.parse({"trait": {"gxe_variance": 1}}, origin="design")
