"""Running a method that may hang or crash, and telling its faults from those of the machine."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from errno import ENOSPC
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import psutil

from breeding_sim.errors import NO_SPACE, InputError
from breeding_sim.model.methods import Method

Result = TypeVar("Result")

# What a user, a scheduler or a lack of memory sends. It says nothing about the code that was running.
_FROM_OUTSIDE = {"SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"}
_PROBE_BYTES = 4_000_000
_own_fit_failed = threading.Event()


def within_limit(seconds: float | None, work: Callable[[], Result]) -> Result:
    """With a limit, the work is done in a fork, so nothing that it changes reaches later work either.

    If it then hangs, crashes or raises, an `InputError` gives the reason.
    """
    if seconds is None:
        return work()
    context = multiprocessing.get_context("fork")
    answers, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(work, sender))
    process.start()
    sender.close()
    try:
        if not answers.poll(seconds):
            raise InputError(f"Stopped at the time limit of {seconds:g} seconds.")
        answer = answers.recv()
    except EOFError:
        process.join()
        answer = _cause_of_death(process.exitcode or 0)
    finally:
        answers.close()
        if process.is_alive():
            _kill_with_descendants(psutil.Process(process.pid))
        process.join()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(work: Callable[[], Any], sender: Connection) -> None:
    try:
        answer = work()
    except (MemoryError, OSError, InputError) as error:
        answer = error
    except Exception as error:
        answer = InputError(f"{type(error).__name__}: {error}")
    except KeyboardInterrupt:
        answer = InterruptedError("A fit was interrupted.")
    sys.stdout.flush()  # this process is killed once it has answered
    sender.send(answer)


def _cause_of_death(exit_code: int) -> Exception:
    if exit_code >= 0:
        return InputError(f"Its process exited with status {exit_code}.")
    name = signal.Signals(-exit_code).name
    if name in _FROM_OUTSIDE:
        return InterruptedError(f"A fit was killed by {name}, perhaps for lack of memory.")
    return InputError(f"Its process crashed with {name}.")


def _kill_with_descendants(process: psutil.Process) -> None:
    for member in [*process.children(recursive=True), process]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def check_room_after_failure(method: Method) -> None:
    """An external program tells of a full disk as of any other failure, which stored would outlive it.

    This only asks for the free space. A quota does not show there, and is left to `check_quota`.
    """
    if method.estimator:
        _own_fit_failed.set()
        _check_room(lambda folder: (disk := shutil.disk_usage(folder)).total > 0 and disk.free < _PROBE_BYTES)


def check_quota() -> None:
    """Before a job stores its results: one probe for all the fits that have failed since the last."""
    if _own_fit_failed.is_set():
        _own_fit_failed.clear()
        _check_room(is_full)


def _check_room(lacks_room: Callable[[str], bool]) -> None:
    for folder in (".", tempfile.gettempdir()):
        if lacks_room(folder):
            raise OSError(ENOSPC, f"A fit failed. {os.strerror(ENOSPC)}", folder)


def is_full(folder: Path | str) -> bool:
    """Or nearly so. It is found by writing, since a quota does not show in the free space."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        return error.errno in NO_SPACE
    return False
