import numpy as np
import pytest
from simulate import small

from breeding_sim import simulate as sim
from breeding_sim.simulate.population_settings import GeneticSettings, GenomeSettings


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def parents(rng):
    return small.random_population(rng)[0]


@pytest.fixture
def f1(rng):
    genome = GenomeSettings(chromosomes=3, qtl_per_chromosome=40, markers_per_chromosome=100)
    trait = GeneticSettings(epistatic_variance=0, environment_variance=400)
    founders = sim.draw_founders(genome, trait, small.random_bank(rng, lines=4), rng)
    return sim.cross(founders, crosses=6, progeny=1, rng=rng)
