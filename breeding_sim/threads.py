"""Sharing a kernel's work among threads, in such a way that their number changes no result."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise

from threadpoolctl import ThreadpoolController

_MOST_THREADS = 8  # more would each spend longer on preparing than on their share
_threads = ContextVar("threads", default=0)


@contextmanager
def kernel_threads() -> Iterator[None]:
    """Give the kernels the threads that BLAS may use, and BLAS one: its sums depend on their number."""
    if _threads.get():
        yield
        return
    blas = ThreadpoolController().select(user_api="blas")
    allowed = min((library["num_threads"] for library in blas.info()), default=1)
    token = _threads.set(min(allowed, _MOST_THREADS))
    try:
        with blas.limit(limits=1):
            yield
    finally:
        _threads.reset(token)


def in_parts(work: Callable[[int, int], None], count: int) -> None:
    """Call `work(start, stop)` on ranges that cover `count`. It is one range outside `kernel_threads`."""
    threads = _threads.get()
    if threads < 2:
        return work(0, count)
    with ThreadPoolExecutor(threads) as pool:
        ranges = pairwise(count * part // threads for part in range(threads + 1))
        for started in [pool.submit(work, *own) for own in ranges]:
            started.result()
