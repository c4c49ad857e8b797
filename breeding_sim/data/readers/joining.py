"""Joining a trait's rows to the individuals, with an account of the records that are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from breeding_sim.data.names import join_ids
from breeding_sim.data.outliers import check_outliers
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.readers.headings import heading_key
from breeding_sim.data.readers.pedigrees import means_unknown
from breeding_sim.data.readers.record_checks import (
    MOST_LOST,
    check_copies,
    check_losses,
    check_one_trait,
    check_sentinels,
)
from breeding_sim.data.readers.records import RecordColumns, TraitRows
from breeding_sim.data.readers.rows import text
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

_PARENT = re.compile("(id)?(dam|mother|mum|mom|sire|father|dad)(id|no|name)?")
_MOST_RELATIVE_WEIGHT = 1e8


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


def read_records(
    rows: TraitRows, ids: Sequence[str], *, genotyped: bool
) -> tuple[Phenotypes, RecordSummary, list[str]]:
    """The records that have the trait, a genotype and every effect; with a summary and notes."""
    columns, total, notes = rows.columns, len(rows.table.rows), list(rows.table.notes)
    table, id_column = rows.identified(ids)
    id_name, measured = table.headings[id_column] or "the unnamed column", len(table.rows)

    check_one_trait(table, columns.trait, chosen=list(columns.where), effects=columns.labels(table))
    names = [text(cell) for cell in table.stored_cells(id_column)]
    if "" in names:
        row = names.index("")
        value = text(table.rows[row][1][table.column(columns.trait)])
        raise InputError(f"{table.where(columns.trait, row)} is '{value}', but there is no id in {id_name}.")
    # Without genotypes, the ids were made from these records or have been checked against them.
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

    phenotypes = _parse(table, columns, np.array([index[name] for name in table.texts(id_column)]))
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
    groupings = {term: group.of_records(order) for term, group in groupings.items()}
    environment = [columns.environment] if columns.environment else []
    factors = [
        term for term in columns.factors if table.columns_of(term) not in map(table.columns_of, environment)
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
