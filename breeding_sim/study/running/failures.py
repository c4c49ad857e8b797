"""Telling the user why a run stopped."""

import os
import re
from pathlib import Path

from breeding_sim.errors import NO_SPACE, InputError
from breeding_sim.study.jobs.disk_space import is_full
from breeding_sim.study.planning.plan import Plan
from breeding_sim.study.running.journal import Journal, State
from breeding_sim.study.store.layout import STORE

RESUMES = "Finished jobs are kept, and the same command resumes."
_LOG_LINES_SHOWN = 15


class StudyFailed(InputError):
    """A job failed. The finished ones are kept."""


def disk_full(out: Path) -> StudyFailed:
    return StudyFailed(
        f"The run stopped because a disk or your quota is full. Make room for {out}, and for temporary "
        f"files. {RESUMES}"
    )


def failure(plan: Plan, snakemake_log: Path) -> StudyFailed:
    """With the cause, if one is known, and the end of the first log that says anything."""
    store = plan.out / STORE
    journal = Journal(store)
    journal.read()
    failed = {store / log: one.detail for log, one in journal.latest.items() if one.state == State.FAILED}
    logs = [*failed] or [store / job.log for job in plan.jobs if not (store / job.output).exists()]
    texts = {log: log.read_text("utf-8", "replace") for log in [*logs, snakemake_log] if log.exists()}
    # On a full disk the logs themselves may be empty.
    if is_full(store) or any(os.strerror(code) in text for code in NO_SPACE for text in texts.values()):
        return disk_full(plan.out)
    log = next((log for log, text in texts.items() if text), snakemake_log)
    if told := failed.get(log) or next(filter(None, failed.values()), ""):
        cause = f" {told}."
    elif re.search(r"\d+ Killed\b", texts[snakemake_log]):
        cause = " A job was killed, perhaps for lack of memory."
    else:
        cause = ""
    if cause and log == snakemake_log:
        return StudyFailed(f"The run stopped.{cause} There is more in {log}.\n{RESUMES}")
    lines = texts[log].splitlines()
    if failed and log == snakemake_log:  # then a submit command's complaint lies among the jobs' details
        lines = [line for line in lines if line[:1] not in " ["]
    ending = "".join(f"  {line}\n" for line in lines[-_LOG_LINES_SHOWN:])
    return StudyFailed(f"The run stopped.{cause} The end of {log}:\n{ending}{RESUMES}")
