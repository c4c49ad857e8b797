"""From a user's files to a `Dataset`, with an account of what was matched, dropped and imputed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset
from breeding_sim.data.markers import Markers, MarkerSummary
from breeding_sim.data.options import Coding, DecimalMark, GenotypeOptions, MarkersIn
from breeding_sim.data.panel import Panel, build_panel
from breeding_sim.data.phenotypes import Phenotypes, check_effects
from breeding_sim.data.readers.genotypes import read_markers
from breeding_sim.data.readers.matrices import read_relationships
from breeding_sim.data.readers.records import RecordColumns, RecordSummary, read_records, read_table
from breeding_sim.data.readers.rows import FileOrFrame
from breeding_sim.data.wording import counted, listed
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError


@dataclass(frozen=True)
class DataSummary:
    individuals: int
    records: RecordSummary
    markers: MarkerSummary | None  # None with ready matrices
    divisors: Mapping[str, float]  # by which each matrix was divided
    clones: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False, repr=False)
class LoadedData(Displayed):
    dataset: Dataset  # individuals sorted by id
    phenotypes: Phenotypes  # in the order of dataset.records
    panel: Panel | None  # None with ready matrices
    summary: DataSummary
    notes: tuple[str, ...]  # plain sentences for the user

    def _headline(self) -> str:
        markers = self.summary.markers
        return (
            f"{counted(len(self.phenotypes), 'record')} of {self.phenotypes.trait}, "
            f"{counted(self.summary.individuals, 'individual')}, "
            + (counted(markers.kept, "marker") if markers else "ready matrices")
        )

    def _table(self) -> dict[str, object]:
        records = self.phenotypes
        groupings = {**records.factors, **records.random}
        return {
            "id": np.take(self.dataset.ids, records.individual),
            records.trait: records.response,
            **{name: np.take(grouping.levels, grouping.codes) for name, grouping in groupings.items()},
            **records.covariates,
        }


@dataclass(frozen=True, eq=False)
class LoadedGenotypes:
    panel: Panel
    matrices: Mapping[str, Floats]  # by genetic term
    inbred: bool
    notes: tuple[str, ...]


def load_data(
    *,
    phenotypes: FileOrFrame,
    trait: str,
    genotypes: FileOrFrame | None = None,
    relationships: Mapping[str, FileOrFrame] | None = None,
    id_column: str | None = None,
    factors: Sequence[str] = (),
    covariates: Sequence[str] = (),
    random: Sequence[str] = (),
    weights: str | None = None,
    missing_codes: Sequence[str | float] = (),
    real_values: Sequence[float] = (),
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
    where: Mapping[str, object] | None = None,
    id_map: str | Path | None = None,
    drop_ungenotyped: bool = False,
    min_maf: float = 0.0,
    min_marker_call_rate: float = 0.0,
    min_individual_call_rate: float = 0.0,
    coding: Coding | None = None,
    markers_in: MarkersIn | None = None,
    missing_calls: Sequence[str | float] = (),
    inbred: bool | None = None,
    terms: Collection[str] = GENETIC_TERMS,
) -> LoadedData:
    """Read phenotypes with either genotypes or ready relationship matrices, and join them by id.

    Each source is a path or a data frame; docs/input-files.md explains the formats and options.
    Only the matrices of `terms` are built. With none, the number of individuals has no limit.
    """
    if (genotypes is None) == (not relationships):
        raise InputError("Give either genotypes or relationship matrices, and not both.")
    if unknown := [term for term in [*terms, *(relationships or ())] if term not in GENETIC_TERMS]:
        raise InputError(f"{listed(unknown)} is not a genetic term; they are {listed(GENETIC_TERMS)}.")
    if relationships and (min_maf or min_marker_call_rate or min_individual_call_rate):
        raise InputError("min_maf and the call rates filter genotypes, not ready relationship matrices.")
    columns = RecordColumns.parse(
        {
            "trait": trait,
            "id_column": id_column,
            "factors": factors,
            "covariates": covariates,
            "random": random,
            "weights": weights,
            "missing_codes": missing_codes,
            "real_values": real_values,
            "decimal": decimal,
            "sheet": sheet,
            "where": where or {},
            "drop_ungenotyped": drop_ungenotyped,
        },
        origin="The choice of phenotype columns",
    )
    options = GenotypeOptions.parse(
        {
            "coding": coding,
            "markers_in": markers_in,
            "missing_calls": missing_calls,
            "id_map": id_map,
            "min_maf": min_maf,
            "min_marker_call_rate": min_marker_call_rate,
            "min_individual_call_rate": min_individual_call_rate,
            "inbred": inbred,
        },
        origin="The description of the genotypes",
    )
    table = read_table(phenotypes, columns)
    known_ids = columns.possible_ids(table)

    panel, marker_summary = None, None
    if genotypes is not None:
        markers, marker_summary = load_markers(genotypes, options, terms, known_ids)
        ids = markers.genotypes.ids
    else:
        wanted = [term for term in terms if term != "dominance" or not inbred]
        ids, matrices, divisors, notes = read_relationships(
            relationships or {}, wanted, known_ids, options.id_map
        )
    # The records are checked before the matrices are built, so that a mistake in them shows at once.
    records, record_summary, record_notes = read_records(table, columns, ids)
    record_notes += check_effects(records)
    if marker_summary is not None:
        panel, matrices, notes = _build(markers, marker_summary, terms)
        divisors = dict(panel.divisors)
    clones = _clones(ids, matrices["additive"]) if matrices else ()
    summary = DataSummary(len(ids), record_summary, marker_summary, divisors, clones)
    dataset = Dataset(ids, matrices, records.records(), panel.markers if panel else None)
    return LoadedData(dataset, records, panel, summary, (*notes, *_clone_notes(clones), *record_notes))


def load_genotypes(
    source: FileOrFrame, options: GenotypeOptions, terms: Collection[str], *, known_ids: Collection[str] = ()
) -> LoadedGenotypes:
    """The genotypes' half of `load_data`, for records that are joined to them a trial at a time."""
    markers, summary = load_markers(source, options, terms, known_ids)
    panel, matrices, notes = _build(markers, summary, terms)
    clones = _clones(panel.ids, matrices["additive"]) if matrices else ()
    return LoadedGenotypes(panel, matrices, summary.inbred, (*notes, *_clone_notes(clones)))


def load_markers(
    source: FileOrFrame, options: GenotypeOptions, terms: Collection[str], known_ids: Collection[str] = ()
) -> tuple[Markers, MarkerSummary]:
    """Only the matrices of `terms` limit the number of individuals."""
    most = limits.MAX_INDIVIDUALS if terms else None
    return read_markers(source, options, known_ids=known_ids, max_individuals=most)


def _build(
    markers: Markers, summary: MarkerSummary, terms: Collection[str]
) -> tuple[Panel, dict[str, Floats], list[str]]:
    panel, matrices = build_panel(markers, terms, inbred=summary.inbred)
    notes = [*markers.genotypes.notes, *summary.notes()]
    if "dominance" in terms and "dominance" not in matrices:
        cause = "The lines are inbred" if summary.inbred else "Heterozygosity does not vary at any marker"
        notes.append(f"{cause}, so there is no dominance matrix and models leave dominance out.")
    return panel, matrices, notes


def _clone_notes(clones: Sequence[Sequence[str]]) -> list[str]:
    groups = listed((" = ".join(group) for group in clones), 20)
    return [
        f"Found {counted(len(clones), 'group')} with identical genotypes, either clones or a sample "
        f"mix-up: {groups}. A group shares one genetic value."
    ] * bool(clones)


def _clones(ids: Sequence[str], additive: Floats) -> tuple[tuple[str, ...], ...]:
    diagonal, grouped, groups = np.diag(additive), np.zeros(len(ids), dtype=bool), []
    for first, row in enumerate(additive):
        same = np.flatnonzero(diagonal + diagonal[first] - 2 * row < 1e-9)
        if len(same) > 1 and not grouped[first]:
            grouped[same] = True
            groups.append(tuple(ids[member] for member in same.tolist()))
    return tuple(groups)
