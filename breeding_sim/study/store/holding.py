"""Holding a store for one run at a time, whether another starts here or on a machine that shares the disk."""

import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from breeding_sim.errors import InputError
from breeding_sim.files import PARTIAL_PREFIX
from breeding_sim.publishing import MANIFESTS
from breeding_sim.study.running.slurm.submission import cancel_jobs
from breeding_sim.study.store.layout import (
    COMPONENTS,
    HEARTBEAT,
    JOURNAL,
    KEYED,
    LOCK,
    LOGS,
    RECEIPT,
    RECORDS,
    RUN_NAME,
    SPAN,
    STORE,
)

try:
    import fcntl
except ImportError:
    raise InputError(
        "Studies need Linux or macOS. On Windows, install breeding-sim in the Windows Subsystem for Linux "
        "(WSL), and run them there."
    ) from None

# The name carries the format version, so that claiming a folder is one atomic step.
_MARKER = "breeding-sim-store-format-1"
_PARTIAL = PARTIAL_PREFIX + "[0-9a-f]" * 12 + "*"
_JOB_LOG = re.compile(
    rf"(\d+|{SPAN}|{'|'.join(Path(name).stem for name in (RECORDS, COMPONENTS, RECEIPT))})\.log"
)
_DYING_SECONDS = 2  # for the jobs of a run that has just been killed
_BEAT_SECONDS = 15
_STALE_SECONDS = 60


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
    with _locked(store) as lock:
        (store / RUN_NAME).unlink(missing_ok=True)
        cancel_jobs(store)
        (store / JOURNAL).unlink(missing_ok=True)
        for log in (store / LOGS).glob(f"{KEYED}/**/*.log"):
            if _JOB_LOG.fullmatch(log.name):
                log.unlink()
        clear_partial_files(out)
        (store / LOGS).mkdir(exist_ok=True)
        yield lock


def holder_of(store: Path) -> str | None:
    """The machine whose run holds the store now. Nothing is written, so anyone who can read it may ask."""
    try:
        host, beat = (store / HEARTBEAT).read_text("utf-8"), (store / HEARTBEAT).stat().st_mtime
    except FileNotFoundError:
        return None
    if host == socket.gethostname():
        # Only a run holds the lock for long, so none is turned away by this.
        with suppress(OSError), (store / LOCK).open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return host
            return None
    return host if time.time() - beat < _STALE_SECONDS else None


def clear_partial_files(out: Path) -> None:
    """The caller holds the store, and no job is running."""
    for staging in (out / MANIFESTS).glob(f"{PARTIAL_PREFIX}{'?' * 8}/"):
        shutil.rmtree(staging, ignore_errors=True)
    for partial in [*(out / MANIFESTS).glob(_PARTIAL), *(out / STORE).rglob(_PARTIAL)]:
        partial.unlink(missing_ok=True)


@contextmanager
def _locked(store: Path) -> Iterator[BinaryIO]:
    """Yield the locked file, which is empty. If we are killed, whoever inherited it keeps the lock.

    The operating system drops the lock with its last holder, so there is never a stale one to remove. Some
    shared file systems have no locks, or keep them to one machine, so a heartbeat stands beside it.
    """
    with (store / LOCK).open("a+b") as lock:
        has_lock = _acquire(lock, store)
        try:
            _check_heartbeat(store, trusted_host=socket.gethostname() if has_lock else None)
            with _beating(store / HEARTBEAT):
                yield lock
        finally:
            if has_lock:
                fcntl.flock(lock, fcntl.LOCK_UN)


def _acquire(lock: BinaryIO, store: Path) -> bool:
    """False if the file system has no locks."""
    deadline = time.monotonic() + _DYING_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
        except OSError:
            return False
        else:
            return True
    raise InputError(
        f"Another run is using {store.parent}, or the jobs of a killed one have not ended. "
        "Wait for it, or choose another folder."
    )


def _check_heartbeat(store: Path, trusted_host: str | None) -> None:
    with suppress(FileNotFoundError), (store / HEARTBEAT).open(encoding="utf-8") as heartbeat:
        (store / LOCK).touch()  # to read the file server's clock, which may not be ours
        age = (store / LOCK).stat().st_mtime - os.fstat(heartbeat.fileno()).st_mtime
        host = heartbeat.read()
        if host not in ("", trusted_host) and age < _STALE_SECONDS:
            raise InputError(
                f"Another run is using {store.parent}, from {host}. If it was killed, try again in a minute."
            )


@contextmanager
def _beating(heartbeat: Path) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(_BEAT_SECONDS):
            with suppress(OSError):
                os.utime(heartbeat)

    try:
        heartbeat.write_text(socket.gethostname(), encoding="utf-8")
        threading.Thread(target=beat, daemon=True).start()
        yield
    finally:
        ended.set()
        heartbeat.unlink(missing_ok=True)
