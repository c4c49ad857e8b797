"""Every built-in method under its defaults against the truth: coverage, and claimed against real reliability.

    python benchmarks/calibration.py OUT.csv [TRIALS] [METHOD ...]

Each condition changes one thing about a trial of 150 F2 plants in families of ten, with 600 markers, 1000
other loci as QTL, a little dominance and epistasis, and a heritability of 0.4. Fits go through `load_data`
and `evaluate`, as a user's do.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from breeding_sim.data.load import LoadedData, load_data
from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.model.methods import catalogue
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founders import simulate_chromosome
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.population_settings import FounderSettings, GenomeSettings, TraitSettings
from breeding_sim.simulate.verbs import cross, self_pollinate


@dataclass(frozen=True)
class Condition:
    plants: int = 150
    heritability: float = 0.4
    markers: int = 600
    most_missing: float = 0  # each plant lacks a share of its calls, uniform up to this
    weighted: bool = False  # by 1 / SE², with SEs that differ fourfold, and the trait in thousands


CONDITIONS = {
    "base": Condition(),
    "50 plants": Condition(plants=50),
    "300 plants": Condition(plants=300),
    "heritability 0.1": Condition(heritability=0.1),
    "heritability 0.8": Condition(heritability=0.8),
    "missing calls": Condition(most_missing=0.8),
    "weights": Condition(weighted=True),
    "20 markers": Condition(markers=20),
}


def simulate(founders: Population, how: Condition, rng: np.random.Generator) -> tuple[LoadedData, np.ndarray]:
    """The data, and the true values."""
    plants = self_pollinate(
        cross(founders, crosses=how.plants // 10, progeny=1, rng=rng), progeny=10, rng=rng
    )
    truth = (plants.genetic_values - plants.genetic_values.mean()) / plants.genetic_values.std()
    errors = np.full(how.plants, np.sqrt(1 / how.heritability - 1))
    if how.weighted:
        truth, errors = 1000 * truth, 1000 * errors * 2 ** rng.uniform(-1, 1, how.plants)
    ids = pd.Index([f"P{plant:03}" for plant in range(how.plants)], name="id")
    records = pd.DataFrame({"id": ids, "y": rng.normal(truth, errors), "w": errors**-2})

    dosages = plants.dosages("markers")[:, plants.genotypes("markers").segregating(0.05)].astype(float)
    dosages = dosages[:, np.sort(rng.permutation(dosages.shape[1])[: how.markers])]
    dosages[rng.random(dosages.shape) < rng.uniform(0, how.most_missing, (how.plants, 1))] = np.nan
    genotypes = pd.DataFrame(dosages, ids).add_prefix("m")
    weights = "w" if how.weighted else None
    return load_data(genotypes=genotypes, phenotypes=records, trait="y", weights=weights), truth


def score(data: LoadedData, truth: np.ndarray, method: str) -> dict[str, float]:
    """The real reliability is the share of the true variance that the estimates remove."""
    values = evaluate(data, method, sensitivity=False, draws=100).values.set_index("id")
    return {
        "coverage": np.mean((values["genetic_lower"] <= truth) & (truth <= values["genetic_upper"])),
        "claimed_reliability": values["genetic_reliability"].mean(),
        "real_reliability": 1 - np.mean((values["genetic"] - truth) ** 2) / truth.var(),
    }


def main(out: str, trials: str = "20", *methods: str) -> None:
    rng = np.random.default_rng(11)
    bank = [simulate_chromosome(FounderSettings(base_pairs=100_000_000), rng) for _ in range(10)]
    genome = GenomeSettings(chromosomes=10, qtl_per_chromosome=100, markers_per_chromosome=200)
    trait = TraitSettings(dominance_by="variance", dominance_variance=0.05, epistatic_variance=0.02)
    rows = []
    for _ in range(int(trials)):
        founders = draw_founders(genome, trait, bank, rng)
        for name, condition in CONDITIONS.items():
            data, truth = simulate(founders, condition, rng)
            rows += [
                {"method": method, "condition": name, **score(data, truth, method)}
                for method in methods or catalogue()
                if method != "phenotype"  # which claims nothing
            ]
        scores = pd.DataFrame(rows).groupby(["method", "condition"], sort=False)
        table = scores.mean().assign(coverage_se=scores["coverage"].sem(), trials=scores.size())
        table.to_csv(out, float_format="%.3f")
    print(table["coverage"].unstack(sort=False).round(2).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
