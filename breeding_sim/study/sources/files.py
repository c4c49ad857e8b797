"""A user's own genotypes and phenotypes, cut into the folds that `cross_validate` would cut."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from breeding_sim.data.options import GenotypeOptions, RecordOptions, genotype_files
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.study.sources.base import Needs, SourceFolder
from breeding_sim.study.sources.folds import FoldsSource
from breeding_sim.study.store.layout import PANEL

if TYPE_CHECKING:
    from breeding_sim.data.dataset import Dataset
    from breeding_sim.data.readers.records import TraitRows
    from breeding_sim.study.spec.study import Study
    from breeding_sim.study.store.folds import Material


class FilesSource(FoldsSource, GenotypeOptions, RecordOptions):
    """A cross-validation of your own files. A trial is a trait, or a trait at one level of `trial_column`."""

    kind: Literal["files"] = "files"
    genotypes: Path | None = None
    """The genotypes: PLINK, VCF, HapMap, DArT, an array's report, or a table of calls."""
    pedigree: Path | None = None
    """A table of id, sire and dam. With genotypes, the fit is a single step."""
    phenotypes: Path
    """A text or Excel table with one record in each row."""
    traits: tuple[str, ...] = Field(min_length=1)
    """The columns to analyse. Each is scored as a trial of its own."""
    joint: bool = False
    """Fit the traits together, as `index` also does."""
    lower_is_better: bool = False
    """Score selection on the lowest values of every trait, or of the index, as for disease."""
    trial_column: str | None = None
    """A column whose levels are separate trials. All effects apply within each trial."""
    only_trials: tuple[str | int, ...] = ()
    """The levels of `trial_column` to analyse. Default: all."""

    @model_validator(mode="after")
    def _trials_are_distinct(self) -> Self:
        if len(set(self.traits)) < len(self.traits):
            raise ValueError("traits names a column twice")
        if self.only_trials and self.trial_column is None:
            raise ValueError("only_trials chooses among the levels of trial_column, which is not given")
        return self

    @property
    def _by_markers(self) -> bool:
        """Whether markers alone relate the individuals."""
        return bool(self.genotypes and not self.pedigree and not self.parents)

    def files(self) -> list[Path]:
        genotypes = genotype_files(self.genotypes) if self.genotypes else []
        return list(dict.fromkeys([*genotypes, *super().files()]))

    def check(self, study: Study) -> None:
        super().check(study)
        for method in (*study.methods, *study.whole_methods):
            if (method.components or method.needs_components) and not self._by_markers:
                raise ValueError(f"{method.name} needs genotypes, without a pedigree or parents")

    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        from breeding_sim.data.individuals import Sources
        from breeding_sim.data.trials import read_individuals, read_trial, trial_dataset
        from breeding_sim.evaluation.weights import check_weights
        from breeding_sim.study.store.folds import FoldedTrial, Material, naming_trial

        tables, sources = self._tables(), Sources(self.genotypes, {}, self.pedigree, self)
        every_table = [rows for traits in tables.values() for rows in traits]
        is_joint = any(len(traits) > 1 for traits in tables.values())
        individuals = read_individuals(sources, terms, every_table, "always" if is_joint else "if possible")
        relations, trials = individuals.relate(), []
        for name, traits in tables.items():
            with naming_trial(name):
                phenotypes, _, notes = read_trial(traits, individuals)
                dataset = trial_dataset(phenotypes, individuals, relations, self)
                check_weights(dataset, phenotypes)
            choices = {"maternal": dataset.maternal, "gxe": dataset.gxe, "index": dataset.index}
            trials.append(
                FoldedTrial(name, phenotypes, notes, choices=choices, lower_is_better=self.lower_is_better)
            )
        return Material(
            markers=dataset.markers,
            without_markers=None if dataset.markers else dataset,
            trials=trials,
            notes=relations.notes,
            matrices=relations.matrices,
        )

    def stored_individuals(self, folder: SourceFolder, needs: Needs) -> Dataset:
        from breeding_sim.study.store.individuals import load_individuals, read_matrices

        if self._by_markers:
            return super().stored_individuals(folder, needs)
        return load_individuals(folder.path / PANEL, read_matrices(folder.path, needs))

    def generation(self) -> str:
        files = {"genotypes": self.genotypes, "pedigree": self.pedigree}
        related = " and ".join(f"the {role} in {file.name}" for role, file in files.items() if file)
        return (
            f"The data are the records of {listed(self.traits)} in {self.phenotypes.name}"
            f"{f', with {related}' * bool(related)}. "
            f"{'Lower values count as better. ' * self.lower_is_better}{self.folds_sentence()}"
        )

    def _tables(self) -> dict[str, list[TraitRows]]:
        """By the name of each trial, the rows of its traits."""
        from breeding_sim.data.readers.records import TraitRows
        from breeding_sim.evaluation.folds import in_natural_order

        wanted, tables = set(map(str, self.only_trials)), defaultdict[str, list[TraitRows]](list)
        absent, together = set(wanted), self.joint or bool(self.index) or len(self.traits) == 1
        for trait in self.traits:
            whole = TraitRows.read(self.phenotypes, self, trait)
            if self.trial_column is None:
                tables[listed(self.traits) if together else trait].append(whole)
                continue
            measured = whole.measured
            trials = in_natural_order(measured.grouping(self.trial_column))
            absent -= set(trials.levels)
            for code, level in enumerate(trials.levels):
                if not wanted or level in wanted:
                    rows = measured.take(np.flatnonzero(trials.codes == code).tolist())
                    tables[level if together else f"{trait} in {level}"].append(replace(whole, table=rows))
        if absent:
            raise InputError(
                f"No record has {listed(sorted(absent))} in {self.trial_column}, as only_trials asks."
            )
        return tables
