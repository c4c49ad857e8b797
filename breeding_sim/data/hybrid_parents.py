"""The hybrids that a trial's records name, related through whatever is known of their parents."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.hybrids import Hybrids
from breeding_sim.data.individuals import (
    Individuals,
    Relations,
    Sources,
    genotyped_individuals,
    pedigree_individuals,
)
from breeding_sim.data.markers import MarkerSummary
from breeding_sim.data.names import join_ids
from breeding_sim.data.panel import Panel
from breeding_sim.data.readers.crosses import Cross
from breeding_sim.data.readers.record_checks import MOST_LOST
from breeding_sim.data.readers.records import TraitRows
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError


class _ParentLines(NamedTuple):
    """The lines that may be parents."""

    ids: tuple[str, ...]
    notes: tuple[str, ...]
    relationship: Floats | None = None
    markers: MarkerSummary | None = None
    panel: Panel | None = None


def hybrid_individuals(sources: Sources, terms: Collection[str], tables: Sequence[TraitRows]) -> Individuals:
    recorded = [rows.recorded_ids(()) for rows in tables]
    stated: dict[str, Cross] = {
        name: rows.crosses[name] for rows, names in zip(tables, recorded, strict=True) for name in names
    }
    crosses = {name: cross if any(cross) else (name, name) for name, cross in stated.items()}
    named = sorted({parent for cross in crosses.values() for parent in cross})
    parents = _parent_lines(sources, tables[0], named, crosses.keys())
    lines, relationship = parents.ids, parents.relationship
    dropping = tables[0].columns.drop_ungenotyped
    index, joining = join_ids(named, lines, drop_lookalikes=dropping, sides="the parents and their genotypes")
    ids = tuple(sorted(name for name, cross in crosses.items() if set(cross) <= index.keys()))
    if absent := sorted(set(named) - index.keys()):
        if not ids or (len(ids) < (1 - MOST_LOST) * len(crosses) and not dropping):
            raise InputError(
                f"Most hybrids have a parent without a genotype, such as {listed(absent, 4)}; the genotypes "
                f"are of {listed(lines, 4)}. If those are the hybrids' own, do not name the parents. If "
                "not, pair the names (option id_map), or let those records go (option drop_ungenotyped)."
            )
        joining.append(f"Parents or checks without a genotype: {listed(absent)}.")
    limits.check_individuals(len(ids), limits.MAX_INDIVIDUALS, "The trial of hybrids")
    pairs = np.array([[index[parent] for parent in crosses[name]] for name in ids])
    selfed = pairs[:, 0] == pairs[:, 1]
    if selfed.all():
        raise InputError("No record is of a cross between two different parents.")
    is_line = selfed & (np.array([any(stated[name]) for name in ids]) | np.isin(pairs[:, 0], pairs[~selfed]))
    if relationship is None and is_line.any() and all(map(str.isdecimal, named)):
        line = lines[pairs[is_line][0, 0]]
        raise InputError(
            f"{line} × {line} may be a line grown as itself, or a cross of a female and a male that are "
            "numbered separately. Put letters before the numbers: F and M for two pools, or one for a "
            "diallel."
        )
    notes = [*parents.notes, *joining, _described_crosses(pairs[~selfed], lines)]
    wanted = ["additive", "dominance"] if "dominance" in terms else ["additive"]
    if relationship is None and "dominance" in terms and all(len(set(one)) == len(one) for one in recorded):
        wanted.remove("dominance")
        notes.append(
            "With one record a hybrid and no markers, specific combining ability is part of the residual. "
            "The hybrids' values and intervals leave it out."
        )
    hybrids = Hybrids(lines, pairs, is_line, relationship, tuple(wanted), parents.panel)

    def relate() -> Relations:
        return Relations(matrices={term: hybrids.matrix(term) for term in wanted}, notes=tuple(notes))

    return Individuals(ids, relate, parents.markers, hybrids)


def _described_crosses(pairs: Integers, lines: Sequence[str]) -> str:
    females, males = (np.unique(side) for side in pairs.T)
    made = f"There are {counted(len(pairs), 'hybrid')}"
    if both := np.take(lines, np.intersect1d(females, males)).tolist():
        return (
            f"{made} of {len(np.unique(pairs)):,} parents, which are one pool since some are both female and "
            f"male: {listed(both, 4)}."
        )
    return f"{made} of {len(females):,} female and {len(males):,} male parents."


def _parent_lines(
    sources: Sources, rows: TraitRows, named: Sequence[str], hybrids: Collection[str]
) -> _ParentLines:
    limits.check_individuals(len(named), limits.MAX_INDIVIDUALS, "The list of parents")
    if sources.pedigree is not None:
        family = pedigree_individuals(sources, rows, named, lambda _: named)
        relations = family.relate()
        assert relations.pedigree is not None
        members = np.unique(list(join_ids(named, family.ids, drop_lookalikes=True)[0].values()))
        matrix = relations.pedigree.among(members)
    elif sources.genotypes is not None or sources.relationships:
        family = genotyped_individuals(sources, ["additive"], named)
        relations, not_parents = family.relate(), set(hybrids).difference(named)
        members = np.flatnonzero([name not in not_parents for name in family.ids])
        if not members.size:
            raise InputError("The genotypes are of the hybrids themselves, so do not name their parents.")
        matrix = relations.matrices["additive"][np.ix_(members, members)]
    else:
        note = "Without genotypes or a pedigree, the parents count as unrelated."
        return _ParentLines(tuple(named), (note,))
    lines = tuple(family.ids[member] for member in members)
    panel = None if relations.pedigree else relations.panel
    return _ParentLines(lines, relations.notes, matrix, family.markers, panel)
