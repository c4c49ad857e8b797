"""CPU time and memory of the paper's programme, with its yearly statistics and ten analysed trials.

    OPENBLAS_NUM_THREADS=1 python benchmarks/simulator.py [--replicates 5]

Times are also scaled to the machine on which AlphaSimR was timed, by one eigendecomposition.
"""

import argparse
import resource
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np
import scipy.linalg

from breeding_sim.simulate.founders import Chromosome, simulate_chromosome
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.warm_up import warm_up
from breeding_sim.simulate.wheat import run_programme

REFERENCE_EIGH_SECONDS = 1.04e-3
ALPHASIMR_SECONDS = 193


def cpu_seconds(job: Callable[[], object], repeats: int) -> float:
    return float(np.median(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeats)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=5)
    replicates = parser.parse_args().replicates
    settings, rng = WheatProgramme(), np.random.default_rng(1)
    matrix = np.cov(rng.random((100, 200)))
    bank: list[Chromosome] = []

    print(f"compiling or loading the kernels: {cpu_seconds(warm_up, 1):.1f} CPU s")
    chromosome = cpu_seconds(lambda: bank.append(simulate_chromosome(settings.founders, rng)), 3)
    print(f"one founder chromosome: {chromosome:.1f} CPU s")
    # A programme's time does not depend on its chromosomes being distinct, so three fill the bank.
    programme = cpu_seconds(lambda: run_programme(settings, 7 * bank, rng), replicates)
    eigh = cpu_seconds(lambda: scipy.linalg.eigh(matrix, driver="evd"), 200)
    scaled = programme * REFERENCE_EIGH_SECONDS / eigh
    print(f"eigh of 100 × 100: {1000 * eigh:.2f} ms (reference: {1000 * REFERENCE_EIGH_SECONDS:.2f} ms)")
    print(f"one programme: {programme:.2f} CPU s, scaled {scaled:.2f} (AlphaSimR: {ALPHASIMR_SECONDS})")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
