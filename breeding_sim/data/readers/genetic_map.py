"""Genetic maps: a table of marker, chromosome and position, or PLINK's .map or .bim."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.arrays import Integers
from breeding_sim.data.chromosomes import chromosome_key, chromosome_name, natural_order
from breeding_sim.data.genotypes import Genotypes, position_name
from breeding_sim.data.names import repeated
from breeding_sim.data.options import DecimalMark, MapUnit
from breeding_sim.data.readers.headings import MARKER_HEADINGS, heading_key
from breeding_sim.data.readers.numbers import MissingCodes
from breeding_sim.data.readers.rows import Row, Sheet, at_most, open_sheets, text, under_header
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

MAX_MARKERS = 1_000_000
_LONGEST_CM = 1000  # a chromosome that spans more is in base pairs
_SHORTEST_CM = 10  # a map none of whose chromosomes spans this may be in Morgans
# All are patterns of `heading_key`.
_UNIT_OF_POSITION: dict[str, MapUnit | None] = {
    ".*(cm|centimorgans?)|cmpos(ition)?|genetic(pos(ition)?|map)": "cM",
    "(map)?(pos(ition)?)?(m|morgans?)": "M",
    "(map)?pos(ition)?|location": None,
    "(physical)?(pos(ition)?)?(mbp?|megabases?)": "Mb",
}
# A later pattern counts only if no column has an earlier one.
_HEADINGS = {
    "marker": (f"({'|'.join(MARKER_HEADINGS)})(name|id)?", "name|id", ""),
    "chromosome": ("(chr|chrom|chromosome|lg|linkagegroup)(name|id|no|number)?", "group"),
    "position": tuple(_UNIT_OF_POSITION),
}


@dataclass(frozen=True, eq=False)
class GeneticMap:
    """`markers` is indexed by name, in map order. Its columns chromosome and morgans count from 0."""

    markers: pd.DataFrame
    notes: tuple[str, ...]


def read_genetic_map(
    path: Path,
    *,
    unit: MapUnit | None = None,
    cm_per_mb: float | None = None,
    decimal: DecimalMark | None = None,
    missing: MissingCodes | None = None,
) -> GeneticMap:
    """The markers that have one place on the map. The order of the rows does not matter."""
    table, columns = _read_table(path, _HEADINGS, missing or MissingCodes(), decimal)
    total, table = len(table.rows), table.having(columns["position"])
    for role in ("marker", "chromosome"):
        if "" in (cells := table.texts(table.column(columns[role]))):
            where = table.where(columns[role], cells.index(""))
            raise InputError(f"{where} is empty, but the row has a position. Fill it in, or delete the row.")
    markers = _chromosomes(table, columns).assign(position=table.numbers(columns["position"])).dropna()
    notes = list(table.notes)
    if unplaced := total - len(markers):
        notes.append(f"Left out {counted(unplaced, 'row')} of the map without a chromosome or position.")
    markers, left_out = _in_one_place(markers, table.origin)

    order = {key: number for number, key in enumerate(sorted(set(markers["chromosome"]), key=natural_order))}
    markers["position"] -= markers.groupby("chromosome")["position"].transform("min")
    farthest = markers.loc[markers["position"].idxmax()]
    per_morgan = _per_morgan(
        columns["position"], table.origin, farthest["label"], farthest["position"], unit, cm_per_mb
    )
    markers["chromosome"] = markers["chromosome"].map(order)
    markers["morgans"] = markers["position"] / per_morgan
    markers = markers.sort_values(["chromosome", "morgans", "name"]).set_index("name")
    return GeneticMap(markers[["chromosome", "morgans"]], (*notes, *left_out))


def on_map(genotypes: Genotypes, path: Path) -> Genotypes:
    """With the chromosomes of a map, which needs no positions. The markers that it lacks have none."""
    table, columns = _read_table(path, ("marker", "chromosome"), MissingCodes(), None)
    known = _chromosomes(table, columns).dropna()
    known, notes = _in_one_place(known[known["name"] != ""], table.origin)
    markers = genotypes.markers
    rows = map_rows(markers, pd.Index(known["name"]), "the genotypes", path)
    positions = [
        position_name(label, stated.rpartition(":")[2]) if row >= 0 else ""
        for row, label, stated in zip(rows, known["label"].to_numpy()[rows], markers["position"], strict=True)
    ]
    notes.append(f"The map gives the chromosomes of {np.sum(rows >= 0):,} of {counted(len(rows), 'marker')}.")
    return replace(
        genotypes, markers=markers.assign(position=positions), notes=(*genotypes.notes, *table.notes, *notes)
    )


def map_rows(markers: pd.DataFrame, mapped: pd.Index, origin: Path | str, map_file: Path) -> Integers:
    """Where each marker is among the `mapped` names, by its name or else its position; -1 if nowhere."""
    rows = mapped.get_indexer(markers["name"])
    rows = np.where(rows < 0, mapped.get_indexer(markers["position"]), rows)
    if (rows < 0).all():
        raise InputError(
            f"No marker of {origin} ({listed(markers['name'], 3)}) is on the map in {map_file} "
            f"({listed(mapped, 3)}). Name them alike in both files."
        )
    return rows


def _chromosomes(table: RecordTable, columns: Mapping[str, str]) -> pd.DataFrame:
    """Each row's marker `name`, the `label` of its chromosome, and that `chromosome`'s key or NaN."""
    names, labels = (table.texts(table.column(columns[role])) for role in ("marker", "chromosome"))
    keys = {label: chromosome_key(label) for label in set(labels) if label not in table.missing}
    shown = {label: chromosome_name(label) for label in keys}
    rows = pd.DataFrame({"name": names, "label": labels})
    return rows.assign(chromosome=rows["label"].map(keys), label=rows["label"].map(shown))


def _in_one_place(markers: pd.DataFrame, origin: str) -> tuple[pd.DataFrame, list[str]]:
    """One row for each marker whose rows agree, and a note on the others."""
    markers = markers.drop_duplicates(markers.columns.drop("label"))
    twice = markers["name"].duplicated(keep=False)
    if twice.all():
        raise InputError(f"{origin} places no marker on a chromosome.")
    note = f"Left out markers that the map has in several places: {listed(repeated(markers['name']))}."
    return markers[~twice], [note] if twice.any() else []


def _read_table(
    path: Path, roles: Collection[str], missing: MissingCodes, decimal: DecimalMark | None
) -> tuple[RecordTable, dict[str, str]]:
    """The map's rows, and the heading of the column that plays each role."""
    with open_sheets(path, "map") as sheets:
        heads = {sheet: sheet.head() for sheet in sheets}
        headers = {sheet: at for sheet, head in heads.items() if (at := _header_row(head, roles)) is not None}
        if len(headers) > 1:
            names = listed(sheet.name for sheet in headers)
            raise InputError(
                f"Several sheets of {path} hold a map: {names}. Save the whole map as one table."
            )
        if headers:
            [(sheet, at)] = headers.items()
            headings, below = under_header(sheet, heads[sheet], at)
        elif {".map", ".bim"} & set(map(str.lower, path.suffixes)):
            sheet, headings = sheets[0], ["chromosome", "marker", "cM"]
            below = (_plink_row(sheet, row) for row in chain(heads[sheet], sheet.rows))
        else:
            named, columns_called = (
                ("a marker, a chromosome and a genetic position", "marker, chromosome and cM")
                if "position" in roles
                else ("a marker and a chromosome", "marker and chromosome")
            )
            raise InputError(
                f"{path} has no header that names {named}. Call the columns {columns_called}. Only PLINK's "
                ".map and .bim files need no header."
            )
        rows = at_most(MAX_MARKERS, below, sheet.origin, "markers")
    columns = {}
    for role, (heading, *rivals) in _roles(headings, roles).items():
        if rivals:
            raise InputError(
                f"Several columns of {sheet.origin} could be the {role}: {listed([heading, *rivals])}. "
                "Keep one."
            )
        columns[role] = heading
    return RecordTable(sheet.origin, headings, rows, missing, sheet.separator, decimal, sheet.notes), columns


def _header_row(head: list[Row], roles: Collection[str]) -> int | None:
    # R's write.table gives the markers, as row names, no cell in the header.
    found = (_roles(["", *map(text, cells)], roles) for _, cells in head)
    return next((at for at, filled in enumerate(found) if len(filled) == len(roles)), None)


def _roles(headings: list[str], wanted: Collection[str]) -> dict[str, list[str]]:
    """The headings that could be each role's. An unnamed first column may hold the markers."""
    roles: dict[str, list[str]] = {}
    for role in wanted:
        for pattern in _HEADINGS[role]:
            among = headings if pattern else headings[:1]
            if found := [heading for heading in among if re.fullmatch(pattern, heading_key(heading))]:
                roles.setdefault(role, found)
    return roles


def _plink_row(sheet: Sheet, row: Row) -> Row:
    line, fields = row[0], " ".join(row[1]).split()
    if len(fields) not in (4, 6):
        raise InputError(
            f"Line {line} of {sheet.origin} has {counted(len(fields), 'field')}, where PLINK writes 4 or 6. "
            "If the map is not PLINK's, give it a header: marker, chromosome and cM."
        )
    chromosome, name, centimorgans, base_pair = fields[:4]
    return line, [chromosome, position_name(chromosome, base_pair) if name == "." else name, centimorgans]


def _per_morgan(
    heading: str, origin: str, chromosome: str, span: float, unit: MapUnit | None, cm_per_mb: float | None
) -> float:
    """How many of the map's units make a Morgan, by the user's word or else the heading."""
    start = f"By {heading} in {origin}, chromosome {chromosome} is the longest and spans {span:,.10g}"
    if not span:
        raise InputError(
            f"{heading} in {origin} does not differ within any chromosome, so it is no genetic map."
        )
    key = heading_key(heading)
    stated = unit or next(each for pattern, each in _UNIT_OF_POSITION.items() if re.fullmatch(pattern, key))
    if stated is None and span <= _LONGEST_CM:
        raise InputError(
            f"{start}, but nothing says in which unit. Say whether it is cM, M or Mb (option map_unit), or "
            "head the column so."
        )
    if (stated == "Mb") != (cm_per_mb is not None):
        raise InputError(
            f"{start} {stated or 'units'}. A map in megabases (map_unit: Mb), and no other, needs the "
            "recombination rate in cM for each (option cm_per_mb)."
        )
    per_morgan = 100 / cm_per_mb if cm_per_mb else 1 if stated == "M" else 100
    if 100 * span / per_morgan > _LONGEST_CM:
        raise InputError(
            f"{start} {stated or 'cM'}, and the limit is {_LONGEST_CM:,} cM. The map needs genetic positions "
            "or megabases, not base pairs. If a number stands for no position, declare it (option "
            "missing_codes)."
        )
    if unit is None and stated == "cM" and span < _SHORTEST_CM:
        raise InputError(
            f"{start}, which looks like Morgans. Say whether it is in M or cM (option map_unit)."
        )
    return per_morgan
