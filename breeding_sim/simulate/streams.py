"""One random stream for each purpose, so that scenarios with one seed share all the draws they can."""

from collections.abc import Callable
from functools import partial

import numpy as np

from breeding_sim.seeds import random_stream

Streams = Callable[..., np.random.Generator]  # the names of a purpose -> its generator


def named_streams(rng: np.random.Generator) -> Streams:
    """Streams that take one draw from `rng`. None depends on which others are used, or how much."""
    return partial(random_stream, int(rng.integers(2**63)))
