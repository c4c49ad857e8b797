"""What users say about their files. Studies are planned with these, so nothing heavy is imported.

docs/input-files.md explains each option. None means: tell from the contents.
"""

from pathlib import Path
from typing import Literal

from pydantic import Field

from breeding_sim.settings import Settings

Coding = Literal["0/1/2", "-1/0/1", "0/1"]
MarkersIn = Literal["columns", "rows"]
DecimalMark = Literal[".", ","]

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
    """How to read genotypes, which markers to keep, and whether to leave dominance out."""

    min_maf: float = Field(default=0.0, ge=0, le=0.5)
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
