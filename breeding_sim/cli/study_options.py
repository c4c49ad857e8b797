"""The arguments that the commands on studies share."""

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
