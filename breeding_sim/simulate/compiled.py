"""How kernels are compiled.

numba's cache does not notice edits to another file, so a kernel calls only kernels of its own file.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    try:
        return numba.njit(function, cache=True)
    except RuntimeError:
        return numba.njit(function)
