"""What users say about their files. Studies are planned with these, so nothing heavy is imported.

docs/input-files.md explains each option. None means: tell from the contents.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from breeding_sim.settings import Settings

Coding = Literal["0/1/2", "-1/0/1", "0/1", "dart"]
MarkersIn = Literal["columns", "rows"]
DecimalMark = Literal[".", ","]
MapUnit = Literal["cM", "M", "Mb"]
# When markers are made into matrices. Otherwise they stay packed, and only their products are known.
Matrices = Literal["always", "if possible", "if quicker"]
GxE = Literal["common", "factor", "unstructured"]

PLINK_SUFFIXES = (".bed", ".bim", ".fam")


def genotype_files(path: Path) -> list[Path]:
    """All three of a PLINK set, whichever one is named; otherwise the file alone."""
    if path.suffix.lower() not in PLINK_SUFFIXES:
        return [path]
    return [path.with_suffix(end.upper() if path.suffix.isupper() else end) for end in PLINK_SUFFIXES]


class TableOptions(Settings):
    """What a table of genotypes does not say about itself."""

    coding: Coding | None = None
    """How a table of numbers codes the genotypes. `0/1` are the two homozygotes, and in `dart` 2 is the
    heterozygote. Default: told from the values.
    """
    markers_in: MarkersIn | None = None
    """Whether a table has its markers in columns or in rows. Default: told from the contents."""
    missing_calls: tuple[str | float, ...] = ()
    """A table's further codes for no call, such as `-1` or `9`."""


class GenotypeOptions(TableOptions):
    """How genotypes are read, and which individuals and markers are kept."""

    id_map: Path | None = None
    """A table that pairs the genotyped samples with their names in the records."""
    marker_map: Path | None = None
    """A table of marker and chromosome, in place of the chromosomes that the genotypes name."""
    min_maf: float = Field(default=0.0, ge=0, le=0.5)
    """Drop markers with a lower minor allele frequency."""
    min_marker_call_rate: float = Field(default=0.0, ge=0, le=1)
    """Drop markers that are called in a lower share of the individuals."""
    min_individual_call_rate: float = Field(default=0.0, ge=0, le=1)
    """Before the markers are filtered, drop individuals that are called at a lower share of them."""
    inbred: bool | None = None
    """`true` leaves dominance out, and `false` keeps it. Default: told from the heterozygosity."""


class RecordOptions(Settings):
    """Which columns of a phenotype table play which part beside the trait, and how its cells are written."""

    id_column: str | None = None
    """The column of individuals. Default: `id`, or else the column that holds genotyped individuals."""
    factors: tuple[str, ...] = ()
    """Fixed factors, and interactions such as `site:year`. Numbers are labels here."""
    covariates: tuple[str, ...] = ()
    """Numeric fixed effects."""
    random: tuple[str, ...] = ()
    """Independent random effects, such as `site:block`."""
    weights: str | None = None
    """A column of positive numbers that divide each record's residual variance."""
    missing_codes: tuple[str | float, ...] = ()
    """Further codes for no value, such as `-9` or `lodged`. `yield=0` holds for one column alone."""
    real_values: tuple[float, ...] = ()
    """Measured values that look like such a code or like a slip, and would otherwise stop the run."""
    decimal: DecimalMark | None = None
    """The decimal mark. Default: told from the contents."""
    sheet: str | None = None
    """A workbook's sheet of records. Default: the one that has the columns."""
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The records to keep, such as `{year: [2023, 2024], stage: elite}`. A record needs one of the values in
    every column named.
    """
    drop_ungenotyped: bool = False
    """Leave out the records without a genotype even if there are so many that the run would stop."""
    environment: str | None = None
    """The column of sites or trials, or a combination such as `site:year`. It adds a mean and a residual
    variance for each, and genotype × environment.
    """
    gxe: GxE | None = None
    """The form of the genetic covariance between environments: a main effect and one interaction variance,
    factor-analytic, or unstructured. Default: the richest that suits the trial's size.
    """
    field: tuple[str, str] | None = None
    """The two columns that hold each plot's row and column. They add an AR1 × AR1 trend over each
    environment.
    """
    parents: tuple[str, str] | None = None
    """The two columns that hold each hybrid's female and male. The genotypes or the pedigree are then the
    parents'.
    """
    maternal: bool = False
    """Add the genetic effect of each individual's dam."""
    individual_effect: bool = True
    """Add an effect for what an individual's records share beyond its modelled genes."""
    index: dict[str, float] = Field(default_factory=dict)
    """Rank on the sum of these traits, each with the worth of one unit."""

    @model_validator(mode="after")
    def _structure_is_whole(self) -> Self:
        if self.gxe and not self.environment:
            raise ValueError(
                "gxe is the form of genotype × environment, so it needs the environment's column"
            )
        for name, pair in {"field": self.field, "parents": self.parents}.items():
            if pair and pair[0] == pair[1]:
                raise ValueError(f"{name} needs two different columns")
        if self.index and not any(self.index.values()):
            raise ValueError("an index needs a weight that is not zero")
        return self

    @field_validator("where", mode="before")
    @classmethod
    def _values_as_text(cls, where: Any) -> Any:
        """A lone value needs no list, and a year or a date no quotes."""
        if not isinstance(where, Mapping):
            return where
        return {
            column: [str(values)]
            if isinstance(values, str) or not isinstance(values, Iterable)
            else [*map(str, values)]
            for column, values in where.items()
        }
