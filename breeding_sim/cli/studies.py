"""The commands on studies, and the arguments that they share."""

from pathlib import Path
from typing import Annotated

import typer

from breeding_sim.bundle import BUNDLE

_BUNDLED = ", ".join(sorted(file.stem for file in (BUNDLE / "config").glob("*.yaml")))

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help=f"A YAML file, or one of: {_BUNDLED}.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder for the results.", show_default="results/STUDY"),
]
Replicates = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Replaces the study's number of replicates.")
]
Seed = Annotated[int | None, typer.Option(min=0, metavar="N", help="Replaces the study's seed.")]
Cores = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Jobs to run at once.", show_default="all cores, or 50 on a cluster"
    ),
]
Profile = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="Where jobs run: local, slurm, sge, pbs, lsf, or the path of a Snakemake profile.",
    ),
]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="On SLURM, the account to charge.")]
Partition = Annotated[str | None, typer.Option(metavar="NAME", help="On SLURM, the partition for the jobs.")]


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
    from breeding_sim.study.planning.dry_run import describe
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


def init(
    study: StudyName, file: Annotated[Path, typer.Argument(metavar="FILE", help="A new YAML file.")]
) -> None:
    """Write an editable, commented copy of a bundled study.

    `init own FILE` also writes a Python file with an estimator, a metric and an analysis to start from.
    """
    from breeding_sim.study.study_files import copy_study

    for written in copy_study(study, file):
        print(written.resolve())


def status(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the results, as in --out.")],
    report: Annotated[
        bool,
        typer.Option(
            "--report", help="Instead, report on the replicates that have finished, in DIR/partial."
        ),
    ] = False,
) -> None:
    """Say which jobs are done, running and failed, and the time left.

    It works from any shell, during a run or after it, and does not disturb the run.
    """
    from breeding_sim.study.status import study_status

    if report:
        from breeding_sim.study.partial_report import report_so_far

        print(report_so_far(out).resolve())
    else:
        print(study_status(out))


def prune(
    studies: Annotated[
        list[str], typer.Argument(metavar="STUDY...", help="Every study whose results in DIR should stay.")
    ],
    out: Out = None,
    seed: Seed = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete what is listed.")] = False,
) -> None:
    """List, or delete, stored results that a study no longer uses.

    They were made with other settings, or with earlier code. The report and the scores are left alone.
    """
    from rich.filesize import decimal

    from breeding_sim.data.wording import counted
    from breeding_sim.study import pruning
    from breeding_sim.study.study_files import default_out, load_study

    loaded = [load_study(study, seed=seed) for study in studies]
    entries = (pruning.prune if delete else pruning.stale_entries)(loaded, out or default_out(studies[0]))
    for entry in entries:
        print(f"{decimal(entry.size):>10}  {entry.folder}")
    stale = f"{counted(len(entries), 'stale folder')}, {decimal(sum(entry.size for entry in entries))}"
    print(f"Deleted {stale}." if delete else f"{stale}.{' Add --delete to remove them.' * bool(entries)}")
