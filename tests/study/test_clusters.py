"""What can be tested of SLURM without one. tests/slurm/ has the rest."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest
from snakemake.cli import parse_args

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.launcher import run_study
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.running import scheduler, slurm
from breeding_sim.study.running.profiles import choose_profile
from breeding_sim.study.running.snakefile import plan_for_snakefile, rule_resources
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.study_files import load_study


@pytest.fixture
def answers(monkeypatch):
    """What each of SLURM's commands prints."""
    answers = {
        "sbatch": "",
        "scontrol": "AccountingStorageType   = accounting_storage/none\nMinJobAge               = 300 sec\n",
        "sinfo": "main* 2-12:00:00 64000\nmain* 2-12:00:00 8000\nshort 30:00 4000\nlong infinite 9000\n",
    }
    monkeypatch.setattr(slurm, "_ask", lambda command, *_: answers[command])
    monkeypatch.setattr(shutil, "which", lambda command: command in answers)
    monkeypatch.setattr(slurm.sys, "executable", "/opt/venv/bin/python")
    monkeypatch.delenv("SBATCH_PARTITION", raising=False)
    return answers


def test_options_that_cannot_work_are_refused_before_anything_is_written(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for options, message in [
        ({"account": "wheat"}, "Add --profile slurm"),
        ({"partition": "short"}, "Add --profile slurm"),
        ({"profile": "slurm"}, "no sbatch"),
        ({"profile": "slrum"}, "local, slurm"),
    ]:
        with pytest.raises(InputError, match=message):
            run_study(tiny(), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_copy_of_the_profile_is_treated_like_the_original(tmp_path):
    copy = shutil.copytree(BUNDLE / "workflow" / "profiles" / "slurm", tmp_path / "mine")
    profile = choose_profile(str(copy), cores=None, account="wheat", partition=None)
    assert (profile.on_slurm, profile.cores) == (True, 50)


@pytest.mark.parametrize(
    ("partition", "limits"),
    [(None, (3600, 57600)), ("short", (30, 3600)), ("long", (None, 8100)), ("long,short", (30, 3600))],
)
def test_the_limits_of_a_partition(partition, limits, answers, tmp_path):
    submission = slurm.check_cluster(tmp_path / "my results" / "store", None, partition)
    assert (submission.most_minutes, submission.most_megabytes) == limits
    assert not submission.has_accounting


def test_what_the_plugin_would_mishandle_is_refused(answers, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"cannot hold '\$'"):
        slurm.check_cluster(tmp_path / "$(date)" / "store", None, None)
    answers["scontrol"] = answers["scontrol"].replace("300", "20")
    with pytest.raises(InputError, match="MinJobAge=20"):
        slurm.check_cluster(tmp_path / "store", None, None)
    monkeypatch.setattr(slurm.sys, "executable", "/my venv/bin/python")
    with pytest.raises(InputError, match="no spaces"):
        slurm.check_cluster(tmp_path / "store", None, None)


def test_jobs_ask_for_more_at_each_retry(answers, tmp_path):
    plan = plan_study(load_study("wheat"), tmp_path, cores=50, queued=True).plan
    batches = [job for job in plan.jobs if job.stage in ("simulate", "fit")]
    resources = rule_resources(plan, slurm.check_cluster(tmp_path / "store", "wheat", "long"))
    assert (resources["slurm_account"], resources["slurm_partition"]) == ("wheat", "long")
    job = batches[-1]
    wildcards = SimpleNamespace(folder=str(job.folder), part=job.part)
    minutes, megabytes = (
        [resources[name](wildcards, n) for n in (1, 2, 4)] for name in ("runtime", "mem_mb")
    )
    assert 5 * job.cost.seconds < 60 * minutes[0]
    assert minutes[1:] == [3 * minutes[0], 27 * minutes[0]]
    assert megabytes[1:] == [2 * megabytes[0], 8100]


def test_jobs_that_may_be_queued_hold_their_store_but_not_a_copy_of_it(answers, tmp_path):
    with holding_store(out := tmp_path / "out"):
        slurm.check_cluster(out / "store", None, None).save()
    with holding_store(shutil.copytree(out, tmp_path / "copy")):
        pass
    with pytest.raises(InputError, match="no squeue here"), holding_store(out):
        pass


def test_a_job_that_starts_after_its_run_has_ended_does_nothing(answers, tiny, tmp_path, monkeypatch):
    store = tmp_path / "store"
    old, new = (slurm.check_cluster(store, None, None) for _ in range(2))
    plan = plan_study(tiny(), tmp_path, cores=1).plan
    plan.save(store)
    new.save()
    monkeypatch.chdir(store)

    def plan_of_job(submission):
        config = {"planned": True, "submission": submission.prefix}
        return plan_for_snakefile(config, is_main_process=False, dry_run=False)

    assert plan_of_job(new) == plan
    with pytest.raises(InputError, match="has ended"):
        plan_of_job(old)


def test_snakemakes_default_rate_limit_is_lifted_and_a_users_is_kept():
    def limit(*arguments):
        parser, options = parse_args(["--cores", "1", *arguments])
        assert options.max_jobs_per_timespan is not None
        scheduler._lift_default_rate_limit(options, parser)
        return options.max_jobs_per_timespan

    assert limit() is None
    kept = limit("--max-jobs-per-timespan", "5/1m")
    assert (kept.max_jobs, kept.timespan) == (5, 60)


def test_a_job_that_someone_cancelled_counts_as_cancelled(monkeypatch):
    async def sacct(*_):
        return {"7": "CANCELLED by 1000", "8": "RUNNING"}, 0.1

    monkeypatch.setattr(scheduler.slurm_plugin, "query_job_status", sacct)
    scheduler._recognise_cancelled_jobs()
    states, _ = asyncio.run(scheduler.slurm_plugin.query_job_status("sacct", None))
    assert states == {"7": "CANCELLED", "8": "RUNNING"}
