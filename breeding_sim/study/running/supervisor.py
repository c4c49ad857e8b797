"""Tying every job to the life of the launcher. The arguments are a pipe and a command.

The launcher starts this in the store, as the leader of a new session, and holds the other end of the pipe.
However the launcher ends, even by `kill -9`, the pipe closes and every job is stopped. If this process is
the one that is killed, the launcher stops them.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import psutil

from breeding_sim.study.running.slurm.submission import cancel_jobs
from breeding_sim.study.store.layout import RUN_NAME, SUBMISSION

_GRACE_SECONDS = 20  # for another scheduler's executor to cancel its jobs


def kill_session(leader: int, also: Sequence[psutil.Process] = ()) -> None:
    """Kill all that the leader has started, and wait until it is dead."""
    while members := [process for process in {*_session(leader), *also} if _is_alive(process)]:
        # Stopped first, so that no job lives to record its killed child as a failed fit.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in sorted(members, key=psutil.Process.create_time):
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        time.sleep(0.02)


def _session(leader: int) -> list[psutil.Process]:
    """Its members, and those of their descendants that have begun sessions of their own."""
    found: list[psutil.Process] = []
    for pid in set(psutil.pids()) - {os.getpid(), 0}:
        with suppress(OSError, psutil.NoSuchProcess):
            if os.getsid(pid) == leader:
                member = psutil.Process(pid)
                found += [member, *member.children(recursive=True)]
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_for_any(*waits: Callable[[], object]) -> None:
    ended: SimpleQueue[object] = SimpleQueue()
    for wait in waits:
        threading.Thread(target=lambda call: ended.put(call()), args=[wait], daemon=True).start()
    ended.get()


def _supervise(pipe: int, command: list[str]) -> None:
    # A shell starts background commands with SIGINT ignored, and the jobs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    snakemake = subprocess.Popen(command, process_group=0)
    _wait_for_any(snakemake.wait, lambda: os.read(pipe, 1))
    members = _session(os.getpid())
    # On SLURM the jobs are cancelled by name, below.
    if snakemake.returncode is None and not Path(SUBMISSION).exists():
        with suppress(ProcessLookupError):
            os.killpg(snakemake.pid, signal.SIGINT)
        # A `qsub` that is waiting for its job deletes it now.
        awaited = members if Path(RUN_NAME).exists() else [one for one in members if one.pid == snakemake.pid]
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_is_alive, awaited)) and time.monotonic() < deadline:
            time.sleep(0.05)
    Path(RUN_NAME).unlink(missing_ok=True)
    kill_session(os.getpid(), members)
    cancel_jobs(Path())


if __name__ == "__main__":
    _supervise(int(sys.argv[1]), sys.argv[2:])
