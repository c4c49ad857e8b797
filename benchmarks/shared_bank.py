"""Do replicates that share a bank of chromosomes behave as independent ones?

    python benchmarks/shared_bank.py [--chromosomes 42] [--programmes 6]

A study has too few banks to tell. So here each bank is a single chromosome, used 21 times, which makes its
effect on a programme as large as it can be. A bank of B chromosomes has 1/B of that variance, as far as their
effects add up. With R replicates to a bank, the variance of a study's mean is then 1 + ratio × R / B times
what its standard error says, where the ratio is that of the variances between and within these banks.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.methods import resolve_method
from breeding_sim.scoring.metrics import score_fit
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import Chromosome, simulate_chromosome
from breeding_sim.simulate.wheat import run_programme
from breeding_sim.study.sources.programme import ProgrammeSource

SOURCE, SEED = ProgrammeSource(), 1
METHODS = ("phenotype", "A-tree-expert", "ADX-tree-expert")
METRICS = ["top_genetic", "top_additive", "correlation_genetic", "crps_genetic"]


def outcomes(chromosome: Chromosome, rng: np.random.Generator) -> pd.Series:
    """One programme's mean scores of ADX-tree*, and its leads over the other two."""
    trials = run_programme(SOURCE, [chromosome] * SOURCE.genome.chromosomes, rng).trials
    scores = [
        {"method": name}
        | score_fit(estimator_for(resolve_method(name)).fit(trial.dataset, rng=rng), trial.truth, top=10)
        for trial in trials
        for name in METHODS
    ]
    *others, own = (pd.DataFrame(scores).groupby("method")[METRICS].mean().loc[name] for name in METHODS)
    leads = {f"minus {name}": own - other for name, other in zip(METHODS, others, strict=False)}
    return pd.concat({METHODS[-1]: own, **leads})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--chromosomes", type=int, default=42)
    parser.add_argument("--programmes", type=int, default=6)
    options = parser.parse_args()
    banks, each, rows = options.chromosomes, options.programmes, {}
    for bank in range(banks):
        chromosome = simulate_chromosome(SOURCE.founders, random_stream(SEED, "chromosome", bank))
        rows |= {(bank, run): outcomes(chromosome, random_stream(SEED, bank, run)) for run in range(each)}
    by_bank = pd.DataFrame(rows).T.groupby(level=0)
    f_ratio, degrees = each * by_bank.mean().var() / by_bank.var().mean(), (banks - 1, banks * (each - 1))
    ratio, upper = ((f - 1) / each for f in (f_ratio, f_ratio / stats.f.ppf(0.05, *degrees)))
    sharing = SOURCE.replicates_per_bank / SOURCE.bank_size
    columns = {
        "ratio": ratio,
        "p": stats.f.sf(f_ratio, *degrees),
        "true over stated error": np.sqrt(1 + sharing * ratio.clip(lower=0)),
        "at most (95%)": np.sqrt(1 + sharing * upper.clip(lower=0)),
    }
    print(pd.DataFrame(columns).round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
