"""Telling whether a failure may have come from a full disk."""

import os
import tempfile
from pathlib import Path

from breeding_sim.errors import NO_SPACE

_PROBE_BYTES = 4_000_000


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
