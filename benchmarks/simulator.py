"""CPU time and memory of the paper's programme, with its yearly statistics and ten analysed trials.

    OPENBLAS_NUM_THREADS=1 python benchmarks/simulator.py [--replicates 5]

Times are also scaled to the machine on which AlphaSimR was timed, by one eigendecomposition.
"""

import argparse

import numpy as np
from machine import cpu_seconds, print_peak_memory, reference_scale

from breeding_sim.simulate.founders import Chromosome, simulate_chromosome
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.warm_up import warm_up
from breeding_sim.simulate.wheat import run_programme

ALPHASIMR_SECONDS = 193


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=5)
    replicates = parser.parse_args().replicates
    settings, rng = WheatProgramme(), np.random.default_rng(1)
    bank: list[Chromosome] = []

    print(f"compiling or loading the kernels: {cpu_seconds(warm_up, 1):.1f} CPU s")
    chromosome = cpu_seconds(lambda: bank.append(simulate_chromosome(settings.founders, rng)), 3)
    print(f"one founder chromosome: {chromosome:.1f} CPU s")
    # A programme's time does not depend on its chromosomes being distinct, so three fill the bank.
    programme = cpu_seconds(lambda: run_programme(settings, 7 * bank, rng), replicates)
    scaled = programme * reference_scale()
    print(f"one programme: {programme:.2f} CPU s, scaled {scaled:.2f} (AlphaSimR: {ALPHASIMR_SECONDS})")
    print_peak_memory()


if __name__ == "__main__":
    main()
