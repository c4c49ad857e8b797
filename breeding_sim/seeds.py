"""Random streams named by what they are for, never by a batch or a position in a list."""

import hashlib
import json
from collections.abc import Callable
from functools import partial

import numpy as np

Streams = Callable[..., np.random.Generator]  # the names of a purpose -> its generator


def random_stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator of `seed` for these names, independent of that for any other names."""
    digest = hashlib.sha256(json.dumps(names).encode()).digest()
    # The stream of SeedSequence(seed, spawn_key=digest[:16]), which takes five times as long to make it.
    # That splits the seed into 32-bit words, pads them to four, and appends a word for each part of the key.
    count = max(4, -(-int(seed).bit_length() // 32))
    words = np.frombuffer(int(seed).to_bytes(4 * count, "little"), "<u4")
    return np.random.default_rng(np.concatenate([words, np.frombuffer(digest, np.uint8, 16)]))


def named_streams(rng: np.random.Generator) -> Streams:
    """One for each purpose, from one draw of `rng`. None depends on which others are used, or how much."""
    return partial(random_stream, int(rng.integers(2**63)))
