"""Telling the user how far a run has come, and why it stopped."""

import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from breeding_sim.data.wording import counted
from breeding_sim.errors import NO_SPACE, InputError
from breeding_sim.study.jobs.guards import is_full
from breeding_sim.study.planning.plan import TITLES, Job, Plan
from breeding_sim.study.running.journal import Event, Journal, State
from breeding_sim.study.store.layout import STORE

RESUMES = "Finished jobs are kept, and the same command resumes."
_LOG_LINES_SHOWN = 15
_POLL_SECONDS = 1
_QUIET_SECONDS = 1800


class StudyFailed(InputError):
    """A job failed. The finished ones are kept."""


def disk_full(out: Path) -> StudyFailed:
    return StudyFailed(
        f"The run stopped because a disk or your quota is full. Make room for {out}, and for temporary "
        f"files. {RESUMES}"
    )


def failure(plan: Plan, snakemake_log: Path) -> StudyFailed:
    store = plan.out / STORE
    journal = Journal(store)
    journal.read()
    failed = {store / log: one.detail for log, one in journal.latest.items() if one.state == State.FAILED}
    logs = [*failed] or [store / job.log for job in plan.jobs if not (store / job.output).exists()]
    said = {log: log.read_text("utf-8", "replace") for log in [*logs, snakemake_log] if log.exists()}
    # On a full disk the logs themselves may be empty.
    if is_full(store) or any(os.strerror(code) in text for code in NO_SPACE for text in said.values()):
        return disk_full(plan.out)
    log = next((log for log, text in said.items() if text), snakemake_log)
    if told := failed.get(log) or next(filter(None, failed.values()), ""):
        cause = f" {told}."
    elif re.search(r"\d+ Killed\b", said[snakemake_log]):
        cause = " A job was killed, perhaps for lack of memory."
    else:
        cause = ""
    if cause and log == snakemake_log:
        return StudyFailed(f"The run stopped.{cause} There is more in {log}.\n{RESUMES}")
    lines = said[log].splitlines()
    if failed and log == snakemake_log:  # then a submit command's complaint lies among the jobs' details
        lines = [line for line in lines if line[:1] not in " ["]
    ending = "".join(f"  {line}\n" for line in lines[-_LOG_LINES_SHOWN:])
    return StudyFailed(f"The run stopped.{cause} The end of {log}:\n{ending}{RESUMES}")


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
                if (news := event.detail if event.state == State.FAILED else _kind(event)) not in told:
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
        f"{event.state}{f' ({_kind(event)})' * event.notable}"
        for event in latest
        if event.state != State.DONE
    )
    jobs = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none has been started"
    return f"{time.strftime('%a %H:%M')}: no job has finished for {_QUIET_SECONDS // 60} minutes; {jobs}."


def _kind(event: Event) -> str:
    return re.sub(r"^SLURM job \d+ is ", "", event.detail)


def _seconds(jobs: list[Job]) -> float:
    return sum(job.cost.seconds for job in jobs)
