"""The `breeding-sim` command, and its list of subcommands."""

import sys
from typing import Annotated

import typer

from breeding_sim.cli.cv import cv
from breeding_sim.cli.fit import fit
from breeding_sim.cli.messages import NamingFlags
from breeding_sim.cli.predict import predict
from breeding_sim.cli.studies import init, prune, run, simulate, status
from breeding_sim.errors import InputError
from breeding_sim.process import tune_process


def install_stan() -> None:
    """Install CmdStan and its compiler into your cache, and compile the Stan programs.

    If CMDSTAN names a CmdStan, that one is used and nothing is downloaded.
    """
    from breeding_sim.engines.stan.compilation import PROGRAMS, compiled
    from breeding_sim.engines.stan.installation import install_cmdstan

    typer.echo("Looking for CmdStan, and fetching it from conda-forge if there is none.", err=True)
    cmdstan = install_cmdstan()
    for program in PROGRAMS:
        typer.echo(f"Preparing {program}.stan; the first time takes about a minute.", err=True)
        compiled(program)
    print(cmdstan)


def print_version(asked: bool) -> None:
    if asked:
        from breeding_sim.version import __version__

        print(f"breeding-sim {__version__}")
        raise typer.Exit


def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Show the release and exit.")
    ] = False,
) -> None:
    """Simulate breeding programmes, fit genomic models under many priors, and learn which method wins."""


app = typer.Typer(
    callback=overview,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run)
app.command()(simulate)
app.command(cls=NamingFlags)(cv)
app.command(cls=NamingFlags)(fit)
app.command(cls=NamingFlags)(predict)
app.command()(init)
app.command()(status)
app.command()(prune)
app.command()(install_stan)


def main() -> None:
    tune_process()
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
