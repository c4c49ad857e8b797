"""CPU seconds of whole commands and of the main Python calls, with default settings.

    python benchmarks/commands.py [PATTERN] [--before CHECKOUT] [--threads N]

Only rows that match PATTERN are timed. With --before, each is also timed in that other checkout, straight
after this one. Rows of real data need BREEDING_SIM_REFERENCE_DATA. Run it on an idle machine.
The last column shows the machine's pace at the time: see docs/performance.md.
"""

import argparse
import compileall
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import reference_data
from machine import COMMAND, eigh_seconds, usage_of
from synthetic_populations import full_sibs
from threadpoolctl import threadpool_limits

from breeding_sim.yaml_files import as_yaml, read_mapping

HERE = Path(__file__).resolve().parents[1]
CANDIDATES = 10_000
GROWTH = 50  # replicates of the wheat study
# Quicker founders. In a real study they are a small share: see replicate.py.
FOUNDERS_SETTINGS = {"recombination_rate": 1e-10}


@dataclass(frozen=True)
class Command:
    """The arguments of `breeding-sim`. Those `first` are run before it, and not timed."""

    name: str
    arguments: str
    first: tuple[str, ...] = ()
    most: float | None = None  # the CPU seconds that it should take at most
    per: int = 1  # what its time is divided by
    comparable: bool = True  # with release 0.2.0

    def seconds(self, folder: Path, environment: dict[str, str]) -> tuple[float, float]:
        """Of the wall, and of the CPU."""
        for line in (*self.first, self.arguments):
            usage = usage_of([*COMMAND, *shlex.split(line.format_map(environment))], folder, environment)
        return usage.wall_seconds / self.per, usage.cpu_seconds / self.per


@dataclass(frozen=True)
class Call:
    """Python, of which the last line is timed: the median of some runs, after one that loads its code."""

    name: str
    arguments: str
    most: float | None = None
    runs: int = 3

    def seconds(self, folder: Path, environment: dict[str, str]) -> tuple[float, float]:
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
        usage_of(["-c", "\n".join(script)], folder, environment)
        return tuple(np.loadtxt(folder / "seconds.txt"))


# From where they are defined, which older releases need.
_IMPORTS = """
import time
import numpy as np
import reference_data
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
_WHEAT, _SMALL = (f"../{name}.yaml --out out --cores 1" for name in ("wheat", "quick"))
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
        comparable=False,  # release 0.2.0 would fit the last trait alone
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
    Command("simulate, 2 quick replicates", f"simulate {_SMALL} --replicates 2"),
    Command("run, 2 quick replicates", f"run {_SMALL} --replicates 2"),
    Command(
        "run, with nothing left to do", f"run {_SMALL} --replicates 1", (f"run {_SMALL} --replicates 1",)
    ),
    Command("status", "status out", (f"run {_SMALL} --replicates 1",)),
    Command(
        f"run, each of {GROWTH} more wheat replicates",
        f"run {_WHEAT} --replicates {GROWTH + 1}",
        (f"run {_WHEAT} --replicates 1",),
        per=GROWTH,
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
_WARM_UP = Command(
    "compiles the kernels, which are then kept on disk",
    f"run {_SMALL} --replicates 1",
    (f"cv {_simulated(40)}-cv --method bayesr --iterations 100 --tree ../tree0.yaml --folds 2 --cores 1",),
)


def write_inputs(folder: Path) -> None:
    full_sibs(folder, (40, 100, 1000, 3000, CANDIDATES))
    for number, root in enumerate(TREES.values()):
        (folder / f"tree{number}.yaml").write_text(f"root: {root.replace('D, X', 'dominance, epistasis')}")


def _write_studies(checkout: Path, inputs: Path) -> None:
    """Its own, since releases differ in their keys."""
    for name in ("wheat", "quick"):
        study = read_mapping(checkout / "config" / f"{name}.yaml")
        study["source"].setdefault("founders", {}).update(FOUNDERS_SETTINGS)
        study["source"]["bank_size"] = study["source"]["genome"]["chromosomes"]
        (inputs / f"{name}.yaml").write_text(as_yaml(study))


def _timed(row: Command | Call, checkout: Path, inputs: Path, threads: int) -> tuple[float, float] | None:
    """None if that checkout cannot do it."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    _write_studies(checkout, inputs)
    with tempfile.TemporaryDirectory(dir=inputs) as folder:
        try:
            return row.seconds(Path(folder), environment)
        except subprocess.CalledProcessError:
            if checkout == HERE:
                raise
            return None


def _print_row(row: Command | Call, inputs: Path, other: Path | None, threads: int) -> None:
    yardsticks = [eigh_seconds()]
    wall, now = _timed(row, HERE, inputs, threads)
    yardsticks.append(eigh_seconds())
    before = other and (isinstance(row, Call) or row.comparable) and _timed(row, other, inputs, threads)
    ratios = (
        [f"{before[1]:.3g}", f"{now:.3g}", f"{before[1] / now:.1f}"] if before else ["", f"{now:.3g}", ""]
    )
    cells = [row.name, str(row.most or ""), *ratios, f"{wall:.3g}", f"{1000 * np.mean(yardsticks):.2f}"]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", metavar="PATTERN")
    parser.add_argument("--before", type=lambda name: Path(name).resolve(), metavar="CHECKOUT")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="of the linear algebra")
    options = parser.parse_args()
    rows = [row for row in ROWS if reference_data.is_there() or reference_data.VARIABLE not in row.arguments]
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        write_inputs(inputs := Path(name))
        for checkout in filter(None, (HERE, options.before)):
            compileall.compile_dir(checkout / "breeding_sim", quiet=1)  # as installing it does
            _timed(_WARM_UP, checkout, inputs, 1)
        print("| Command or call | At most | Before | Now | Ratio | Wall | eigh, ms |\n" + "| --- " * 7 + "|")
        for row in rows:
            if re.search(options.pattern, row.name):
                _print_row(row, inputs, options.before, options.threads)


if __name__ == "__main__":
    main()
