import numpy as np
import pytest

from breeding_sim.errors import InputError
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.hybrids import simulate_hybrids


@pytest.fixture(scope="module")
def simulated():
    """The paper's crossing design, on a small genome."""
    rng = np.random.default_rng(1)
    bank = [Chromosome(rng.random((135, 100)) < 0.5, np.arange(100) / 100, 1000)]
    design = HybridDesign(genome={"chromosomes": 1, "qtl_per_chromosome": 50, "markers_per_chromosome": 50})
    return simulate_hybrids(design, bank, rng)


def test_a_hybrid_is_the_mean_of_a_female_and_a_male_inbred(simulated):
    entries = simulated.records.query("trial == 'full'")
    assert tuple(entries["id"]) == simulated.ids == tuple(sorted(set(simulated.ids)))
    hybrids = entries.query("female != male")
    assert (len(hybrids), hybrids["female"].nunique(), hybrids["male"].nunique()) == (1604, 120, 15)
    for panel in ("qtl", "markers"):
        dosages = dict(zip(simulated.ids, simulated.entries.dosages(panel), strict=True))
        for entry in entries.itertuples():
            assert 1 not in dosages[entry.female]
            assert (2 * dosages[entry.id] == dosages[entry.female] + dosages[entry.male]).all()


@pytest.mark.parametrize("trial", HybridDesign().trials, ids=lambda trial: trial.name)
def test_a_trial_has_its_records_and_its_heritability(simulated, trial):
    records = simulated.records[simulated.records["trial"] == trial.name]
    genetic = simulated.entries.genetic_values[np.searchsorted(simulated.ids, records["id"].tolist())]
    assert len(records) == records["id"].nunique() == trial.records
    assert np.corrcoef(genetic, records["yield"])[0, 1] ** 2 == pytest.approx(trial.heritability, abs=0.06)


def test_one_key_of_the_parents_or_the_genome_leaves_the_others_at_the_papers():
    design = HybridDesign(founders={"effective_size": 80}, genome={"chromosomes": 7})
    assert (design.founders.lines, design.genome.markers_per_chromosome) == (135, 827)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"hybrids": 1801}, "only 1800 crosses"),
        ({"males": 200}, "only 0 crosses"),
        ({"hybrids": 100}, "only 235 entries"),
        ({"trials": [{"name": "a", "records": 9}] * 2}, "same name"),
        ({"trait": {"residual_variance": 1}}, "each trial's heritability"),
    ],
)
def test_an_impossible_design_is_refused(changes, named):
    with pytest.raises(InputError, match=named):
        HybridDesign.parse(changes, origin="source")
