"""Telling the user what a plan holds, and how far it has come."""

import subprocess
from collections import Counter, defaultdict
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from breeding_sim.study.plan import Job, Plan, Stage
from breeding_sim.study.shards import parse_span
from breeding_sim.study.store import STORE

_TITLES = {
    Stage.FOUNDERS: "Founder chromosomes",
    Stage.SIMULATE: "Breeding programmes",
    Stage.PREPARE: "Genotypes and phenotypes",
    Stage.DECOMPOSE: "Principal components",
    Stage.FIT: "Fits",
    Stage.SUMMARISE: "Scores and report",
    Stage.EXPORT: "Output files",
}
_POLL_SECONDS = 0.5


def describe(plan: Plan) -> str:
    """What will run, for `--dry-run`."""
    if not plan.jobs:
        return "Nothing to run: the results are up to date."
    lines = []
    for stage, jobs in _by_stage(plan).items():
        line = f"{_TITLES[stage]}: {_counted(len(jobs), 'job')}"
        if stage == Stage.SIMULATE:
            line += f", {_counted(sum(len(parse_span(job.part)) for job in jobs), 'replicate')}"
        lines.append(line)
        if stage == Stage.FIT:
            replicates: Counter[str] = Counter()
            for job in jobs:
                replicates[job.folder.name.rpartition("-")[0]] += len(parse_span(job.part))
            lines += [f"  {method}: {_counted(count, 'replicate')}" for method, count in replicates.items()]
    return "\n".join(lines)


def watch(plan: Plan, scheduler: subprocess.Popen, console: Console) -> None:
    """Show a bar for each stage until the scheduler exits. A job is done when its output appears."""
    store = plan.out / STORE
    waiting = _by_stage(plan)
    counts = {stage: len(jobs) for stage, jobs in waiting.items()}
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[jobs]}"),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, refresh_per_second=2, speed_estimate_period=900) as progress:
        totals = {stage: _seconds(jobs) for stage, jobs in waiting.items()}
        bars = {stage: progress.add_task(_TITLES[stage], total=totals[stage], jobs="") for stage in waiting}
        running = True
        while running:
            with suppress(subprocess.TimeoutExpired):
                scheduler.wait(_POLL_SECONDS)
                running = False
            for stage, bar in bars.items():
                left = waiting[stage] = [job for job in waiting[stage] if not (store / job.output).exists()]
                done = f"{counts[stage] - len(left)}/{_counted(counts[stage], 'job')}"
                progress.update(bar, completed=totals[stage] - _seconds(left), jobs=done)


def _by_stage(plan: Plan) -> dict[Stage, list[Job]]:
    jobs = defaultdict(list)
    for job in plan.jobs:
        jobs[job.stage].append(job)
    return dict(jobs)


def _seconds(jobs: list[Job]) -> float:
    return sum(job.seconds for job in jobs)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
