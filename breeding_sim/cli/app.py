"""The `breeding-sim` command."""

import sys

import typer

from breeding_sim.cli.cv import cv
from breeding_sim.cli.fit import fit
from breeding_sim.cli.init import init
from breeding_sim.cli.install_stan import install_stan
from breeding_sim.cli.predict import predict
from breeding_sim.cli.prune import prune
from breeding_sim.cli.run import run
from breeding_sim.cli.simulate import simulate
from breeding_sim.cli.status import status
from breeding_sim.errors import InputError
from breeding_sim.process import tune_process

app = typer.Typer(
    help="Simulate breeding programmes, fit genomic models under many priors, and learn which method wins.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run)
app.command()(simulate)
app.command()(cv)
app.command()(fit)
app.command()(predict)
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
