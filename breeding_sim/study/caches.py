"""A place for compiled kernels and matplotlib's fonts when the home folder is read-only."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

_CACHES = {"NUMBA_CACHE_DIR": "numba", "MPLCONFIGDIR": "matplotlib"}


@contextmanager
def writable_caches(store: Path) -> Iterator[None]:
    """Without a cache that they can share, the jobs would each compile everything again."""
    usual = user_cache_path().absolute()
    nearest = next(folder for folder in (usual, *usual.parents) if os.access(folder, os.F_OK))
    moved = [] if os.access(nearest, os.W_OK) else [name for name in _CACHES if name not in os.environ]
    os.environ.update({name: str(store.resolve() / ".cache" / _CACHES[name]) for name in moved})
    try:
        yield
    finally:
        for name in moved:
            del os.environ[name]
