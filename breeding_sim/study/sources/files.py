"""A user's own genotypes and phenotypes, cut into the folds that `cross_validate` would cut."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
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
    from breeding_sim.data.readers.records import TraitRows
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
        if (
            self.environment
            or self.field
            or self.parents
            or self.maternal
            or self.index
            or not self.individual_effect
        ):
            raise ValueError("a study takes no environments, fields, parents, maternal effects or index")
        if self.only_trials and self.trial_column is None:
            raise ValueError("only_trials chooses among the levels of trial_column, which is not given")
        return self

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.individuals import Sources, read_individuals
        from breeding_sim.data.trials import read_trial, trial_dataset
        from breeding_sim.evaluation.weights import check_weights
        from breeding_sim.study.store.folds import FoldedTrial, Material, naming_trial

        tables = list(self._tables())
        sources = Sources(self.genotypes, {}, None, self)
        individuals = read_individuals(sources, terms, [rows for _, rows in tables])
        relations, trials = individuals.relate(), []
        for name, rows in tables:
            with naming_trial(name):
                phenotypes, _, notes = read_trial([rows], individuals)
                check_weights(trial_dataset(phenotypes, individuals, relations, self))
            trials.append(FoldedTrial(name, phenotypes, notes))
        assert relations.panel and individuals.markers
        return Material(
            markers=relations.panel.markers,
            inbred=individuals.markers.inbred,
            trials=trials,
            notes=relations.notes,
            matrices=relations.matrices,
        )

    def generation(self) -> str:
        return (
            f"The data are the records of {listed(self.traits)} in {self.phenotypes.name}, with the "
            f"genotypes in {self.genotypes.name}. {self.folding()}"
        )

    def _tables(self) -> Iterator[tuple[str, TraitRows]]:
        """Each trial's name and rows."""
        from breeding_sim.data.readers.records import TraitRows
        from breeding_sim.evaluation.folds import in_natural_order

        wanted = set(map(str, self.only_trials))
        absent = set(wanted)
        for trait in self.traits:
            whole = TraitRows.read(self.phenotypes, self, trait)
            if self.trial_column is None:
                yield trait, whole
                continue
            measured = whole.measured
            trials = in_natural_order(measured.grouping(self.trial_column))
            absent -= set(trials.levels)
            for code, level in enumerate(trials.levels):
                if not wanted or level in wanted:
                    rows = measured.take(np.flatnonzero(trials.codes == code).tolist())
                    yield f"{trait} in {level}" if self.traits[1:] else level, replace(whole, table=rows)
        if absent:
            raise InputError(
                f"No record has {listed(sorted(absent))} in {self.trial_column}, as only_trials asks."
            )
