"""Stopping runs on the plain SLURM of start.sh, which has no database and forgets a job at once."""

import signal

import pytest
from live_runs import finish, kill_at_once, managers_of, output_of, processes_in, start_run, wait_until

pytestmark = pytest.mark.slurm


def queue(*options):
    return set(output_of("squeue", "--noheader", "--format=%i", *options).split())


def test_no_job_outlives_its_run_or_meets_the_next(study, ungated, gate, waiting, assert_local_scores):
    # It takes one of the three nodes, so that two fits run and the others are queued.
    sbatch = ["sbatch", "--parsable", "--partition=long", "--mem=10", "--output=/dev/null"]
    other = {output_of(*sbatch, "--wrap=sleep 3000").strip()}

    def start():
        before = waiting()
        launcher = start_run(study, ungated, "--profile", "slurm", GATE=gate)
        wait_until(lambda: len(waiting() - before) == 2, launcher)
        assert [len(queue(f"--states={state}")) for state in ("running", "pending")] == [3, 4]
        return launcher

    launcher = start()
    # All that the default partition allows.
    assert set(output_of("squeue", "--noheader", "--partition=debug", "--format=%l").split()) == {"5:00"}
    launcher.send_signal(signal.SIGINT)
    assert launcher.wait() != 0
    assert queue() == other
    assert not processes_in(ungated)

    start().kill()
    wait_until(lambda: queue() == other and not processes_in(ungated))

    kill_at_once(managers_of(start()))
    left = queue() - other
    assert len(left) == 6
    launcher = start()
    assert not left & queue()
    (gate / "closed").unlink()
    finish(launcher)
    assert_local_scores(ungated)
    assert queue() == other
    output_of("scancel", *other)
