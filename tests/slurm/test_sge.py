"""Snakemake's own executor, on the Grid Engine of start_sge.sh."""

import signal

import pytest
from live_runs import CLI, finish, output_of, start_run, wait_until

pytestmark = pytest.mark.slurm


def test_an_interrupted_study_with_a_deleted_job_gets_the_local_scores(
    study, ungated, gate, waiting, assert_local_scores
):
    def start():
        before = waiting()
        launcher = start_run(study, ungated, "--profile", "sge", "--cores", "3", GATE=gate)
        wait_until(lambda: len(waiting() - before) == 2, launcher)
        return launcher, waiting() - before

    launcher, _ = start()
    status = output_of(*CLI, "status", ungated)
    assert ["Fits", "0", "2", "1", "0", "3"] in map(str.split, status.splitlines())
    launcher.send_signal(signal.SIGINT)
    assert launcher.wait() != 0
    wait_until(lambda: not output_of("qstat"))

    launcher, running = start()
    output_of("qdel", deleted := min(running))
    wait_until(lambda: deleted not in [line.split()[0] for line in output_of("qstat").splitlines()], launcher)
    (gate / "closed").unlink()
    finish(launcher)
    assert_local_scores(ungated)
