"""Settings of a whole process, for those that are ours: a command, or a job of a study."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of glibc's malloc.h
_MEGABYTE = 2**20


def tune_process() -> None:
    """Before NumPy is imported. No result depends on it."""
    # Idle threads of the linear algebra would spin for 30 ms after each call, and NumPy's then slow SciPy's.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Most objects are made by imports, and stay. Searching them for garbage is a fifth of a short command.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Freed arrays would go back to the system at once, which then has to clear them for the next ones.
    if sys.platform == "linux":
        with suppress(AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)
            mallopt(_M_TRIM_THRESHOLD, 128 * _MEGABYTE)
