"""How kernels are compiled.

numba's cache does not notice edits to another file, so a kernel calls only kernels of its own file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def _compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    compile_ = partial(numba.njit, **options)
    try:
        return compile_(function, cache=True)
    except RuntimeError:
        return compile_(function)


# Sums may be reordered, to add several terms at once.
kernel = partial(_compiled, fastmath={"reassoc"})
# A product and a sum may also be fused, which rounds differently from one processor to another.
# Division goes unchecked, as in NumPy, so that loops which divide can use vector instructions.
fused_kernel = partial(_compiled, fastmath={"reassoc", "contract"}, error_model="numpy")
