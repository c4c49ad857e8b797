import numpy as np
import pytest
from numpy.testing import assert_array_equal
from simulate import small

from breeding_sim.errors import InputError
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founders import load_chromosome, save_chromosome, simulate_chromosome
from breeding_sim.simulate.population_settings import FounderSettings, GenomeSettings, TraitSettings

SHORT = FounderSettings(lines=7, base_pairs=10**7, sites=101)
GENOME = GenomeSettings(chromosomes=3, qtl_per_chromosome=40, markers_per_chromosome=50)


def test_a_chromosome_is_reproducible_and_survives_saving(tmp_path):
    first, again = (simulate_chromosome(SHORT, np.random.default_rng(1)) for _ in range(2))
    save_chromosome(first, tmp_path / "0.part")
    loaded = load_chromosome(tmp_path / "0.part")
    assert_array_equal(loaded.alleles, again.alleles)
    assert_array_equal(loaded.positions, again.positions)
    assert loaded.base_pairs == 10**7
    assert loaded.alleles.shape == (7, 101)
    assert set(loaded.alleles.sum(axis=0)) <= set(range(1, 7))
    assert (np.diff([0, *loaded.positions, 1]) > 0).all()


def test_the_number_of_sites_is_wattersons_at_constant_size():
    settings = FounderSettings(lines=5, base_pairs=10**8, effective_size=1000, size_history=())
    rng = np.random.default_rng(2)
    sites = np.mean([len(simulate_chromosome(settings, rng).positions) for _ in range(10)])
    assert sites == pytest.approx(4 * 1000 * 2e-9 * 10**8 * (1 + 1 / 2 + 1 / 3 + 1 / 4), rel=0.06)


def test_another_format_is_refused(tmp_path):
    np.savez(tmp_path / "0.npz", format_version=99)
    with pytest.raises(InputError, match="format version"):
        load_chromosome(tmp_path / "0.npz")


def test_founders_are_inbred_shuffles_of_only_the_chromosomes_drawn():
    rng, read = np.random.default_rng(3), []

    class WatchedBank(list):
        def __getitem__(self, index):
            read.append(index)
            return super().__getitem__(index)

    bank = small.random_bank(rng, chromosomes=20)
    founders = draw_founders(GENOME, TraitSettings(), WatchedBank(bank), rng)
    assert len(read) == len(set(read)) == 3
    assert not set(founders.genome.qtl.morgans) & set(founders.genome.markers.morgans)
    for panel in ("qtl", "markers"):
        loci = founders.genome.loci(panel)
        assert (np.diff(loci.morgans) > 0).all()
        for number, index in enumerate(read):
            own = loci.chromosomes == number
            sites = np.searchsorted(bank[index].positions, loci.morgans[own] / 1.43 - number - 1e-12)
            ours, theirs = (
                founders.dosages(panel)[:, own].tolist(),
                (2 * bank[index].alleles[:, sites]).tolist(),
            )
            assert sorted(ours) == sorted(theirs)
            assert ours != theirs


@pytest.mark.parametrize(
    ("bank", "message"), [({"chromosomes": 2}, "holds only 2"), ({"sites": 89}, "only 89 segregating")]
)
def test_too_small_a_bank_is_refused(bank, message):
    rng = np.random.default_rng(4)
    with pytest.raises(InputError, match=message):
        draw_founders(GENOME, TraitSettings(), small.random_bank(rng, **bank), rng)
