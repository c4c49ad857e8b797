"""The sizes past which input is refused. docs/input-files.md states them."""

from breeding_sim.errors import InputError

MAX_INDIVIDUALS = 10_000  # one dense relationship matrix is then 0.8 GB
MAX_MATRIX_FREE = 200_000  # individuals that markers relate without a matrix
MAX_PACKED_CALLS = 20 * 10**9  # of those individuals, which is 5 GB
QUICKER_WITHOUT_MATRICES = 5_000  # individuals with records
MAX_COMPONENT_CELLS = 100_000_000  # individuals × principal components
MAX_RECORDS = 500_000
MAX_PEDIGREE = 500_000
MAX_SINGLE_STEP = 5_000  # genotyped members of a pedigree, whose block of its inverse is dense
MAX_FIELD_SIDE = 1_000  # rows or columns
MAX_FIXED_COLUMNS = 2_000
MAX_DESIGN_CELLS = 100_000_000
MAX_TEXT_FILE_BYTES = 8 * 10**9
MAX_PARSED_CALL_BYTES = 2 * 10**9

WITHOUT_MATRICES = (
    "Epistasis, ML, Stan, several traits, environments and fields need matrices. For one trait from "
    "genotypes alone, A-tree-broad, AD-tree-broad, A-REML and AD-REML need no matrices."
)


def check_individuals(count: int, limit: int | None, origin: str) -> None:
    if limit is None or count <= limit:
        return
    remedy = "Leave out any without records, and score them with predict."
    if limit == MAX_MATRIX_FREE:
        raise InputError(f"{origin} has more than {limit:,} individuals, the limit for one fit. {remedy}")
    raise InputError(
        f"{origin} has more than {limit:,} individuals, the limit for dense relationship matrices. {remedy}"
        + f" {WITHOUT_MATRICES}" * (limit == MAX_INDIVIDUALS)
    )


def check_calls(individuals: int, markers: int) -> None:
    if individuals > MAX_INDIVIDUALS and individuals * markers > MAX_PACKED_CALLS:
        raise InputError(
            f"{individuals:,} individuals at {markers:,} markers are more than {MAX_PACKED_CALLS:,} calls, "
            f"the limit for one fit. Thin the markers to {MAX_PACKED_CALLS // individuals:,}."
        )
