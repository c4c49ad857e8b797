"""The `store` folder of a study, which holds every intermediate result and belongs to one run at a time."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from breeding_sim.errors import InputError
from breeding_sim.files import PARTIAL_PREFIX
from breeding_sim.publishing import RECORDS

STORE = "store"
LOGS = "logs"
KEYED = "*-" + "[0-9a-f]" * 12  # matches the folder of a recipe
# The name carries the format version, so that claiming a folder is one atomic step.
_MARKER = "breeding-sim-store-format-1"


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
def holding_store(out: Path) -> Iterator[None]:
    """Keep other runs out of the store, and clear what an interrupted run left in it.

    The operating system drops the lock when its holder dies, so there is never a stale one to remove.
    """
    check_store(out)
    store = out / STORE
    store.mkdir(parents=True, exist_ok=True)
    (store / _MARKER).touch()
    try:
        lock = FileLock(store / "running.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {out}. Wait for it, or choose another folder.") from None
    with lock:
        for log in (store / LOGS).glob(f"{KEYED}/**/*.log"):
            log.unlink()
        for staging in (out / RECORDS).glob(f"{PARTIAL_PREFIX}*/"):
            shutil.rmtree(staging, ignore_errors=True)
        for partial in store.rglob(f"{PARTIAL_PREFIX}*"):
            partial.unlink(missing_ok=True)
        (store / LOGS).mkdir(exist_ok=True)
        yield
