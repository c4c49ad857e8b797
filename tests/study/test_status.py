"""What `breeding-sim status` says, from a store and the journal of its run."""

import shutil
import time
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from study_runs import assert_same_scores, run_jobs, run_stages

from breeding_sim.errors import InputError
from breeding_sim.study.partial_report import report_so_far
from breeding_sim.study.planning.costs import START_SECONDS, Cost
from breeding_sim.study.planning.plan import Job, Plan, Stage
from breeding_sim.study.running.journal import Event, Journal, State, record
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.status import JobStatus, seconds_left, study_status
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.store.layout import HEARTBEAT, JOURNAL, runs_of


@pytest.fixture(scope="module")
def begun(tiny, tmp_path_factory):
    """Of five replicates, the second and the last have no scores."""
    out = tmp_path_factory.mktemp("begun")
    stages = [Stage.FOUNDERS, Stage.SIMULATE, Stage.FIT]
    run_stages(tiny(replicates=5, batch_size=1), out, stages)
    fits = [job for job in Plan.load(out / "store").jobs if job.stage == Stage.FIT]
    for job in (fits[1], fits[4]):
        (out / "store" / job.output).unlink()
    return out, fits[1], fits[4]


def row_of(title, status):
    [row] = [line for line in str(status).splitlines() if line.startswith(title)]
    return list(map(int, row.split()[-5:]))


def test_a_run_is_followed_from_its_start_to_after_its_death(begun):
    out, failed, running = begun
    store = out / "store"
    with holding_store(out):
        assert str(study_status(out)).startswith("Starting on ")
        record(store, str(failed.log), State.FAILED, "SLURM job 7 ran out of memory")
        record(store, str(running.log), State.RUNNING, "SLURM job 8 on node2")
        (store / failed.log).parent.mkdir(parents=True)
        (store / failed.log).write_text("Traceback\nMemoryError\n")
        status, host = study_status(out), (store / HEARTBEAT).read_text()
    assert (status.host, status.replicates, row_of("Fits", status)) == (host, (3, 5), [3, 1, 0, 1, 0])
    assert "A-tree-expert, replicates 2-2: SLURM job 7 ran out of memory\n    MemoryError" in str(status)
    assert "replicates 5-5, for 1 second: SLURM job 8 on node2" in str(status)

    (store / HEARTBEAT).write_text(host)  # as a killed run leaves it
    status = study_status(out)
    assert str(status).startswith("Stopped")
    assert (status.seconds_left, row_of("Fits", status)) == (None, [3, 0, 0, 1, 1])
    (store / HEARTBEAT).write_text("login2")
    assert study_status(out).host == "login2"
    (store / HEARTBEAT).unlink()


def test_a_partial_report_holds_the_finished_replicates_and_says_so(begun, tiny, tmp_path):
    out = shutil.copytree(begun[0], tmp_path / "out")
    for first in out.glob("store/*/fits/phenotype-*/1-1.parquet"):
        first.unlink()
    with holding_store(out):
        before = set((out / "store").rglob("*"))
        page = report_so_far(out).read_text(encoding="utf-8")
        assert set((out / "store").rglob("*")) == before
    assert "A tiny study (partial: 2 of 5 replicates)" in page
    assert "that had finished: 3–4." in page
    assert not (out / "report.html").exists()
    whole = run_jobs(tiny(replicates=5), out).query("replicate in (3, 4)")
    assert_same_scores(load_scores(out / "partial"), whole)


def test_a_folder_without_a_run_is_named(tmp_path):
    for out in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="No study has been run in"):
            study_status(out)
    assert not list(tmp_path.iterdir())


def test_the_time_left_follows_the_pace_of_the_finished_jobs():
    cost = Cost(seconds=100 - START_SECONDS)
    jobs = [
        Job(stage=Stage.FIT, folders=(Path("a"),), part=f"{n}-{n}", output=Path(f"{n}"), cost=cost)
        for n in range(10)
    ]
    # Two at once, and three times as slow as planned.
    history = [(0, 0, "running"), (0, 1, "running"), (300, 0, "done"), (300, 1, "done")]
    history += [(300, 2, "running"), (300, 3, "running")]
    events = [Event(when, str(jobs[n].log), State(state)) for when, n, state in history]
    states = [State.DONE] * 2 + [State.RUNNING] * 2 + [State.WAITING] * 6
    now = [JobStatus(job, state, seconds=50) for job, state in zip(jobs, states, strict=True)]
    assert seconds_left(now, events, cores=2) == pytest.approx(250 + 3 * 300)
    assert seconds_left(now, events, cores=50) == pytest.approx(300)
    now[-1] = JobStatus(jobs[-1], State.QUEUED)
    assert seconds_left(now, events, cores=50) == pytest.approx(250 + 3 * 300)


@given(st.sets(st.integers(1, 30)))
def test_runs_hold_every_number_once_and_never_touch(numbers):
    runs = runs_of(numbers)
    assert [number for run in runs for number in run] == sorted(numbers)
    assert all(first.stop < second.start for first, second in pairwise(runs))


def test_a_journal_is_read_in_whole_lines(tmp_path):
    (tmp_path / "logs").mkdir()
    journal = Journal(tmp_path)
    assert journal.read() == []
    record(tmp_path, "a", State.RUNNING)
    with (tmp_path / JOURNAL).open("a") as file:
        file.write(f'[{time.time()}, "a", "do')
        file.flush()
        assert [event.state for event in journal.read()] == [State.RUNNING]
        file.write('ne", "", false]\n[1, "torn\n')
    assert [event.state for event in journal.read()] == [State.DONE]
