"""What the commands on a user's own data say on standard error."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from breeding_sim.errors import InputError

_OF_PREDICT = ("min_matched", "counted_allele")


@contextmanager
def naming_flags() -> Iterator[None]:
    """The readers' errors name Python's keywords. A repeatable option's flag is its keyword's singular."""

    def flag(keyword: re.Match[str]) -> str:
        return f"option --{keyword[1].replace('_', '-').removesuffix('s')}"

    try:
        yield
    except InputError as error:
        from breeding_sim.data.options import GenotypeOptions, RecordOptions

        keywords = "|".join([*GenotypeOptions.model_fields, *RecordOptions.model_fields, *_OF_PREDICT])
        raise InputError(re.sub(rf"option ({keywords})\b", flag, str(error))) from None


def tell(notes: Iterable[str]) -> None:
    """Notes go to standard error, which leaves standard output to the path of the result."""
    for note in notes:
        typer.echo(note, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.secho(f"WARNING: {warning}", err=True, fg="red", bold=True)
