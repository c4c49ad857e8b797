"""How far the latest run in a folder has come. Any process may ask at any time, and nothing is written."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError
from breeding_sim.study.planning.costs import START_SECONDS
from breeding_sim.study.planning.plan import TITLES, Job, Plan, Stage
from breeding_sim.study.planning.recipes import SummaryRecipe
from breeding_sim.study.running.journal import Event, Journal, State
from breeding_sim.study.store.holding import holder_of
from breeding_sim.study.store.layout import JOURNAL, PLAN, REPORT, STORE, YEARS_TABLE

_COLUMNS = (State.DONE, State.RUNNING, State.QUEUED, State.FAILED, State.WAITING)
_MOST_LISTED = 10


@dataclass(frozen=True)
class JobStatus:
    job: Job
    state: State
    detail: str = ""
    seconds: float = 0  # for which it has been in that state


@dataclass(frozen=True, repr=False)
class StudyStatus:
    """Printing it gives the text of `breeding-sim status`."""

    out: Path
    """The study's folder."""
    host: str | None
    """The machine on which the run is going on, if it is."""
    jobs: Sequence[JobStatus]
    """Those of the latest run, which planned only what the store lacked."""
    replicates: tuple[int, int] | None
    """How many are finished, and how many there are. `simulate` has none."""
    seconds_left: float | None
    """An estimate, while it runs."""

    def __repr__(self) -> str:
        if not self.jobs:
            return self._headline()
        parts = [
            [self._headline(), *self._replicates()],
            self._table(),
            *(self._listing(state) for state in (State.FAILED, State.RUNNING, State.QUEUED)),
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _headline(self) -> str:
        if not self.host:
            if self.jobs and all(one.state == State.DONE for one in self.jobs):
                return f"Finished: {self.out / (REPORT if self.replicates else YEARS_TABLE)}"
            return "Stopped before the end. The command that started it resumes it."
        if self.seconds_left is None:
            return f"Starting on {self.host}."
        queued = any(one.state == State.QUEUED for one in self.jobs)
        left = f"About {_duration(self.seconds_left)} left{', plus any wait in the queue' * queued}."
        if not any(one.state == State.DONE for one in self.jobs):
            left += " That is rough until a job has finished."
        return f"Running on {self.host}. {left}"

    def _replicates(self) -> list[str]:
        if not self.replicates:
            return []
        finished, wanted = self.replicates
        is_early = finished > 0 and self.jobs[-1].state != State.DONE
        hint = " Add --report for a report on them." * is_early
        return [f"Replicates finished: {finished:,} of {wanted:,}.{hint}"]

    def _table(self) -> list[str]:
        counts = Counter((one.job.stage, one.state) for one in self.jobs)
        stages = [stage for stage in Stage if any(counts[stage, state] for state in State)]
        rows = [("Jobs", *(state.capitalize() for state in _COLUMNS))]
        rows += [(TITLES[stage], *(f"{counts[stage, state]:,}" for state in _COLUMNS)) for stage in stages]
        width = max(len(row[0]) for row in rows)
        return [title.ljust(width) + "".join(cell.rjust(9) for cell in cells) for title, *cells in rows]

    def _listing(self, state: State) -> list[str]:
        jobs = sorted((one for one in self.jobs if one.state == state), key=lambda one: -one.seconds)
        lines = []
        for one in jobs[:_MOST_LISTED]:
            lasted = f", for {_duration(one.seconds)}" * (state != State.FAILED)
            lines.append(f"  {one.job.name}{lasted}{f': {one.detail}' * bool(one.detail)}")
            if state == State.FAILED and (log := self.out / STORE / one.job.log).exists():
                last = log.read_text("utf-8", "replace").strip().splitlines()[-1:]
                lines += [f"    {line}" for line in (*last, log)]
        more = [f"  and {len(jobs) - _MOST_LISTED:,} more"] * (len(jobs) > _MOST_LISTED)
        return [f"{state.capitalize()}:", *lines, *more] if jobs else []


def study_status(out: Path | str) -> StudyStatus:
    """How far the latest `run` or `simulate` in the folder `out` has come."""
    out = Path(out)
    store = out / STORE
    host = holder_of(store) if store.is_dir() else None
    # Until the first job starts, the plan in the store may be an earlier run's.
    if host and not (store / JOURNAL).exists():
        return StudyStatus(out, host, [], None, None)
    (plan, summary), journal, now = latest_run(out), Journal(store), time.time()
    events = journal.read()
    jobs = [_status_of(job, journal.latest.get(str(job.log)), store, now, bool(host)) for job in plan.jobs]
    replicates = None
    if summary:
        replicates = sum(map(len, summary.finished_spans(store))), summary.study.replicates
    left = seconds_left(jobs, events, plan.cores) if host else None
    return StudyStatus(out, host, jobs, replicates, left)


def latest_run(out: Path) -> tuple[Plan, SummaryRecipe | None]:
    """One of `simulate` has no summary."""
    if not (out / STORE / PLAN).is_file():
        raise InputError(f"No study has been run in {out}.")
    try:
        plan = Plan.load(out / STORE)
        last = plan.jobs[-1]
        return plan, SummaryRecipe.read(out / STORE / last.folder) if last.stage == Stage.SUMMARISE else None
    except (ValueError, IndexError, FileNotFoundError):
        raise InputError(
            f"The latest run in {out} was by another version, or has been pruned. Run the study again."
        ) from None


def seconds_left(jobs: Sequence[JobStatus], events: Iterable[Event], cores: int) -> float:
    """The planned costs at the pace of the finished jobs."""
    taken, most_running = _replayed(events)
    # A cluster that keeps jobs queued gives fewer cores than were asked for.
    at_once = most_running if most_running and any(one.state == State.QUEUED for one in jobs) else cores

    def planned(job: Job) -> float:
        return START_SECONDS + job.cost.seconds

    # The pace of the same method if that is known, or else of the same stage.
    measured = defaultdict[object, list[Job]](list)
    for job in (one.job for one in jobs if str(one.job.log) in taken):
        measured[job.folder].append(job)
        measured[job.stage].append(job)
    pace = {
        kind: sum(taken[str(job.log)] for job in done) / sum(map(planned, done))
        for kind, done in measured.items()
    }
    left = defaultdict[Stage, list[float]](list)
    for one in (one for one in jobs if one.state != State.DONE):
        expected = planned(one.job) * pace.get(one.job.folder, pace.get(one.job.stage, 1))
        spent = one.seconds * (one.state == State.RUNNING)
        # One that is overdue is taken to be half way.
        left[one.job.stage].append(expected - spent if spent < expected else spent)
    return sum(max(sum(seconds) / at_once, *seconds) for seconds in left.values())


def _replayed(events: Iterable[Event]) -> tuple[Mapping[str, float], int]:
    """The seconds that each finished job took, by its log, and the most that have run at once."""
    began, taken, running, most = {}, {}, set[str](), 0
    for event in events:
        if event.log not in running and event.state != State.DONE:
            began[event.log] = event.time  # a short job can go from queued to done between two polls
        if event.state == State.DONE and event.log in began:
            taken[event.log] = event.time - began[event.log]
        (running.add if event.state in (State.RUNNING, State.SUBMITTED) else running.discard)(event.log)
        most = max(most, len(running))
    return taken, most


def _status_of(job: Job, event: Event | None, store: Path, now: float, is_live: bool) -> JobStatus:
    if (store / job.output).exists():
        return JobStatus(job, State.DONE)
    if event is None or event.state == State.DONE or not (is_live or event.state == State.FAILED):
        return JobStatus(job, State.WAITING)
    if event.state != State.SUBMITTED:
        return JobStatus(job, event.state, event.detail, now - event.time)
    # This executor does not say when a job starts, but the job then opens its log.
    log = store / job.log
    if log.exists() and log.stat().st_mtime >= event.time:
        return JobStatus(job, State.RUNNING, seconds=now - event.time)
    return JobStatus(job, State.QUEUED, seconds=now - event.time)


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")
