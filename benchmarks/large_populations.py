"""Fits of large synthetic populations: their cost, and their accuracy against the truth or the exact engine.

    python benchmarks/large_populations.py fit 100000 50000
    python benchmarks/large_populations.py fit 100000 50000 --method AD-tree-broad --dominance 0.05
    python benchmarks/large_populations.py agreement 8000 50000
    python benchmarks/large_populations.py kernel 100000 6400
    python benchmarks/large_populations.py components 3032 182848 --islands --records 4400

`fit` times the whole command, then any that --also names.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from machine import COMMAND, cpu_seconds, print_peak_memory, usage_of
from synthetic_populations import Population, herds, islands
from threadpoolctl import threadpool_limits

from breeding_sim.data import limits
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.load import load_data
from breeding_sim.data.packed import PackedCalls, _lines
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.variances import DERIVED


def simulate(folder: Path, asked: argparse.Namespace) -> Population:
    individuals = asked.individuals
    if asked.islands:
        return islands(folder, individuals, asked.markers, records=asked.records or individuals)
    return herds(
        folder, individuals, asked.markers, dominance=asked.dominance, hidden_genes=asked.hidden_genes
    )


def fit(folder: Path, asked: argparse.Namespace) -> None:
    population = simulate(folder, asked)
    model = ["--genotypes=geno.bed", "--phenotypes=pheno.csv", "--trait=trait", f"--method={asked.method}"]
    model += [f"--factor={name}" for name in population.factors]
    model += [f"--random={name}" for name in population.random]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": str(asked.threads)}

    def run(*arguments: str) -> None:
        usage = usage_of([*COMMAND, *arguments, "--out", arguments[0]], folder, environment)
        print(f"{arguments[0]}, {asked.individuals:,} × {asked.markers:,}: {usage}", flush=True)

    run("fit", *model)
    values = pd.read_csv(folder / "fit/values.csv", index_col="id").loc[population.truth.index]
    truth = population.truth.sum(axis=1)
    for whom, own in values.groupby(np.where(values["records"] > 0, "with records", "without")):
        covered = truth[own.index].between(own["genetic_lower"], own["genetic_upper"]).mean()
        print(f"  {len(own):,} {whom}: correlation {own['genetic'].corr(truth):.3f}, coverage {covered:.3f}")
    variances = pd.read_csv(folder / "fit/variances.csv", index_col="term")
    true = {**population.variances, "realised_genetic": truth.var()}
    print(variances.assign(true=pd.Series(true)).dropna(subset="true").drop(columns="definition").round(4))
    if "predict" in asked.also:
        run("predict", "fit", "--genotypes", "geno.bed")
        again = pd.read_csv(folder / "predict/values.csv", index_col="id")
        largest = (again["genetic"] - values["genetic"]).abs().max()
        spread = np.sqrt(np.mean((again["genetic_sd"] / values["genetic_sd"] - 1) ** 2))
        print(f"  Against the fit, values differ by at most {largest:.1g}, and sds by {spread:.1%} (rms)")
    if "cv" in asked.also:
        run("cv", *model, "--folds", "2")
        print(pd.read_csv(folder / "cv/folds.csv")[["status", "correlation", "slope", "coverage"]].round(3))


def _load(folder: Path, population: Population, terms: tuple[str, ...]) -> Dataset:
    files = {"genotypes": folder / "geno.bed", "phenotypes": folder / "pheno.csv"}
    return load_data(
        **files, trait="trait", factors=population.factors, random=population.random, terms=terms
    ).dataset


def agreement(folder: Path, asked: argparse.Namespace) -> None:
    population, method, fits = simulate(folder, asked), resolve_method(asked.method), []
    for label, most in {"Without matrices": 0, "Exact": limits.MAX_INDIVIDUALS}.items():
        start = time.process_time()
        with patch.object(limits, "MAX_INDIVIDUALS", most):
            data = _load(folder, population, method.terms)
        found = estimator_for(method).fit(data, rng=np.random.default_rng(1))
        fits.append((found.values, {name: (one.mean, one.sd) for name, one in found.variances.items()}))
        errors = {name: round(value, 4) for name, value in found.diagnostics.items() if "error" in name}
        print(f"{label}: {found.status}, {time.process_time() - start:.0f} CPU s, {errors}", flush=True)
    (values, variances), (exact_values, exact_variances) = fits
    for name, exact in exact_values.items():
        change = values[name].sd / exact.sd - 1
        print(
            f"{name}: correlation {np.corrcoef(values[name].mean, exact.mean)[0, 1]:.6f}, sds differ by "
            f"{np.sqrt(np.mean(change**2)):.2%} (rms) and at most {np.abs(change).max():.2%}"
        )
    for name in (name for name in exact_variances if name not in DERIVED):
        (mean, sd), (exact_mean, exact_sd) = variances[name], exact_variances[name]
        print(
            f"{name} variance: {(mean - exact_mean) / exact_sd:+.3f} posterior sds, sd × {sd / exact_sd:.3f}"
        )


def kernel(_: Path, asked: argparse.Namespace) -> None:
    """Each look-up reads a cache line from tables of 256 kB. Summing so much memory in order is the limit."""
    rng, words = np.random.default_rng(1), -(-asked.markers // 64)
    haplotypes = rng.integers(2**64, size=(asked.individuals, 2, words), dtype=np.uint64)
    calls, codes = PackedCalls.from_haplotypes(haplotypes, np.arange(64 * words)), rng.random((64 * words, 4))
    weights = rng.random((asked.individuals, 16), np.float32)
    effects, look_ups = calls.transposed_times(codes, weights), 16 * words * asked.individuals
    square, table = rng.random((2000, 2000), np.float32), _lines(16 * 256, np.dtype(np.float32)).ravel()
    dense = 2 * len(square) ** 3 / cpu_seconds(lambda: square @ square, 5)

    def reading(half: int) -> float:
        first, second = table[:half], table[half : 2 * half]
        return cpu_seconds(lambda: [first @ second for _ in range(10_000)], 5) / 10_000

    lines = table.nbytes / 64 / (reading(len(table) // 2) - reading(1))
    print(f"Matrix product: {dense / 1e9:.0f} GFLOPS. Reading in order: {lines / 1e9:.2f} G lines a second")
    for name, product in {
        "Z u": lambda: calls.times(codes, effects),
        "Z′ w": lambda: calls.transposed_times(codes, weights),
    }.items():
        rate = look_ups / cpu_seconds(product, 5)
        print(
            f"{name}: {rate / 1e9:.2f} G look-ups a second, {rate / lines:.0%} of that reading, and "
            f"{128 * rate / dense:.1f} times the matrix product on unpacked calls"
        )


def components(folder: Path, asked: argparse.Namespace) -> None:
    """From the bed file to the BPCRR posterior."""
    population, start = simulate(folder, asked), time.process_time()
    method = resolve_method({"like": "bpcrr", "components": {"count": asked.components}})
    data = _load(folder, population, ())
    share = data.components(asked.components).cumulative_share[-1]
    print(f"Components with {share:.1%} of the markers' variance: {time.process_time() - start:.1f} CPU s")
    found = estimator_for(method).fit(data, rng=np.random.default_rng(1))
    if found.status == Status.FAILED:
        sys.exit(found.message)
    print(f"Posterior, {found.status}: {time.process_time() - start:.1f} CPU s in all")
    correlation = np.corrcoef(population.truth.sum(axis=1), found.values["genetic"].mean)[0, 1]
    print(f"Correlation with the true values: {correlation:.3f}")
    print_peak_memory()


def main() -> None:
    parts = {part.__name__: part for part in (fit, agreement, kernel, components)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("individuals", type=int)
    parser.add_argument("markers", type=int)
    parser.add_argument("--method", default="A-tree-broad")
    parser.add_argument("--also", nargs="*", choices=["predict", "cv"], default=[])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--dominance", type=float, default=0.0, help="its share of the variance, in herds")
    parser.add_argument("--hidden-genes", action="store_true", help="in herds, the markers exclude the genes")
    parser.add_argument("--islands", action="store_true", help="a wild population in place of the herds")
    parser.add_argument("--records", type=int, help="on islands; at least one for each individual")
    parser.add_argument("--components", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="a folder for the files and the results")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        (folder := asked.keep or Path(name)).mkdir(parents=True, exist_ok=True)
        parts[asked.part](folder, asked)


if __name__ == "__main__":
    main()
