"""What `--dry-run` says of a plan."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from breeding_sim.data.wording import counted, listed
from breeding_sim.study.planning.costs import START_SECONDS, Cost
from breeding_sim.study.planning.plan import BATCHED_STAGES, TITLES, Job, Plan
from breeding_sim.study.store.layout import name_of, parse_span

_MOST_NAMES = 20
_WIDTH = 100


def describe(plan: Plan) -> str:
    """What would run, and what that would cost."""
    if not plan.jobs:
        return "Nothing to run: the results are up to date."
    lines = []
    for stage, jobs in plan.by_stage().items():
        lines.append(f"{TITLES[stage]}: {counted(len(jobs), 'job')} ({_cost_of(jobs)})")
        if stage in BATCHED_STAGES:
            lines += _replicates_by_name(jobs)
    lines.append(f"In all: about {_cost_of(plan.jobs)} of disk.")
    if guessed := dict.fromkeys(TITLES[job.stage].lower() for job in plan.jobs if job.cost.basis == "guess"):
        lines.append(
            f"That holds guesses for {listed(guessed)}, since planning neither runs your code nor reads your "
            "data. Work that has run in this folder, even for one replicate, is counted as measured."
        )
    return "\n".join(lines)


def _replicates_by_name(jobs: Sequence[Job]) -> list[str]:
    """Names that lack equally many share a line.

    A name has a variant for each scenario that changes it, and a metric one for each method too.
    """
    by_name = defaultdict[str, Counter[Path]](Counter)
    for job in jobs:
        for folder in job.folders:
            by_name[name_of(folder)][folder] += len(parse_span(job.part))
    by_amount = defaultdict[str, list[str]](list)
    for name, variants in by_name.items():
        over = f" over {len(variants)} variants" if len(variants) > 1 else ""
        by_amount[counted(variants.total(), "replicate") + over].append(name)
    wrapper = textwrap.TextWrapper(_WIDTH, "  ", "    ", break_long_words=False, break_on_hyphens=False)
    return [
        wrapper.fill(f"{amount} each: {listed(names, _MOST_NAMES)}" if names[1:] else f"{names[0]}: {amount}")
        for amount, names in by_amount.items()
    ]


def _cost_of(jobs: Sequence[Job]) -> str:
    cost = Cost.together([job.cost for job in jobs])
    hours = (cost.seconds + START_SECONDS * len(jobs)) / 3600
    shown = f"{hours:,.1f}" if hours >= 1 else f"{hours:.2g}"
    return f"{shown} CPU-hours, {decimal(round(cost.disk_bytes))}"
