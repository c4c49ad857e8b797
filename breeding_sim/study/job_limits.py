"""The time and memory that a job asks of a cluster."""

import math
from collections.abc import Callable
from typing import Any

from breeding_sim.study.costs import Cost
from breeding_sim.study.plan import Plan
from breeding_sim.study.slurm import Submission

# A node can be slower than the one that measured a cost, and a guess can be far off.
_TIME_MARGINS = {"measured": 3, "rule": 5, "guess": 10}
_MEMORY_MARGINS = {"measured": 1.5, "rule": 2, "guess": 3}
_START_MINUTES = 10  # to import from a shared disk, and to compile for another kind of processor
_START_MEGABYTES = 500  # two Snakemakes stand around each job


def minutes(cost: Cost, attempt: int) -> int:
    """Three times as many at each retry."""
    return math.ceil(_START_MINUTES + _TIME_MARGINS[cost.basis] * cost.seconds / 60) * 3 ** (attempt - 1)


def megabytes(cost: Cost, attempt: int) -> int:
    """Twice as many at each retry."""
    return math.ceil(_START_MEGABYTES + _MEMORY_MARGINS[cost.basis] * cost.megabytes) * 2 ** (attempt - 1)


def rule_resources(plan: Plan, submission: Submission | None) -> dict[str, Any]:
    """The `resources` of every rule. Only SLURM needs any, and they slow Snakemake's choice of a job."""
    if submission is None:
        return {}

    def resource(amount: Callable[[Cost, int], int], most: int | None) -> Callable[..., float]:
        return lambda wildcards, attempt: min(amount(plan.job_of(wildcards).cost, attempt), most or math.inf)

    resources = {
        "runtime": resource(minutes, submission.most_minutes),
        "mem_mb": resource(megabytes, submission.most_megabytes),
        "slurm_account": submission.account,
        "slurm_partition": submission.partition,
    }
    return {name: value for name, value in resources.items() if value}
