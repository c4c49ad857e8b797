"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from breeding_sim.files import atomic_path


def write_csv(rows: pd.DataFrame, target: Path) -> None:
    """Write `rows` without the index. Text that a spreadsheet would run as a formula gets a leading '."""
    safe = rows.apply(lambda column: column if is_numeric_dtype(column) else column.map(_as_text))
    with atomic_path(target) as partial:
        # Only characters of the line ending force quotes, and a bare \r in a cell would start a new row.
        safe.rename(columns=_as_text).to_csv(partial, index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
