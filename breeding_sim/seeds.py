"""Random streams named by what they are for, never by a batch or a position in a list."""

import hashlib
import json

import numpy as np


def random_stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator of `seed` for these names, independent of that for any other names."""
    digest = hashlib.sha256(json.dumps(names).encode()).digest()
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(digest[:16])))
