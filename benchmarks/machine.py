"""Timing, and the scale between this machine and the one on which the peers were timed."""

import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.linalg

REFERENCE_EIGH_SECONDS = 1.04e-3  # one thread of a 2.6 GHz Xeon, with OpenBLAS
COMMAND = ["-c", "from breeding_sim.cli.app import main; main()"]


def cpu_seconds(job: Callable[[], object], repeats: int = 1) -> float:
    return float(np.median(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeats)))


def eigh_seconds() -> float:
    matrix = np.cov(np.random.default_rng(0).random((100, 200)))
    return cpu_seconds(lambda: scipy.linalg.eigh(matrix, driver="evd"), 200)


def reference_scale() -> float:
    """What to multiply this machine's times by."""
    eigh = eigh_seconds()
    print(f"eigh of 100 × 100: {1000 * eigh:.2f} ms (reference: {1000 * REFERENCE_EIGH_SECONDS:.2f} ms)")
    return REFERENCE_EIGH_SECONDS / eigh


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # with those of all descendants
    megabytes: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.wall_seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.megabytes:.0f} MB"


def usage_of(arguments: list[str], folder: Path, environment: dict[str, str] | None = None) -> Usage:
    """Of Python, run with these arguments."""
    start, command = time.monotonic(), [sys.executable, *arguments]
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Usage(time.monotonic() - start, usage.ru_utime + usage.ru_stime, _megabytes(usage))


def _megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def print_peak_memory() -> None:
    print(f"peak memory: {_megabytes(resource.getrusage(resource.RUSAGE_SELF)):.0f} MB")
