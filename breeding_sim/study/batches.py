"""How many replicates go into one job. No result depends on the batches."""

import itertools
import math

# Starting a job takes over a second, and killing one loses its work.
_JOB_SECONDS = (5.0, 120.0)
# In a cluster's queue, it takes ten seconds at best.
_QUEUED_JOB_SECONDS = (120.0, 600.0)


def batch_size(replicate_seconds: float, stage_seconds: float, cores: int, *, queued: bool) -> int:
    """The most replicates in a job: some minutes' worth, or fewer if that would leave a core idle."""
    shortest, longest = _QUEUED_JOB_SECONDS if queued else _JOB_SECONDS
    job_seconds = min(max(stage_seconds / cores, shortest), longest)
    return math.ceil(job_seconds / replicate_seconds - 1e-9)


def split(replicates: range, size: int, *, multiple_of: int = 1) -> list[range]:
    """Batches of at most `size`, as equal as possible. Several come in whole rounds of `multiple_of`."""
    count = math.ceil(len(replicates) / size)
    if count > 1:
        count = min(multiple_of * math.ceil(count / multiple_of), len(replicates), 2 * count)
    edges = [len(replicates) * batch // count for batch in range(count + 1)]
    return [replicates[start:stop] for start, stop in itertools.pairwise(edges)]
