"""`breeding-sim install-stan`."""

import typer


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
