"""One job: `python -m breeding_sim.study.jobs STAGE PART FOLDER...`, in the store."""

import logging
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.process import tune_process

# Every job has one core. Libraries read these when they are first imported, as do external programs.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "JULIA_NUM_THREADS",
    "STAN_NUM_THREADS",
    "MC_CORES",
    "PYTHON_CPU_COUNT",
    "NUMBA_NUM_THREADS",
    "ARROW_IO_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "RAYON_NUM_THREADS",
    "NUM_THREADS",
)


def main(stage: str, part: str, folders: list[Path]) -> None:
    # Compiled code can turn a KeyboardInterrupt into another error, which would be stored as a failed fit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    # The job's log gets the tracebacks of failed fits.
    logging.getLogger("breeding_sim").addHandler(logging.StreamHandler())
    logging.getLogger("breeding_sim").setLevel(logging.INFO)
    run = runner_of(stage)
    start = time.monotonic()
    run(part, *folders)
    _record_end(stage, part, folders, time.monotonic() - start)


def runner_of(stage: str) -> Callable[..., None]:
    """A stage without a module of its name is a source's."""
    if find_spec(module := f"{__package__}.{stage}"):
        return import_module(module).run
    return partial(import_module(f"{__package__}.datasets").run, stage)


def _record_end(stage: str, part: str, folders: list[Path], seconds: float) -> None:
    # These bring NumPy, which must not load before the threads are limited.
    from breeding_sim.study.planning.plan import BATCHED_STAGES, Stage
    from breeding_sim.study.store.layout import RECEIPT

    if stage in BATCHED_STAGES:
        _record_cost(part, folders, seconds)
    elif stage in (Stage.SUMMARISE, Stage.EXPORT):
        (folders[0] / RECEIPT).touch()


def _record_cost(span: str, folders: list[Path], seconds: float) -> None:
    from breeding_sim.study.planning.costs import Cost
    from breeding_sim.study.store.layout import parse_span

    replicates = len(parse_span(span))
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    for folder in folders:
        written = [*folder.glob(f"{span}.parquet"), *folder.glob(f"*/{span}.parquet")]
        Cost(
            seconds=seconds / len(folders) / replicates,
            disk_bytes=sum(file.stat().st_size for file in written) / replicates,
            megabytes=peak / (2**20 if sys.platform == "darwin" else 2**10),
            basis="measured",
        ).save(folder)


if __name__ == "__main__":
    tune_process()
    try:
        main(sys.argv[1], sys.argv[2], [Path(folder) for folder in sys.argv[3:]])
    except (InputError, OSError) as error:
        sys.exit(str(error))
