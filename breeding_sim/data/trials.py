"""From the rows of a trial's traits to its `Dataset`: the individuals, their records, and the structure."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Integers
from breeding_sim.data import limits
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset, Grouping, Records
from breeding_sim.data.design import fixed_design, is_nested
from breeding_sim.data.effect_checks import check_effects
from breeding_sim.data.hybrid_parents import hybrid_individuals
from breeding_sim.data.hybrids import HETEROSIS, Hybrids
from breeding_sim.data.individuals import (
    Individuals,
    Relations,
    Sources,
    genotyped_individuals,
    pedigree_individuals,
    unrelated_individuals,
)
from breeding_sim.data.names import repeated
from breeding_sim.data.options import GxE, Matrices, RecordOptions
from breeding_sim.data.outliers import check_environments
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.readers.headings import heading_key
from breeding_sim.data.readers.joining import RecordSummary, read_records
from breeding_sim.data.readers.records import TraitRows
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

_MOST_UNSTRUCTURED = 6  # environments × traits
_MOST_FACTOR = 40
_FEWEST_INDIVIDUALS = 20  # in an environment, for a genetic variance of its own
_FEWEST_FOR_FACTORS = 50  # and for loadings of its own
_MOST_DENSE_RECORDS = 3000
_MOST_FACTOR_RECORDS = 4000
_MOST_FACTOR_INDIVIDUALS = 1000


def read_individuals(
    sources: Sources, terms: Collection[str], tables: Sequence[TraitRows], matrices: Matrices = "if possible"
) -> Individuals:
    """Those that the records are to be joined to. Only the matrices of `terms` are built."""
    if unknown := [term for term in [*terms, *sources.relationships] if term not in GENETIC_TERMS]:
        raise InputError(f"{listed(unknown)} is not a genetic term; they are {listed(GENETIC_TERMS)}.")
    columns = tables[0].columns
    if columns.maternal and (sources.pedigree is None or columns.parents):
        raise InputError(
            "A maternal genetic effect needs the individuals' pedigree (option pedigree). For the mother's "
            "whole effect without one, make her column a random effect."
        )
    if columns.parents:
        return hybrid_individuals(sources, terms, tables)

    def recorded(ids: Sequence[str]) -> list[str]:
        return [name for rows in tables for name in rows.recorded_ids(ids)]

    known_ids = {name for rows in tables for name in rows.columns.possible_ids(rows.table)}
    if sources.pedigree is not None:
        return pedigree_individuals(sources, tables[0], known_ids, recorded)
    if sources.genotypes is not None or sources.relationships:
        has_layers = columns.environment or columns.field
        return genotyped_individuals(
            sources, terms, known_ids, "always" if has_layers else matrices, recorded
        )
    return unrelated_individuals(recorded(()))


def read_trial(
    tables: Sequence[TraitRows], individuals: Individuals
) -> tuple[Phenotypes, RecordSummary, list[str]]:
    """The records of one trait or of several together; with a summary and notes."""
    columns, parts, summaries, notes = tables[0].columns, [], [], []
    for rows in tables:
        part, summary, reading = read_records(rows, individuals.ids, genotyped=individuals.genotyped)
        if individuals.hybrids:
            part = _with_heterosis(part, individuals.hybrids)
        notes += [*reading, *check_effects(part)]
        if part.environment and len(part.factors[part.environment].levels) == 1:
            raise InputError(
                f"All records of {part.trait} have the same {part.environment}, so name no environment."
            )
        check_environments(part)
        parts.append(part)
        summaries.append(summary)
    phenotypes = _joined(parts) if parts[1:] else parts[0]
    phenotypes = replace(
        phenotypes, permanent=columns.individual_effect, of_crosses=bool(individuals.hybrids)
    )
    if columns.field:
        phenotypes = replace(phenotypes, position=_positions(phenotypes, columns.field))
    return phenotypes, _summed(summaries, phenotypes), list(dict.fromkeys(notes))


def trial_dataset(
    phenotypes: Phenotypes, individuals: Individuals, relations: Relations, options: RecordOptions
) -> Dataset:
    if relations.unrelated and np.bincount(phenotypes.individual[phenotypes.of_first_trait]).max() == 1:
        raise InputError(
            "No individual has more than one record, and nothing relates them, so genetics cannot be told "
            "from noise. Give genotypes or a pedigree; or, if the varieties are in another column, name it "
            "(option id_column)."
        )
    return Dataset(
        individuals.ids,
        relations.matrices,
        records := phenotypes.records(),
        relations.panel.markers if relations.panel and not relations.pedigree else None,
        pedigree=relations.pedigree,
        maternal=options.maternal,
        unrelated=relations.unrelated,
        gxe=options.gxe or _default_gxe(records, unrelated=relations.unrelated),
        index=_index_weights(phenotypes, options),
        products=relations.products,
    )


def _default_gxe(records: Records, *, unrelated: bool) -> GxE | None:
    """docs/results/gxe.md has the cross-validations behind this."""
    if records.environment is None:
        return None
    traits = records.trait or Grouping(("",), np.zeros(len(records), dtype=int))
    cells = np.unique([records.individual, records.environment.codes, traits.codes], axis=1)
    layers = len(records.environment.levels) * len(traits.levels)
    # Such records cannot tell an interaction from the residual, or lack a trait in some environment.
    if (unrelated and cells.shape[1] == len(records)) or np.unique(cells[1:], axis=1).shape[1] < layers:
        return "common"
    # The other forms give every environment an equal part in the mean, however little is known of it.
    sizes = np.bincount(cells[1] * len(traits.levels) + cells[2])
    if sizes.min() < min(_FEWEST_INDIVIDUALS, sizes.max() / 2):
        return "common"
    # Any of these makes an unstructured model one dense matrix of all the records.
    is_dense = records.position is not None or records.groupings or np.ptp(records.weights) > 0
    if layers <= _MOST_UNSTRUCTURED and not (is_dense and len(records) > _MOST_DENSE_RECORDS):
        return "unstructured"
    is_small = len(records) <= _MOST_FACTOR_RECORDS and len(np.unique(cells[0])) <= _MOST_FACTOR_INDIVIDUALS
    return (
        "factor" if layers <= _MOST_FACTOR and is_small and sizes.min() >= _FEWEST_FOR_FACTORS else "common"
    )


def _index_weights(phenotypes: Phenotypes, options: RecordOptions) -> tuple[float, ...] | None:
    """In the order of the traits. One that the index does not name only helps to predict the others."""
    if not options.index:
        return None
    if phenotypes.traits is None:
        raise InputError("An index weighs several traits, and there is only one.")
    traits = list(map(heading_key, phenotypes.traits.levels))
    if "index" in phenotypes.traits.levels:
        raise InputError("The results call the index itself index, so give that trait another name.")
    if strangers := [name for name in options.index if heading_key(name) not in traits]:
        raise InputError(
            f"The index weighs {listed(strangers)}, but the traits are {listed(phenotypes.traits.levels)}."
        )
    if twice := repeated(map(heading_key, options.index)):
        raise InputError(f"The index weighs {listed(twice)} twice.")
    weights = {heading_key(name): weight for name, weight in options.index.items()}
    return tuple(weights.get(trait, 0.0) for trait in traits)


def _with_heterosis(phenotypes: Phenotypes, hybrids: Hybrids) -> Phenotypes:
    """Parent lines fall short of hybrids by a fixed effect, unless the user's effects hold that already."""
    if HETEROSIS in phenotypes.covariates:
        raise InputError(f"The model has its own term called {HETEROSIS}; give the column another name.")
    covariates = {**phenotypes.covariates, HETEROSIS: -1.0 * hybrids.is_line[phenotypes.individual]}
    if HETEROSIS in fixed_design(phenotypes.factors, covariates, np.ones(len(phenotypes), bool)).redundant:
        return phenotypes
    return replace(phenotypes, covariates=covariates)


def _joined(parts: Sequence[Phenotypes]) -> Phenotypes:
    """Long records, of which those from one row of the table share a plot."""
    first, names = parts[0], tuple(part.trait for part in parts)
    if any(part.table.headings != first.table.headings for part in parts):
        raise InputError(
            f"To be fitted together, {listed(names)} each need a column of one table, with a row for each "
            "plot or animal."
        )
    if len({first.table.column(name) for name in names}) < len(names):
        raise InputError(f"A trait is given twice among {listed(names)}.")
    individual = np.concatenate([part.individual for part in parts])
    order = np.argsort(individual, kind="stable")
    table = replace(first.table, rows=[row for part in parts for row in part.table.rows]).take(order.tolist())
    # Numbered as they first occur, so that the order of the file's rows does not matter.
    plots: dict[int, int] = {}

    def stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(arrays)[order]

    return Phenotypes(
        trait=f"{', '.join(names[:-1])} and {names[-1]}",
        table=table,
        individual=individual[order],
        response=stacked([part.response for part in parts]),
        weights=stacked([part.weights for part in parts]),
        factors={term: table.grouping(term) for term in first.factors},
        covariates={
            name: stacked([part.covariates.get(name, np.zeros(len(part))) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.covariates)
        },
        random={term: table.grouping(term) for term in first.random},
        environment=first.environment,
        traits=Grouping(names, stacked([np.full(len(part), code) for code, part in enumerate(parts)])),
        plot=np.array([plots.setdefault(line, len(plots)) for line in table.lines]),
    )


def _summed(summaries: Sequence[RecordSummary], phenotypes: Phenotypes) -> RecordSummary:
    """Each value of each trait counts as a record."""
    counts = ("used", "without_genotype", "without_trait", "incomplete")
    return RecordSummary(
        **{count: sum(getattr(summary, count) for summary in summaries) for count in counts},
        recorded_individuals=len(np.unique(phenotypes.individual)),
        repeated_individuals=max(summary.repeated_individuals for summary in summaries),
        ungenotyped_ids=tuple(sorted({name for summary in summaries for name in summary.ungenotyped_ids})),
    )


def _positions(phenotypes: Phenotypes, columns: tuple[str, str]) -> Integers:
    """Rows and columns from 0 within each environment's field."""
    table, environment = phenotypes.table, phenotypes.environment
    fields = phenotypes.factors[environment].codes if environment else np.zeros(len(phenotypes), dtype=int)
    sides = []
    for name in columns:
        places = table.numbers(name)
        if (between := places != np.rint(places)).any():
            row = int(between.argmax())
            raise InputError(f"{table.where(name, row)} is {places[row]:g}, but must count whole plots.")
        firsts = np.full(fields.max() + 1, np.inf)
        np.minimum.at(firsts, fields, places)
        if (side := places - firsts[fields]).max() >= limits.MAX_FIELD_SIDE:
            row = int(side.argmax())
            raise InputError(
                f"{table.where(name, row)} is {places[row]:g}, which makes the field "
                f"{counted(int(side[row]) + 1, 'plot')} long. The limit is {limits.MAX_FIELD_SIDE:,}."
            )
        sides.append(side.astype(int))
    place = np.unique([fields, *sides], axis=1, return_inverse=True)[1].ravel()
    lines = np.array(table.lines)
    if not is_nested(place, lines):
        last = np.zeros(len(lines), dtype=int)
        np.maximum.at(last, place, lines)
        row = int(np.argmax(lines < last[place]))
        raise InputError(
            f"In {table.origin}, lines {lines[row]} and {last[place[row]]} have the same "
            f"{' and '.join(columns)}{f' in the same {environment}' * bool(environment)}. A plot has one "
            "record: number the plots across the whole field, and tell separate fields apart "
            "(option environment)."
        )
    return np.column_stack(sides)
