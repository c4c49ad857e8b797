"""Holding a store: the lock, the clearing up, and a full disk."""

import errno
import fcntl
import os
import socket
import time

import pytest

from breeding_sim.errors import InputError
from breeding_sim.study import launcher
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.running.failures import StudyFailed, failure
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.store.layout import HEARTBEAT

KEY = "source-0123456789ab"


@pytest.fixture
def store(tmp_path):
    with holding_store(tmp_path):
        return tmp_path / "store"


def hold(store):
    with holding_store(store.parent):
        assert (store / HEARTBEAT).read_text() == socket.gethostname()
    assert not (store / HEARTBEAT).exists()


def test_only_our_own_leftovers_are_cleared(store):
    ours = [
        f"store/{KEY}/trials/.partial-0123456789ab.parquet",
        f"store/logs/{KEY}/1-20.log",
        ".breeding-sim/.partial-x0y1z2_3/report.html",
        ".breeding-sim/.partial-0123456789ab.json",
    ]
    theirs = [
        "store/.partial-notes.txt",
        "store/.partial-results/a.csv",
        f"store/logs/{KEY}/mine.log",
        f"store/{KEY}/notes.txt",
        ".partial-0123456789ab.csv",
    ]
    for name in ours + theirs:
        (store.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (store.parent / name).touch()
    hold(store)
    assert [name for name in ours + theirs if (store.parent / name).exists()] == theirs


def test_a_run_on_another_machine_is_seen_though_its_lock_is_not(store):
    (store / HEARTBEAT).write_text("login2")
    with pytest.raises(InputError, match=r"Another run .* from login2"):
        hold(store)
    os.utime(store / HEARTBEAT, (time.time() - 61,) * 2)
    hold(store)


def test_a_file_system_without_locks_still_has_one_run_at_a_time(store, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with holding_store(store.parent), pytest.raises(InputError, match="Another run"):
        hold(store)
    hold(store)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_is_named_whether_the_launcher_or_a_job_meets_it(code, store, tiny, monkeypatch):
    def full(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(launcher, "get_ready", full)
    with pytest.raises(StudyFailed, match="is full"):
        launcher.run_study(tiny(), store.parent, progress=False)

    log = store / "logs" / "snakemake.log"
    log.write_text(f"Traceback (most recent call last):\nOSError: {os.strerror(code)}")
    message = str(failure(plan_study(tiny(), store.parent, cores=1).plan, log))
    assert "is full" in message
    assert "Traceback" not in message
