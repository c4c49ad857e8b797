"""Telling the user how far a run has come."""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from breeding_sim.data.wording import counted
from breeding_sim.study.planning.plan import TITLES, Job, Plan
from breeding_sim.study.running.journal import Event, Journal, State
from breeding_sim.study.store.layout import STORE

_POLL_SECONDS = 1
_QUIET_SECONDS = 1800


def watch(plan: Plan, scheduler: subprocess.Popen, console: Console) -> None:
    """Show a bar for each stage until the scheduler exits, and a line for whatever holds the jobs up."""
    journal, told = Journal(plan.out / STORE), set[str]()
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
        running, last_news = True, time.monotonic()
        while running:
            with suppress(subprocess.TimeoutExpired):
                scheduler.wait(_POLL_SECONDS)
                running = False
            events = journal.read()
            for event in (event for event in events if event.notable):
                # Of the jobs that wait for one reason, the first stands for all.
                news = event.detail if event.state == State.FAILED else _reason(event)
                if news not in told:
                    told.add(news)
                    console.print(f"{event.detail}.", markup=False, highlight=False, soft_wrap=True)
            finished = {event.log for event in events if event.state == State.DONE}
            if finished:
                last_news = time.monotonic()
            elif time.monotonic() - last_news > _QUIET_SECONDS:
                last_news = time.monotonic()
                console.print(_still_waiting(journal.latest.values()), markup=False, soft_wrap=True)
            for stage, bar in bars.items() if events else ():
                left = waiting[stage] = [job for job in waiting[stage] if str(job.log) not in finished]
                done = f"{counts[stage] - len(left)}/{counted(counts[stage], 'job')}"
                progress.update(bar, completed=totals[stage] - _seconds(left), jobs=done)


def _still_waiting(latest: Iterable[Event]) -> str:
    kinds = Counter(
        f"{event.state}{f' ({_reason(event)})' * event.notable}"
        for event in latest
        if event.state != State.DONE
    )
    jobs = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none has been started"
    return f"{time.strftime('%a %H:%M')}: no job has finished for {_QUIET_SECONDS // 60} minutes; {jobs}."


def _reason(event: Event) -> str:
    """Its detail, without the job's id."""
    return re.sub(r"^SLURM job \d+ is ", "", event.detail)


def _seconds(jobs: list[Job]) -> float:
    return sum(job.cost.seconds for job in jobs)
