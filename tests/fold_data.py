"""A small experiment with families, years, pens and repeated records, for the tests of cross-validation."""

import numpy as np
import pandas as pd


def small_experiment(seed=1, individuals=48):
    """Genotypes and phenotypes. Each individual has a record in two of three years."""
    rng = np.random.default_rng(seed)
    ids = np.array([f"g{number:02}" for number in range(individuals)])
    family = np.arange(individuals) % 4
    dosages = rng.binomial(2, rng.uniform(0.1, 0.9, (4, 30))[family])
    genetic = dosages @ rng.normal(0, 0.3, 30)
    who = np.arange(individuals).repeat(2)
    year = (who + np.tile([0, 1], individuals)) % 3
    pen = rng.integers(12, size=len(who))
    noise = rng.normal(0, 0.5, individuals)[who] + rng.normal(size=12)[pen] + rng.normal(0, 0.7, len(who))
    genotypes = pd.DataFrame(dosages, columns=[f"m{number}" for number in range(30)])
    genotypes.insert(0, "id", ids)
    phenotypes = pd.DataFrame(
        {
            "id": ids[who],
            "family": [f"fam{number}" for number in family[who]],
            "year": 2020 + year,
            "pen": [f"p{number}" for number in pen],
            "plots": rng.integers(1, 4, len(who)),
            "yield": 20 + 3 * year + genetic[who] + noise,
            "height": 90 - 2 * genetic[who] + rng.normal(size=len(who)),
        }
    )
    return genotypes, phenotypes
