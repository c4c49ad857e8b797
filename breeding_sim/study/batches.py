"""How many replicates go into one job. Rough costs suffice, because no result depends on the batches."""

import itertools
import math
from collections.abc import Iterable

from breeding_sim.model.methods import Method

CHROMOSOME_SECONDS = 4.0
PROGRAMME_SECONDS = 1.5
PREPARATION_SECONDS = 10.0
# For 100 lines.
_FIT_SECONDS = {"phenotype": 0.002, "stan": 5.0, "stan-latent": 5.0, "bayesr": 5.0, "bayesr-two-step": 5.0}
_OTHER_FIT_SECONDS = 0.04

# Starting a job takes about a second, and killing one loses its work.
_SHORTEST_JOB_SECONDS = 5.0
_LONGEST_JOB_SECONDS = 60.0
# Planning does not read the files, so it cannot know their sizes. This gives each repeat a job of its own.
REPEAT_SECONDS = _LONGEST_JOB_SECONDS


def fit_seconds(methods: Iterable[Method], trial_sizes: Iterable[int]) -> float:
    """The cost of fitting these methods to one replicate."""
    per_trial = sum(_FIT_SECONDS.get(method.engine, _OTHER_FIT_SECONDS) for method in methods)
    return per_trial * sum((lines / 100) ** 2 for lines in trial_sizes)


def batch_size(replicate_seconds: float, stage_seconds: float, cores: int) -> int:
    """The most replicates in a job: a minute's worth, or fewer if that would leave a core idle."""
    job_seconds = min(max(stage_seconds / cores, _SHORTEST_JOB_SECONDS), _LONGEST_JOB_SECONDS)
    return math.ceil(job_seconds / replicate_seconds - 1e-9)


def split(replicates: range, size: int) -> list[range]:
    """As few batches of at most `size` as possible, and as equal as possible."""
    count = math.ceil(len(replicates) / size)
    edges = [len(replicates) * batch // count for batch in range(count + 1)]
    return [replicates[start:stop] for start, stop in itertools.pairwise(edges)]
