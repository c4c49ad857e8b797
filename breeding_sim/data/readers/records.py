"""Finding one trait's rows in a file of phenotypes, and their column of ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import model_validator

from breeding_sim.data import limits
from breeding_sim.data.names import caseless
from breeding_sim.data.options import RecordOptions
from breeding_sim.data.phenotypes import RESERVED_NAMES
from breeding_sim.data.readers.crosses import HYBRID_COLUMN, Cross, with_hybrid_ids
from breeding_sim.data.readers.headings import FAMILY_HEADINGS, INDIVIDUAL_HEADINGS, heading_key, heading_keys
from breeding_sim.data.readers.numbers import MissingCodes, readings
from breeding_sim.data.readers.record_checks import (
    TRAIT_HEADINGS,
    VALUE_HEADINGS,
)
from breeding_sim.data.readers.rows import FileOrFrame, Row, Sheet, at_most, open_sheets, text, under_header
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError


class RecordColumns(RecordOptions):
    """The options for one trait."""

    trait: str

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        reserved = {*RESERVED_NAMES, *["field"] * bool(self.field), *["maternal"] * self.maternal}
        taken = [name for name in self.random if name in reserved]
        if taken := taken + [name for name in self.covariates if name == "intercept"]:
            raise ValueError(f"the model has its own term called {taken[0]}; give the column another name")
        return self

    @property
    def numeric(self) -> list[str]:
        return [self.trait, *self.covariates, *filter(None, [self.weights]), *(self.field or ())]

    @property
    def groupings(self) -> list[str]:
        return [*filter(None, [self.environment]), *self.factors, *self.random]

    def labels(self, table: RecordTable) -> list[str]:
        return list(dict.fromkeys(part for term in self.groupings for part in table.parts(term)))

    def id_candidates(self, table: RecordTable) -> list[int]:
        if self.id_column:
            return [table.column(self.id_column)]
        numeric = {table.column(name) for name in self.numeric}
        others = [column for column in range(len(table.headings)) if column not in numeric]
        return [column for column in others if heading_key(table.headings[column]) == "id"] or others

    def possible_ids(self, table: RecordTable) -> set[str]:
        return {name for column in self.id_candidates(table) for name in table.texts(column)}


@dataclass(frozen=True, eq=False)
class TraitRows:
    """One trait's rows of the phenotypes, before they are joined to individuals."""

    table: RecordTable
    columns: RecordColumns
    crosses: Mapping[str, Cross]  # the parents of each id, if columns name them

    @classmethod
    def read(cls, source: FileOrFrame, options: RecordOptions, trait: str) -> Self:
        stated = options.model_dump(include=set(RecordOptions.model_fields)) | {"trait": trait}
        columns = RecordColumns.parse(stated, origin="The choice of phenotype columns")
        table = read_table(source, columns)
        if not columns.parents:
            return cls(table, columns, {})
        table, crosses = with_hybrid_ids(table, columns.parents, columns.id_column)
        return cls(table, columns.model_copy(update={"id_column": HYBRID_COLUMN}), crosses)

    @property
    def measured(self) -> RecordTable:
        table = self.table.having(self.columns.trait)
        if not table.rows:
            raise InputError(f"{table.origin} has no value of {self.columns.trait}.")
        return table

    def identified(self, known: Sequence[str]) -> tuple[RecordTable, int]:
        """The measured rows and their column of ids, which the `known` individuals help to find."""
        return _with_family_ids(self.measured, _id_column(self.table, self.columns, known), known)

    def recorded_ids(self, known: Sequence[str]) -> list[str]:
        """One for each value of the trait. Where no ids are `known`, `Line` and `line` are one."""
        table, column = self.identified(known)
        names = [name for name in map(text, table.stored_cells(column)) if name]
        if known or self.columns.parents:
            return names
        spellings = table.spellings(table.headings[column])
        return [spellings[name] if caseless(spellings[name]) == caseless(name) else name for name in names]


def read_table(source: FileOrFrame, columns: RecordColumns) -> RecordTable:
    """The records that `where` keeps."""
    with open_sheets(source, "phenotype") as sheets:
        sheet, head, at = _find_header(sheets, columns)
        headings, below = under_header(sheet, head, at)
        rows = at_most(limits.MAX_RECORDS, below, sheet.origin, "records")
    missing = MissingCodes(columns.missing_codes)
    table = RecordTable(sheet.origin, headings, rows, missing, sheet.separator, columns.decimal, sheet.notes)
    if not rows:
        raise InputError(f"{sheet.origin} has a header but no records.")
    table = _rows_of_trait(table, columns.trait)
    _check_parts(table, columns)
    for name, _, code in (str(code).rpartition("=") for code in columns.missing_codes):
        if name and table.columns(name):
            table = table.without(name, MissingCodes([code]))
    return _kept_rows(table, columns.where)


def _find_header(sheets: list[Sheet], columns: RecordColumns) -> tuple[Sheet, list[Row], int]:
    """A sheet, its first rows, and that one of them which names the most of `columns`."""
    names = [*columns.numeric, *columns.groupings, *columns.where, columns.id_column or "id"]
    names += columns.parents or ()
    wanted = {heading_key(part) for name in names for part in [name, *name.split(":")]} - {""}

    def merit(row: Row) -> tuple[int, bool]:
        keys = {key for cell in row[1] for key in heading_keys(text(cell))}
        # In a table with a row for each trait, the trait's name is among the records.
        is_long = bool(keys & TRAIT_HEADINGS and keys & VALUE_HEADINGS)
        return len(keys & wanted) + is_long, len(keys) > 1

    chosen = [sheet for sheet in sheets if columns.sheet is None or sheet.name == columns.sheet]
    if not chosen:
        present = listed(sheet.name for sheet in sheets) or "none"
        raise InputError(f"The phenotypes have no sheet {columns.sheet}. Their sheets are: {present}.")
    if not (heads := {sheet: head for sheet in chosen if (head := sheet.head())}):
        raise InputError(f"{chosen[0].origin} is empty.")
    merits = {sheet: list(map(merit, head)) for sheet, head in heads.items()}
    best = max(map(max, merits.values()))
    sheet, *rivals = (sheet for sheet, own in merits.items() if best in own)
    at, names_any = merits[sheet].index(best), best[0] > 0
    if names_any and rivals:
        every = listed(one.name for one in (sheet, *rivals))
        raise InputError(f"Several sheets have these columns: {every}. Name one (option sheet).")
    if not names_any and any(map(readings, cells := heads[sheet][at][1])):
        raise InputError(
            f"{sheet.origin} seems to have no header: its first row is {listed(map(text, cells), 6)}. "
            f"Add a row that names the columns, among them {columns.trait}."
        )
    return sheet, heads[sheet], at


def _rows_of_trait(table: RecordTable, trait: str) -> RecordTable:
    """A trait that is no column may be a level of one, as in Field Book's database export."""
    traits, values = (
        [heading for heading in table.headings if heading_key(heading) in keys]
        for keys in (TRAIT_HEADINGS, VALUE_HEADINGS)
    )
    if table.columns(trait) or len(values) != 1:
        return table
    for column in traits:
        names = [name for name in table.spellings(column) if heading_key(trait) in heading_keys(name)]
        if len(set(map(heading_key, names))) == 1:
            headings = [trait if heading == values[0] else heading for heading in table.headings]
            return replace(_kept_rows(table, {column: names}), headings=headings)
    if traits:
        raise InputError(
            f"{table.origin} has no column {trait}, nor one such trait under {traits[0]}, which has: "
            f"{listed(sorted(table.spellings(traits[0])), 30)}."
        )
    return table


def _kept_rows(table: RecordTable, where: Mapping[str, Sequence[str]]) -> RecordTable:
    if not where:
        return table
    # Each condition is tried on the whole table, so that a misspelt value is told from an empty overlap.
    lines = set.intersection(*(set(table.keep(name, values).lines) for name, values in where.items()))
    conditions = " and ".join(f"{name} is {' or '.join(values)}" for name, values in where.items())
    if not lines:
        raise InputError(f"{table.origin} has no record in which {conditions}.")
    note = f"Kept {len(lines):,} of {counted(len(table.rows), 'row')}, in which {conditions}."
    return replace(table, rows=[row for row in table.rows if row[0] in lines], notes=(*table.notes, note))


def _check_parts(table: RecordTable, columns: RecordColumns) -> None:
    """Every column exists, and none plays two parts that exclude each other."""
    numeric = [columns.trait, *columns.covariates]
    uses = [(name, frozenset([table.column(name)])) for name in numeric]
    uses += [(term, table.columns_of(term)) for term in columns.factors]
    for position, (name, used) in enumerate(uses):
        if any(used == other for _, other in uses[:position]):
            raise InputError(f"{name} is given twice among the trait, the factors and the covariates.")
    for name in [*columns.labels(table), *columns.numeric[1:]]:
        if table.column(name) == table.column(columns.trait):
            raise InputError(f"{name} is the trait, so it cannot also be an effect or the weights.")


def _id_column(table: RecordTable, columns: RecordColumns, ids: Sequence[str]) -> int:
    """The column named, or called id, or else the one that holds genotyped individuals."""
    candidates = columns.id_candidates(table)
    if not candidates:
        raise InputError(f"{table.origin} has no column of ids.")
    known = set(ids)
    matching = [column for column in candidates if not known.isdisjoint(table.texts(column))]
    named = [
        column
        for column in matching or candidates
        if heading_key(table.headings[column]) in INDIVIDUAL_HEADINGS
    ]
    best = named or matching or (candidates[:1] if ids else candidates)
    if len(best) > 1:
        options = listed(table.headings[column] for column in best)
        raise InputError(
            f"Several columns of {table.origin} could hold the ids: {options}. Name one (option id_column)."
        )
    fixed = [*filter(None, [columns.environment]), *columns.factors]
    if any(table.columns_of(term) == set(best) for term in fixed):
        raise InputError(
            f"{table.headings[best[0]]} holds the ids; as a fixed factor it would absorb the genetics."
        )
    return best[0]


def _with_family_ids(table: RecordTable, id_column: int, ids: Sequence[str]) -> tuple[RecordTable, int]:
    """With a further column of FID_IID as the ids, if that is how the genotypes name their individuals."""
    known, names = set(ids), table.texts(id_column)
    for column, heading in enumerate(table.headings):
        if heading_key(heading) in FAMILY_HEADINGS:
            joined = list(map("_".join, zip(table.texts(column), names, strict=True)))
            if len(known.intersection(joined)) > len(known.intersection(names)):
                both = f"{heading} and {table.headings[id_column]}"
                return table.with_column(both, joined), len(table.headings)
    return table, id_column
