"""Running a study's jobs through Snakemake."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rich.console import Console

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.plan import Plan, Stage
from breeding_sim.study.planner import Work, plan_simulation, plan_study
from breeding_sim.study.progress import watch
from breeding_sim.study.recipes import FitRecipe, MetricRecipe, SourceRecipe
from breeding_sim.study.scheduler import GRACE_SECONDS
from breeding_sim.study.spec import Study
from breeding_sim.study.store import LOGS, STORE, holding_store

_PROFILES = BUNDLE / "workflow" / "profiles"
_LOG_LINES_SHOWN = 15
_RESUMES = "Finished jobs are kept, and the same command resumes."


class StudyFailed(InputError):
    """A job failed. The finished ones are kept."""


def run_study(
    study: Study, out: Path | str, *, cores: int | None = None, profile: str = "local", progress: bool = True
) -> Path:
    """Run what is left of a study in the folder `out`, and return the path of its report."""
    _launch(partial(plan_study, study), Path(out), cores, profile, progress)
    return Path(out) / "report.html"


def simulate_study(
    study: Study,
    out: Path | str,
    *,
    with_trials: bool = False,
    cores: int | None = None,
    profile: str = "local",
    progress: bool = True,
) -> Path:
    """Simulate a study's programmes without fitting anything, and return the path of `years.csv`."""
    _launch(partial(plan_simulation, study, with_trials=with_trials), Path(out), cores, profile, progress)
    return Path(out) / "years.csv"


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def find_profile(profile: str) -> Path:
    """A bundled Snakemake profile by its name, or the user's by its path."""
    bundled = {folder.name: folder for folder in sorted(_PROFILES.iterdir())}
    found = bundled.get(profile, Path(profile))
    if not found.exists():
        raise InputError(f"{profile} is neither a path nor a bundled profile ({', '.join(bundled)}).")
    return found.resolve()


def get_ready(work: Work) -> None:
    """Compile once what parallel jobs would each compile, and freeze the settings that they read."""
    # Imported here, because planning alone must stay quick.
    fitted = [method for recipe in work.recipes if isinstance(recipe, FitRecipe) for method in recipe.methods]
    sources = [recipe.source for recipe in work.recipes if isinstance(recipe, SourceRecipe)]
    if methods := [*fitted, *(choice.method for source in sources for choice in source.selection.values())]:
        from breeding_sim.engines.estimators import prepare

        prepare(methods)
    # A misspelt name should show now, and not after hours of other work.
    functions = [recipe.function for recipe in work.recipes if isinstance(recipe, MetricRecipe)]
    for reference in {*functions, *(source.programme for source in sources if source.programme)}:
        reference.load()
    if any(job.stage == Stage.SIMULATE for job in work.plan.jobs):
        from breeding_sim.simulate.warm_up import warm_up

        warm_up()
    work.save()


def _launch(
    make_work: Callable[..., Work], out: Path, cores: int | None, profile: str, progress: bool
) -> None:
    profile_path = find_profile(profile)
    cores = available_cores() if cores is None else cores
    if cores < 1:
        raise InputError("A study needs at least one core.")
    with holding_store(out):
        work = make_work(out, cores=cores)
        if work.plan.jobs:
            console = Console(stderr=True, quiet=not progress)
            with console.status("Compiling, if this is the first run"):
                get_ready(work)
            _run_snakemake(work.plan, ["--cores", str(cores), "--profile", str(profile_path)], console)


def _run_snakemake(plan: Plan, options: list[str], console: Console) -> None:
    store = plan.out / STORE
    log = store / LOGS / "snakemake.log"
    command = [
        *(sys.executable, "-P", "-m", "breeding_sim.study.scheduler"),
        *("--snakefile", str(BUNDLE / "Snakefile"), "--config", "planned=True"),
        # We hold the lock, and a file under its final name is complete.
        *("--nolock", "--rerun-incomplete", "--drop-metadata", "--scheduler", "greedy"),
        *options,
    ]
    with log.open("wb") as output:
        scheduler = subprocess.Popen(
            command, cwd=store, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
        )
    try:
        watch(plan, scheduler, log, console)
    except KeyboardInterrupt:
        console.print(f"Stopping. {_RESUMES}")
        raise
    finally:
        _stop(scheduler)
    if not all((store / job.output).exists() for job in plan.jobs):
        raise StudyFailed(_failure(plan, log))


def _stop(scheduler: subprocess.Popen) -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            scheduler.communicate(timeout=GRACE_SECONDS)  # closes its input, which interrupts it
    finally:
        with suppress(ProcessLookupError):
            os.killpg(scheduler.pid, signal.SIGKILL)
        scheduler.wait()


def _failure(plan: Plan, snakemake_log: Path) -> str:
    store = plan.out / STORE
    logs = (store / job.log for job in plan.jobs if not (store / job.output).exists())
    log = next((log for log in logs if log.exists() and log.stat().st_size), snakemake_log)
    ending = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
    return "\n".join(
        [
            f"The run stopped. The end of {log}:",
            *(f"  {line}" for line in ending),
            _RESUMES,
        ]
    )
