"""BayesR's intervals, reliabilities and heritabilities against the truth, in small simulated trials.

    python benchmarks/bayesr_calibration.py [TRIALS_PER_CELL] [DESIGN ...]

It needs BREEDING_SIM_REFERENCE_DATA.
"""

import itertools
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import reference_data
from threadpoolctl import threadpool_limits

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.wild_settings import WildTrait
from breeding_sim.simulate.wild_trait import draw_breeding_values

LINES, HERITABILITIES = (50, 150, 300), (0.1, 0.4, 0.8)
DESIGNS = ("plain", "weights", "repeats", "sites", "blocks", "families")
SHARES = ((0, 0, 0, 1), (0.9, 0.05, 0.04, 0.01))  # alternately normal effects and a few large ones
SHORT = {"chains": 2, "warmup": 100, "iterations": 300, "thin": 2}
SITES, LINES_PER_BLOCK, BLOCK_VARIANCE = 4, 5, 0.3


def records_of(design: str, genetic: Floats, codes: Floats, rng: np.random.Generator) -> Records:
    """Genetic and residual variance add to 1. Sites and blocks hold random lines; families, related ones."""
    lines = len(genetic)
    individual = np.arange(lines).repeat(rng.geometric(0.4, lines) if design == "repeats" else 1)
    weights = rng.lognormal(0, 1 if design == "weights" else 0, len(individual))
    weights /= weights.mean()
    response = rng.normal(genetic[individual], np.sqrt((1 - genetic.var(ddof=1)) / weights))
    records = replace(Records.one_each(response), individual=individual, weights=weights)
    if design in ("plain", "weights", "repeats"):
        return records
    order = np.linalg.eigh(codes @ codes.T)[1][:, -1] if design == "families" else rng.random(lines)
    count = SITES if design == "sites" else lines // LINES_PER_BLOCK
    block = order.argsort().argsort() * count // lines
    response = response + rng.normal(0, np.sqrt(BLOCK_VARIANCE), count)[block]
    return replace(
        records, response=response, groupings={"block": Grouping(tuple(map(str, range(count))), block)}
    )


def trial(dosages: Floats, design: str, name: str, lines: int, heritability: float, number: int) -> dict:
    rng = random_stream(number, design, lines, str(heritability))
    chosen = dosages[rng.choice(len(dosages), lines, replace=False)]
    markers = select_markers(numbered_genotypes([f"{line:03}" for line in range(lines)], chosen))[0]
    trait = WildTrait(name="trait", marker_shares=SHARES[number % 2], additive_variance=heritability)
    genetic = draw_breeding_values(trait, markers, rng)
    records = records_of(design, genetic, chosen - chosen.mean(axis=0), rng)
    # The markers are the genes, so they miss nothing.
    estimator = estimator_for(resolve_method({"like": name, "options": SHORT, "allow_for_unmarked": False}))
    case = {"design": design, "method": name, "lines": lines, "h²": heritability}
    try:
        fit = estimator.fit(Dataset(markers.genotypes.ids, {}, records, markers), rng=rng)
    except InputError:
        return {**case, "refused": 1}
    values, variance = fit.values["genetic"], fit.variances["additive"]
    return {
        **case,
        "refused": 0,
        "coverage": np.mean((values.quantile(0.025) < genetic) & (genetic < values.quantile(0.975))),
        "reliability": 1 - np.mean(values.sd**2) / variance.mean,
        "r²": np.corrcoef(values.mean, genetic)[0, 1] ** 2,
        "variance": float(variance.mean),
        "its coverage": float(variance.quantile(0.025) < heritability < variance.quantile(0.975)),
    }


def main(count: str = "8", *designs: str) -> None:
    genotypes = read_genotypes(reference_data.genotype_file("wheat599"))
    dosages = np.hstack([block for _, block in genotypes.blocks()]).astype(np.int8)
    # With nothing for a first step to fit, the two methods are one.
    cases = [
        (design, name)
        for design in designs or DESIGNS
        for name in ("bayesr", "bayesr-two-step")
        if name == "bayesr" or design not in ("plain", "weights")
    ]
    cells = itertools.product(cases, LINES, HERITABILITIES, range(int(count)))
    table = pd.DataFrame([trial(dosages, *case, *cell) for case, *cell in cells])
    for keys in (["design", "method"], ["method", "lines", "h²"]):
        print(table.groupby(keys, sort=False).mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
