"""Records that can be read but would give a wrong result: codes taken for values, mixed traits, lost ids."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.names import ID_REMEDY
from breeding_sim.data.readers.headings import heading_key
from breeding_sim.data.readers.numbers import readings
from breeding_sim.data.readers.rows import text
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

# Of a table with a row for each plot and trait, as Field Book, BrAPI, melt and pivot_longer write them.
TRAIT_HEADINGS = frozenset(
    {"trait", "traits", "traitname", "traitid", "variable", "variablename", "observationvariablename"}
    | {"observationvariable", "parameter", "character", "measure", "measurement"}
)
VALUE_HEADINGS = frozenset({"value", "values", "traitvalue", "observation", "observationvalue", "result"})
MOST_LOST = 0.5  # of the records

_SENTINELS = (-9, -99, -999, -9999, -99999, -9.99, -99.9, -99.99, -999.9, 99, 999, 9999, 99999, 999.9)
_FEWEST_MEASUREMENTS = 10  # distinct values; fewer are scores or doses, among which 0 is ordinary
_BETWEEN_TRAITS = 0.9  # a share of the variance that no treatment explains
_MOST_LOST_HYBRIDS = 0.1
_MOST_COPIES = 0.6  # of the records after each individual's first


def check_sentinels(table: RecordTable, name: str, values: Floats, real_values: Sequence[float]) -> None:
    """Stop at a customary missing-value code that stands apart from the other values."""
    measured = values[~np.isin(values, _SENTINELS)]
    for code in (*_SENTINELS, 0):
        others = measured[measured != code]
        if code in real_values or not others.size or not (found := values == code).any():
            continue
        low, high = others.min(), others.max()
        is_far = code < 0 <= low or max(low - code, code - high) > high - low
        if _is_zero_apart(others) if code == 0 else is_far:
            raise InputError(
                f"{table.where(name, int(found.argmax()))} is {code:g}, far from the other values "
                f"({low:g} to {high:g}). If {code:g} means no value, "
                f"declare it as a missing-value code (option missing_codes): {code:g} for every column, or "
                f"{name}={code:g} for this one. If it was measured, list it in the option real_values."
            )


def _is_zero_apart(others: Floats) -> bool:
    """Counts and skewed traits run down to zero. BLUPF90's code for no value leaves a gap below the rest."""
    distinct = np.unique(others)
    if len(distinct) < _FEWEST_MEASUREMENTS:
        return False
    return bool(distinct[0] > max(others.std(), distinct[4] - distinct[0]))


def check_one_trait(table: RecordTable, trait: str, *, chosen: Sequence[str], effects: Sequence[str]) -> None:
    """Stop where the response holds several traits, unless the user has `chosen` among them."""
    is_generic = heading_key(trait) in VALUE_HEADINGS
    exempt = {table.column(name) for name in [trait, *chosen, *([] if is_generic else effects)]}
    for column, heading in enumerate(table.headings):
        is_named = heading_key(heading) in TRAIT_HEADINGS
        # pivot_longer heads the traits `name`, which elsewhere holds the ids.
        if column in exempt or not (is_named or (is_generic and heading_key(heading) in ("name", "key"))):
            continue
        named = table.having(heading)
        traits = named.grouping(heading)
        if len(traits.levels) > 1 and (
            (is_generic and is_named) or _differ_in_scale(named, trait, traits.codes)
        ):
            raise InputError(
                f"In {table.origin}, {trait} holds several traits, which {heading} names: "
                f"{listed(traits.levels)}. Keep one (option where), such as {heading}={traits.levels[-1]}."
            )


def _differ_in_scale(table: RecordTable, trait: str, codes: np.ndarray) -> bool:
    values = np.array([next(iter(readings(cell).values()), 0.0) for cell in table.cells(table.column(trait))])
    counts = np.bincount(codes)
    within = values - (np.bincount(codes, values) / counts)[codes]
    is_apart = within.var() < (1 - _BETWEEN_TRAITS) * values.var()
    return bool(is_apart and np.median(counts) >= _FEWEST_MEASUREMENTS)


def check_losses(column: str, names: Sequence[str], index: Mapping[str, int], ids: Sequence[str]) -> None:
    """Stop where leaving out the records that `index` lacks would lose most, or the hybrids."""
    lost, known = [name for name in names if name not in index], set(ids)
    strangers = sorted(set(lost))
    crosses = {name: parents for name in strangers if (parents := _parents(name, known))}
    if (hybrids := sum(name in crosses for name in lost)) > _MOST_LOST_HYBRIDS * len(names):
        name, parents = next(iter(crosses.items()))
        raise InputError(
            f"By {column}, {hybrids:,} of {counted(len(names), 'record')} are of hybrids such as {name}, "
            f"which have no genotype although their parents {' and '.join(parents)} do. Name the columns of "
            "the parents (option parents); or add each hybrid to the genotypes as the mean of its inbred "
            "parents' dosages; or say that those records may go (option drop_ungenotyped)."
        )
    if len(lost) <= MOST_LOST * len(names):
        return
    unrecorded = sorted(known - {ids[position] for position in index.values()})
    if not index:
        with_family = any(name.partition("_")[2] in strangers for name in unrecorded[:20])
        advice = "If those are FID_IID, add each record's family as a column FID. " if with_family else ""
        raise InputError(
            f"No id in {column} ({listed(strangers, 3)}) is among the genotyped individuals "
            f"({listed(unrecorded, 3)}). {advice}If the ids are in another column, name it. If the files use "
            "different names, give a table that pairs them (option id_map)."
        )
    raise InputError(
        f"By {column}, only {len(names) - len(lost):,} of {counted(len(names), 'record')} have a genotype. "
        f"Ids without a genotype: {listed(strangers, 5)}. "
        f"Genotyped ids without a record: {listed(unrecorded, 5) or 'none'}. {ID_REMEDY}"
    )


def _parents(name: str, genotyped: set[str]) -> tuple[str, str] | None:
    for mark in re.finditer(r"[ _]?[/×*xX+][ _]?|(?<=\D)[-_:]|[-_:](?=\D)", name):
        if {name[: mark.start()], name[mark.end() :]} <= genotyped:
            return name[: mark.start()], name[mark.end() :]
    return None


def check_copies(table: RecordTable, trait: str, *, repeats: int) -> list[str]:
    """Scores repeat by chance. Measurements that mostly do were entered twice, and leave no residual."""
    if not repeats:
        return []
    firsts: dict[tuple[str, ...], int] = {}
    copies = [
        (line, cells)
        for line, cells in table.rows
        if firsts.setdefault(tuple(map(text, cells)), line) != line
    ]
    column = table.column(trait)
    values = {text(cells[column]) for _, cells in copies}
    if len(copies) > _MOST_COPIES * repeats and len(values) >= _FEWEST_MEASUREMENTS:
        line, cells = copies[0]
        raise InputError(
            f"{len(copies):,} records of {table.origin} equal another in every column, as line {line} equals "
            f"line {firsts[tuple(map(text, cells))]}. Delete the copies or, if they are separate plots, add "
            "a column that numbers the plots."
        )
    return [f"Kept {counted(len(copies), 'record')} equal to another in every column."] * bool(copies)
