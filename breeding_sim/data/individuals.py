"""Who the individuals are, and what relates them: markers, matrices, a pedigree or nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.hybrids import Hybrids
from breeding_sim.data.markers import Markers, MarkerSummary
from breeding_sim.data.names import join_ids
from breeding_sim.data.options import GenotypeOptions, Matrices, TableOptions
from breeding_sim.data.panel import Panel, build_panel
from breeding_sim.data.pedigree import Pedigree
from breeding_sim.data.readers.genotypes import read_markers
from breeding_sim.data.readers.matrices import read_relationships
from breeding_sim.data.readers.pedigrees import read_pedigree
from breeding_sim.data.readers.record_checks import MOST_LOST
from breeding_sim.data.readers.records import TraitRows
from breeding_sim.data.readers.rows import FileOrFrame
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

if TYPE_CHECKING:  # numba is slow to import
    from breeding_sim.data.marker_relationships import MarkerRelationship


Recorded = Callable[[Sequence[str]], Sequence[str]]  # the known individuals -> the id of each record


@dataclass(frozen=True, eq=False)
class Sources:
    """The files that relate individuals. With none, they are unrelated."""

    genotypes: FileOrFrame | None
    relationships: Mapping[str, FileOrFrame]
    pedigree: FileOrFrame | None
    options: GenotypeOptions

    def __post_init__(self) -> None:
        if self.relationships and self.genotypes is not None:
            raise InputError("Give either genotypes or relationship matrices, and not both.")
        if self.relationships and self.pedigree is not None:
            raise InputError("A pedigree goes alone or with genotypes, and not with relationship matrices.")
        if self.genotypes is not None:
            return
        unstated = GenotypeOptions()
        also_of_matrices = (*TableOptions.model_fields, "id_map", "inbred") if self.relationships else ()
        for name in GenotypeOptions.model_fields:
            if name not in also_of_matrices and getattr(self.options, name) != getattr(unstated, name):
                raise InputError(f"The option {name} describes genotypes, and none are given.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Relations:
    """Everything follows the order of the individuals' ids."""

    matrices: Mapping[str, Floats] = field(default_factory=dict)  # by genetic term
    products: Mapping[str, "MarkerRelationship"] = field(default_factory=dict)  # in their place
    divisors: Mapping[str, float] = field(default_factory=dict)
    panel: Panel | None = None
    pedigree: Pedigree | None = None
    unrelated: bool = False
    clones: tuple[tuple[str, ...], ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Individuals:
    ids: tuple[str, ...]  # sorted
    relate: Callable[[], Relations]  # slow, so mistakes in the records are looked for first
    markers: MarkerSummary | None = None
    hybrids: Hybrids | None = None
    genotyped: bool = False  # each has a genotype or a row of a matrix, whether or not it has records


def load_markers(
    source: FileOrFrame,
    options: GenotypeOptions,
    terms: Collection[str],
    known_ids: Collection[str] = (),
    matrices: Matrices = "if possible",
) -> tuple[Markers, MarkerSummary]:
    """Only the relationships of `terms` limit the number of individuals."""
    most = limits.MAX_INDIVIDUALS if matrices == "always" else limits.MAX_MATRIX_FREE
    return read_markers(source, options, known_ids=known_ids, max_individuals=most if terms else None)


def genotyped_individuals(
    sources: Sources,
    terms: Collection[str],
    known_ids: Collection[str],
    matrices: Matrices = "always",
    recorded: Recorded = tuple,
) -> Individuals:
    options = sources.options
    if sources.genotypes is not None:
        markers, summary = load_markers(sources.genotypes, options, terms, known_ids, matrices)
        ids = markers.genotypes.ids
        may_choose = matrices == "if quicker" and markers.whole and "epistasis" not in terms
        quicker = may_choose and len(set(recorded(ids))) > limits.QUICKER_WITHOUT_MATRICES
        matrix_free = bool(terms) and (quicker or len(ids) > limits.MAX_INDIVIDUALS)
        relate = partial(_by_markers, markers, summary, terms, matrix_free=matrix_free)
        return Individuals(ids, relate, summary, genotyped=True)
    wanted = [term for term in terms if term != "dominance" or not options.inbred]
    ids, read, divisors, notes = read_relationships(sources.relationships, wanted, known_ids, options.id_map)
    ready = Relations(matrices=read, divisors=divisors, notes=tuple(notes))
    return Individuals(ids, partial(_with_clones, ids, ready), genotyped=True)


def _by_markers(
    markers: Markers, summary: MarkerSummary, terms: Collection[str], *, matrix_free: bool
) -> Relations:
    panel, matrices = build_panel(markers, () if matrix_free else terms)
    notes, products = [*markers.genotypes.notes, *summary.notes()], {}
    if matrix_free:
        from breeding_sim.data.marker_relationships import marker_products

        products = marker_products(markers, markers.possible_terms(terms))
        panel = replace(panel, divisors={term: one.divisor for term, one in products.items()})
    if matrix_free and "epistasis" in terms:
        notes.append(
            f"Epistasis needs a matrix, which holds at most {limits.MAX_INDIVIDUALS:,} individuals. So the "
            f"default model has only {' and '.join(products)} values. The rest falls to the residual, or to "
            "the individual effect of repeated records."
        )
    if "dominance" in terms and "dominance" not in panel.divisors:
        cause = "The lines are inbred" if markers.inbred else "Heterozygosity does not vary at any marker"
        notes.append(f"{cause}, so there is no dominance matrix and models leave dominance out.")
    relations = Relations(
        matrices=matrices, products=products, divisors=dict(panel.divisors), panel=panel, notes=tuple(notes)
    )
    return _with_clones(panel.ids, relations)


def _with_clones(ids: Sequence[str], relations: Relations) -> Relations:
    if relations.products:
        groups = relations.products["additive"].identical()
    else:
        groups = _identical(relations.matrices["additive"]) if relations.matrices else []
    if not groups:
        return relations
    clones = [tuple(ids[member] for member in same.tolist()) for same in groups]
    note = (
        f"Found {counted(len(clones), 'group')} with identical genotypes, either clones or a sample "
        f"mix-up: {listed((' = '.join(group) for group in clones), 20)}. A group shares one genetic value."
    )
    return replace(relations, clones=tuple(clones), notes=(*relations.notes, note))


def _identical(additive: Floats) -> list[Integers]:
    diagonal, grouped, groups = np.diag(additive), np.zeros(len(additive), dtype=bool), list[Integers]()
    for first, row in enumerate(additive):
        same = np.flatnonzero(diagonal + diagonal[first] - 2 * row < 1e-9)
        if len(same) > 1 and not grouped[first]:
            grouped[same] = True
            groups.append(same)
    return groups


def unrelated_individuals(recorded: Sequence[str]) -> Individuals:
    note = (
        "Without genotypes or a pedigree the individuals count as unrelated, and their additive values "
        "cannot be told from their genetic ones."
    )
    return Individuals(tuple(sorted(set(recorded))), partial(Relations, unrelated=True, notes=(note,)))


def pedigree_individuals(
    sources: Sources,
    rows: TraitRows,
    known_ids: Collection[str],
    recorded: Recorded,
) -> Individuals:
    assert sources.pedigree is not None
    parentage = read_pedigree(sources.pedigree, rows.columns.missing_codes, known_ids)
    if rows.columns.maternal and not parentage.names_dams:
        raise InputError(f"A maternal effect needs a column of {parentage.origin} that is headed dam.")
    members, notes, markers, summary = list(parentage.parents), list(parentage.notes), None, None
    if rowless := parentage.rowless:
        notes.append(
            f"Took {counted(len(rowless), 'parent')} without a row of their own as founders: "
            f"{listed(rowless)}."
        )

    def admit(names: Sequence[str], noun: str, keep: bool = True) -> list[str]:
        """The names as the pedigree spells them. Those that it lacks become founders."""
        index, _ = join_ids(
            names, members, drop_lookalikes=not keep, sides=f"the {noun}s and {parentage.origin}"
        )
        strangers = sorted(set(names) - index.keys())
        if not index or (keep and sum(name not in index for name in names) > MOST_LOST * len(names)):
            raise InputError(
                f"Most {noun}s are of individuals that {parentage.origin} lacks, such as "
                f"{listed(strangers, 3)}; its ids are like {listed(members, 3)}. Write the ids alike, or "
                "give each of those individuals a row with unknown parents."
            )
        if strangers and keep:
            members.extend(strangers)
            notes.append(
                f"Took {counted(len(strangers), 'individual')} with a {noun} but no place in the pedigree "
                f"as unrelated founders: {listed(strangers)}."
            )
        return [members[index[name]] if name in index else name for name in names]

    if sources.genotypes is not None:
        markers, summary = read_markers(
            sources.genotypes, sources.options, known_ids=members, max_individuals=limits.MAX_SINGLE_STEP
        )
        genotyped = admit(markers.genotypes.ids, "genotype")
    admit(recorded(members), "record", keep=not rows.columns.drop_ungenotyped)
    ids, pedigree = parentage.indexed(members)

    def relate() -> Relations:
        if markers is None or summary is None:
            return Relations(pedigree=pedigree, notes=(*notes, _described(pedigree)))
        panel, matrices = build_panel(markers, ["additive"])
        vanraden = matrices["additive"] * (panel.divisors["additive"] / markers.vanraden_divisor)
        joined = pedigree.with_genotypes(np.searchsorted(ids, genotyped), vanraden)
        single_step = f"A single step joins the genotypes of {len(genotyped):,} of them to the pedigree."
        on_markers = (*markers.genotypes.notes, *summary.notes())
        return Relations(
            pedigree=joined, panel=panel, notes=(*on_markers, *notes, _described(pedigree), single_step)
        )

    return Individuals(ids, relate, summary)


def _described(pedigree: Pedigree) -> str:
    founders = int(np.sum(pedigree.generation == 0))
    inbred = pedigree.inbreeding[pedigree.inbreeding > 0]
    return (
        f"The pedigree has {counted(len(pedigree), 'individual')} in "
        f"{counted(pedigree.generation.max() + 1, 'generation')}, with {counted(founders, 'founder')} and "
        + (f"{len(inbred):,} inbred, by at most {inbred.max():.3g}." if inbred.size else "no inbreeding.")
    )
