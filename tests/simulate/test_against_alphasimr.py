"""A small, seeded run of benchmarks/against_alphasimr.py, at the paper's full size."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from breeding_sim.simulate.founders import simulate_chromosome
from breeding_sim.simulate.population_settings import TraitSettings

benchmark = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/against_alphasimr.py"))
)

# The standard errors rest on about six units a side, so z is roughly Student's t with 5 to 10 degrees of
# freedom, and there are 64 statistics.
LIMIT = 4.5


@pytest.fixture(scope="module")
def bank():
    return [simulate_chromosome(benchmark.PAPER.founders, np.random.default_rng(seed)) for seed in range(6)]


def disagreements(table):
    return table.index[~(table.z.abs() < LIMIT)].tolist()


def test_founders_agree(bank):
    assert disagreements(benchmark.compare_founders(bank, np.random.default_rng(1))) == []


def test_traits_agree_and_the_other_reading_of_dominance_does_not(bank):
    rng = np.random.default_rng(2)
    assert disagreements(benchmark.compare_traits(benchmark.PAPER, 4 * bank, 12, rng)) == []
    other = benchmark.PAPER.model_copy(update={"trait": TraitSettings(dominance_by="variance")})
    assert disagreements(benchmark.compare_traits(other, 4 * bank, 12, rng)) == [
        "var_d_random_mating",
        "sd_d",
    ]


def test_meiosis_agrees():
    assert disagreements(benchmark.compare_meiosis(np.random.default_rng(3))) == []


def test_years_21_to_30_agree(bank):
    assert (
        disagreements(benchmark.compare_years(benchmark.PAPER, 4 * bank, 6, np.random.default_rng(4))) == []
    )
