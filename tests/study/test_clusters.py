"""Profiles, and Snakemake's side of a cluster. tests/slurm/ has real ones."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from live_runs import CLI
from snakemake.cli import parse_args

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.launcher import run_study, simulate_study
from breeding_sim.study.planning.planner import job_seconds, plan_study
from breeding_sim.study.running import scheduler
from breeding_sim.study.running.profiles import choose_profile
from breeding_sim.study.running.slurm.submission import Submission
from breeding_sim.study.running.snakefile import plan_for_snakefile, rule_resources
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.store.layout import RUN_NAME
from breeding_sim.study.study_files import load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

PROFILES = BUNDLE / "workflow" / "profiles"
# It runs each job at once, but for the first, which it says has run out of time.
STAND_INS = {
    "sbatch": """case "$*" in *--test-only*) exit;; esac
echo "$*" >> "$0.calls"; number=$(wc -l < "$0.calls"); [ $number = 1 ] || sh > /dev/null; echo $number""",
    "squeue": "",
    "sacct": "echo '1|TIMEOUT'",
    "scontrol": "echo PartitionName=long Default=NO MaxTime=00:25:00",
    "sinfo": "echo 64000",
    "sacctmgr": "exit 1",
}


def test_options_that_cannot_work_are_refused_before_anything_is_written(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/opt/venv/bin/python")
    out = tmp_path / "$(date)"
    for options, message in [
        ({"account": "wheat"}, "Add --profile slurm"),
        ({"partition": "short", "profile": "pbs"}, "copy of the profile"),
        ({"profile": "slurm"}, "no sbatch"),
        ({"profile": "slrum"}, "local, lsf, pbs, sge, slurm"),
        ({"profile": "sge"}, r"cannot hold '\$'"),
    ]:
        with pytest.raises(InputError, match=message):
            run_study(tiny(), out, **options)
    monkeypatch.setattr(sys, "executable", "/my venv/bin/python")
    with pytest.raises(InputError, match="no spaces"):
        run_study(tiny(), out, profile="lsf")
    assert not out.exists()


@pytest.mark.parametrize("name", ["slurm", "sge", "pbs", "lsf"])
def test_a_copy_of_a_profile_is_treated_like_the_original(name, tmp_path):
    copy = shutil.copytree(PROFILES / name, tmp_path / "mine")
    profile = choose_profile(str(copy), cores=None, account=None, partition=None)
    assert (profile.on_slurm, profile.queued, profile.cores) == (name == "slurm", True, 50)
    with (copy / "config.yaml").open("a") as file:
        file.write("jobs: 7\n")
    assert choose_profile(str(copy), cores=None, account=None, partition=None).cores == 7


@pytest.mark.parametrize(
    ("name", "program", "words"),
    [
        ("sge", "qsub", "-l h_rt=0:11:0,mem_free=900M job.sh"),
        ("pbs", "qsub", "-l walltime=660 -l select=1:ncpus=1:mem=900mb job.sh"),
        ("lsf", "bsub", "-W 11 -M 900MB -R rusage[mem=900MB] the script"),
    ],
)
def test_a_profiles_command_passes_on_the_request_and_the_exit_status(name, program, words, tmp_path):
    (tmp_path / "job.sh").write_text("the script")
    command = read_mapping(PROFILES / name / "config.yaml")["cluster-sync-submit-cmd"]
    filled = command.format(resources=SimpleNamespace(runtime=11, mem_mb=900))
    stand_in = f'{program}() {{ echo "$@" $(cat); return 3; }}'
    result = subprocess.run(
        f"{stand_in}; {filled} job.sh", shell=True, cwd=tmp_path, input="", capture_output=True, text=True
    )
    assert result.stdout.endswith(f"{words}\n")
    assert result.returncode == 3


def test_jobs_ask_for_more_at_each_retry(tmp_path):
    plan = plan_study(load_study("wheat"), tmp_path, cores=50, seconds=job_seconds(queued=True)).plan
    job = [job for job in plan.jobs if job.stage == "fit"][-1]
    resources = rule_resources(plan, queued=True)
    wildcards = SimpleNamespace(folder=str(job.folder), part=job.part)
    minutes, megabytes = (
        [resources[name](wildcards, n) for n in (1, 2, 4)] for name in ("runtime", "mem_mb")
    )
    assert 5 * job.cost.seconds < 60 * minutes[0]
    assert minutes[1:] == [3 * minutes[0], 27 * minutes[0]]
    assert megabytes[1:] == [2 * megabytes[0], 8 * megabytes[0]]


def test_snakemake_drives_the_queue_with_a_profile_written_for_its_own_plugin(tiny, tmp_path, monkeypatch):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    changes = {
        "slurm-qos": "study",
        "slurm-array-jobs": "all",
        "seconds-between-status-checks": 1,
        "default-resources": {"slurm_partition": "long"},
        "set-resources": {"simulate": {"mem_mb": 16000}},
    }
    (tmp_path / "config.yaml").write_text(as_yaml(read_mapping(PROFILES / "slurm/config.yaml") | changes))
    out = tmp_path / "Ada's $HOME 100%j"
    years = simulate_study(tiny(), out, profile=str(tmp_path), cores=1, progress=False)
    assert len(pd.read_csv(years)) == 6

    calls = (tmp_path / "sbatch.calls").read_text().splitlines()
    assert all(call.endswith("--partition=long --qos=study") for call in calls)
    asked = [[word for word in call.split() if word.startswith(("--time", "--mem"))] for call in calls]
    assert len(asked) == 4
    assert asked[1] == ["--time=25", "--mem=3000"]  # the retry, for which 33 minutes would be too many
    assert (asked[0], asked[2]) == (["--time=11", "--mem=1500"], ["--time=11", "--mem=16000"])


def test_jobs_that_may_be_queued_hold_their_store_but_not_a_copy_of_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with holding_store(out := tmp_path / "out"):
        Submission(store=out.resolve() / "store", prefix="run").save()
    with holding_store(shutil.copytree(out, tmp_path / "copy")):
        pass
    with pytest.raises(InputError, match="no squeue here"), holding_store(out):
        pass


def test_a_job_that_starts_after_its_run_has_ended_does_nothing(tiny, tmp_path, monkeypatch):
    plan = plan_study(tiny(), tmp_path, cores=1).plan
    plan.save(tmp_path / "store")
    monkeypatch.chdir(tmp_path / "store")
    (tmp_path / "store" / RUN_NAME).write_text("new")

    def plan_of_job(run):
        return plan_for_snakefile({"planned": True, "run": run}, is_main_process=False, dry_run=False)

    assert plan_of_job("new").outputs() == plan.outputs()
    with pytest.raises(InputError, match="has ended"):
        plan_of_job("old")


def test_snakemakes_default_rate_limit_is_lifted_and_a_users_is_kept():
    def limit(*arguments):
        parser, options = parse_args(["--cores", "1", *arguments])
        assert options.max_jobs_per_timespan is not None
        scheduler._lift_default_rate_limit(options, parser)
        return options.max_jobs_per_timespan

    assert limit() is None
    kept = limit("--max-jobs-per-timespan", "5/1m")
    assert (kept.max_jobs, kept.timespan) == (5, 60)


@pytest.mark.parametrize("command", ["run quick", "status results"])
def test_windows_is_pointed_to_wsl(command, tmp_path):
    *python, code = CLI
    without_unix = (
        f"import signal, sys; del signal.SIGHUP; sys.modules.update(fcntl=None, resource=None); {code}"
    )
    result = subprocess.run([*python, without_unix, *command.split()], cwd=tmp_path, capture_output=True)
    assert result.stderr.startswith(b"Error: Studies need Linux")
    assert b"WSL" in result.stderr
    assert not list(tmp_path.iterdir())
