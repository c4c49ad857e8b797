"""From a user's files to a `Dataset`, with an account of what was matched, dropped and imputed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from breeding_sim.data.dataset import GENETIC_TERMS, Dataset
from breeding_sim.data.hybrids import Hybrids
from breeding_sim.data.individuals import Sources
from breeding_sim.data.markers import MarkerSummary
from breeding_sim.data.options import (
    Coding,
    DecimalMark,
    GenotypeOptions,
    GxE,
    MarkersIn,
    Matrices,
    RecordOptions,
)
from breeding_sim.data.panel import Panel
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.readers.joining import RecordSummary
from breeding_sim.data.readers.records import TraitRows
from breeding_sim.data.readers.rows import FileOrFrame
from breeding_sim.data.trials import read_individuals, read_trial, trial_dataset
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError


@dataclass(frozen=True)
class DataSummary:
    individuals: int
    records: RecordSummary
    markers: MarkerSummary | None  # None without genotypes
    divisors: Mapping[str, float]  # by which each matrix was divided
    clones: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False, repr=False)
class LoadedData(Displayed):
    """What `load_data` read."""

    dataset: Dataset
    """What an estimator fits. Its individuals are sorted by id."""
    phenotypes: Phenotypes
    """The parsed records, in the order of `dataset.records`."""
    panel: Panel | None
    """The kept markers and their scaling. `None` without genotypes, or with `parents`."""
    summary: DataSummary
    """The account of the reading, as counts."""
    notes: tuple[str, ...]
    """The same in plain sentences: what was matched, dropped and imputed."""
    hybrids: Hybrids | None = None  # if the records name their parents

    @property
    def ranked(self) -> np.ndarray:
        """Whom results compare. Hybrids' parents lack heterosis, and are compared by combining ability."""
        return ~self.hybrids.is_line if self.hybrids else np.ones(len(self.dataset.ids), dtype=bool)

    @property
    def purposes(self) -> dict[str, str]:
        """What is selected on each kind of value that these data tell apart: parents on additive values."""
        markers, records = self.summary.markers, self.dataset.records
        if self.hybrids:
            return {"genetic": "hybrids"}
        are_plants = records.position is not None or (markers is not None and markers.inbred)
        selected = {"genetic": "varieties" if are_plants else "individuals", "additive": "parents"}
        alone = "genetic" if self.dataset.unrelated else "additive" if self.dataset.pedigree else None
        return {alone: selected[alone]} if alone else selected

    def _headline(self) -> str:
        markers, dataset = self.summary.markers, self.dataset
        related = ["a pedigree"] * bool(dataset.pedigree) + ["their parents"] * bool(self.hybrids)
        related += [counted(markers.kept, "marker")] if markers else []
        return (
            f"{counted(len(self.phenotypes), 'record')} of {self.phenotypes.trait}, "
            f"{counted(self.summary.individuals, 'individual')}, "
            + (" and ".join(related) or ("unrelated" if dataset.unrelated else "ready matrices"))
        )

    def _table(self) -> dict[str, object]:
        records = self.phenotypes
        groupings = {
            **({"trait": records.traits} if records.traits else {}),
            **records.factors,
            **records.random,
        }
        return {
            "id": np.take(self.dataset.ids, records.individual),
            "value" if records.traits else records.trait: records.response,
            **{name: np.take(grouping.levels, grouping.codes) for name, grouping in groupings.items()},
            **records.covariates,
        }


def load_data(
    *,
    phenotypes: FileOrFrame,
    trait: str | Sequence[str],
    genotypes: FileOrFrame | None = None,
    relationships: Mapping[str, FileOrFrame] | None = None,
    pedigree: FileOrFrame | None = None,
    id_column: str | None = None,
    factors: Sequence[str] = (),
    covariates: Sequence[str] = (),
    random: Sequence[str] = (),
    weights: str | None = None,
    environment: str | None = None,
    gxe: GxE | None = None,
    field: Sequence[str] | None = None,
    parents: Sequence[str] | None = None,
    maternal: bool = False,
    individual_effect: bool = True,
    index: Mapping[str, float] | None = None,
    missing_codes: Sequence[str | float] = (),
    real_values: Sequence[float] = (),
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
    where: Mapping[str, object] | None = None,
    id_map: str | Path | None = None,
    marker_map: str | Path | None = None,
    drop_ungenotyped: bool = False,
    min_maf: float = 0.0,
    min_marker_call_rate: float = 0.0,
    min_individual_call_rate: float = 0.0,
    coding: Coding | None = None,
    markers_in: MarkersIn | None = None,
    missing_calls: Sequence[str | float] = (),
    inbred: bool | None = None,
    terms: Collection[str] = GENETIC_TERMS,
    matrices: Matrices = "if possible",
) -> LoadedData:
    """Read phenotypes with whatever relates their individuals, and join them by id.

    Each source is a path or a data frame; docs/input-files.md explains the formats. The keywords that are not
    listed here are the fields of `RecordOptions` and `GenotypeOptions`.

    Args:
        phenotypes: A table with one record in each row.
        trait: The column to analyse, or several that are fitted jointly.
        genotypes: The calls at the markers.
        relationships: Ready matrices by term, in place of genotypes. `additive` is required.
        pedigree: A table of id, sire and dam. With genotypes, the fit is a single step.
        terms: The genetic terms whose matrices are built. With none, the number of individuals has no limit.
        matrices: With `if possible`, the genotypes of too many individuals for matrices stay packed. With `if
            quicker` they do so from 5,000 individuals with records, unless `terms` has epistasis. With
            `always`, matrices are built.
    """
    if matrices not in get_args(Matrices):
        raise InputError(f"matrices is one of {', '.join(map(repr, get_args(Matrices)))}, not {matrices!r}.")
    # Most arguments are the fields of two sets of options, which studies share.
    stated = {**locals(), "where": where or {}, "index": index or {}}
    columns = RecordOptions.parse(
        {key: stated[key] for key in RecordOptions.model_fields}, origin="The choice of phenotype columns"
    )
    options = GenotypeOptions.parse(
        {key: stated[key] for key in GenotypeOptions.model_fields}, origin="The description of the genotypes"
    )
    sources = Sources(genotypes, relationships or {}, pedigree, options)
    traits = (
        [trait] if isinstance(trait, str) or not isinstance(trait, Iterable) else list(dict.fromkeys(trait))
    )
    if not traits:
        raise InputError("Name at least one trait.")
    tables = [TraitRows.read(phenotypes, columns, name) for name in traits]
    individuals = read_individuals(sources, terms, tables, "always" if traits[1:] else matrices)
    records, record_summary, notes = read_trial(tables, individuals)
    relations = individuals.relate()
    dataset = trial_dataset(records, individuals, relations, columns)
    summary = DataSummary(
        len(individuals.ids), record_summary, individuals.markers, relations.divisors, relations.clones
    )
    return LoadedData(
        dataset, records, relations.panel, summary, (*relations.notes, *notes), individuals.hybrids
    )
