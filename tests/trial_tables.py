"""Small trials as a user would hold them, in tables. They are simulated without the package."""

from itertools import product

import numpy as np
import pandas as pd

FEMALES, MALES = [f"f{number}" for number in range(8)], [f"m{number}" for number in range(5)]


def small_experiment():
    """Genotypes and phenotypes, with families and pens. Each has a record in two of three years."""
    rng, individuals = np.random.default_rng(1), 48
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


def three_fields():
    """Genotypes of 36 inbred lines, and two traits of the first 30 in a 6 × 5 field at each site."""
    rng = np.random.default_rng(1)
    calls, lines = 2 * rng.integers(0, 2, (36, 60)), [f"L{line:02}" for line in range(36)]
    main, own, height = (calls - 1) @ rng.normal(0, 0.13, (3, 3, 60)).transpose(0, 2, 1)
    row, column = np.divmod(np.arange(30), 5)
    fields = []
    for place, site in enumerate(["East", "North", "West"]):
        sown = rng.permutation(30)
        grain = 8 + place + main[sown, 0] + 0.7 * own[sown, place] + np.sin(row / 2 + place) + column / 4
        columns = {
            "id": np.take(lines, sown),
            "site": site,
            "row": row + 1,
            "col": column + 1,
            "grain": grain + rng.normal(0, 0.5, 30),
            "height": 90 + 4 * (main[sown, 0] + height[sown, 0]) + rng.normal(0, 3, 30),
        }
        fields.append(pd.DataFrame(columns))
    genotypes = pd.DataFrame(calls, pd.Index(lines, name="id")).add_prefix("snp")
    return genotypes, pd.concat(fields, ignore_index=True)


def factorial():
    """Seven in ten of the crosses, in three replicates that follow one another."""
    rng = np.random.default_rng(2)
    general = dict(zip(FEMALES + MALES, rng.normal(0, 1, 13), strict=True))
    made = [pair for pair in product(FEMALES, MALES) if rng.random() < 0.7]
    means = [general[female] + general[male] + rng.normal(0, 0.7) for female, male in made]
    table = pd.DataFrame(made * 3, columns=["female", "male"])
    return table.assign(grain=10 + np.tile(means, 3) + rng.normal(0, 0.6, len(table)))


def herd(count=150):
    """A pedigree of three generations after 20 founders, and weights with direct and maternal effects."""
    rng = np.random.default_rng(1)
    genes, rows = list(rng.normal(0, 1, (20, 2))), []
    for animal in range(20, count):
        born_before = 20 + (animal - 20) // 45 * 45
        sire, dam = 2 * rng.integers(born_before // 2), 2 * rng.integers(born_before // 2) + 1
        genes.append((genes[sire] + genes[dam]) / 2 + rng.normal(0, 0.7, 2))
        rows.append((f"a{animal}", f"a{sire}", f"a{dam}", 30 + genes[-1][0] + genes[dam][1] + rng.normal()))
    table = pd.DataFrame(rows, columns=["id", "sire", "dam", "weight"])
    return table[["id", "sire", "dam"]], table[["id", "weight"]]
