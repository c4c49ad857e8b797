"""What a plan would run, and what that would cost."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from breeding_sim.data.wording import counted, listed
from breeding_sim.study.costs import START_SECONDS, Cost
from breeding_sim.study.plan import TITLES, Job, Plan, Stage
from breeding_sim.study.shards import parse_span


def describe(plan: Plan) -> str:
    if not plan.jobs:
        return "Nothing to run: the results are up to date."
    lines = []
    for stage, jobs in plan.by_stage().items():
        lines.append(f"{TITLES[stage]}: {counted(len(jobs), 'job')} ({_cost_of(jobs)})")
        if stage in (Stage.SIMULATE, Stage.FIT, Stage.MEASURE):
            lines += _replicates_by_name(jobs)
    lines.append(f"In all: about {_cost_of(plan.jobs)} of disk.")
    if guessed := dict.fromkeys(TITLES[job.stage].lower() for job in plan.jobs if job.cost.basis == "guess"):
        lines.append(
            f"That holds guesses for {listed(guessed)}, since planning neither runs your code nor reads your "
            "data. Work that has run in this folder, even for one replicate, is counted as measured."
        )
    return "\n".join(lines)


def _replicates_by_name(jobs: Sequence[Job]) -> list[str]:
    """A name has a variant for each scenario that changes it, and a metric one for each method too."""
    by_name = defaultdict[str, Counter[Path]](Counter)
    for job in jobs:
        for folder in job.folders:
            by_name[folder.name.rpartition("-")[0]][folder] += len(parse_span(job.part))
    return [
        f"  {name}: {counted(variants.total(), 'replicate')}"
        + f" over {len(variants)} variants" * (len(variants) > 1)
        for name, variants in by_name.items()
    ]


def _cost_of(jobs: Sequence[Job]) -> str:
    cost = Cost.together([job.cost for job in jobs])
    hours = (cost.seconds + START_SECONDS * len(jobs)) / 3600
    shown = f"{hours:,.1f}" if hours >= 1 else f"{hours:.2g}"
    return f"{shown} CPU-hours, {decimal(round(cost.disk_bytes))}"
