"""Work that several methods would repeat on one small dataset, done once.

Entries are keyed by the content of what they were computed from, so reusing one never changes a result.
Only those of the latest records are kept, and no longer than the records themselves.
"""

import hashlib
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from breeding_sim.data.dataset import Records
from breeding_sim.model.terms import Term

MOST_LEVELS = 250  # of a term, or of fixed effects, in a model that shares its work
MOST_NUMBERS = 12_000_000  # in all entries, which is about 100 MB

_Result = TypeVar("_Result")


@dataclass
class _Store:
    entries: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)  # each with its CPU seconds
    numbers: int = 0


_stores: WeakKeyDictionary[Records, _Store] = WeakKeyDictionary()
_reused_seconds = 0.0


def reused_seconds() -> float:
    """The CPU time that this process has been spared so far."""
    return _reused_seconds


class SharedWork:
    """One model's access to the work of all models with its records and terms."""

    def __init__(self, records: Records, terms: Sequence[Term], *, private: bool) -> None:
        large = max(records.fixed.shape[1], *(term.size for term in terms)) > MOST_LEVELS
        self._records = records
        self._content = None if private or large else _digest(records, terms)
        self._paid_for: set[Hashable] = set()

    def get(self, key: Hashable, compute: Callable[[], _Result], *, numbers: int) -> _Result:
        """The result holds about so many `numbers`, must not be changed, and must not refer to the records.

        `compute` must not fetch other entries, whose cost would then count twice.
        """
        global _reused_seconds
        if self._content is None:
            return compute()
        if (store := _stores.get(self._records)) is None:
            _stores.clear()
            store = _stores[self._records] = _Store()
        if entry := store.entries.get((self._content, key)):
            result, seconds = entry
            _reused_seconds += 0 if key in self._paid_for else seconds
        else:
            start = time.process_time()
            result = compute()
            if store.numbers + numbers <= MOST_NUMBERS:
                store.entries[self._content, key] = result, time.process_time() - start
                store.numbers += numbers
        self._paid_for.add(key)
        return result


def _digest(records: Records, terms: Sequence[Term]) -> bytes:
    """Arrays can be changed in place, so their identity is not enough."""
    arrays = [records.individual, records.response, records.weights, records.fixed]
    arrays += [a for term in terms for a in (term.level, term.relationship, term.scores) if a is not None]
    layout = [(term.name, term.size) for term in terms], [(a.shape, a.strides, a.dtype.str) for a in arrays]
    digest = hashlib.sha256(repr(layout).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()
