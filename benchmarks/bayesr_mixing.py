"""How often BayesR's default chains converge, and at what cost.

    python benchmarks/bayesr_mixing.py [FITS] [mixture | normal | wheat599 | flycatchers ...]

The last two cases need BREEDING_SIM_REFERENCE_DATA.
"""

import sys
import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import reference_data
from threadpoolctl import threadpool_limits

from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import Markers, select_markers
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.engines.bayesr.one_step import BayesR, prepare
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.convergence import convergence
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import simulate_chromosome
from breeding_sim.simulate.wild_population import simulate_metapopulation
from breeding_sim.simulate.wild_settings import Metapopulation, WildTrait
from breeding_sim.simulate.wild_trait import draw_breeding_values

SEED = 2024  # of the study `wild`, whose population and first mixture trait these are
MIXTURE, NORMAL = WildTrait(name="simulated"), WildTrait(name="normal", marker_shares=(0, 0, 0, 1))


@cache
def wild_markers() -> Markers:
    population = Metapopulation()
    bank = [
        simulate_chromosome(population.founders, random_stream(SEED, "chromosome", number + 1))
        for number in range(population.chromosomes)
    ]
    sample = simulate_metapopulation(population, bank, random_stream(SEED, "wild"))
    return select_markers(numbered_genotypes(sample.histories.index, sample.dosages))[0]


def datasets(case: str, count: int) -> Iterator[Dataset]:
    """New effects and noise each time, or the wheat's four environments in turn."""
    if case == "wheat599":
        traits = pd.read_csv(reference_data.folder() / case / "pheno.csv").filter(like="yield").columns
        yield from (reference_data.load(case, trait=trait, terms=()) for trait in np.resize(traits, count))
        return
    if case == "flycatchers":
        markers = select_markers(read_genotypes(reference_data.genotype_file(case)))[0]
    else:
        markers = wild_markers()
    trait = NORMAL if case == "normal" else MIXTURE
    for number in range(count):
        rng = random_stream(SEED + number, "wild trait", trait.name)
        values = draw_breeding_values(trait, markers, rng)
        records = Records.one_each(rng.normal(values, np.sqrt(trait.residual_variance)))
        yield Dataset(markers.genotypes.ids, {}, records, markers)


def measure(data: Dataset, seed: int) -> dict[str, float]:
    sweeps = []
    estimator = BayesR(BayesROptions(), lambda done, total: sweeps.append(done))
    start = time.process_time()
    fit = estimator.fit(data, rng=np.random.default_rng(seed))
    seconds = time.process_time() - start
    share = convergence(fit.traces["markers_with_effect"][np.newaxis])
    return {
        "variances converged": fit.status == "ok",
        "all converged": not fit.message,
        "sweeps": sweeps[-1],
        "CPU s": seconds,
        "additive": float(fit.variances["additive"].mean),
        "ESS/s, variances": fit.diagnostics["ess_bulk"] / seconds,
        "ESS/s, share": share["ess_bulk"] / seconds,
    }


def main(count: str = "8", *cases: str) -> None:
    prepare()
    for case in cases or ("mixture", "normal", "wheat599", "flycatchers"):
        fits = enumerate(datasets(case, int(count)))
        table = pd.DataFrame([measure(data, seed) for seed, data in fits]).astype(float)
        print(case, pd.concat([table, table.agg(["mean", "median"])]).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
