"""The names of the columns of years.csv, which the simulator writes and the report reads."""

from collections.abc import Collection, Iterable
from enum import StrEnum

COST = "cost"


class Measure(StrEnum):
    """Of a stage."""

    MEAN = "mean_g"
    VARIANCE = "var_g"
    HETEROSIS = "heterosis"
    PHENOTYPE_CORRELATION = "cor_y_g"
    TESTCROSS_MEAN = "mean_testcross"
    HETEROZYGOSITY = "het"
    EXPECTED_HETEROZYGOSITY = "exp_het"
    SEGREGATING_QTL = "seg_qtl"
    GENIC_VARIANCE = "genic_var"
    INBREEDING = "inbreeding"
    ACCURACY = "accuracy"

    def of(self, stage: str, trait: str | None = None) -> str:
        """The column. That of the first trait names none."""
        return f"{stage}_{self}_{trait}" if trait else f"{stage}_{self}"


# The wheat programme's columns have the names of our AlphaSimR version of it. These are no stage's measures.
WHEAT_PREFIXES = {"parents": "parents", "preliminary": "pyt", "advanced": "ayt", "elite": "eyt"}
OF_WHEAT_ALONE = (
    *(f"parents_from_{trial}" for trial in ("pyt", "ayt", "eyt")),
    *(f"ayt_{name}" for name in ("var_a", "var_d", "var_x", "var_y", "snp_maf05", "top10_g", "top10_a")),
)


def stages_in(columns: Iterable[str]) -> list[str]:
    """Every stage has a mean."""
    ending = Measure.MEAN.of("")
    return [column.removesuffix(ending) for column in columns if column.endswith(ending)]


def other_traits_in(columns: Iterable[str], stage: str) -> list[str]:
    opening = Measure.MEAN.of(stage) + "_"
    return [column.removeprefix(opening) for column in columns if column.startswith(opening)]


def columns_of_stage(columns: Collection[str], stage: str) -> list[str]:
    traits = [None, *other_traits_in(columns, stage)]
    return [name for measure in Measure for trait in traits if (name := measure.of(stage, trait)) in columns]


def own_columns(columns: Collection[str]) -> list[str]:
    """Those of a user's statistics."""
    of_stages = [name for stage in stages_in(columns) for name in columns_of_stage(columns, stage)]
    return [column for column in columns if column not in {COST, *OF_WHEAT_ALONE, *of_stages}]
