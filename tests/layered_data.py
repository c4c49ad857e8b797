"""Small datasets with traits, environments, fields and pedigrees."""

from itertools import pairwise

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.pedigree import Pedigree
from breeding_sim.data.relationships import relationships_from_dosages


def grouping(labels):
    levels, codes = np.unique(np.asarray(labels), return_inverse=True)
    return Grouping(tuple(map(str, levels)), codes)


def records_of(table, ids, traits=("y",), *, factors=(), random=(), environment=None, field=None, **more):
    """From a table with a row for each plot."""
    columns = pd.get_dummies(
        table[[*factors, *filter(None, [environment])]].astype(str).assign(_=""), drop_first=True
    )
    plot, trait = np.nonzero(table[list(traits)].notna().to_numpy())
    fixed = np.column_stack([np.ones(len(table)), columns.to_numpy(float)])[plot]
    several, weights = len(traits) > 1, table.get("record_weight", pd.Series(1.0, table.index))
    return Records(
        pd.Index(ids).get_indexer(table["id"])[plot],
        table[list(traits)].to_numpy(float)[plot, trait],
        weights.to_numpy()[plot],
        np.hstack([fixed * (trait == code)[:, np.newaxis] for code in range(len(traits))]),
        tuple(f"{name}:{column}" for name in traits for column in ("intercept", *columns)),
        {name: grouping(table[name].iloc[plot]) for name in random},
        trait=Grouping(tuple(traits), trait) if several else None,
        plot=plot if several else None,
        environment=grouping(table[environment].iloc[plot]) if environment else None,
        position=table[list(field)].to_numpy(int)[plot] if field else None,
        **more,
    )


def random_pedigree(count, rng, generations=4, sires=4):
    born, parents = np.array_split(np.arange(count), generations), np.full((2, count), -1)
    for earlier, later in pairwise(born):
        parents[0, later] = rng.choice(earlier[:sires], len(later))
        parents[1, later] = rng.choice(earlier[len(earlier) // 2 :], len(later))
    return Pedigree(*parents)


def trial(
    seed=0,
    *,
    lines=24,
    kin="markers",
    environments=1,
    traits=1,
    replicates=1,
    gaps=0.0,
    field=False,
    blocks=False,
    weighted=False,
    **choices,
):
    """Every source of variance is present. The last two individuals have no records."""
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, 0.4, (lines, max(10, lines // 3)))
    matrices = relationships_from_dosages(dosages)
    related = matrices["additive"]
    if kin in ("pedigree", "single step"):
        pedigree = random_pedigree(lines, rng)
        if kin == "single step":
            members = np.arange(1, lines, 2)
            pedigree = pedigree.with_genotypes(members, related[np.ix_(members, members)])
        related, choices = pedigree.among(np.arange(lines)), {**choices, "pedigree": pedigree}
    places = np.indices((environments, replicates, lines - 2)).reshape(3, -1)
    table = pd.DataFrame({"env": places[0], "id": places[2]})
    plot = np.concatenate([rng.permutation(len(table) // environments) for _ in range(environments)])
    table["row"], table["column"] = np.divmod(plot, 6)
    table["block"] = table["env"] * 1000 + table["row"] // 2
    table["record_weight"] = rng.uniform(0.5, 2, len(table)) if weighted else 1.0
    root = np.linalg.cholesky(related + 1e-9 * np.eye(lines))
    shared = root @ rng.normal(size=lines)
    for trait in range(traits):
        values = root @ rng.normal(0, 0.6, (lines, environments + 1)) + 0.7 * shared[:, np.newaxis]
        own = values[places[2], places[0]] + values[places[2], -1] + rng.normal(0, 0.4, lines)[places[2]]
        trend = np.sin(table["row"] / 2 + table["env"]) * np.cos(table["column"] / 2) * 2 * field
        noisy = 5 + own + trend + table["env"] + rng.normal(size=len(table))
        table[f"y{trait}"] = (3**trait * noisy).where(rng.random(len(table)) >= gaps)
    records = records_of(
        table,
        range(lines),
        [f"y{trait}" for trait in range(traits)],
        random=["block"] * blocks,
        environment="env" if environments > 1 else None,
        field=("row", "column") if field else None,
    )
    ids = tuple(map(str, range(lines)))
    return Dataset(ids, matrices if kin == "markers" else {}, records, unrelated=kin == "none", **choices)
