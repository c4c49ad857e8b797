"""Small datasets with traits, environments, fields and pedigrees, and their models by the textbook."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import linalg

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


def subset(records, kept):
    def part(one):
        return replace(one, codes=one.codes[kept]) if isinstance(one, Grouping) else one[kept]

    names = ("individual", "response", "weights", "fixed", "trait", "plot", "environment", "position")
    parts = {name: part(getattr(records, name)) for name in names if getattr(records, name) is not None}
    return replace(records, **parts, groupings={name: part(one) for name, one in records.groupings.items()})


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


def effects_covariance(structure, parameters):
    """Every Kronecker product, written out."""
    blocks = []
    for covariance in structure.at(parameters):
        inner = covariance.levels.inner.times(np.eye(covariance.levels.inner.size))
        blocks.append(np.kron(covariance.matrix, np.kron(covariance.levels.outer, inner)))
    return linalg.block_diag(*blocks)


def projection(covariance, fixed):
    inverse = np.linalg.inv(covariance)
    return inverse - inverse @ fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse)


def restricted_deviance(covariance, fixed, response):
    information = fixed.T @ np.linalg.solve(covariance, fixed)
    logs = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
    return logs + response @ projection(covariance, fixed) @ response


class Reference:
    """The third-party datasets, and what peers made of them."""

    def __init__(self, folder):
        self.folder = folder / "data"

    def fits(self, name):
        return json.loads((self.folder / name / "reference.json").read_text())["fits"]

    def table(self, name, file):
        return pd.read_csv(self.folder / name / file, dtype={"id": str, "sire": str, "dam": str})

    def pedigree(self, name, file="pedigree.csv"):
        table = self.table(name, file)
        ids = pd.Index(table["id"])
        return tuple(ids), Pedigree(ids.get_indexer(table["sire"]), ids.get_indexer(table["dam"]))

    def wheat(self, gxe, **more):
        genotypes = pd.read_csv(self.folder / "wheat599/geno.csv.gz", index_col=0)
        ids = tuple(genotypes.index)
        records = records_of(self.table("wheat_gxe", "pheno.csv"), ids, ["yield"], environment="env", **more)
        return Dataset(ids, _by_mean_diagonal(genotypes.to_numpy()), records, gxe=gxe)

    def maize(self):
        from bed_reader import open_bed

        with open_bed(self.folder / "maize_hybrids/geno.bed") as bed:
            ids, dosages = tuple(bed.iid), bed.read()
        records = records_of(self.table("maize_hybrids", "pheno.csv"), ids, ["grain_yield", "grain_moisture"])
        return Dataset(ids, _by_mean_diagonal(dosages), records)

    def gryphons(self, traits, file="pheno.csv", **more):
        ids, pedigree = self.pedigree("gryphon")
        table = self.table("gryphon", file).dropna(subset=traits, how="all")
        return Dataset(ids, {}, records_of(table, ids, traits, **more), pedigree=pedigree)

    def field(self, name):
        table = self.table(name, "pheno.csv").dropna(subset=["yield"])
        ids = tuple(sorted(set(table["id"])))
        return Dataset(ids, {}, records_of(table, ids, ["yield"], field=("row", "col")), unrelated=True)


def _by_mean_diagonal(dosages):
    matrix = relationships_from_dosages(dosages, ["additive"])["additive"]
    return {"additive": matrix / matrix.diagonal().mean()}
