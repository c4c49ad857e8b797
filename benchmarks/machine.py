"""Timing, and the scale between this machine and the one on which the peers were timed."""

import resource
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np
import scipy.linalg

REFERENCE_EIGH_SECONDS = 1.04e-3  # one thread of a 2.6 GHz Xeon, with OpenBLAS


def cpu_seconds(job: Callable[[], object], repeats: int = 1) -> float:
    return float(np.median(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeats)))


def reference_scale() -> float:
    """What to multiply this machine's times by."""
    matrix = np.cov(np.random.default_rng(0).random((100, 200)))
    eigh = cpu_seconds(lambda: scipy.linalg.eigh(matrix, driver="evd"), 200)
    print(f"eigh of 100 × 100: {1000 * eigh:.2f} ms (reference: {1000 * REFERENCE_EIGH_SECONDS:.2f} ms)")
    return REFERENCE_EIGH_SECONDS / eigh


def print_peak_memory() -> None:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6:.0f} MB")
