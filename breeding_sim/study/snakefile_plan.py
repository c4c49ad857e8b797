"""The plan that the Snakefile runs, whether the launcher or the user started Snakemake."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from breeding_sim.settings import Settings
from breeding_sim.study.caches import writable_caches
from breeding_sim.study.launcher import get_ready
from breeding_sim.study.plan import Plan
from breeding_sim.study.planner import plan_study
from breeding_sim.study.profiles import available_cores
from breeding_sim.study.slurm import check_still_wanted
from breeding_sim.study.store import STORE, holding_store
from breeding_sim.study.study_files import default_out, load_study

_held_until_exit = ExitStack()


class _Config(Settings):
    """What `snakemake --config` takes."""

    study: str = "quick"
    out: Path | None = None
    replicates: int | None = None
    seed: int | None = None
    planned: bool = False  # by the launcher, which starts Snakemake in the store
    submission: str | None = None  # the prefix of its jobs on SLURM


def plan_for_snakefile(config: Mapping[str, Any], *, is_main_process: bool, dry_run: bool) -> Plan:
    options = _Config.parse(config, origin="--config")
    if options.submission:
        check_still_wanted(Path(), options.submission)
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
    get_ready(work)
    return work.plan
