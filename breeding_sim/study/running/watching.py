"""Telling the user how far a run has come, and why it stopped."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from breeding_sim.data.wording import counted
from breeding_sim.errors import NO_SPACE, InputError
from breeding_sim.study.jobs.guards import is_full
from breeding_sim.study.planning.plan import TITLES, Job, Plan
from breeding_sim.study.store.layout import STORE

RESUMES = "Finished jobs are kept, and the same command resumes."
_LOG_LINES_SHOWN = 15
_POLL_SECONDS = 1


class StudyFailed(InputError):
    """A job failed. The finished ones are kept."""


def disk_full(out: Path) -> StudyFailed:
    return StudyFailed(
        f"The run stopped because a disk or your quota is full. Make room for {out}, and for temporary "
        f"files. {RESUMES}"
    )


def failure(plan: Plan, snakemake_log: Path) -> StudyFailed:
    store = plan.out / STORE
    logs = [store / job.log for job in plan.jobs if not (store / job.output).exists()]
    said = {log: log.read_text("utf-8", "replace") for log in [*logs, snakemake_log] if log.exists()}
    # On a full disk the logs themselves may be empty.
    if is_full(store) or any(os.strerror(code) in text for code in NO_SPACE for text in said.values()):
        return disk_full(plan.out)
    if endings := re.findall(r"SLURM-job '(\d+)' failed.*?status is: '(\w+)'", said[snakemake_log]):
        cause = " SLURM's job {} ended as {}.".format(*endings[-1])
    elif re.search(r"\d+ Killed\b", said[snakemake_log]):
        cause = " A job was killed, perhaps for lack of memory."
    else:
        cause = ""
    log = next((log for log, text in said.items() if text), snakemake_log)
    if cause and log == snakemake_log:
        return StudyFailed(f"The run stopped.{cause} There is more in {log}.\n{RESUMES}")
    ending = "".join(f"  {line}\n" for line in said[log].splitlines()[-_LOG_LINES_SHOWN:])
    return StudyFailed(f"The run stopped.{cause} The end of {log}:\n{ending}{RESUMES}")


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
