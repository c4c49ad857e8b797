"""Reading phenotypes, and joining them to the genotyped individuals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
from pydantic import model_validator

from breeding_sim.data import limits
from breeding_sim.data.dataset import Grouping
from breeding_sim.data.names import (
    FAMILY_HEADINGS,
    INDIVIDUAL_HEADINGS,
    caseless,
    heading_key,
    heading_keys,
    join_ids,
)
from breeding_sim.data.options import RecordOptions
from breeding_sim.data.outliers import check_outliers
from breeding_sim.data.phenotypes import RESERVED_NAMES, Phenotypes
from breeding_sim.data.readers.crosses import HYBRID_COLUMN, Cross, with_hybrid_ids
from breeding_sim.data.readers.numbers import MissingCodes, readings
from breeding_sim.data.readers.pedigrees import means_unknown
from breeding_sim.data.readers.record_checks import (
    MOST_LOST,
    TRAIT_HEADINGS,
    VALUE_HEADINGS,
    check_copies,
    check_losses,
    check_one_trait,
    check_sentinels,
)
from breeding_sim.data.readers.rows import FileOrFrame, open_sheets, text, under_header
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

_PARENT = re.compile("(id)?(dam|mother|mum|mom|sire|father|dad)(id|no|name)?")

_MOST_RELATIVE_WEIGHT = 1e8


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
        return {text(cell) for column in self.id_candidates(table) for cell in table.cells(column)}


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
        table = self.table.take(np.flatnonzero(~self.table.is_missing(self.columns.trait)).tolist())
        if not table.rows:
            raise InputError(f"{table.origin} has no value of {self.columns.trait}.")
        return table

    def recorded_ids(self, known: Sequence[str]) -> list[str]:
        """One for each value of the trait. Where no ids are `known`, `Line` and `line` are one."""
        table, column = _with_family_ids(self.measured, _id_column(self.table, self.columns, known), known)
        names = [name for name in map(text, table.stored_cells(column)) if name]
        if known or self.columns.parents:
            return names
        spellings = table.spellings(table.headings[column])
        return [spellings[name] if caseless(spellings[name]) == caseless(name) else name for name in names]


@dataclass(frozen=True)
class RecordSummary:
    """What became of the phenotype table's rows. The first four counts add up to them."""

    used: int
    without_genotype: int
    without_trait: int
    incomplete: int  # a factor, covariate, random effect or weight is missing
    recorded_individuals: int
    repeated_individuals: int
    ungenotyped_ids: tuple[str, ...]


def read_table(source: FileOrFrame, columns: RecordColumns) -> RecordTable:
    """The records that `where` keeps, under the row that names the most of `columns`, in whichever sheet."""
    names = [*columns.numeric, *columns.groupings, *columns.where, columns.id_column or "id"]
    names += columns.parents or ()
    wanted = {heading_key(part) for name in names for part in [name, *name.split(":")]} - {""}
    with open_sheets(source, "phenotype") as sheets:
        chosen = [sheet for sheet in sheets if columns.sheet is None or sheet.name == columns.sheet]
        if not chosen:
            present = listed(sheet.name for sheet in sheets) or "none"
            raise InputError(f"The phenotypes have no sheet {columns.sheet}. Their sheets are: {present}.")
        headers = []
        for sheet in chosen:
            head = sheet.head()
            keys = [{key for cell in cells for key in heading_keys(text(cell))} for _, cells in head]
            # In a table with a row for each trait, the trait's name is among the records.
            long = [bool(row & TRAIT_HEADINGS and row & VALUE_HEADINGS) for row in keys]
            scores = [
                (len(row & wanted) + is_long, len(row) > 1) for row, is_long in zip(keys, long, strict=True)
            ]
            if scores:
                headers.append((max(scores), scores.index(max(scores)), sheet, head))
        if not headers:
            raise InputError(f"{chosen[0].origin} is empty.")
        score, at, sheet, head = max(headers, key=lambda header: header[0])
        if score[0] and len(rivals := [header[2].name for header in headers if header[0] == score]) > 1:
            raise InputError(f"Several sheets have these columns: {listed(rivals)}. Name one (option sheet).")
        if not score[0] and any(readings(cell) for cell in head[at][1]):
            raise InputError(
                f"{sheet.origin} seems to have no header: its first row is "
                f"{listed(map(text, head[at][1]), 6)}. Add a row that names the columns, among them "
                f"{columns.trait}."
            )
        headings, below = under_header(sheet, head, at)
        rows = list(islice(below, limits.MAX_RECORDS + 1))
    if len(rows) > limits.MAX_RECORDS:
        raise InputError(f"{sheet.origin} has more than {limits.MAX_RECORDS:,} records, which is the limit.")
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


def read_records(
    rows: TraitRows, ids: Sequence[str], *, genotyped: bool
) -> tuple[Phenotypes, RecordSummary, list[str]]:
    """The records that have the trait, a genotype and every effect; with a summary and notes."""
    columns, total, notes = rows.columns, len(rows.table.rows), list(rows.table.notes)
    table, id_column = _with_family_ids(rows.measured, _id_column(rows.table, columns, ids), ids)
    id_name, measured = table.headings[id_column] or "the unnamed column", len(table.rows)

    check_one_trait(table, columns.trait, chosen=list(columns.where), effects=columns.labels(table))
    names = [text(cell) for cell in table.stored_cells(id_column)]
    if "" in names:
        row = names.index("")
        value = text(table.rows[row][1][table.column(columns.trait)])
        raise InputError(f"{table.where(columns.trait, row)} is '{value}', but there is no id in {id_name}.")
    # Other ids were made from these records, or checked against them.
    index, joining = join_ids(names, ids, drop_lookalikes=columns.drop_ungenotyped or not genotyped)
    if not index or (genotyped and not columns.drop_ungenotyped):
        check_losses(f"{id_name} of {table.origin}", names, index, ids)
    strangers = tuple(sorted(set(names) - index.keys()))
    table = table.take(row for row, name in enumerate(names) if name in index)
    table, joined = _with_unknown_parents_apart(table, columns.random, id_column, ids), len(table.rows)

    gaps = {name: table.is_missing(name) for name in [*columns.numeric, *columns.labels(table)]}
    incomplete = np.any(list(gaps.values()), axis=0)
    lacking = " or ".join(name for name, gap in gaps.items() if gap.any())
    if incomplete.all():
        raise InputError(f"Every record of {columns.trait} in {table.origin} lacks {lacking}.")
    incomplete_lines = np.array(table.lines)[incomplete]
    if incomplete.mean() > MOST_LOST:
        raise InputError(
            f"{incomplete.sum():,} of {counted(joined, 'record')} of {columns.trait} in {table.origin} "
            f"lack {lacking}, on lines {listed(incomplete_lines, 5)}. Fill it in, leave it out of the model, "
            "or keep only the trials that have it (option where)."
        )
    table = table.take(np.flatnonzero(~incomplete).tolist())

    phenotypes = _parse(table, columns, np.array([index[text(cell)] for cell in table.cells(id_column)]))
    check_outliers(phenotypes, columns.real_values)
    counts = np.bincount(phenotypes.individual)
    summary = RecordSummary(
        used=len(phenotypes),
        without_genotype=measured - joined,
        without_trait=total - measured,
        incomplete=int(incomplete.sum()),
        recorded_individuals=int((counts > 0).sum()),
        repeated_individuals=int((counts > 1).sum()),
        ungenotyped_ids=strangers,
    )
    notes += [*joining, *_summary_notes(summary, columns.trait, id_name, len(ids), genotyped)]
    if summary.incomplete:
        notes.append(
            f"Left out {counted(summary.incomplete, 'record')} with {lacking} missing, "
            f"on lines {listed(incomplete_lines)}."
        )
    notes += check_copies(table, columns.trait, repeats=summary.used - summary.recorded_individuals)
    for name in columns.labels(table):
        if merged := [
            f"{label} as {level}" for label, level in table.spellings(name).items() if label != level
        ]:
            notes.append(f"In {name}, read {listed(merged)}.")
    return phenotypes, summary, notes


def _with_unknown_parents_apart(
    table: RecordTable, effects: Sequence[str], id_column: int, ids: Sequence[str]
) -> RecordTable:
    """In a random effect of the dam or sire, those whose parent is unknown are not each other's sibs."""
    numbered_from_zero = "0" in ids
    for column in [table.column(name) for name in effects if _PARENT.fullmatch(heading_key(name))]:
        rows = [(line, list(cells)) for line, cells in table.rows]
        for _, cells in rows:
            parent = text(cells[column])
            if means_unknown(parent, table.missing) and not (parent == "0" and numbered_from_zero):
                cells[column] = f"unknown parent of {text(cells[id_column])}"
        table = replace(table, rows=rows)
    return table


def _check_parts(table: RecordTable, columns: RecordColumns) -> None:
    """Every column exists, and none plays two parts that exclude each other."""
    numeric = [columns.trait, *columns.covariates]
    uses = [(name, frozenset([table.column(name)])) for name in numeric]
    uses += [(term, frozenset(map(table.column, table.parts(term)))) for term in columns.factors]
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
    matching = [column for column in candidates if not known.isdisjoint(map(text, table.cells(column)))]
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
    if any(list(map(table.column, table.parts(term))) == best for term in fixed):
        raise InputError(
            f"{table.headings[best[0]]} holds the ids; as a fixed factor it would absorb the genetics."
        )
    return best[0]


def _with_family_ids(table: RecordTable, id_column: int, ids: Sequence[str]) -> tuple[RecordTable, int]:
    """With a further column of FID_IID as the ids, if that is how the genotypes name their individuals."""
    known, names = set(ids), list(map(text, table.cells(id_column)))
    for column, heading in enumerate(table.headings):
        if heading_key(heading) in FAMILY_HEADINGS:
            joined = [
                f"{text(family)}_{name}" for family, name in zip(table.cells(column), names, strict=True)
            ]
            if len(known.intersection(joined)) > len(known.intersection(names)):
                rows = [
                    (line, [*cells, name]) for (line, cells), name in zip(table.rows, joined, strict=True)
                ]
                headings = [*table.headings, f"{heading} and {table.headings[id_column]}"]
                return replace(table, headings=headings, rows=rows), len(table.headings)
    return table, id_column


def _parse(table: RecordTable, columns: RecordColumns, individual: np.ndarray) -> Phenotypes:
    numbers = {name: table.numbers(name) for name in columns.numeric}
    for name in [columns.trait, *columns.covariates]:
        check_sentinels(table, name, numbers[name], columns.real_values)
    weights = numbers[columns.weights] if columns.weights else np.ones(len(individual))
    if columns.weights and weights.min() <= 0:
        where = table.where(columns.weights, int(weights.argmin()))
        raise InputError(
            f"{where} is {weights.min():g}, but weights must be positive. To leave such records out, declare "
            f"{columns.weights}={weights.min():g} as a missing-value code (option missing_codes)."
        )
    if columns.weights and weights.max() > _MOST_RELATIVE_WEIGHT * np.median(weights):
        raise InputError(
            f"{table.where(columns.weights, int(weights.argmax()))} is {weights.max():g}, where the median "
            f"is {np.median(weights):g}. No record is that precise: correct the weight."
        )
    groupings = {term: table.grouping(term) for term in columns.groupings}
    # The trait breaks the last ties, so that the order survives a change of its units.
    keys = [individual, *(grouping.codes for grouping in groupings.values()), *reversed(numbers.values())]
    order = np.lexsort(keys[::-1])
    groupings = {term: Grouping(group.levels, group.codes[order]) for term, group in groupings.items()}
    environment = [columns.environment] if columns.environment else []
    named_again = {frozenset(map(table.column, table.parts(term))) for term in environment}
    factors = [
        one for one in columns.factors if frozenset(map(table.column, table.parts(one))) not in named_again
    ]
    main_effects_first = sorted([*environment, *factors], key=lambda term: len(table.parts(term)))
    return Phenotypes(
        trait=columns.trait,
        table=table.take(order.tolist()),
        individual=individual[order],
        response=numbers[columns.trait][order],
        weights=weights[order],
        factors={term: groupings[term] for term in main_effects_first},
        covariates={name: numbers[name][order] for name in columns.covariates},
        random={term: groupings[term] for term in columns.random},
        environment=columns.environment,
    )


def _summary_notes(
    summary: RecordSummary, trait: str, id_name: str, count: int, genotyped: bool
) -> list[str]:
    noun = "genotyped individual" if genotyped else "individual"
    notes = [
        f"Matched {counted(summary.used, 'record')} of {trait} to {summary.recorded_individuals:,} of "
        f"{counted(count, noun)}, by {id_name}."
    ]
    if unrecorded := count - summary.recorded_individuals:
        notes.append(
            f"{noun.capitalize()}s without a usable record, predicted from relatives: {unrecorded:,}."
        )
    if summary.repeated_individuals:
        notes.append(f"There are repeated records of {counted(summary.repeated_individuals, 'individual')}.")
    if summary.without_trait:
        notes.append(f"Left out {counted(summary.without_trait, 'row')} with {trait} missing.")
    if summary.without_genotype:
        notes.append(
            f"Left out {counted(summary.without_genotype, 'record')} of individuals without "
            f"{'a genotype' if genotyped else 'known relationships'}: {listed(summary.ungenotyped_ids)}."
        )
    return notes
