"""Showing how far a run has come."""

import subprocess
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from breeding_sim.data.wording import counted
from breeding_sim.study.plan import TITLES, Job, Plan
from breeding_sim.study.store import STORE

_POLL_SECONDS = 1


def watch(plan: Plan, scheduler: subprocess.Popen, log: Path, console: Console) -> None:
    """Show a bar for each stage until the scheduler exits. A job is done when its output appears.

    Outputs are looked for only when the scheduler's log has grown, which spares a shared file system.
    """
    store = plan.out / STORE
    waiting = plan.by_stage()
    counts = {stage: len(jobs) for stage, jobs in waiting.items()}
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[jobs]}"),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, refresh_per_second=1, speed_estimate_period=900) as progress:
        totals = {stage: _seconds(jobs) for stage, jobs in waiting.items()}
        bars = {stage: progress.add_task(TITLES[stage], total=totals[stage], jobs="") for stage in waiting}
        running, logged = True, 0
        while running:
            with suppress(subprocess.TimeoutExpired):
                scheduler.wait(_POLL_SECONDS)
                running = False
            logged, before = log.stat().st_size, logged
            if running and logged == before:
                continue
            for stage, bar in bars.items():
                left = waiting[stage] = [job for job in waiting[stage] if not (store / job.output).exists()]
                done = f"{counts[stage] - len(left)}/{counted(counts[stage], 'job')}"
                progress.update(bar, completed=totals[stage] - _seconds(left), jobs=done)


def _seconds(jobs: list[Job]) -> float:
    return sum(job.cost.seconds for job in jobs)
