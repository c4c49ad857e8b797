"""The reports of Diversity Arrays Technology.

In the one-row report 2 is the heterozygote. The two-row report says for each allele whether it is present.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest

from breeding_sim.data.genotypes import MarkerRow
from breeding_sim.data.readers.calls import ParsedCells
from breeding_sim.data.readers.columns import ANNOTATION
from breeding_sim.data.readers.grid import Grid
from breeding_sim.data.readers.rows import Row, text
from breeding_sim.errors import InputError

# Such as 7000|F|0-21:A>G-21:A>G. The reference allele's row is 7000|F|0--21:A>G, or only 7000|F|0.
ALLELE_ID = re.compile(r"\d+\|[FR]\|\d+(?:-.*\d:([ACGT])>([ACGT]))?")
REPORT = "a DArT report"
_HEADINGS = ("alleleid", "markername", "cloneid")
_OWN_METRICS = frozenset({"freqhets", "freqhomsnp", "oneratiosnp", "oneratio", "repavg", "snpposition"})
_PRESENCE = {("1", "0"): "0", ("1", "1"): "1", ("0", "1"): "2"}
_UNSCORED = frozenset({"0", "1", "-", "", "NA"})


def marker_column(grid: Grid) -> int | None:
    """None unless this seems to be a report."""
    named = [
        at
        for at, cell in enumerate(grid.first[0][1][:3] if grid.first else ())
        if ALLELE_ID.fullmatch(text(cell))
    ]
    headings = _HEADINGS if _starred_columns(grid) or "snpposition" in grid.keys else _HEADINGS[:1]
    return next(iter(named + [grid.keys.index(key) for key in headings if key in grid.keys]), None)


def _starred_columns(grid: Grid) -> int | None:
    """The rows of plates and wells have a star over each column that is no sample."""
    stars = [[text(cell) == "*" for cell in cells] for _, cells in grid.above]
    return next((row.index(False) for row in stars if row[0] and not all(row)), None)


def leading_columns(grid: Grid) -> int | None:
    """Without stars, those up to the last of the metrics, which follow any alignments."""
    metrics = [at + 1 for at, key in enumerate(grid.keys[:100]) if key in ("repavg", "reproducibility")]
    return _starred_columns(grid) or next(
        (end for end in metrics if not any(map(ANNOTATION.fullmatch, grid.keys[end:]))), None
    )


def is_whole(grid: Grid, label: int) -> bool:
    """Whether more than its marker names shows that nobody has recoded the report."""
    is_named = all(ALLELE_ID.fullmatch(text(cells[label])) for _, cells in grid.first)
    return not _OWN_METRICS.isdisjoint(grid.keys) or (is_named and _starred_columns(grid) is not None)


def has_two_rows(grid: Grid, label: int) -> bool:
    """Tags that hold two SNPs also come twice in a row, but with different SNPs."""
    names = [text(cells[label]) for _, cells in grid.first]
    if names[::2] == names[1::2]:  # only the tags are named
        return True
    return any(_is_pair(first, second) for first, second in combinations(set(names), 2))


def _is_pair(first: str, second: str) -> bool:
    reference, variant = sorted([first, second], key=len)
    tag, _, snp = reference.partition("--")
    return first == second or (
        variant.startswith(f"{tag}-") and variant.endswith(snp) and len(variant) > len(reference)
    )


def joined_rows(grid: Grid, label: int) -> Iterator[Row]:
    """The row of each SNP allele, with its dosage in place of its presence."""
    rows, start = grid.rows(), leading_columns(grid) or label + 1
    dosages = ParsedCells(lambda both: _dosage(*map(text, both)))
    for pair in zip_longest(rows, rows, fillvalue=(0, [""] * (label + 1))):
        (line, reference), (_, variant) = sorted(pair, key=lambda row: len(text(row[1][label])))
        if not _is_pair(text(reference[label]), text(variant[label])):
            raise InputError(
                f"{grid.origin} is a two-row DArT report, but on line {pair[0][0]} {text(pair[0][1][label])} "
                "lacks its other allele's row. Keep the rows in pairs, as DArT wrote them."
            )
        presences = zip(reference[start:], variant[start:], strict=True)
        yield line, [*variant[:start], *map(dosages.__getitem__, presences)]


def _dosage(reference: str, variant: str) -> str:
    if {reference, variant} <= _UNSCORED:
        return _PRESENCE.get((reference, variant), "")
    return f"{reference} and {variant}"  # a metric, or read counts, which are refused


def marker(labels: Sequence[str]) -> MarkerRow:
    """The SNP allele is counted."""
    other, counted = found.groups("") if (found := ALLELE_ID.fullmatch(labels[0])) else ("", "")
    return labels[0], "", counted, other
