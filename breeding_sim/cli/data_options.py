"""The options that name and describe a user's files."""

import dataclasses
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from breeding_sim.cli.messages import progress_bar, tell
from breeding_sim.errors import InputError

if TYPE_CHECKING:
    from breeding_sim.data.load import LoadedData
    from breeding_sim.model.methods import Method

Out = Annotated[
    Path,
    typer.Option(
        metavar="DIR", help="The folder for the results. Files of your own in it are never replaced."
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seeds whatever is drawn at random.")]
LowerIsBetter = Annotated[
    bool, typer.Option("--lower-is-better", help="Rank the lowest values first, as for disease.")
]
Coding = Annotated[
    Literal["0/1/2", "-1/0/1", "0/1", "dart"] | None,
    typer.Option(help="How a table codes genotypes, if not evident."),
]
MarkersIn = Annotated[
    Literal["rows", "columns"] | None, typer.Option(help="Which way round a table is, if not evident.")
]
MissingCalls = Annotated[
    list[str] | None,
    typer.Option("--missing-call", metavar="CODE", help="A table's code for no call. Repeatable."),
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataOptions:
    """The arguments of `load_data`."""

    genotypes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="PLINK, VCF, HapMap, DArT, an array's report, or a table of calls."
        ),
    ] = None
    relationships: Annotated[
        list[str] | None,
        typer.Option(
            "--relationship",
            metavar="TERM=FILE",
            help="Ready matrices in place of genotypes, such as additive=A.csv. Repeatable.",
        ),
    ] = None
    pedigree: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table of id, sire and dam. With genotypes, the fit is a single step."
        ),
    ] = None
    phenotypes: Annotated[Path, typer.Option(metavar="FILE", help="CSV, TSV or xlsx, with one record a row.")]
    trait: Annotated[
        list[str],
        typer.Option(metavar="COL", help="The column to analyse. Repeatable, to fit traits jointly."),
    ]
    index: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TRAIT=WEIGHT", help="Rank on the sum of these traits, so weighted. Repeatable."
        ),
    ] = None
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The column of individuals, if not evident.")
    ] = None
    factors: Annotated[
        list[str] | None,
        typer.Option(
            "--factor", metavar="COL", help="A fixed factor, such as site or site:year. Repeatable."
        ),
    ] = None
    covariates: Annotated[
        list[str] | None,
        typer.Option("--covariate", metavar="COL", help="A numeric fixed effect. Repeatable."),
    ] = None
    random: Annotated[
        list[str] | None,
        typer.Option("--random", metavar="COL", help="A random effect, such as site:block. Repeatable."),
    ] = None
    weights: Annotated[
        str | None, typer.Option(metavar="COL", help="Weights that divide each record's residual variance.")
    ] = None
    environment: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="Sites or trials, such as site:year: a mean for each, and interaction."
        ),
    ] = None
    gxe: Annotated[
        Literal["common", "factor", "unstructured"] | None,
        typer.Option(
            help="The form of that interaction. By default, the richest that suits the trial's size."
        ),
    ] = None
    field: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="ROW_COL COLUMN_COL", help="Each plot's place, for a smooth trend over each field."
        ),
    ] = None
    parents: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="FEMALE_COL MALE_COL", help="The records are of hybrids of these inbred parents."
        ),
    ] = None
    maternal: Annotated[
        bool, typer.Option("--maternal", help="Add the genetic effect of each one's dam.")
    ] = False
    individual_effect: Annotated[
        bool,
        typer.Option(
            "--individual-effect/--no-individual-effect",
            help="Let an individual's records share an effect beyond what markers or pedigree explain.",
        ),
    ] = True
    missing_codes: Annotated[
        list[str] | None,
        typer.Option(
            "--missing-code", metavar="CODE", help="A code for no value, such as -9 or yield=0. Repeatable."
        ),
    ] = None
    real_values: Annotated[
        list[float] | None,
        typer.Option(
            "--real-value", metavar="X", help="A measurement that looks like such a code. Repeatable."
        ),
    ] = None
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if not evident.")] = (
        None
    )
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet of records.")] = None
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=VALUE",
            help="Keep only these records. Repeatable; several values of one column mean any of them.",
        ),
    ] = None
    id_map: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table that pairs genotyped ids with the records' ids."),
    ] = None
    marker_map: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of marker and chromosome, if the genotypes name none."),
    ] = None
    drop_ungenotyped: Annotated[
        bool,
        typer.Option("--drop-ungenotyped", help="Leave out records without a genotype, even if most are."),
    ] = False
    min_marker_call_rate: Annotated[
        float,
        typer.Option(
            metavar="X", help="Drop markers that are called in less than this share of individuals."
        ),
    ] = 0.0
    min_individual_call_rate: Annotated[
        float,
        typer.Option(
            metavar="X", help="Drop individuals that are called at less than this share of markers."
        ),
    ] = 0.0
    min_maf: Annotated[
        float, typer.Option(metavar="X", help="Drop markers whose minor allele frequency is below X.")
    ] = 0.0
    coding: Coding = None
    markers_in: MarkersIn = None
    missing_calls: MissingCalls = None
    inbred: Annotated[
        bool | None,
        typer.Option("--inbred/--not-inbred", help="Whether to leave dominance out, if not evident."),
    ] = None

    def load(self, methods: Collection["Method"]) -> "LoadedData":
        """Read the files, as the methods or else the default method need them, and show the notes."""
        from breeding_sim.data.load import load_data

        given = {name: value for name, value in vars(self).items() if value is not None}
        given.update(
            relationships=self._matrix_files(), where=self._kept_values(), index=self._index_weights()
        )
        if methods:
            given["terms"] = {term for one in methods for term in one.matrices}
            given["matrices"] = "always" if any(one.needs_matrices for one in methods) else "if quicker"
        else:
            given["terms"] = self._default_terms
        with progress_bar("Reading"):
            loaded = load_data(**given)
        tell(loaded.notes)
        return loaded

    @property
    def _default_terms(self) -> tuple[str, ...]:
        """The matrices that the default method for such data may need."""
        is_plain = not (self.environment or self.field or self.trait[1:])
        return ("additive", "dominance", "epistasis") if is_plain else ("additive", "dominance")

    def _index_weights(self) -> dict[str, float]:
        weights: dict[str, float] = {}
        for entry in self.index or ():
            trait, _, weight = entry.rpartition("=")
            if trait.strip() in weights:
                raise InputError(f"--index weighs {trait} twice.")
            try:
                weights[trait.strip()] = float(weight if trait else "")
            except ValueError:
                raise InputError(f"--index takes TRAIT=WEIGHT, such as height=-0.5, not {entry!r}.") from None
        return weights

    def _kept_values(self) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for entry in self.where or ():
            column, _, value = entry.partition("=")
            if not (column and value):
                raise InputError(f"--where takes COL=VALUE, such as year=2024, not {entry!r}.")
            values.setdefault(column.strip(), []).append(value)
        return values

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
