"""A user's own genotypes and phenotypes, cut into the folds that `cross_validate` would cut."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from breeding_sim.data.options import RecordOptions
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.study.sources.base import SourceFolder
from breeding_sim.study.sources.folds import GenotypeFile

if TYPE_CHECKING:
    from breeding_sim.data.readers.records import RecordColumns
    from breeding_sim.data.readers.table import RecordTable
    from breeding_sim.study.store.folds import Material


class FilesSource(GenotypeFile, RecordOptions):
    """A trial is a trait, or a trait at one level of `trial_column`. Other keys are those of `load_data`."""

    kind: Literal["files"] = "files"
    phenotypes: Path
    traits: tuple[str, ...] = Field(min_length=1)
    trial_column: str | None = None
    only_trials: tuple[str | int, ...] = ()  # levels of trial_column; none: all of them

    @model_validator(mode="after")
    def _trials_are_distinct(self) -> Self:
        if len(set(self.traits)) < len(self.traits):
            raise ValueError("traits names a column twice")
        if self.only_trials and self.trial_column is None:
            raise ValueError("only_trials chooses among the levels of trial_column, which is not given")
        return self

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.dataset import Dataset
        from breeding_sim.data.load import load_genotypes
        from breeding_sim.data.readers.records import read_records
        from breeding_sim.evaluation.weights import check_weights
        from breeding_sim.study.store.folds import FoldedTrial, Material, naming_trial

        tables = list(self._tables())
        known_ids = {name for _, table, columns in tables for name in columns.possible_ids(table)}
        loaded = load_genotypes(self.genotypes, self, terms, known_ids=known_ids)
        trials = []
        for name, table, columns in tables:
            with naming_trial(name):
                phenotypes, _, notes = read_records(table, columns, loaded.panel.ids)
                check_weights(
                    Dataset(loaded.panel.ids, loaded.matrices, phenotypes.records(), loaded.panel.markers)
                )
            trials.append(FoldedTrial(name, phenotypes, notes))
        return Material(
            markers=loaded.panel.markers,
            inbred=loaded.inbred,
            trials=trials,
            notes=loaded.notes,
            matrices=loaded.matrices,
        )

    def generation(self) -> str:
        return (
            f"The data are the records of {listed(self.traits)} in {self.phenotypes.name}, with the "
            f"genotypes in {self.genotypes.name}. {self.folding()}"
        )

    def _tables(self) -> Iterator[tuple[str, RecordTable, RecordColumns]]:
        """Each trial's name and rows."""
        from breeding_sim.data.readers.records import RecordColumns, read_table
        from breeding_sim.evaluation.folds import in_natural_order

        options, wanted = (
            self.model_dump(include=set(RecordOptions.model_fields)),
            set(map(str, self.only_trials)),
        )
        absent = set(wanted)
        for trait in self.traits:
            columns = RecordColumns.parse(options | {"trait": trait}, origin="source")
            table = read_table(self.phenotypes, columns)
            if self.trial_column is None:
                yield trait, table, columns
                continue
            measured = table.take(np.flatnonzero(~table.is_missing(trait)).tolist())
            if not measured.rows:
                raise InputError(f"{table.origin} has no value of {trait}.")
            trials = in_natural_order(measured.grouping(self.trial_column))
            absent -= set(trials.levels)
            for code, level in enumerate(trials.levels):
                if not wanted or level in wanted:
                    rows = measured.take(np.flatnonzero(trials.codes == code).tolist())
                    yield f"{trait} in {level}" if self.traits[1:] else level, rows, columns
        if absent:
            raise InputError(
                f"No record has {listed(sorted(absent))} in {self.trial_column}, as only_trials asks."
            )
