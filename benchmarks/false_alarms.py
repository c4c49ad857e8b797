"""How often the checks on a user's data stop ordinary data, and how often they catch the fault.

    python benchmarks/false_alarms.py

Real records and genotypes are tried too if BREEDING_SIM_REFERENCE_DATA is set.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import reference_data

from breeding_sim.data.dataset import Grouping
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.marker_matching import match_markers
from breeding_sim.data.markers import select_markers
from breeding_sim.data.outliers import slips
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.errors import InputError

RNG = np.random.default_rng(0)
TRAITS = {
    "normal, CV 12%": lambda size: RNG.normal(8, 1, size),
    "normal, CV 30%": lambda size: RNG.normal(10, 3, size),
    "centred normal": lambda size: RNG.normal(0, 1, size),
    "lognormal, sd 1": lambda size: RNG.lognormal(0, 1, size),
    "lognormal, sd 2": lambda size: RNG.lognormal(0, 2, size),
    "exponential": lambda size: RNG.exponential(1, size),
    "centred t, 3 df": lambda size: RNG.standard_t(3, size),
    "10 + t, 3 df": lambda size: 10 + RNG.standard_t(3, size),
    "Poisson 0.3": lambda size: RNG.poisson(0.3, size),
    "Poisson 30": lambda size: RNG.poisson(30, size),
    "negative binomial": lambda size: RNG.negative_binomial(0.3, 0.05, size),
    "percent": lambda size: np.round(100 * RNG.beta(5, 1, size)),
    "score 1 to 9": lambda size: RNG.integers(1, 10, size),
}
REPEATS = {30: 1000, 100: 1000, 1000: 500, 100_000: 20}  # by the number of records


def simulated_traits() -> pd.DataFrame:
    """Shares of trials that are stopped, as they are and with their first record times ten."""
    rows = {}
    for (name, draw), (size, repeats) in product(TRAITS.items(), REPEATS.items()):
        trials = [draw(size).astype(float) for _ in range(repeats)]
        slip = np.r_[10, np.ones(size - 1)]
        rows[name, size] = {
            "false alarms": np.mean([slips(values).size > 0 for values in trials]),
            "caught": np.mean([0 in slips(values * slip) for values in trials]),
        }
    return pd.DataFrame(rows).T.unstack(sort=False)


def real_columns(data: Path) -> str:
    """Every numeric column, alone and within each other column that could be a factor."""
    tried, alarms = 0, []
    for file in sorted(data.glob("*/pheno.csv")):
        table = pd.read_csv(file)
        factors = [name for name in table if table[name].nunique() < len(table) / 4]
        for trait, factor in product(table.select_dtypes("number"), [None, *factors]):
            rows = table.dropna(subset=trait)
            by = [Grouping((), pd.factorize(rows[factor], use_na_sentinel=False)[0])] if factor else []
            tried += 1
            if slips(rows[trait].to_numpy(float), by).size:
                alarms.append(f"{file.parent.name}: {trait} by {factor}")
    return f"{len(alarms)} alarms in {tried} columns and groupings {alarms}"


def accepted(training: np.ndarray, new: np.ndarray) -> bool:
    markers, _ = select_markers(numbered_genotypes((f"t{row}" for row in range(len(training))), training))
    try:
        match_markers(numbered_genotypes((f"n{row}" for row in range(len(new))), new), markers)
    except InputError:
        return False
    return True


def counted_alleles(data: Path) -> pd.DataFrame:
    """Of 20 random splits without allele names, how many `predict` accepts."""
    rows = []
    for file in sorted([*data.glob("*/geno.bed"), *data.glob("*/geno.csv.gz")]):
        genotypes = read_genotypes(file)
        dosages = genotypes.read(np.arange(0, len(genotypes.markers), len(genotypes.markers) // 2000 + 1))
        for count, _ in product((1, 50), range(20)):
            new, training = np.split(RNG.permutation(dosages)[: count + 170], [count])
            codings = {"same": new, "other": 2 - new}
            codings["half other"] = np.where(RNG.random(new.shape[1]) < 0.5, new, 2 - new)
            verdicts = {name: accepted(training, coded) for name, coded in codings.items()}
            rows.append({"data": file.parent.name, "candidates": count, **verdicts})
    return pd.DataFrame(rows).groupby(["data", "candidates"]).sum()


if __name__ == "__main__":
    print(simulated_traits().round(3).to_string())
    if reference_data.is_there():
        print(real_columns(reference_data.folder()))
        print(counted_alleles(reference_data.folder()).to_string())
