"""The `store` folder of a study, which holds every intermediate result and belongs to one run at a time."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from breeding_sim.errors import InputError
from breeding_sim.files import PARTIAL_PREFIX
from breeding_sim.publishing import RECORDS
from breeding_sim.study.locking import locked
from breeding_sim.study.slurm import cancel_jobs

STORE = "store"
LOGS = "logs"
KEYED = "*-" + "[0-9a-f]" * 12  # matches the folder of a recipe
# The name carries the format version, so that claiming a folder is one atomic step.
_MARKER = "breeding-sim-store-format-1"
_PARTIAL = PARTIAL_PREFIX + "[0-9a-f]" * 12 + "*"
_JOB_LOG = re.compile(r"(\d+(-\d+)?|data|components|all)\.log")


def check_store(out: Path) -> None:
    """Refuse an output folder whose `store` is someone else's."""
    store = out / STORE
    for folder in (out, store):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Choose another output folder.")
    # Snakemake makes its own folder even in a dry run.
    names = {entry.name for entry in store.glob("*")} - {".snakemake"}
    if names and _MARKER not in names:
        raise InputError(
            f"{store} was not written by this version of breeding-sim. Choose another output folder."
        )


@contextmanager
def holding_store(out: Path) -> Iterator[BinaryIO]:
    """Keep other runs out of the store, and clear what an interrupted run left. Yields the locked file."""
    check_store(out)
    store = out / STORE
    store.mkdir(parents=True, exist_ok=True)
    (store / _MARKER).touch()
    with locked(store) as lock:
        cancel_jobs(store)
        for log in (store / LOGS).glob(f"{KEYED}/**/*.log"):
            if _JOB_LOG.fullmatch(log.name):
                log.unlink()
        clear_partial_files(out)
        (store / LOGS).mkdir(exist_ok=True)
        yield lock


def clear_partial_files(out: Path) -> None:
    """The caller holds the store, and no job is running."""
    for staging in (out / RECORDS).glob(f"{PARTIAL_PREFIX}{'?' * 8}/"):
        shutil.rmtree(staging, ignore_errors=True)
    for partial in [*(out / RECORDS).glob(_PARTIAL), *(out / STORE).rglob(_PARTIAL)]:
        partial.unlink(missing_ok=True)
