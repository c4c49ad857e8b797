"""Assigning records to folds, in a way that no order of rows can change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset, Grouping
from breeding_sim.data.limits import MAX_DESIGN_CELLS
from breeding_sim.data.names import join_ids, repeated
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.readers.records import RecordColumns, read_table
from breeding_sim.data.readers.rows import text
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fold_scheme import DEFAULT_FOLDS, FoldScheme
from breeding_sim.scoring.direction import lower_is_better_by_trait
from breeding_sim.scoring.predictions import HeldOut, whole_plots

INDEX = "index"


def assign_folds(
    scheme: FoldScheme, repeat: int, phenotypes: Phenotypes, ids: Sequence[str], rng: np.random.Generator
) -> Grouping:
    """Each record's fold in one repeat, counted from 1. `ids` are the dataset's, which are sorted."""
    if not scheme.columns:
        return _random_folds(scheme, phenotypes, rng)
    column = scheme.columns[repeat - 1]
    folds = (
        _listed_folds(scheme.file, column, phenotypes, ids) if scheme.file else phenotypes.grouping(column)
    )
    if len(folds.levels) < 2:
        raise InputError(f"{column} puts every record in one fold, which leaves none to train on.")
    return in_natural_order(folds)


def each_fold(
    dataset: Dataset, phenotypes: Phenotypes, folds: Grouping
) -> Iterator[tuple[str, Dataset, HeldOut]]:
    """Each fold's name, training data and held-out records. All folds share the dataset's matrices."""
    design = phenotypes.records().fixed
    for code, name in enumerate(folds.levels):
        inside = folds.codes == code
        training, held_out = phenotypes.split(inside)
        effects, unknown = [design[inside]], [_inestimable(design, inside, training.fixed.shape[1])]
        for effect, grouping in held_out.groupings.items():
            # The level of a single individual only adds to its noise.
            members = np.unique([grouping.codes, held_out.individual], axis=1)[0]
            shared = np.flatnonzero(np.bincount(members) > 1)
            if len(shared) * len(held_out) > MAX_DESIGN_CELLS:
                raise InputError(
                    f"Fold {name} has {len(held_out):,} records in {len(shared):,} levels of {effect}. "
                    f"Scoring takes at most {MAX_DESIGN_CELLS:,} records × levels, so use more folds."
                )
            effects.append(np.equal.outer(grouping.codes, shared))
            unknown.append(effects[-1][:, ~np.isin(shared, training.groupings[effect].codes)])
        fold = HeldOut(
            **vars(held_out),
            effects=np.hstack(effects),
            unknown=np.hstack(unknown),
            source=np.flatnonzero(inside),
        )
        yield name, replace(dataset, records=training), fold


def by_trait(held_out: HeldOut, dataset: Dataset, only: str, lower_is_better: bool) -> dict[str, HeldOut]:
    """What is scored apart: each trait and any index that the fold has. A single trait is called `only`."""
    if held_out.trait is None:
        return {only: replace(held_out, lower_is_better=lower_is_better)}
    names, codes = held_out.trait.levels, held_out.trait.codes
    lower = lower_is_better_by_trait(names, dataset.index, lower_is_better)
    parts = {
        names[code]: replace(held_out.of_records(codes == code), lower_is_better=lower[names[code]])
        for code in np.unique(codes)
    }
    if dataset.index and whole_plots(held_out, dataset.index)[1].any():
        parts[INDEX] = replace(held_out, is_index=True, lower_is_better=lower_is_better)
    return parts


def in_natural_order(grouping: Grouping) -> Grouping:
    """Whole numbers by value, so that 10 follows 9; then other names."""
    levels = sorted(grouping.levels, key=lambda level: (len(level) if level.isdecimal() else np.inf, level))
    place = {level: code for code, level in enumerate(levels)}
    return Grouping(tuple(levels), np.array([place[level] for level in grouping.levels])[grouping.codes])


def _inestimable(design: Floats, held_out: np.ndarray, rank: int) -> Floats:
    """The combinations of fixed effects that move held-out records and no training record.

    They come from levels that only the fold has, and from effects that only the fold tells apart.
    """
    missing = design.shape[1] - rank
    if missing <= 0:
        return design[held_out, :0]
    columns = design - np.r_[0, design[:, 1:].mean(axis=0)]
    columns /= np.linalg.norm(columns, axis=0)
    training = columns[~held_out]
    moves = columns[held_out] @ eigh(training.T @ training, subset_by_index=(0, missing - 1))[1]
    sizes = np.linalg.norm(moves, axis=1, keepdims=True)
    return moves * (sizes > 1e-6 * sizes.max())


def _random_folds(scheme: FoldScheme, phenotypes: Phenotypes, rng: np.random.Generator) -> Grouping:
    environments = phenotypes.factors[phenotypes.environment] if phenotypes.environment else None
    count, units, noun = scheme.count or DEFAULT_FOLDS, phenotypes.individual, "individual"
    if scheme.hold_out == "environments":
        if environments is None:
            raise InputError("Holding out environments needs their column (option environment).")
        if scheme.count is None:
            return in_natural_order(environments)
        units, noun = environments.codes, "environment"
    recorded, of_record = np.unique(units, return_inverse=True)
    places = rng.permutation(len(recorded))[of_record]
    if scheme.hold_out == "cells":
        if not (within := environments or phenotypes.traits):
            raise InputError("Holding out cells needs environments (option environment), or several traits.")
        # Each individual's cells follow one another, and so go to different folds.
        cells, of_record = np.unique([places, within.codes], axis=1, return_inverse=True)
        order = np.lexsort([rng.random(cells.shape[1]), cells[0]])
        places, noun = np.argsort(order)[of_record.ravel()], "cell"
    if count > places.max() + 1:
        raise InputError(f"Cannot make {count:,} folds of {counted(places.max() + 1, noun)} with records.")
    return Grouping(tuple(str(fold + 1) for fold in range(count)), places % count)


def _listed_folds(file: Path, column: str, phenotypes: Phenotypes, ids: Sequence[str]) -> Grouping:
    """By individual or, if the file also has the environments' column, by cell."""
    columns = RecordColumns(trait=column)
    table = read_table(file, columns)
    candidates = [list(map(text, table.cells(candidate))) for candidate in columns.id_candidates(table)]
    if not candidates:
        raise InputError(f"{file} has no column of ids beside {column}.")
    names = max(candidates, key=lambda cells: len(set(cells) & set(ids)))
    index, _ = join_ids(names, ids)
    listed_units = [ids[index[name]] if name in index else "" for name in names]
    units, noun = [ids[individual] for individual in phenotypes.individual], "individual"
    if (term := phenotypes.environment) and all(map(table.columns, table.parts(term))):
        listed_units = _in_environments(listed_units, table.grouping(term))
        units, noun = _in_environments(units, phenotypes.factors[term]), "cell"
    recorded = set(units)
    rows = [row for row, unit in enumerate(listed_units) if unit in recorded]
    if absent := sorted(recorded.difference(listed_units)):
        raise InputError(
            f"{file} gives no fold to {counted(len(absent), noun)} with records: {listed(absent)}."
        )
    folds = table.take(rows).grouping(column)
    stated = {(listed_units[row], code) for row, code in zip(rows, folds.codes.tolist(), strict=True)}
    if twice := repeated(unit for unit, _ in stated):
        raise InputError(f"In {file}, {column} gives more than one fold to {listed(twice)}.")
    fold_of = dict(stated)
    return Grouping(folds.levels, np.array([fold_of[unit] for unit in units]))


def _in_environments(names: Sequence[str], environments: Grouping) -> list[str]:
    return [
        f"{name} in {environments.levels[code]}" for name, code in zip(names, environments.codes, strict=True)
    ]
