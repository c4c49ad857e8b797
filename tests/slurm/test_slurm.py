"""Studies on a real SLURM, which `make test-slurm` starts with and without an accounting database."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from live_runs import finish, kill_at_once, managers_of, processes_in, start_run, wait_until
from study_runs import repeatable

from breeding_sim.study.score_files import load_scores
from breeding_sim.yaml_files import as_yaml, read_mapping

pytestmark = pytest.mark.slurm
PARTS = Path(__file__).parents[1] / "study"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    assert "PRIVATE_SLURM" in os.environ, "These tests cancel jobs. Run them with tests/slurm/start.sh."
    file = tmp_path_factory.mktemp("study") / "my study.yaml"
    shutil.copy(PARTS / "gated.py", file.parent)
    changes = {
        "methods": ["A-tree-expert", "gated.py:Gated"],
        "scenarios": {"source.stages.crosses": [8, 10]},
    }
    file.write_text(as_yaml(read_mapping(PARTS / "tiny.yaml") | changes))
    return file


@pytest.fixture(scope="module")
def local(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    finish(start_run(study, out, "--cores", "1", GATE=out))
    return out


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "closed").touch()
    yield tmp_path
    (tmp_path / "closed").unlink(missing_ok=True)


def queue(*options):
    return subprocess.check_output(["squeue", "--noheader", "--format=%i", *options], text=True).split()


def request_of(job):
    shown = subprocess.check_output(["scontrol", "show", "job", job], text=True)
    return dict(re.findall(r"(\w+)=(\S*)", shown))


def waiting(gate):
    return sorted(file.name.removeprefix("waiting-") for file in gate.glob("waiting-*"))


def assert_same_scores(out, local):
    scores = repeatable(load_scores(out))
    assert set(scores["status"]) == {"ok"}
    assert len(scores.groupby(["scenario", "method", "replicate"])) == 8
    pd.testing.assert_frame_equal(scores, repeatable(load_scores(local)), check_exact=True)


def test_a_study_with_a_cancelled_job_gets_the_local_scores(study, local, gate):
    out, earlier = gate / "my results", set(queue("--states=all"))
    options = ["--profile", "slurm", "--account", "wheat", "--partition", "short"]
    launcher = start_run(study, out, *options, GATE=gate)
    cancelled = wait_until(lambda: waiting(gate), launcher)[0]
    subprocess.run(["scancel", cancelled], check=True)
    wait_until(lambda: cancelled not in queue(), launcher)
    (gate / "closed").unlink()
    finish(launcher)
    assert_same_scores(out, local)

    requests = [request_of(job) for job in sorted(set(queue("--states=all")) - earlier, key=int)]
    placements = {(one["Account"], one["Partition"], one["NumCPUs"]) for one in requests}
    assert placements == {("wheat", "short", "1")}
    tries = [one for one in requests if one["Comment"] == request_of(cancelled)["Comment"]]
    # Three times 11 minutes would be more than the partition allows.
    assert [(one["JobState"], one["TimeLimit"], one["MinMemoryNode"]) for one in tries] == [
        ("CANCELLED", "00:11:00", "2006M"),
        ("COMPLETED", "00:25:00", "4012M"),
    ]
    assert [one["JobState"] for one in requests].count("COMPLETED") == len(requests) - 1
    (summary,) = [one for one in requests if "summarise" in one["Comment"]]
    assert (summary["TimeLimit"], summary["MinMemoryNode"]) == ("00:12:00", "1901M")


def test_no_job_outlives_its_run_or_meets_the_next(study, local, gate):
    out = shutil.copytree(local, gate / "out")
    for fits in out.glob("store/*/fits/Gated-*"):
        shutil.rmtree(fits)
    # It takes one of the two processors, so that one fit runs and the other is queued.
    sbatch = ["sbatch", "--parsable", "--mem=10", "--output=/dev/null", "--wrap=sleep 3000"]
    other = subprocess.check_output(sbatch, text=True).strip()

    def start():
        before = set(waiting(gate))
        launcher = start_run(study, out, "--profile", "slurm", GATE=gate)
        wait_until(lambda: set(waiting(gate)) - before, launcher)
        assert [len(queue(f"--states={state}")) for state in ("running", "pending")] == [2, 1]
        return launcher

    launcher = start()
    launcher.send_signal(signal.SIGINT)
    assert launcher.wait() != 0
    assert queue() == [other]
    assert not processes_in(out)

    start().kill()
    wait_until(lambda: queue() == [other] and not processes_in(out))

    kill_at_once(managers_of(start()))
    left = set(queue()) - {other}
    assert len(left) == 2
    launcher = start()
    assert {request_of(job)["JobState"] for job in left} == {"CANCELLED"}
    (gate / "closed").unlink()
    finish(launcher)
    assert_same_scores(out, local)
    assert queue() == [other]
    subprocess.run(["scancel", other], check=True)


def test_a_wrong_partition_is_refused_before_anything_is_written(study, tmp_path):
    launcher = start_run(study, tmp_path / "out", "--profile", "slurm", "--partition", "shrot")
    assert "invalid partition specified: shrot" in launcher.communicate()[1]
    assert not (tmp_path / "out").exists()
