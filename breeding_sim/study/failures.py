"""Telling the user why a run stopped."""

import os
import re
from pathlib import Path

from breeding_sim.errors import NO_SPACE, InputError
from breeding_sim.study.disk_space import is_full
from breeding_sim.study.plan import Plan
from breeding_sim.study.store import STORE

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
