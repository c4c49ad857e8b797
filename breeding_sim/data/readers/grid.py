"""Tables whose headings are not known beforehand: genotypes and relationship matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from breeding_sim.data.readers.rows import HEAD_ROWS, Row, Sheet, Source, open_sheets, text, under_header
from breeding_sim.errors import InputError

_SAMPLED_CELLS = 200


@contextmanager
def open_grid(source: Source, role: str) -> Iterator[tuple[Sheet, list[str], Iterator[Row]]]:
    """The widest sheet with its headings and rows. Titles, which fill few cells, are skipped."""
    with open_sheets(source, role) as sheets:
        heads = {sheet: list(islice(sheet.rows, HEAD_ROWS)) for sheet in sheets}
        filled = {
            sheet: [sum(bool(text(cell)) for cell in cells[:_SAMPLED_CELLS]) for _, cells in head]
            for sheet, head in heads.items()
        }
        sheet = max(sheets, key=lambda sheet: max(filled[sheet], default=0))
        if not filled[sheet]:
            raise InputError(f"{sheet.origin} is empty.")
        at = next(row for row, count in enumerate(filled[sheet]) if count > max(filled[sheet]) / 2)
        yield sheet, *under_header(sheet, heads.pop(sheet), at)
