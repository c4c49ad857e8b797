"""What the commands on a user's own data say on standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperCommand

from breeding_sim.errors import InputError


class NamingFlags(TyperCommand):
    """A command whose errors say `option --missing-code` where the library says `option missing_codes`."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            flags = {option.name: [*option.opts, *option.secondary_opts][0] for option in self.params}
            message = re.sub(r"(?<=\boption )\w+", lambda word: flags.get(word[0], word[0]), str(error))
            raise InputError(message) from None


def tell(notes: Iterable[str]) -> None:
    """Notes go to standard error, which leaves standard output to the path of the result."""
    for note in notes:
        typer.echo(note, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.secho(f"WARNING: {warning}", err=True, fg="red", bold=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Only a terminal shows it. Yields a function of how much is done, and of how much in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(bar, completed=done, total=total)
