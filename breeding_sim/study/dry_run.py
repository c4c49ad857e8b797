"""What a plan would run, and what that would cost."""

from collections import Counter
from collections.abc import Sequence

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
        replicates = Counter[str]()
        for job in jobs if stage in (Stage.SIMULATE, Stage.FIT, Stage.MEASURE) else ():
            for folder in job.folders:
                replicates[folder.name.rpartition("-")[0]] += len(parse_span(job.part))
        count = counted(len(jobs), "job")
        if stage == Stage.SIMULATE:
            count += f", {counted(replicates.pop('source'), 'replicate')}"
        lines.append(f"{TITLES[stage]}: {count} ({_cost_of(jobs)})")
        lines += [f"  {name}: {counted(total, 'replicate')}" for name, total in replicates.items()]
    lines.append(f"In all: about {_cost_of(plan.jobs)} of disk.")
    if guessed := dict.fromkeys(TITLES[job.stage].lower() for job in plan.jobs if job.cost.basis == "guess"):
        lines.append(
            f"That holds guesses for {listed(guessed)}, since planning neither runs your code nor reads your "
            "data. After a run with --replicates 1 in the same folder, it uses measured costs."
        )
    return "\n".join(lines)


def _cost_of(jobs: Sequence[Job]) -> str:
    cost = Cost.together([job.cost for job in jobs])
    hours = (cost.seconds + START_SECONDS * len(jobs)) / 3600
    shown = f"{hours:,.1f}" if hours >= 1 else f"{hours:.2g}"
    return f"{shown} CPU-hours, {decimal(round(cost.disk_bytes))}"
