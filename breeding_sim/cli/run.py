"""`breeding-sim run`."""

from typing import Annotated

import typer

from breeding_sim.cli.study_options import (
    Account,
    Cores,
    Out,
    Partition,
    Profile,
    Replicates,
    Seed,
    StudyName,
)


def run(
    study: StudyName,
    out: Out = None,
    replicates: Replicates = None,
    seed: Seed = None,
    cores: Cores = None,
    profile: Profile = "local",
    account: Account = None,
    partition: Partition = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run and what it would cost, and write nothing.")
    ] = False,
) -> None:
    """Run a study, and print the path of its report.

    Finished work in DIR is reused, so the same command resumes an interrupted study, and more replicates or
    a new method run only what is new.
    """
    from breeding_sim.study.launcher import run_study
    from breeding_sim.study.planning.plan import describe
    from breeding_sim.study.planning.planner import job_seconds, plan_study
    from breeding_sim.study.running.profiles import choose_profile
    from breeding_sim.study.study_files import default_out, load_study

    loaded = load_study(study, replicates=replicates, seed=seed)
    out = out or default_out(study)
    if dry_run:
        chosen = choose_profile(profile, cores=cores, account=account, partition=partition)
        seconds = job_seconds(queued=chosen.queued)
        print(describe(plan_study(loaded, out, cores=chosen.cores, seconds=seconds).plan))
    else:
        report = run_study(loaded, out, cores=cores, profile=profile, account=account, partition=partition)
        print(report.resolve())
