import numpy as np
import pytest
from scipy import stats
from simulate import small

from breeding_sim.simulate.genome import Genome
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import doubled_haploids

GAMETES = 60_000
DISTANCES = np.array([0.05, 0.2, 0.5, 1.0])


def strands(morgans, boundaries, interference):
    rng = np.random.default_rng(1)
    loci = small.loci_at(morgans, boundaries)
    alleles = np.array([[[0] * len(loci), [1] * len(loci)]])
    genome, trait = Genome(np.array(boundaries), loci, loci, interference), small.random_trait(len(loci), rng)
    f1 = Population.from_alleles(genome, trait, qtl=alleles, markers=alleles)
    return doubled_haploids(f1, progeny=GAMETES, rng=rng).dosages("markers") // 2


def assert_shares(events, expected):
    z = (events.mean(axis=0) - expected) / np.sqrt(expected * (1 - expected) / GAMETES)
    assert np.abs(z).max() < 4


def gamma_map_function(distance, shape):
    """Mather's formula, (1 − P(no chiasma))/2, which is Haldane's function at shape 1."""
    survival = [stats.gamma.sf(distance, k, scale=0.5 / shape) for k in (shape + 1, shape)]
    return (1 - survival[0] + 2 * distance * survival[1]) / 2


@pytest.mark.parametrize("interference", [1.0, 2.6, 10.0])
@pytest.mark.parametrize("start", [0.0, 0.4, 1.5])
def test_recombinant_fractions_follow_the_map_function_anywhere_on_the_genome(interference, start):
    copied = strands(start + np.append(0, DISTANCES), [0, 1.5, 2.6], interference)
    assert_shares(copied[:, 1:] != copied[:, :1], gamma_map_function(DISTANCES, interference))


@pytest.mark.parametrize("interference", [1.0, 2.6])
def test_alleles_segregate_evenly_and_chromosomes_assort_independently(interference):
    copied = strands([0, 0.099, 0.1, 0.199, 0.2], [0, 0.1, 0.2, 0.3], interference)
    assert_shares(copied, 0.5)
    assert_shares(copied[:, [1, 3, 0]] != copied[:, [2, 4, 4]], 0.5)
