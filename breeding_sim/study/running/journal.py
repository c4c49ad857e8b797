"""What has become of each job of the latest run, in a file that any process can follow."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from breeding_sim.study.store.layout import JOURNAL


class State(StrEnum):
    WAITING = "waiting"  # for other jobs, or for its turn
    SUBMITTED = "submitted"  # to an executor that does not say when it starts
    QUEUED = "queued"
    RUNNING = "running"
    FAILED = "failed"  # until it is tried again
    DONE = "done"


class Event(NamedTuple):
    time: float
    log: str  # the job's, which names it
    state: State
    detail: str = ""  # the node, the reason for waiting, or the cause of failure
    notable: bool = False  # the user should hear of it at once


def record(store: Path, log: str, state: State, detail: str = "", *, notable: bool = False) -> None:
    # A full disk is for the jobs to report.
    with suppress(OSError), (store / JOURNAL).open("a", encoding="utf-8") as journal:
        journal.write(json.dumps(Event(time.time(), log, state, detail, notable)) + "\n")


class Journal:
    """Each job's latest event, as of the last `read`."""

    def __init__(self, store: Path) -> None:
        self.latest: dict[str, Event] = {}
        self._file, self._position = store / JOURNAL, 0

    def read(self) -> list[Event]:
        """The events that are new."""
        events = list(self._unread())
        self.latest |= {event.log: event for event in events}
        return events

    def _unread(self) -> Iterator[Event]:
        with suppress(FileNotFoundError), self._file.open("rb") as journal:
            journal.seek(self._position)
            while (line := journal.readline()).endswith(b"\n"):
                self._position += len(line)
                with suppress(ValueError):  # torn by a full disk
                    when, log, state, *rest = json.loads(line)
                    yield Event(when, log, State(state), *rest)


class Recorder(logging.Handler):
    """Keeps the journal from the events that Snakemake logs for its logger plugins."""

    def __init__(self, store: Path, begun: State) -> None:
        super().__init__()
        self._store, self._begun = store.resolve(), begun
        self._logs: dict[int, str] = {}

    def emit(self, entry: Any) -> None:
        event = str(getattr(entry, "event", ""))
        if event == "job_info" and entry.log:
            self._logs[entry.jobid] = str(entry.log[0])
            record(self._store, self._logs[entry.jobid], self._begun)
        elif event == "job_error" and entry.jobid in self._logs:
            cause = entry.aux.get("cause", "")
            record(self._store, self._logs[entry.jobid], State.FAILED, cause, notable=bool(cause))
        elif event == "job_finished" and entry.job_id in self._logs:
            record(self._store, self._logs[entry.job_id], State.DONE)
