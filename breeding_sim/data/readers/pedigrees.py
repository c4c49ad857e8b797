"""Reading a pedigree: a row for each individual, with its two parents, in any order."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse

import numpy as np

from breeding_sim.data import limits
from breeding_sim.data.names import caseless, join_ids
from breeding_sim.data.pedigree import UNKNOWN, Pedigree
from breeding_sim.data.readers.headings import INDIVIDUAL_HEADINGS, heading_key
from breeding_sim.data.readers.numbers import MissingCodes
from breeding_sim.data.readers.rows import (
    FileOrFrame,
    Row,
    Sheet,
    at_most,
    is_comment,
    open_sheets,
    text,
    under_header,
)
from breeding_sim.data.readers.workbooks import UNCOMPUTED
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError

Parents = tuple[str, str]  # sire and dam; empty if unknown

_OWN = re.compile(rf"({'|'.join(sorted(INDIVIDUAL_HEADINGS))}|ind|progeny|offspring|ego)(id|no)?")
_SIRE = re.compile(r"(id)?(sire|father|dad|pat|paternal|male|pollen|parent2|par2|p2)(parent)?(id|no|name)?")
_DAM = re.compile(r"(id)?(dam|mother|mum|mom|mat|maternal|female|seed|parent1|par1|p1)(parent)?(id|no|name)?")
# Under these headings a plant may be on either side, and be selfed.
_OF_PLANTS = re.compile("female|seed|par|p1")
_UNKNOWN_CODE = re.compile(r"0+([.,]0+)?|-1|-9+|[*?]|unk|unknown|none|missing")


@dataclass(frozen=True, eq=False)
class Parentage:
    """A pedigree by name, before it is joined to any records."""

    origin: str
    parents: Mapping[str, Parents]  # every parent is also a key
    names_dams: bool  # a heading says which parent is the mother
    of_plants: bool  # the headings allow one individual on both sides
    rowless: tuple[str, ...]  # those of `parents` that have no row of their own
    notes: tuple[str, ...]

    def indexed(self, founders: Iterable[str] = ()) -> tuple[tuple[str, ...], Pedigree]:
        """The sorted ids, with these further founders, and their pedigree."""
        ids = tuple(sorted({*self.parents, *founders}))
        index = {name: place for place, name in enumerate(ids)} | {"": UNKNOWN}
        pairs = [self.parents.get(name, ("", "")) for name in ids]
        pedigree = Pedigree(
            np.array([index[sire] for sire, _ in pairs]), np.array([index[dam] for _, dam in pairs])
        )
        if (pedigree.generation == UNKNOWN).any():
            loop = [ids[member] for member in _loop(pedigree)]
            raise InputError(
                f"{self.origin} has a loop, which makes {loop[0]} its own ancestor: "
                f"{', whose parent is '.join([*loop[:20], loop[0]])}. Correct one of those parents."
            )
        return ids, pedigree


def read_pedigree(
    source: FileOrFrame, missing_codes: Sequence[str | float] = (), known_ids: Collection[str] = ()
) -> Parentage:
    """Some `known_ids` help to tell a first row of ids from a header."""
    with open_sheets(source, "pedigree") as sheets:
        heads = [(sheet, head) for sheet in sheets if (head := sheet.head())]
        if not heads:
            raise InputError(f"{sheets[0].origin} is empty.")
        sheet, head = max(heads, key=lambda found: _header_row(found[1]) is not None)
        if (at := _header_row(head)) is None:
            headings, rows = list[str](), _unheaded(sheet, head, known_ids)
        else:
            headings, rows = _headed(sheet, head, at)
    origin, notes = sheet.origin, list(sheet.notes)
    if not headings:
        notes.append("The pedigree's columns have no known headings, and were read as id, sire and dam.")
    parents = _parents_by_id(origin, rows, MissingCodes(missing_codes))
    parents, rowless, joining = _with_parents_listed(origin, parents)
    sires, dams = (set(side) - {""} for side in zip(*parents.values(), strict=True))
    if not sires and not dams:
        raise InputError(f"{origin} names no parent of anyone.")
    of_plants = bool(headings and _OF_PLANTS.search(heading_key(headings[2])))
    if (both := sorted(sires & dams)) and not of_plants:
        sired, borne = (next(name for name in parents if parents[name][side] == both[0]) for side in (0, 1))
        raise InputError(
            f"In {origin}, {both[0]} is both the sire of {sired} and the dam of {borne}."
            + f" Also of both sexes: {listed(both[1:])}." * (len(both) > 1)
            + " Correct that; or, if it stands for an unknown parent, declare it (option missing_codes); "
            "or, for plants that can be either parent, head the columns female and male."
        )
    if both:
        notes.append(f"Both a female and a male parent, as plants can be: {listed(both)}.")
    names_dams = bool(headings) and "1" not in headings[2]  # parent 1 may be of either sex
    return Parentage(origin, parents, names_dams, of_plants, rowless, (*notes, *joining))


def means_unknown(parent: str, missing: MissingCodes) -> bool:
    return parent in missing or bool(_UNKNOWN_CODE.fullmatch(caseless(parent)))


def _columns(pattern: re.Pattern[str], cells: Iterable[object]) -> list[int]:
    return [column for column, cell in enumerate(cells) if pattern.fullmatch(heading_key(text(cell)))]


def _header_row(head: list[Row]) -> int | None:
    rows = (at for at, (_, cells) in enumerate(head) if _columns(_SIRE, cells) and _columns(_DAM, cells))
    return next(rows, None)


def _headed(sheet: Sheet, head: list[Row], at: int) -> tuple[list[str], list[Row]]:
    """The headings and cells of the id, the sire and the dam."""
    headings, below = under_header(sheet, head, at)
    sires, dams = _columns(_SIRE, headings), _columns(_DAM, headings)
    before = range(min(sires + dams))
    own = _columns(re.compile("id"), headings) or _columns(_OWN, headings)
    roles = {"id": own or [at for at in before if headings[at]] or before, "sire": sires, "dam": dams}
    for role, columns in roles.items():
        if len(columns) != 1:
            found = f"several: {listed(headings[column] for column in columns)}" if columns else "none"
            raise InputError(
                f"{sheet.origin} needs one column for the {role}, and has {found}. Head it {role}."
            )
    chosen = [column for [column] in roles.values()]
    rows = ((line, [cells[column] for column in chosen]) for line, cells in below)
    return [headings[column] for column in chosen], at_most(limits.MAX_PEDIGREE, rows, sheet.origin)


def _unheaded(sheet: Sheet, head: list[Row], known_ids: Collection[str]) -> list[Row]:
    """Three columns, as BLUPF90 takes them."""
    rows = at_most(limits.MAX_PEDIGREE, filterfalse(is_comment, chain(head, sheet.rows)), sheet.origin)
    for line, cells in rows:
        if any(map(text, cells[3:])) or (sheet.separator and len(cells) < 3):
            raise InputError(
                f"{sheet.origin} has no header that names the parents, and line {line} does not have just "
                "an id, a sire and a dam. Head the columns id, sire and dam."
            )
        cells[:] = [*cells, None, None][:3]
    first = {text(cell) for _, cells in rows[:1] for cell in cells}
    later = {text(cell) for _, cells in rows[1:] for cell in cells}
    is_header = first.isdisjoint(later) and first.isdisjoint(known_ids) and all(map(str.isalpha, first))
    return rows[is_header:]


def _parents_by_id(origin: str, rows: Sequence[Row], missing: MissingCodes) -> dict[str, Parents]:
    if waiting := [line for line, cells in rows if any(cell is UNCOMPUTED for cell in cells)]:
        raise InputError(f"In {origin}, row {waiting[0]} has {UNCOMPUTED}. Recalculate and save it.")
    named = [(line, text(name), text(sire), text(dam)) for line, (name, sire, dam) in rows]
    mentioned = {name for row in named for name in row[1:]}
    codes = {name for name in mentioned if means_unknown(name, missing)}
    # Where individuals are numbered from 0, that one has a row of its own, and is not its own parent.
    codes -= {name for _, name, sire, dam in named if name == "0" and name not in (sire, dam)}
    parents: dict[str, Parents] = {}
    lines: dict[str, int] = {}
    for line, name, sire, dam in named:
        pair = "" if sire in codes else sire, "" if dam in codes else dam
        if name in codes:
            if any(pair):
                raise InputError(f"Line {line} of {origin} has parents, but its id '{name}' means unknown.")
        elif parents.setdefault(name, pair) != pair:
            raise InputError(
                f"{origin} gives {name} different parents on lines {lines[name]} and {line}. Keep one."
            )
        lines.setdefault(name, line)
    if not parents:
        raise InputError(f"{origin} has no individuals.")
    return parents


def _with_parents_listed(
    origin: str, parents: dict[str, Parents]
) -> tuple[dict[str, Parents], tuple[str, ...], list[str]]:
    """A parent without a row is a founder, unless it is another's id in a different spelling."""
    ids = list(parents)
    rowless = {name for pair in parents.values() for name in pair} - {"", *ids}
    index, notes = join_ids(rowless, ids, sides=f"the individuals and the parents of {origin}")
    spelt = {name: ids[place] for name, place in index.items()}
    founders = tuple(sorted(rowless - spelt.keys()))
    respelt = {name: (spelt.get(sire, sire), spelt.get(dam, dam)) for name, (sire, dam) in parents.items()}
    return respelt | dict.fromkeys(founders, ("", "")), founders, notes


def _loop(pedigree: Pedigree) -> list[int]:
    """Each member is an offspring of the next. Whoever has no generation has a parent without one."""
    looped = np.append(pedigree.generation == UNKNOWN, False)
    member, path = int(looped.argmax()), dict[int, int]()
    while member not in path:
        path[member] = len(path)
        member = int(pedigree.sire[member] if looped[pedigree.sire[member]] else pedigree.dam[member])
    return list(path)[path[member] :]
