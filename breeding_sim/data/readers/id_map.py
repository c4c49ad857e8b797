"""Giving genotyped samples the names that the records use."""

import re
from collections.abc import Collection, Sequence
from itertools import chain, permutations
from pathlib import Path

from breeding_sim.data import limits
from breeding_sim.data.names import caseless, repeated
from breeding_sim.data.readers.headings import heading_key
from breeding_sim.data.readers.rows import at_most, open_sheets, text
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

_SAMPLE_HEADING = re.compile("(sample|genotyped?|dna)s?(id|name)?")
_MOST_COLUMNS = 50
# What programs add to a sample's name, which is the pattern's group.
_ADDITIONS = {
    "the suffix :flowcell:lane:number": re.compile(r"(.+):[^:]+:\d+:[^:]+"),
    "the suffix .CEL": re.compile(r"(.+)\.CEL(?:_call_code)?", re.IGNORECASE),
    "PLINK's family prefix": re.compile(r"(?:0|(.+)(?=_\1$))_(.+)"),
}


def as_recorded(
    ids: Sequence[str], recorded: Collection[str], id_map: Path | None
) -> tuple[tuple[str, ...], list[str]]:
    """The genotyped `ids` under the map's names, or else without what a program added; and notes."""
    if id_map is not None:
        names = _names(id_map, ids, recorded)
        renamed = tuple(names.get(caseless(sample), sample) for sample in ids)
        if twice := repeated(renamed):
            samples = [sample for sample, name in zip(ids, renamed, strict=True) if name == twice[0]]
            raise InputError(
                f"With {id_map}, several genotyped samples are called {twice[0]}: {listed(samples)}. "
                "Give that name to one of them."
            )
        changed = sum(sample != name for sample, name in zip(ids, renamed, strict=True))
        return renamed, [f"Renamed {changed:,} of {counted(len(ids), 'genotyped sample')} by {id_map.name}."]
    for addition, pattern in _ADDITIONS.items():
        bare = tuple(found.groups()[-1] if (found := pattern.fullmatch(name)) else name for name in ids)
        if len(set(bare) & set(recorded)) > len(set(ids) & set(recorded)) and not repeated(bare):
            return bare, [f"Took {addition} off the genotyped ids, since the records do not have it."]
    return tuple(ids), []


def read_id_map(path: Path) -> list[list[str]]:
    with open_sheets(path, "id map") as sheets:
        rows = chain.from_iterable(sheet.rows for sheet in sheets)
        cut = ((line, list(map(text, cells[:_MOST_COLUMNS]))) for line, cells in rows)
        return [cells for _, cells in at_most(limits.MAX_RECORDS, cut, str(path))]


def _names(path: Path, ids: Sequence[str], recorded: Collection[str]) -> dict[str, str]:
    """Each sample, without case, and its name. The contents tell the two columns, so no header is needed."""
    rows = read_id_map(path)
    width = max(map(len, rows), default=0)
    columns = list(zip(*(row + [""] * (width - len(row)) for row in rows), strict=True))
    samples, wanted = set(map(caseless, ids)), set(map(caseless, recorded)) - {""}
    keys = [list(map(caseless, column)) for column in columns]

    def renamed(left: int, right: int) -> int:
        """How many samples of one column the other gives a new name that the records use."""
        pairs = zip(keys[left], keys[right], strict=True)
        return len(samples & {old for old, new in pairs if old != new and (new in wanted or not recorded)})

    links = {
        pair: renamed(*pair)
        for pair in permutations(range(width), 2)
        if not samples.isdisjoint(keys[pair[0]])
    }
    if not (most := max(links.values(), default=0)):
        raise InputError(
            f"No row of {path} has a genotyped id ({listed(ids, 3)}) beside another id that the records use."
        )
    pairs = [pair for pair, count in links.items() if count > most / 2]
    if len(pairs) > 1:
        headed = {
            at
            for at, column in enumerate(columns)
            if any(map(_SAMPLE_HEADING.fullmatch, map(heading_key, column[:5])))
        }
        pairs = [pair for pair in pairs if pair[0] in headed]
    if len(pairs) != 1:
        raise InputError(
            f"The ids do not show which column of {path} is which. Keep two columns, and head the genotyped "
            "ids sample and the records' ids name."
        )
    [(left, right)] = pairs
    names: dict[str, str] = {}
    for sample, name in zip(keys[left], columns[right], strict=True):
        if sample in samples and name and names.setdefault(sample, name) != name:
            raise InputError(
                f"{path} calls the sample {columns[left][keys[left].index(sample)]} both {names[sample]} and "
                f"{name}. Give it one name, there and in the records."
            )
    return names
