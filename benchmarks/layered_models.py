"""Environments, traits, fields and pedigrees: CPU seconds of each fit, and its accuracy against any truth.

    python benchmarks/layered_models.py PART [METHOD ...]

The parts are `real`, which needs BREEDING_SIM_REFERENCE_DATA, and the simulated `trial`, `trial-fields` and
`pedigree`. Times include the values' sds, but not reading files, making relationship matrices or importing.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import reference_data
from machine import print_peak_memory, reference_scale
from threadpoolctl import threadpool_limits

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.load import load_data
from breeding_sim.data.options import GxE
from breeding_sim.data.pedigree import Pedigree
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.model.structure.covariances import Descent


def timed(label: str, method: Method, data: Dataset) -> Fit:
    start = time.process_time()
    fit = estimator_for(method).fit(data, rng=np.random.default_rng(0))
    details = ", ".join(f"{name} {value:.5g}" for name, value in fit.diagnostics.items())
    print(
        f"{label}, {method.name}: {time.process_time() - start:.2f} CPU s, {fit.status}; {details}",
        flush=True,
    )
    return fit


def wheat(folder: Path, phenotypes: pd.DataFrame, gxe: GxE, **choices: bool) -> Dataset:
    genotypes = folder / "wheat599/geno.csv.gz"
    shape = {"trait": "yield", "environment": "env", "gxe": gxe, "terms": ["additive"]}
    return load_data(phenotypes=phenotypes, genotypes=genotypes, **shape, **choices).dataset


def real_datasets(folder: Path) -> Iterator[tuple[str, Dataset]]:
    table, fold = (pd.read_csv(folder / f"wheat_gxe/{name}.csv") for name in ("pheno", "folds"))
    for cells, kept in {"all cells": table, "a fifth missing": table[fold["cv2_fold"] > 1]}.items():
        yield (
            f"wheat, common without a non-marker term, {cells}",
            wheat(folder, kept, "common", individual_effect=False),
        )
        for gxe in ("common", "factor", "unstructured"):
            yield f"wheat, {gxe}, {cells}", wheat(folder, kept, gxe)
    traits, gryphon = ["grain_yield", "grain_moisture"], folder / "gryphon"
    yield "maize, two traits", reference_data.load("maize_hybrids", trait=traits, terms=["additive"])
    for trait in (["bwt"], ["bwt", "tarsus"]):
        loaded = load_data(phenotypes=gryphon / "pheno.csv", pedigree=gryphon / "pedigree.csv", trait=trait)
        yield f"gryphons, {' and '.join(trait)}", loaded.dataset


def large_trial(*, fields: bool = False) -> tuple[Dataset, Floats]:
    """20,000 plots of 2,000 hybrids in 30 environments, and the hybrids' true main effects."""
    rng, hybrids, environments = np.random.default_rng(0), 2000, 30
    parents = rng.integers(2, size=(2, 150, 3000))
    dosages = sum(pool[rng.integers(150, size=hybrids)] for pool in parents)
    values = (dosages - dosages.mean(axis=0)) @ rng.normal(size=(3000, environments + 1))
    values /= values.std(axis=0)
    place, plot = np.arange(20_000) % environments, np.arange(20_000) // environments
    hybrid = np.argsort(rng.random((environments, hybrids)))[place, plot]
    position = np.column_stack(np.divmod(plot, 23))
    response = (
        10
        + place / 3
        + values[hybrid, -1]
        + 0.7 * values[hybrid, place]
        + rng.normal(0, 0.4, hybrids)[hybrid]
    )
    response += rng.normal(0, rng.uniform(0.8, 1.8, environments)[place])
    if fields:
        rows, columns = (
            np.linalg.cholesky(0.75 ** abs(np.subtract.outer(*[np.arange(n)] * 2))) for n in (29, 23)
        )
        response += (rows @ rng.normal(size=(environments, 29, 23)) @ columns.T)[place, *position.T]
    names = tuple(map(str, range(environments)))
    fixed = np.column_stack([np.ones(len(place)), np.eye(environments)[place, 1:]])
    records = Records(hybrid, response, np.ones(len(place)), fixed, names, environment=Grouping(names, place))
    records = replace(records, position=position if fields else None)
    matrices = relationships_from_dosages(dosages, ["additive"])
    return Dataset(tuple(map(str, range(hybrids))), matrices, records, gxe="common"), values[:, -1]


def large_pedigree() -> tuple[Dataset, Floats]:
    """Ten generations of 10,000 animals, each from 200 sires and 4,000 dams, with a heritability of 0.3."""
    rng, size = np.random.default_rng(0), 10_000
    earlier = (np.arange(10 * size) // size - 1) * size
    sire, dam = (
        earlier + first + rng.integers(count, size=len(earlier)) for first, count in ((0, 200), (5000, 4000))
    )
    sire[:size] = dam[:size] = -1
    truth = np.sqrt(0.3) * Descent(Pedigree(sire, dam), np.arange(0)).draw(1, rng)[:, 0]
    records = replace(
        Records.one_each(truth + rng.normal(0, np.sqrt(0.7), len(truth))),
        fixed=np.column_stack([np.ones(len(truth)), np.eye(10)[earlier // size + 1, 1:]]),
        fixed_names=tuple(map(str, range(10))),
    )
    return Dataset(tuple(map(str, range(len(truth)))), {}, records, pedigree=Pedigree(sire, dam)), truth


SIMULATED = {
    "trial": large_trial,
    "trial-fields": partial(large_trial, fields=True),
    "pedigree": large_pedigree,
}


def main(part: str, *names: str) -> None:
    methods = [resolve_method(name) for name in names or ("A-REML", "A-tree-broad")]
    reference_scale()
    if part == "real":
        for count, (label, data) in enumerate(real_datasets(reference_data.folder())):
            for method in methods * (1 if count else 2):  # the first round loads compiled code
                timed(label, method, data)
    else:
        data, truth = SIMULATED[part]()
        for method in methods:
            fit = timed(part, method, data)
            values = fit.values["genetic"]
            accuracy = np.corrcoef(values.mean, truth)[0, 1]
            covered = np.mean(np.abs(values.mean - truth) < 1.96 * values.sd)
            variances = (f"{name} {own.mean:.3f} ± {own.sd:.3f}" for name, own in fit.variances.items())
            print(f"  accuracy {accuracy:.3f}, 95% intervals cover {covered:.3f}\n  {', '.join(variances)}")
    print_peak_memory()


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
