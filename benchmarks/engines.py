"""CPU time and integration error of the 17 settings of Hem et al. on simulated trials.

    OPENBLAS_NUM_THREADS=1 python benchmarks/engines.py [--trials 10]

The error is the largest difference of any posterior mean or sd of g, a, d or x from a fit at a thirtieth of
the tolerance, in the trait's units.
"""

import argparse
import time

import numpy as np
from machine import cpu_seconds, print_peak_memory, reference_scale

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.simulate.founders import simulate_chromosome
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.wheat import run_programme
from breeding_sim.study.study_files import load_study

STAN_SECONDS = 16.7  # the 13 Bayesian settings, 1000 + 1000 iterations, on the reference machine


def fit(method: Method, data: Dataset) -> Fit:
    return estimator_for(method).fit(data, rng=np.random.default_rng(0))


def error_of(result: Fit, method: Method, data: Dataset) -> float:
    finer = fit(method.model_copy(update={"options": {"tolerance": 1e-4}}), data)
    return max(
        np.abs(getattr(result.values[name], moment) - getattr(finer.values[name], moment)).max()
        for name in set(EFFECTS) & set(result.values)
        for moment in ("mean", "sd")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=10, choices=range(1, 11))
    count, rng = parser.parse_args().trials, np.random.default_rng(1)
    # Chromosomes that repeat still segregate independently, and have their own loci.
    bank = 7 * [simulate_chromosome(WheatProgramme().founders, rng) for _ in range(3)]
    trials = [trial.dataset for trial in run_programme(WheatProgramme(), bank, rng).trials[:count]]

    total, scale = 0.0, reference_scale()
    print(f"{'setting':<20}{'CPU ms':>8}{'stable':>8}{'error':>10}")
    for method in load_study("wheat").methods:
        fit(method, trials[0])
        start = time.process_time()
        results = [fit(method, data) for data in trials]
        total += (seconds := (time.process_time() - start) / count)
        row = f"{method.name:<20}{1000 * seconds:>8.1f}{sum(r.status == 'ok' for r in results):>8}"
        if method.engine == "quadrature":
            row += f"{max(map(error_of, results, [method] * count, trials)):>10.5f}"
        print(row)
    print(f"one trial: {total:.2f} CPU s, scaled {total * scale:.2f} (Stan: {STAN_SECONDS})")

    settings = WheatProgramme(years=21, trials={"stage": "preliminary", "years": [21], "lines": [700]})
    large, method = run_programme(settings, bank, rng).trials[0].dataset, resolve_method("ADX-tree-expert")
    results = []
    seconds = cpu_seconds(lambda: results.append(fit(method, large)))
    print(f"{method.name}, 700 lines: {seconds:.1f} CPU s, scaled {seconds * scale:.1f}, {results[0].status}")
    print_peak_memory()
    print(f"error at 700 lines: {error_of(results[0], method, large):.5f}")


if __name__ == "__main__":
    main()
