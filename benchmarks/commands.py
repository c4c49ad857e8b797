"""CPU seconds of whole commands and of the main Python calls, with default settings.

    python benchmarks/commands.py [PATTERN] [--before CHECKOUT] [--threads N] [--folder DIR]

Only rows that match PATTERN are timed. With --before, each is also timed in that other checkout, straight
after this one. Rows of real data need BREEDING_SIM_REFERENCE_DATA. Run it on an idle machine.
"""

import argparse
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from machine import COMMAND, Usage, reference_scale, usage_of
from threadpoolctl import threadpool_limits

HERE = Path(__file__).resolve().parents[1]
MARKERS, CHROMOSOMES, FOUNDERS, FAMILY_SIZE = 2000, 10, 60, 10
CANDIDATES = 10_000
GROWTH = 20  # replicates of the wheat study


@dataclass(frozen=True)
class Command:
    """The arguments of `breeding-sim`. Those `first` are run before it, and not timed."""

    name: str
    arguments: str
    first: tuple[str, ...] = ()
    most: float | None = None  # the CPU seconds that it should take at most

    def usage(self, folder: Path, environment: dict[str, str]) -> Usage:
        usages = [
            usage_of([*COMMAND, *shlex.split(line.format_map(environment))], folder, environment)
            for line in (*self.first, self.arguments)
        ]
        return self._of_interest(usages)

    def _of_interest(self, usages: list[Usage]) -> Usage:
        return usages[-1]


class Growth(Command):
    """What one more replicate adds: the last two commands differ by `GROWTH` of them."""

    def _of_interest(self, usages: list[Usage]) -> Usage:
        *_, few, many = usages
        return Usage(*((many[k] - few[k]) / GROWTH for k in (0, 1)), many.megabytes)


@dataclass(frozen=True)
class Call:
    """Python, of which the last line is timed: the median of some runs, after one that loads its code."""

    name: str
    arguments: str
    most: float | None = None
    runs: int = 3

    def usage(self, folder: Path, environment: dict[str, str]) -> Usage:
        *first, timed = self.arguments.splitlines()
        script = [
            _IMPORTS,
            *first,
            "times = []",
            f"for run in range({self.runs} + 1):",
            "    start = np.array([time.monotonic(), time.process_time()])",
            f"    {timed}",
            "    times.append([time.monotonic(), time.process_time()] - start)",
            "np.savetxt('seconds.txt', np.median(times[1:], axis=0))",
        ]
        whole = usage_of(["-c", "\n".join(script)], folder, environment)
        return Usage(*np.loadtxt(folder / "seconds.txt"), whole.megabytes)


# From where they are defined, which older releases need.
_IMPORTS = """
import time
import numpy as np
from breeding_sim.data.load import load_data
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.evaluation.cross_validation import cross_validate
from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.evaluation.method_choice import choose_method
from breeding_sim.evaluation.prediction import predict
from breeding_sim.evaluation.result_files import save_results
def load(name, trait="y"):
    return load_data(genotypes=f"../{name}.bed", phenotypes=f"../{name}.csv", trait=trait)
rng = np.random.default_rng(0)
"""


def _simulated(individuals: int) -> str:
    return f"--genotypes ../{individuals}.bed --phenotypes ../{individuals}.csv --trait y --out out"


def _real(genotypes: str | None, phenotypes: str, options: str) -> str:
    data = "{BREEDING_SIM_REFERENCE_DATA}/data"
    related = f"--genotypes {data}/{genotypes} " if genotypes else ""
    return f"fit {related}--phenotypes {data}/{phenotypes}/pheno.csv {options.format(data=data)} --out out"


def _fits_of_100(name: str, method: str, most: float | None = None) -> Call:
    """Each run has other records, so that it can reuse nothing."""
    lines = [
        f"estimator = estimator_for(choose_method({method}))",
        "trials = [load(100, f'y{run}').dataset for run in range(10)]",
        "estimator.fit(trials[run], rng=rng)",
    ]
    return Call(f"Estimator.fit, 100 lines, {name}", "\n".join(lines), most, runs=9)


_BELOW = "{split: pcm, median: 0.85, children: [additive, {split: pcm, median: 0.67, children: [D, X]}]}"
TREES = {
    "PCM at the root": f"{{split: pcm, median: 0.25, children: [{_BELOW}, residual]}}",
    "PC0 at the root": f"{{split: pc0, median: 0.25, children: [{_BELOW}, residual]}}",
    "additive split off first": "{split: pcm, median: 0.3, children: [additive, "
    "{split: pc0, median: 0.1, children: [{split: dirichlet, children: [D, X]}, residual]}]}",
}
_MICE = "--trait weight --factor sex --random cage --random month"
_STUDY = "../wheat.yaml --out out --cores 1 --replicates"
_QUICK = "run ../quick.yaml --out out --cores 1"
ROWS: tuple[Command | Call, ...] = (
    Command("--help", "--help"),
    Command("init", "init wheat study.yaml"),
    Command("fit, 40 individuals", f"fit {_simulated(40)}", most=2),
    Command("fit, 1,000", f"fit {_simulated(1000)}"),
    Command("fit, 3,000", f"fit {_simulated(3000)}", most=50),
    Command("fit, 3,000, A-REML", f"fit {_simulated(3000)} --method A-REML"),
    Command("fit, 3,000, bpcrr", f"fit {_simulated(3000)} --method bpcrr"),
    Command("fit, 1,000, bayesr", f"fit {_simulated(1000)} --method bayesr"),
    Command("fit, maize", _real("maize_hybrids/geno.bed", "maize_hybrids", "--trait grain_yield"), most=10),
    Command("fit, mice", _real("mice/geno.bed", "mice", _MICE), most=30),
    Command(
        "fit, sorghum", _real("sorghum_hybrids/geno.bed", "sorghum_hybrids", "--trait biomass --random trial")
    ),
    Command(
        "fit, wheat in 4 environments",
        _real("wheat599/geno.csv.gz", "wheat_gxe", "--trait yield --environment env"),
    ),
    Command(
        "fit, maize, two traits",
        _real("maize_hybrids/geno.bed", "maize_hybrids", "--trait grain_yield --trait grain_moisture"),
    ),
    Command("fit, a field", _real(None, "field_nebraska", "--trait yield --factor rep --field row col")),
    Command(
        "fit, a pedigree",
        _real(None, "gryphon", "--pedigree {data}/gryphon/pedigree.csv --trait bwt --factor sex"),
    ),
    Command(
        "predict, 100 from 40", "predict out --genotypes ../100.bed --out new", (f"fit {_simulated(40)}",)
    ),
    Command(
        "predict, 10,000 from 1,000",
        f"predict out --genotypes ../{CANDIDATES}.bed --out new",
        (f"fit {_simulated(1000)} --no-sensitivity",),
        most=8,
    ),
    Command("cv, 100", f"cv {_simulated(100)} --cores 1"),
    Command("cv, 1,000", f"cv {_simulated(1000)} --cores 1"),
    Command("simulate, quick", "simulate ../quick.yaml --out out --cores 1"),
    Command("run, quick", _QUICK),
    Command("run, with nothing left to do", _QUICK, (_QUICK,)),
    Command("status", "status out", (_QUICK,)),
    Growth(
        "run, one more wheat replicate", f"run {_STUDY} {GROWTH + 2}", (f"run {_STUDY} 1", f"run {_STUDY} 2")
    ),
    Call("load_data, 1,000", "load(1000)"),
    _fits_of_100("the default", ""),
    *(_fits_of_100(name, f"tree='../tree{k}.yaml'", most=0.08) for k, name in enumerate(TREES)),
    Call("evaluate, 100", "data = load(100)\nevaluate(data)"),
    Call("save_results, 100", "results = evaluate(load(100))\nsave_results(results, 'out')"),
    Call(
        "predict, 1,000 from 100", "save_results(evaluate(load(100)), 'out')\npredict('out', '../1000.bed')"
    ),
    Call("cross_validate, 100", "data = load(100)\ncross_validate(data, cores=1)"),
)


def write_inputs(folder: Path) -> None:
    """Full-sib families of the same founders, with additive and dominant genes and a heritability of 0.4."""
    rng = np.random.default_rng(1)
    founders = rng.random((FOUNDERS, 2, MARKERS)) < rng.uniform(0.1, 0.9, MARKERS)
    additive, dominance = rng.normal(size=MARKERS), rng.normal(0, 0.5, MARKERS)
    switches = np.where(np.arange(MARKERS) % (MARKERS // CHROMOSOMES), CHROMOSOMES / MARKERS, 0.5)
    for count in (40, 100, 1000, 3000, CANDIDATES):
        parents = rng.integers(FOUNDERS, size=(2, count // FAMILY_SIZE)).repeat(FAMILY_SIZE, axis=1)
        strands = np.logical_xor.accumulate(rng.random((2, count, MARKERS)) < switches, axis=2)
        dosages = np.where(strands, founders[parents, 0], founders[parents, 1]).sum(axis=0, dtype=np.int8)
        ids, names = [f"n{count}-{k}" for k in range(count)], [f"m{k}" for k in range(MARKERS)]
        alleles = {"allele_1": ["A"] * MARKERS, "allele_2": ["C"] * MARKERS}
        to_bed(folder / f"{count}.bed", dosages, {"iid": ids, "sid": names, **alleles})
        genetic = dosages @ additive + (dosages == 1) @ dominance
        traits = {
            name: 0.4**0.5 * genetic / genetic.std() + rng.normal(0, 0.6**0.5, count)
            for name in ("y", *(f"y{run}" for run in range(10)))
        }
        pd.DataFrame({"id": ids, **traits}).to_csv(folder / f"{count}.csv", index=False)
    for number, root in enumerate(TREES.values()):
        (folder / f"tree{number}.yaml").write_text(f"root: {root.replace('D, X', 'dominance, epistasis')}")


def _timed(row: Command | Call, checkout: Path, inputs: Path, threads: int) -> Usage | None:
    """None if that checkout cannot do it."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with tempfile.TemporaryDirectory(dir=inputs) as folder:
        try:
            return row.usage(Path(folder), environment)
        except subprocess.CalledProcessError:
            if checkout == HERE:
                raise
            return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", metavar="PATTERN")
    parser.add_argument("--before", type=lambda name: Path(name).resolve(), metavar="CHECKOUT")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="of the linear algebra")
    parser.add_argument("--folder", type=Path, metavar="DIR", help="where to keep the inputs")
    options = parser.parse_args()
    with threadpool_limits(1):
        reference_scale()
    print("| Command or call | At most | Before | Now | Times faster | Wall s | MB |\n" + "| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = options.folder or Path(scratch)
        inputs.mkdir(exist_ok=True)
        write_inputs(inputs)
        for row in ROWS:
            lacks_data = "REFERENCE_DATA" in row.arguments and "BREEDING_SIM_REFERENCE_DATA" not in os.environ
            if lacks_data or not re.search(options.pattern, row.name):
                continue
            now = _timed(row, HERE, inputs, options.threads)
            before = options.before and _timed(row, options.before, inputs, options.threads)
            cells = [
                row.name,
                row.most or "",
                f"{before.cpu_seconds:.3g}" if before else "",
                f"{now.cpu_seconds:.3g}",
                f"{before.cpu_seconds / now.cpu_seconds:.1f}" if before else "",
                f"{now.wall_seconds:.3g}",
                f"{now.megabytes:.0f}",
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
