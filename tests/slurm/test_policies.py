"""A study on the SLURM of `start.sh --policies`, where all that can befall a job does."""

import csv
import os
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from live_runs import CLI, finish, output_of, start_run, wait_until

from breeding_sim.bundle import BUNDLE
from breeding_sim.yaml_files import as_yaml, read_mapping

pytestmark = pytest.mark.slurm
COLUMNS = "JobID,JobName,State,Account,Partition,QOS,Timelimit,ReqMem,NodeList"


def history():
    rows = csv.DictReader(output_of("sacct", "-PX", f"--format={COLUMNS}").splitlines(), delimiter="|")
    return {row["JobID"]: row | {"State": row["State"].split()[0]} for row in rows}


def test_a_missing_qos_or_a_wrong_partition_is_refused_before_anything_is_written(study, tmp_path):
    for options, message in [
        (["--account", "wheat"], "Invalid qos"),
        (["--partition", "shrot"], "invalid partition specified: shrot"),
    ]:
        launcher = start_run(study, tmp_path / "out", "--profile", "slurm", *options)
        assert message in launcher.communicate()[1]
        assert not (tmp_path / "out").exists()


def test_a_study_survives_with_the_local_scores(study, gate, waiting, assert_local_scores):
    out, seen = gate / "Ada's 100%j $results", set()
    changes = {
        "slurm-qos": "study",
        "slurm-array-jobs": "all",
        "default-resources": {"slurm_partition": "long"},
        "seconds-between-status-checks": 3,
    }
    profile = read_mapping(BUNDLE / "workflow/profiles/slurm/config.yaml") | changes
    (gate / "config.yaml").write_text(as_yaml(profile))
    launcher = start_run(
        study, out, "--profile", gate, "--account", "wheat", "--cores", "6", GATE=gate, SLURM_CLUSTERS="test"
    )

    def next_job():
        """One at the gate, with its node."""
        job = min(wait_until(lambda: waiting() - seen, launcher))
        seen.add(job)
        return job, output_of("squeue", "--noheader", "--format=%N", f"--jobs={job}").strip()

    preempted, node = next_job()
    urgent = ["--account=wheat", "--qos=urgent", f"--nodelist={node}", "--output=/dev/null", "--wrap=true"]
    output_of("sbatch", *urgent)
    greedy, _ = next_job()
    (gate / f"grow-{greedy}").touch()
    cancelled, _ = next_job()
    output_of("scancel", cancelled)
    slow, _ = next_job()
    output_of("scontrol", "update", f"job={slow}", "TimeLimit=1")
    lost, node = next_job()
    for process in output_of("ip", "netns", "pids", node).split():
        with suppress(ProcessLookupError):
            os.kill(int(process), signal.SIGKILL)

    status = output_of(*CLI, "status", out)
    assert "Running on login" in status
    assert f"SLURM job {slow} on node" in status
    wait_until(lambda: not seen & set(output_of("squeue", "--noheader", "--format=%i").split()), launcher)
    (gate / "closed").unlink()
    messages = finish(launcher)
    assert_local_scores(out)
    assert not output_of("squeue", "--noheader")

    jobs = {job: row for job, row in history().items() if row["JobName"].startswith("breeding-sim-")}
    print(status, messages, Counter(row["State"] for row in jobs.values()), sep="\n")
    assert {(row["Account"], row["Partition"], row["QOS"]) for row in jobs.values()} == {
        ("wheat", "long", "study")
    }
    assert {row["NodeList"] for row in jobs.values()} == {"node1", "node2", "node3"}
    endings = {preempted: "PREEMPTED", cancelled: "CANCELLED", slow: "TIMEOUT", lost: "NODE_FAIL"}
    assert {job: jobs[job]["State"] for job in endings} == endings
    assert (
        f"StepId={greedy}.batch exceeded memory limit"
        in Path("/run/logs", jobs[greedy]["NodeList"]).read_text()
    )
    assert {job for job, row in jobs.items() if row["State"] != "COMPLETED"} == seen
    # Three times 11 minutes would be more than the QoS allows.
    assert {row["Timelimit"] for job, row in jobs.items() if job != slow} >= {"00:11:00", "00:25:00"}
    for told in ("Waiting for room", f"{preempted} was preempted", f"{slow} ran out of time", f"{lost} lost"):
        assert told in messages
