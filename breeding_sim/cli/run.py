"""`breeding-sim run`."""

from typing import Annotated

import typer

from breeding_sim.cli.study_options import Cores, Out, Profile, Replicates, Seed, StudyName


def run(
    study: StudyName,
    out: Out = None,
    replicates: Replicates = None,
    seed: Seed = None,
    cores: Cores = None,
    profile: Profile = "local",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run and what it would cost, and write nothing.")
    ] = False,
) -> None:
    """Run a study, and print the path of its report.

    Finished work in DIR is reused, so the same command resumes an interrupted study, and more replicates or
    a new method run only what is new.
    """
    from breeding_sim.study.dry_run import describe
    from breeding_sim.study.launcher import available_cores, find_profile, run_study
    from breeding_sim.study.planner import plan_study
    from breeding_sim.study.study_files import default_out, load_study

    loaded = load_study(study, replicates=replicates, seed=seed)
    out = out or default_out(study)
    if dry_run:
        find_profile(profile)
        print(describe(plan_study(loaded, out, cores=cores or available_cores()).plan))
    else:
        print(run_study(loaded, out, cores=cores, profile=profile).resolve())
