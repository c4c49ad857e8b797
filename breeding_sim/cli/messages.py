"""What the commands on a user's own data say on standard error."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from breeding_sim.errors import InputError

_FLAGS = {
    "id_column": "id",
    "factors": "factor",
    "covariates": "covariate",
    "missing_codes": "missing-code",
    "missing_calls": "missing-call",
    "real_values": "real-value",
}
_OTHER_KEYWORDS = ("pedigree", "min_matched", "counted_allele")


@contextmanager
def naming_flags() -> Iterator[None]:
    """The readers' errors name Python's keywords."""

    def flag(keyword: re.Match[str]) -> str:
        return f"option --{_FLAGS.get(keyword[1], keyword[1].replace('_', '-'))}"

    try:
        yield
    except InputError as error:
        from breeding_sim.data.options import GenotypeOptions, RecordOptions

        keywords = "|".join([*GenotypeOptions.model_fields, *RecordOptions.model_fields, *_OTHER_KEYWORDS])
        raise InputError(re.sub(rf"option ({keywords})\b", flag, str(error))) from None


def tell(notes: Iterable[str]) -> None:
    """Notes go to standard error, which leaves standard output to the path of the result."""
    for note in notes:
        typer.echo(note, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.secho(f"WARNING: {warning}", err=True, fg="red", bold=True)
