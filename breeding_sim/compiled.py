"""How kernels are compiled.

numba's cache does not notice edits to another file, so a kernel calls only kernels of its own file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    compile_ = partial(
        numba.njit, fastmath={"reassoc"}
    )  # sums may be reordered, to add several terms at once
    try:
        return compile_(function, cache=True)
    except RuntimeError:
        return compile_(function)
