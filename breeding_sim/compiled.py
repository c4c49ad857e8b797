"""How kernels are compiled.

numba's cache does not notice edits to another file, so a kernel calls only kernels of its own file.
After editing an instruction here, delete the cache.
"""

import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import llvmlite.binding
import numba
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic


@cache
def _processor() -> str:
    """A name for the kind of processor that numba compiles for."""
    host = llvmlite.binding.get_host_cpu_name(), get_host_cpu_features()
    chosen = [getattr(numba.config, name) for name in ("CPU_NAME", "CPU_FEATURES")]
    return f"{zlib.crc32(repr([host, chosen]).encode()):08x}"


def _compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    compile_, name = partial(numba.njit, **options), function.__qualname__
    # This names the cache's files. Two kinds of node that compile at once into one index can be given the
    # same file for their code, and one of them then dies of the other's instructions.
    function.__qualname__ = f"{name}.{_processor()}"
    try:
        return compile_(function, cache=True)
    except RuntimeError:
        return compile_(function)
    finally:
        function.__qualname__ = name


# Sums may be reordered, to add several terms at once.
kernel = partial(_compiled, fastmath={"reassoc"})
# A product and a sum may also be fused, which rounds differently from one processor to another.
# Division goes unchecked, as in NumPy, so that loops which divide can use vector instructions.
fused_kernel = partial(_compiled, fastmath={"reassoc", "contract"}, error_model="numpy")
# Kernels call an instruction without its first argument, which numba's own annotations do not show.
instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


@instruction
def count_ones(_: Any, word: Any) -> Any:
    """`np.bitwise_count` in the word's own type, which numba lacks."""
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(*arguments)
