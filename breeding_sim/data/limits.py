"""The sizes past which input is refused. docs/input-files.md states them."""

from breeding_sim.errors import InputError

MAX_INDIVIDUALS = 10_000  # one dense relationship matrix is then 0.8 GB
MAX_COMPONENT_CELLS = 100_000_000  # individuals × principal components
MAX_RECORDS = 500_000
MAX_PEDIGREE = 500_000
MAX_SINGLE_STEP = 5_000  # genotyped members of a pedigree, whose block of its inverse is dense
MAX_FIELD_SIDE = 1_000  # rows or columns
MAX_FIXED_COLUMNS = 2_000
MAX_DESIGN_CELLS = 100_000_000
MAX_TEXT_FILE_BYTES = 8 * 10**9
MAX_PARSED_CALL_BYTES = 2 * 10**9


def check_individuals(count: int, limit: int | None, origin: str) -> None:
    if limit is not None and count > limit:
        raise InputError(
            f"{origin} has more than {limit:,} individuals, the limit for dense relationship matrices. "
            "Keep the individuals with records and score the others with predict, in batches."
        )
