"""Running a study's jobs through Snakemake."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rich.console import Console

from breeding_sim.bundle import BUNDLE
from breeding_sim.data.wording import listed
from breeding_sim.errors import NO_SPACE
from breeding_sim.files import write_text
from breeding_sim.study.planning.plan import Plan, Stage
from breeding_sim.study.planning.planner import Work, job_seconds, plan_simulation, plan_study
from breeding_sim.study.running.before_jobs import get_ready, writable_caches
from breeding_sim.study.running.failures import RESUMES, disk_full, failure
from breeding_sim.study.running.profiles import Profile, check_quotable, choose_profile
from breeding_sim.study.running.progress import watch
from breeding_sim.study.running.slurm.submission import cancel_jobs, check_cluster, for_snakemake, unused_keys
from breeding_sim.study.running.supervisor import kill_session
from breeding_sim.study.sources.base import Exports
from breeding_sim.study.spec.study import Study
from breeding_sim.study.store.holding import clear_partial_files, holding_store
from breeding_sim.study.store.layout import LOGS, REPORT, RUN_NAME, STORE, YEARS_TABLE
from breeding_sim.study.study_files import load_study
from breeding_sim.yaml_files import as_yaml

_LATENCY_SECONDS = 120  # before a shared file system shows what another machine wrote


def run_study(
    study: Study | Path | str,
    out: Path | str,
    *,
    cores: int | None = None,
    profile: str = "local",
    account: str | None = None,
    partition: str | None = None,
    progress: bool = True,
) -> Path:
    """Run what is left of a study, and return the path of its report.

    Args:
        study: A study, a bundled one's name, or a YAML file.
        out: The folder for the results.
        cores: The jobs to run at once. By default all cores, or 50 on a cluster.
        profile: Where jobs run: `local`, `slurm`, `sge`, `pbs`, `lsf`, or the path of a Snakemake profile.
        account: On SLURM, the account to charge.
        partition: On SLURM, the partition for the jobs.
        progress: Show the progress, and count any failed fits, on standard error.
    """
    chosen = choose_profile(profile, cores=cores, account=account, partition=partition)
    report = _launch(partial(plan_study, _loaded(study)), Path(out) / REPORT, chosen, progress)
    if progress:
        from breeding_sim.study.score_files import failed_fits  # it brings pandas

        for line in failed_fits(Path(out)):
            print(line, file=sys.stderr)
    return report


def simulate_study(
    study: Study | Path | str,
    out: Path | str,
    *,
    with_trials: bool = False,
    with_records: bool = False,
    cores: int | None = None,
    profile: str = "local",
    account: str | None = None,
    partition: str | None = None,
    progress: bool = True,
) -> Path:
    """Simulate a study's programmes without fitting anything, and return the path of `years.csv`.

    `study`, `out`, `cores`, `profile`, `account`, `partition` and `progress` are as for `run_study`.

    Args:
        with_trials: Also write each analysed trial as PLINK files, with its phenotypes and truth.
        with_records: Also write each programme's pedigree and all its records.
    """
    chosen = choose_profile(profile, cores=cores, account=account, partition=partition)
    exports = Exports(trials=with_trials, records=with_records)
    make_work = partial(plan_simulation, _loaded(study), exports=exports)
    return _launch(make_work, Path(out) / YEARS_TABLE, chosen, progress)


def _loaded(study: Study | Path | str) -> Study:
    return study if isinstance(study, Study) else load_study(study)


def _launch(make_work: Callable[..., Work], result: Path, profile: Profile, progress: bool) -> Path:
    out, console = result.parent, Console(stderr=True, quiet=not progress)
    store, run, submission = out / STORE, f"breeding-sim-{uuid.uuid4().hex[:8]}", None
    if profile.on_slurm:
        submission = check_cluster(store, profile, run, Stage)
        if unused := unused_keys(profile):
            console.print(f"The profile's {listed(unused)} will have no effect.", markup=False)
    elif profile.queued:
        check_quotable(out)
    seconds = job_seconds(queued=profile.queued, most_minutes=submission.most_minutes if submission else None)
    try:
        with holding_store(out) as lock, writable_caches(store):
            work = make_work(out, cores=profile.cores, seconds=seconds)
            if not work.plan.jobs:
                return result
            with console.status("Compiling, if this is the first run"):
                get_ready(work)
            if profile.queued:
                write_text(store / RUN_NAME, run)
            if submission:
                submission.save()
                profile = replace(profile, path=store.resolve() / LOGS / "profile.yaml")
                write_text(profile.path, as_yaml(for_snakemake(profile)))
            _run_snakemake(work.plan, _snakemake_options(profile, run), lock, console)
    except OSError as error:
        if error.errno in NO_SPACE:
            raise disk_full(out) from None
        raise
    # Snakemake has waited only for the receipt in the store.
    deadline = time.monotonic() + _LATENCY_SECONDS
    while profile.queued and not result.exists() and time.monotonic() < deadline:
        time.sleep(1)
    return result


def _snakemake_options(profile: Profile, run: str) -> list[str]:
    options = [
        *("--snakefile", str(BUNDLE / "Snakefile"), "--profile", str(profile.path)),
        # We hold the lock, and a file under its final name is complete.
        *("--nolock", "--rerun-incomplete", "--drop-metadata", "--scheduler", "greedy"),
        *("--cores", str(profile.cores), "--config", "planned=True"),
    ]
    return [*options, f"run={run}", "--jobs", str(profile.cores)] if profile.queued else options


def _run_snakemake(plan: Plan, options: list[str], lock: BinaryIO, console: Console) -> None:
    store = plan.out / STORE
    log = store / LOGS / "snakemake.log"
    their_end, our_end = os.pipe()
    command = [
        *(sys.executable, "-P", "-m", "breeding_sim.study.running.supervisor", str(their_end)),
        *(sys.executable, "-P", "-m", "breeding_sim.study.running.scheduler"),
        *options,
    ]
    with os.fdopen(our_end, "wb") as lifeline:
        with os.fdopen(their_end, "rb"), log.open("wb") as output:
            # Every job inherits the lock as its input, so the store stays locked while any of them lives.
            supervisor = subprocess.Popen(
                command,
                cwd=store,
                stdin=lock,
                stdout=output,
                stderr=output,
                pass_fds=[their_end],
                start_new_session=True,
            )
        try:
            watch(plan, supervisor, console)
        except KeyboardInterrupt:
            console.print(f"Stopping. {RESUMES}")
            raise
        finally:
            lifeline.close()
            _wait_for_jobs_to_stop(supervisor, store)
    if not all((store / job.output).exists() for job in plan.jobs):
        raise failure(plan, log)
    clear_partial_files(plan.out)  # of jobs that were cancelled and retried


def _wait_for_jobs_to_stop(supervisor: subprocess.Popen, store: Path) -> None:
    try:
        supervisor.wait()
    finally:
        # It has done this itself, unless it was killed or a second Ctrl-C cuts the wait short.
        kill_session(supervisor.pid)
        supervisor.wait()
        cancel_jobs(store)
