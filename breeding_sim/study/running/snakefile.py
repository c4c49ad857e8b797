"""What the Snakefile takes from the package: the plan, and what each job asks of a cluster."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from breeding_sim.errors import InputError
from breeding_sim.settings import Settings
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.plan import Plan
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.running.before_jobs import get_ready, writable_caches
from breeding_sim.study.running.journal import Recorder, State
from breeding_sim.study.running.profiles import available_cores
from breeding_sim.study.running.slurm.submission import Submission
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.store.layout import RUN_NAME, STORE
from breeding_sim.study.study_files import default_out, load_study

_held_until_exit = ExitStack()
# A node can be slower than the one that measured a cost, and a guess can be far off.
_TIME_MARGINS = {"measured": 3, "rule": 5, "guess": 10}
_MEMORY_MARGINS = {"measured": 1.5, "rule": 2, "guess": 3}
_START_MINUTES = 10  # to import from a shared disk, and to compile for another kind of processor
_START_MEGABYTES = 500


class _Config(Settings):
    """What `snakemake --config` takes."""

    study: str = "quick"
    out: Path | None = None
    replicates: int | None = None
    seed: int | None = None
    planned: bool = False  # by the launcher, which starts Snakemake in the store
    run: str | None = None  # its name, if it is on a cluster


def plan_for_snakefile(config: Mapping[str, Any], *, is_main_process: bool, dry_run: bool) -> Plan:
    options = _Config.parse(config, origin="--config")
    # In a job, before Snakemake touches its output.
    if options.run and not (Path(RUN_NAME).exists() and Path(RUN_NAME).read_text("utf-8") == options.run):
        raise InputError("The run that submitted this job has ended.")
    if options.planned:
        return Plan.load(Path())
    out = options.out or default_out(options.study)
    # On a cluster, each job reads the Snakefile again.
    if not is_main_process:
        return Plan.load(out / STORE)
    study = load_study(options.study, replicates=options.replicates, seed=options.seed)
    if dry_run:
        return plan_study(study, out, cores=available_cores()).plan
    _held_until_exit.enter_context(holding_store(out))
    _held_until_exit.enter_context(writable_caches(out / STORE))
    work = plan_study(study, out, cores=available_cores())
    if work.plan.jobs:  # or else the latest run's plan stays, for `status`
        get_ready(work)
    return work.plan


def recorder(plan: Plan, *, queued: bool) -> Recorder:
    """What keeps the run's journal, as a handler of Snakemake's log."""
    store = plan.out / STORE
    once_submitted = State.QUEUED if Submission.in_store(store) else State.SUBMITTED
    return Recorder(store, once_submitted if queued else State.RUNNING)


def _minutes(cost: Cost, attempt: int) -> int:
    """Three times as many at each retry."""
    return math.ceil(_START_MINUTES + _TIME_MARGINS[cost.basis] * cost.seconds / 60) * 3 ** (attempt - 1)


def _megabytes(cost: Cost, attempt: int) -> int:
    """Twice as many at each retry."""
    return math.ceil(_START_MEGABYTES + _MEMORY_MARGINS[cost.basis] * cost.megabytes) * 2 ** (attempt - 1)


def rule_resources(plan: Plan, *, queued: bool) -> dict[str, Any]:
    """The `resources` of every rule. Only a cluster needs any, and they slow Snakemake's choice of a job."""
    if not queued:
        return {}

    def resource(amount: Callable[[Cost, int], int]) -> Callable[..., int]:
        return lambda wildcards, attempt: amount(plan.job_of(wildcards).cost, attempt)

    submission = Submission.in_store(plan.out / STORE)
    placing = submission.resources if submission else {}
    return {"runtime": resource(_minutes), "mem_mb": resource(_megabytes)} | placing
