"""Submitting jobs as there is room, and following them until they end.

A job has ended when `squeue` no longer lists it, and has succeeded if its output is there. So nothing
depends on knowing every state of SLURM's, on an accounting database, or on how long jobs are remembered.
"""

import os
import re
import shlex
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from breeding_sim.errors import InputError
from breeding_sim.study.running.journal import State, record
from breeding_sim.study.running.slurm.commands import Listed, SlurmRefusal, ask, listed_jobs
from breeding_sim.study.running.slurm.requests import request
from breeding_sim.study.store.layout import RUN_NAME

# Endings that are not the job's fault. It is submitted again as it was, and uses up no retry.
_MISHAPS = {"PREEMPTED": "was preempted", "NODE_FAIL": "lost its node", "BOOT_FAIL": "lost its node"}
_MOST_MISHAPS = 20
_FAULTS = {
    "TIMEOUT": "ran out of time",
    "OUT_OF_MEMORY": "ran out of memory",
    "CANCELLED": "was cancelled",
    "FAILED": "failed",
}
_ORDINARY_WAITS = {"None", "Priority", "Resources", "BeginTime", "Prolog"}
_NEVER_STARTS = re.compile(
    r"PerJob|PerNode|Partition(Time|Node)Limit|PartitionConfig|BadConstraints|NotAllowed|Invalid|NeverSatisfied"
)
_NOT_LAUNCHED = re.compile(r"requeued.held")
# A reason can pass while a cluster is reconfigured, and a node needs time to clear up after a job.
_PATIENCE_SECONDS = 60
_COMPLETING_SECONDS = 600


@dataclass
class Task:
    """A job of the plan, through all its submissions. Paths are relative to the store."""

    rule: str
    command: str
    inputs: Sequence[str]
    output: str
    log: str
    resources: Mapping[str, Any]
    ended: bool = False
    cause: str = ""  # of its failure
    name: str = ""  # in the queue; none while it waits to be submitted
    id: str = ""
    mishaps: int = 0
    seen: tuple[State, str] | None = field(default=None, repr=False)
    since: float = 0  # when that was first seen


class Queue:
    def __init__(
        self,
        store: Path,
        run: str,
        *,
        poll_seconds: float,
        latency_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._run, self._clock = store, run, clock
        self._poll_seconds, self._latency_seconds = poll_seconds, latency_seconds
        self._numbers, self._next_poll, self._is_full = count(1), 0.0, False
        self._appeared: dict[str, float] = {}  # when each output did

    def advance(self, tasks: Sequence[Task]) -> None:
        """Call this often. SLURM is asked about all jobs at once, and only when a poll is due."""
        if self._clock() >= self._next_poll:
            self._is_full = not self._poll(tasks)
            self._next_poll = self._clock() + self._poll_seconds
        for task in tasks:
            if not (task.id or task.ended or self._is_full):
                self._submit(task, beside_others=any(other.id and not other.ended for other in tasks))

    def _poll(self, tasks: Sequence[Task]) -> bool:
        """False if SLURM does not answer."""
        named = [task for task in tasks if task.name and not task.ended]
        try:
            live = listed_jobs(self._run) if named else {}
        except SlurmRefusal as refusal:
            state = named[0].seen[0] if named[0].seen else State.QUEUED
            self._see(named[0], state, f"Waiting for an answer. {refusal}", notable=True)
            return False
        for task in named:
            if job := live.get(task.name):
                task.id = job.id  # news, if `sbatch` timed out after the job was taken
                self._follow(task, job)
        gone = [task for task in named if task.id and task.name not in live and not self._succeeds(task)]
        endings = self._endings(gone) if gone else {}
        for task in gone:
            self._end(task, endings.get(task.id, ""))
        return True

    def _submit(self, task: Task, *, beside_others: bool) -> None:
        task.name = task.name or f"{self._run}_{task.rule}_{next(self._numbers)}"
        (self._store / task.log).parent.mkdir(parents=True, exist_ok=True)
        # SLURM reads the path as a pattern, in which nothing can stand for a backslash.
        log = os.devnull if "\\" in str(self._store) else str(self._store / task.log).replace("%", "%%")
        try:
            answer = ask(
                *("sbatch", "--parsable", f"--job-name={task.name}", f"--comment={task.output}"),
                *(f"--chdir={self._store}", f"--output={log}", "--open-mode=append", "--export=ALL"),
                *request(task.resources),
                script=self._script(task),
            )
        except InputError as refusal:
            # A site's own limit can have any wording, so only an empty queue shows that waiting is no use.
            if isinstance(refusal, SlurmRefusal) and (refusal.will_pass or beside_others):
                self._is_full = True
                self._see(task, State.QUEUED, f"Waiting for room. {refusal}", notable=True)
            else:
                task.ended, task.cause = True, str(refusal)
            return
        # Sites add banners, and `;cluster` may follow.
        task.id = "".join(re.findall(r"^(\d+)(?:;.*)?$", answer, re.M)[-1:]) or "unknown"
        self._see(task, State.QUEUED, f"SLURM job {task.id}")

    def _script(self, task: Task) -> str:
        recent = self._clock() - self._latency_seconds
        awaited = [file for file in task.inputs if self._appeared.get(file, recent) > recent]
        return f"""#!/bin/sh
# A busy SLURM can take a job after the rest of its run were cancelled.
grep -qsx {self._run} {RUN_NAME} || exit
# A shared file system can be slow to show what another node wrote.
for file in {shlex.join(awaited)}; do
    until [ -e "$file" ] || [ $((waited += 1)) -gt {self._latency_seconds:.0f} ]; do sleep 1; done
done
{task.command}
"""

    def _follow(self, task: Task, job: Listed) -> None:
        called = f"SLURM job {job.id}"
        if job.state in (*_MISHAPS, *_FAULTS, "COMPLETED"):
            if not self._succeeds(task):
                self._end(task, job.state)
        elif job.state in ("RUNNING", "COMPLETING"):
            where = f"{called} {'is ending ' * (job.state != 'RUNNING')}on {job.node}"
            lasted = self._see(task, State.RUNNING, where)
            if job.state == "COMPLETING" and not self._succeeds(task) and lasted > _COMPLETING_SECONDS:
                self._resubmit(task, "hung while ending")
        elif job.state in ("PENDING", "CONFIGURING") and job.reason in _ORDINARY_WAITS:
            self._see(task, State.QUEUED, called)
        else:
            why = f"{job.state} ({job.reason})"
            lasted = self._see(task, State.QUEUED, f"{called} is {why}", notable=True)
            if _NOT_LAUNCHED.search(job.reason):
                _cancel([task.id])
                self._resubmit(task, "could not be launched")
            elif _NEVER_STARTS.search(job.reason) and lasted >= _PATIENCE_SECONDS:
                _cancel([task.id])
                task.ended, task.cause = True, f"{called} can never start: it is {why}"

    def _succeeds(self, task: Task) -> bool:
        if task.ended or not (self._store / task.output).exists():
            return False
        task.ended, self._appeared[task.output] = True, self._clock()
        return True

    def _end(self, task: Task, state: str) -> None:
        """Of a job that has left no output so far."""
        if state in _MISHAPS:
            self._resubmit(task, _MISHAPS[state])
        elif state in _FAULTS:
            task.ended, task.cause = True, f"SLURM job {task.id} {_FAULTS[state]}"
            log = self._store / task.log
            if state == "FAILED" and not (log.exists() and log.stat().st_size):
                task.cause += f" without a word. Check that the nodes can write to {self._store}"
        elif self._see(task, State.RUNNING, f"SLURM job {task.id} has ended") >= self._latency_seconds:
            ending = f"ended as {state}" if state else "left the queue"
            task.ended, task.cause = True, f"SLURM job {task.id} {ending} without its output"

    def _resubmit(self, task: Task, mishap: str) -> None:
        task.mishaps += 1
        told = f"SLURM job {task.id} {mishap}"
        if task.mishaps > _MOST_MISHAPS:
            task.ended, task.cause = True, told
        else:
            self._see(task, State.FAILED, told, notable=True)
            task.name = task.id = ""

    def _endings(self, tasks: Iterable[Task]) -> dict[str, str]:
        """The last state by id, of those that the controller or the accounting database remembers."""
        endings = {}
        with suppress(SlurmRefusal):
            endings = {job.id: job.state for job in listed_jobs(self._run, "--states=all").values()}
        if forgotten := [task.id for task in tasks if task.id not in endings]:
            with suppress(SlurmRefusal):
                answer = ask("sacct", "-nPX", "--format=jobid,state", f"--jobs={','.join(forgotten)}")
                endings |= dict(re.findall(r"^(\d+)\|(\w+)", answer, re.M))
        return endings

    def _see(self, task: Task, state: State, detail: str, *, notable: bool = False) -> float:
        """Record it if it is new, and return for how many seconds it has been so."""
        if task.seen != (state, detail):
            task.seen, task.since = (state, detail), self._clock()
            record(self._store, task.log, state, detail, notable=notable)
        return self._clock() - task.since


def _cancel(ids: Iterable[str]) -> None:
    with suppress(SlurmRefusal):  # then it goes with the rest, when the run ends
        ask("scancel", "--quiet", *ids)
