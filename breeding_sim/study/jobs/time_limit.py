"""Running a method that may hang or crash."""

import multiprocessing
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import psutil

from breeding_sim.errors import InputError

Result = TypeVar("Result")

# What a user, a scheduler or a lack of memory sends. It says nothing about the code that was running.
_FROM_OUTSIDE = {"SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"}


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
