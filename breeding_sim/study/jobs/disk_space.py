"""Telling a full disk from a method's own failure, which would be stored and count against the method."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from errno import ENOSPC
from pathlib import Path

from breeding_sim.errors import NO_SPACE
from breeding_sim.model.methods import Method

_PROBE_BYTES = 4_000_000
_own_fit_failed = threading.Event()


def check_room_after_failure(method: Method) -> None:
    """A user's estimator may run an external program, which reports a full disk like any other failure.

    This only asks for the free space. A quota does not show there, and is left to `check_quota`.
    """
    if method.estimator:
        _own_fit_failed.set()
        _check_room(_lacks_free_space)


def check_quota() -> None:
    """Before a job stores its results: one probe for all the fits that have failed since the last."""
    if _own_fit_failed.is_set():
        _own_fit_failed.clear()
        _check_room(is_full)


def _check_room(lacks_room: Callable[[str], bool]) -> None:
    for folder in (".", tempfile.gettempdir()):
        if lacks_room(folder):
            raise OSError(ENOSPC, f"A fit failed. {os.strerror(ENOSPC)}", folder)


def _lacks_free_space(folder: str) -> bool:
    disk = shutil.disk_usage(folder)
    return disk.total > 0 and disk.free < _PROBE_BYTES  # some file systems report no size


def is_full(folder: Path | str) -> bool:
    """Or nearly so. It is found by writing, since a quota does not show in the free space."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        return error.errno in NO_SPACE
    return False
