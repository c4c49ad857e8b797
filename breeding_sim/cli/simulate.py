"""`breeding-sim simulate`."""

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


def simulate(
    study: StudyName,
    out: Out = None,
    replicates: Replicates = None,
    seed: Seed = None,
    trials: Annotated[
        bool,
        typer.Option("--trials", help="Also write each trial as PLINK files, with phenotypes and truth."),
    ] = False,
    records: Annotated[
        bool, typer.Option("--records", help="Also write each programme's pedigree and all its records.")
    ] = False,
    cores: Cores = None,
    profile: Profile = "local",
    account: Account = None,
    partition: Partition = None,
) -> None:
    """Simulate a study's breeding programmes, and write years.csv."""
    from breeding_sim.study.launcher import simulate_study
    from breeding_sim.study.study_files import default_out, load_study

    loaded = load_study(study, replicates=replicates, seed=seed)
    years = simulate_study(
        loaded,
        out or default_out(study),
        with_trials=trials,
        with_records=records,
        cores=cores,
        profile=profile,
        account=account,
        partition=partition,
    )
    print(years.resolve())
