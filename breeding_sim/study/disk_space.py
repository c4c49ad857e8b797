"""Telling whether a failure may have come from a full disk."""

import os
import tempfile
from errno import ENOSPC
from pathlib import Path

from breeding_sim.errors import NO_SPACE
from breeding_sim.model.methods import Method

_PROBE_BYTES = 4_000_000


def check_room_after_failure(method: Method) -> None:
    """An external program tells of a full disk as of any other failure, which stored would outlive it."""
    if not method.estimator:
        return
    for folder in (".", tempfile.gettempdir()):
        if is_full(folder):
            raise OSError(ENOSPC, f"A fit failed. {os.strerror(ENOSPC)}", folder)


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
