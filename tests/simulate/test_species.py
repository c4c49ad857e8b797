"""Outbred founders, pools that split, and the presets of species."""

import numpy as np
import pytest

from breeding_sim import simulate as sim
from breeding_sim.errors import InputError
from breeding_sim.simulate.founders import load_chromosome, save_chromosome
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.population_settings import FounderSettings, GenomeSettings, TraitSettings
from breeding_sim.simulate.wild_settings import Metapopulation

CONSTANT = {"base_pairs": 10**7, "mutation_rate": 5e-8, "recombination_rate": 1e-7, "size_history": ()}


def founders_of(tmp_path, **changes):
    rng, bank = np.random.default_rng(1), []
    for _ in range(12):
        save_chromosome(
            sim.simulate_chromosome(FounderSettings(**CONSTANT, **changes), rng), tmp_path / "one"
        )
        bank.append(load_chromosome(tmp_path / "one"))
    genome = GenomeSettings(chromosomes=12, qtl_per_chromosome=10, markers_per_chromosome=200)
    return sim.draw_founders(genome, TraitSettings(), bank, rng)


def test_outbred_founders_are_in_hardy_weinberg_proportions(tmp_path):
    founders = founders_of(tmp_path, lines=30, inbred=False)
    markers = founders.genotypes("markers")
    assert len(founders) == 30
    assert markers.heterozygosity.mean() / markers.expected_heterozygosity.mean() == pytest.approx(
        60 / 59, abs=0.04
    )
    assert not founders.pedigree().inbreeding.any()


@pytest.mark.parametrize("inbred", [True, False])
def test_pools_differ_by_the_drift_since_their_split(tmp_path, inbred):
    founders = founders_of(tmp_path, lines=30, inbred=inbred, pools=2, split_generations=50)
    first, second = (pool.dosages("markers").mean(axis=0) / 2 for pool in (founders[:15], founders[15:]))
    haplotypes = 15 if inbred else 30
    within = np.mean(first * (1 - first) + second * (1 - second)) * haplotypes / (haplotypes - 1)
    between = np.mean(first * (1 - second) + second * (1 - first))
    # Two genes meet after 2N = 100 generations within a pool, and after 50 more between pools.
    assert 1 - within / between == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize(("species", "chromosomes"), [("wheat", 21), ("maize", 10), ("cattle", 30)])
def test_a_species_fills_in_what_is_not_stated(species, chromosomes):
    settings = sim.WheatProgramme(species=species, founders={"effective_size": 70})
    founders, genome = settings.founders, settings.genome
    assert (genome.chromosomes, founders.effective_size) == (chromosomes, 70)
    assert founders.inbred == (species != "cattle")
    assert founders.base_pairs * founders.recombination_rate == pytest.approx(
        genome.morgans_per_chromosome, rel=0.01
    )
    assert sim.WheatProgramme(**settings.model_dump()) == settings


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        (sim.WheatProgramme, {"species": "rice"}, "wheat, maize, cattle"),
        (sim.WheatProgramme, {**sim.WheatProgramme().model_dump(), "species": "maize"}, "no effect"),
        (sim.WheatProgramme, {"species": "maize", "founders": {"genotypes": "a", "map": "b"}}, "your own"),
        (FounderSettings, {"pools": 3, "split_generations": 9}, "equal size"),
        (FounderSettings, {"pools": 2}, "needs split_generations"),
        (FounderSettings, {"split_generations": 9}, "at least 2 pools"),
        (HybridDesign, {"founders": {"inbred": False}}, "one pool of inbred lines"),
        (Metapopulation, {"founders": {"pools": 2, "split_generations": 9}}, "do not apply"),
    ],
)
def test_impossible_founders_are_refused(kind, content, message):
    with pytest.raises(InputError, match=message):
        kind.parse(content, origin="settings")
