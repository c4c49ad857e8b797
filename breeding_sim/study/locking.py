"""Keeping a second run out of a store, whether it starts on this machine or on one that shares the disk."""

import fcntl
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from breeding_sim.errors import InputError

LOCK = "running.lock"
HEARTBEAT = "running.host"
_DYING_SECONDS = 2  # for the jobs of a run that has just been killed
_BEAT_SECONDS = 15
_STALE_SECONDS = 60


@contextmanager
def locked(store: Path) -> Iterator[BinaryIO]:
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
