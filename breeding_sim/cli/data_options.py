"""The options that the commands on a user's own data share, in groups."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from breeding_sim.errors import InputError

if TYPE_CHECKING:
    from breeding_sim.data.load import LoadedData


def _option(*flags: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, show_default=False)


Out = Annotated[Path, _option(metavar="DIR", help="The folder for the results.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seeds whatever is drawn at random.")]
Coding = Annotated[
    Literal["0/1/2", "-1/0/1", "0/1"] | None, _option(help="How a table codes genotypes, if not evident.")
]
MarkersIn = Annotated[
    Literal["rows", "columns"] | None, _option(help="Which way round a table is, if not evident.")
]
MissingCalls = Annotated[
    list[str] | None,
    _option("--missing-call", metavar="CODE", help="A table's code for no call. Repeatable."),
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataOptions:
    """The arguments of `load_data`."""

    genotypes: Annotated[
        Path | None, _option(metavar="FILE", help="PLINK bed or raw, VCF, HapMap, or a table of dosages.")
    ] = None
    relationships: Annotated[
        list[str] | None,
        _option(
            "--relationship", metavar="TERM=FILE", help="A ready matrix, such as additive=A.csv. Repeatable."
        ),
    ] = None
    phenotypes: Annotated[Path, _option(metavar="FILE", help="CSV, TSV or xlsx, with one record a row.")]
    trait: Annotated[str, _option(metavar="COL", help="The column to analyse.")]
    id_column: Annotated[str | None, _option("--id", metavar="COL", help="The column of individuals.")] = None
    factors: Annotated[
        list[str] | None, _option("--factor", metavar="COL", help="A fixed factor, or a:b. Repeatable.")
    ] = None
    covariates: Annotated[
        list[str] | None, _option("--covariate", metavar="COL", help="A numeric fixed effect. Repeatable.")
    ] = None
    random: Annotated[
        list[str] | None, _option("--random", metavar="COL", help="A random effect, or a:b. Repeatable.")
    ] = None
    weights: Annotated[
        str | None, _option(metavar="COL", help="Weights that divide each record's residual variance.")
    ] = None
    missing_codes: Annotated[
        list[str] | None,
        _option(
            "--missing-code", metavar="CODE", help="A code for a missing record, such as -9. Repeatable."
        ),
    ] = None
    real_values: Annotated[
        list[float] | None,
        _option("--real-value", metavar="X", help="A measurement that looks like such a code. Repeatable."),
    ] = None
    decimal: Annotated[Literal[".", ","] | None, _option(help="The decimal mark, if not evident.")] = None
    sheet: Annotated[str | None, _option(metavar="NAME", help="The workbook's sheet of records.")] = None
    min_maf: Annotated[float, _option(metavar="X", help="Drop markers with a rarer minor allele.")] = 0.0
    coding: Coding = None
    markers_in: MarkersIn = None
    missing_calls: MissingCalls = None
    inbred: Annotated[
        bool | None, _option("--inbred/--not-inbred", help="Whether to leave dominance out, if not evident.")
    ] = None

    def load(self, terms: Collection[str]) -> "LoadedData":
        """Read the files, build the matrices of `terms`, and show the notes."""
        from breeding_sim.data.load import load_data

        given = {name: value for name, value in vars(self).items() if value is not None}
        given.update(relationships=self._matrix_files(), terms=terms)
        with naming_flags():
            loaded = load_data(**given)
        tell(loaded.notes)
        return loaded

    def _matrix_files(self) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for entry in self.relationships or ():
            term, _, file = entry.partition("=")
            if not file:
                raise InputError(f"--relationship takes TERM=FILE, such as additive=A.csv, not {entry!r}.")
            if term in files:
                raise InputError(f"--relationship names two {term} matrices.")
            files[term] = Path(file).expanduser()
        return files


def _guess(about: str) -> Any:
    return _option(metavar="X|none", help=f"Your guess of {about}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PriorOptions:
    """With `guesses`, the keywords of `choose_method` and `choose_methods`."""

    heritability: Annotated[str | None, _guess("genetic / phenotypic variance; 0.25 unless given.")] = None
    additive_share: Annotated[str | None, _guess("additive / genetic variance; 0.85 unless given.")] = None
    dominance_share: Annotated[
        str | None, _guess("dominance / non-additive variance; 0.67 unless given.")
    ] = None
    tree: Annotated[Path | None, _option(metavar="FILE", help="A whole variance tree, in YAML.")] = None
    engine: Annotated[
        str | None, _option(metavar="NAME", help="quadrature (the default), stan or stan-latent.")
    ] = None

    @property
    def guesses(self) -> dict[str, float | None]:
        typed = {name: getattr(self, name) for name in ("heritability", "additive_share", "dominance_share")}
        return {name: _share(name, text) for name, text in typed.items() if text is not None}


def _share(name: str, text: str) -> float | None:
    if text.lower() == "none":
        return None
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"--{name.replace('_', '-')} takes a number above 0 and below 1, or none, not {text!r}.")


@contextmanager
def naming_flags() -> Iterator[None]:
    """The readers' errors name Python's keywords. A repeatable option's flag is its keyword's singular."""

    def flag(keyword: re.Match[str]) -> str:
        return f"option --{keyword[1].replace('_', '-').removesuffix('s')}"

    try:
        yield
    except InputError as error:
        keywords = "missing_codes|missing_calls|real_values|markers_in|decimal|sheet"
        raise InputError(re.sub(rf"option ({keywords})\b", flag, str(error))) from None


def tell(notes: Iterable[str]) -> None:
    """Notes go to standard error, which leaves standard output to the path of the result."""
    for note in notes:
        typer.echo(note, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.secho(f"WARNING: {warning}", err=True, fg="red", bold=True)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and hand the command the dataclass."""
    groups: dict[str, type] = {}
    options: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[name] = group
            options += inspect.signature(group).parameters.values()
        else:
            options.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        grouped = {
            name: group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**grouped, **given)

    flattened.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    flattened.__annotations__ = {option.name: option.annotation for option in options}
    return flattened
