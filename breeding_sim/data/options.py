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
    markers_in: MarkersIn | None = None
    missing_calls: tuple[str | float, ...] = ()


class GenotypeOptions(TableOptions):
    """How to read genotypes, what to call and keep of them, and whether to leave dominance out."""

    id_map: Path | None = None
    marker_map: Path | None = None  # the markers' chromosomes, in place of those that the genotypes name
    min_maf: float = Field(default=0.0, ge=0, le=0.5)
    min_marker_call_rate: float = Field(default=0.0, ge=0, le=1)
    min_individual_call_rate: float = Field(default=0.0, ge=0, le=1)
    inbred: bool | None = None


class RecordOptions(Settings):
    """Which columns of a phenotype table play which part beside the trait, and how its cells are written."""

    id_column: str | None = None
    factors: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    random: tuple[str, ...] = ()
    weights: str | None = None
    missing_codes: tuple[str | float, ...] = ()
    real_values: tuple[float, ...] = ()
    decimal: DecimalMark | None = None
    sheet: str | None = None
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by column, the values to keep
    drop_ungenotyped: bool = False
    environment: str | None = None
    gxe: GxE | None = None
    field: tuple[str, str] | None = None  # the columns of each plot's row and column
    parents: tuple[str, str] | None = None  # the columns of each hybrid's female and male
    maternal: bool = False
    individual_effect: bool = True  # what an individual's records share beyond its modelled genes
    index: dict[str, float] = Field(default_factory=dict)  # by trait, the worth of one unit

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
