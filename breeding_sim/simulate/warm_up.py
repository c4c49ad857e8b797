"""Compile the kernels once, before parallel jobs would each do so."""

import numpy as np

from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.wheat import run_programme

_TINY = {
    "founders": {"lines": 4},
    "genome": {"chromosomes": 1, "qtl_per_chromosome": 2, "markers_per_chromosome": 2, "interference": 2},
    "trait": {"dominance_variance": 1, "epistatic_variance": 1},
    "years": 1,
    "scheme": {
        "f1": {"cross": "founders", "crosses": 2},
        "f2": {"self_pollinate": "f1", "progeny": 10},
        "field": {"trial": "f2"},
        "next": {"cross": "field", "crosses": 1, "inbreeding_rate": 0.5},
    },
    "trials": {"years": []},
}


def warm_up() -> None:
    """Fill numba's cache by breeding a few tiny plants, which calls every kernel."""
    run_programme(_TINY, [Chromosome(np.eye(4, dtype=np.bool_), np.arange(4) / 4, base_pairs=100)])
