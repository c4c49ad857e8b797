"""Cross-validation. Each replicate is one repeat, and its datasets are the folds of every trial."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from breeding_sim.data.options import GenotypeOptions, genotype_files
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.model.methods import Method
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.fingerprints import Code
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.sources.base import (
    MODELS,
    READERS,
    Account,
    Case,
    Needs,
    Preparation,
    Source,
    SourceFolder,
)
from breeding_sim.study.store.layout import COMPONENTS, PANEL, RECORDS, matrix_name

if TYPE_CHECKING:
    from breeding_sim.data.dataset import Dataset
    from breeding_sim.study.spec.study import Study
    from breeding_sim.study.store.folds import Material

# Planning reads no data, and so can only guess. Large genotypes raise the guess, after docs/performance.md.
_PREPARATION = Cost(seconds=30, disk_bytes=5e7, megabytes=4000, basis="guess")
_REPEAT = Cost(seconds=120, disk_bytes=1e5, megabytes=4000, basis="guess")
_MEGABYTES_PER_CALL = 1.1e-6
_SECONDS_PER_CALL = 5e-7  # of five folds


class FoldsSource(Source):
    """A kind needs only `material` and `generation`. Every path among its settings counts as data."""

    folds: FoldScheme = FoldScheme()
    """How each trial is cut into folds. Default: five random folds."""

    @abstractmethod
    def material(self, folder: SourceFolder, terms: Sequence[str]) -> Material:
        """Read or simulate the markers and trials. The methods need the matrices of `terms`."""

    def files(self) -> list[Path]:
        return self.paths()

    @property
    def genotype_calls(self) -> int:
        """Individuals × markers, as far as planning can tell. Only a bed file can hold very many."""
        beds = (file for file in self.files() if file.suffix.lower() == ".bed" and file.is_file())
        return 4 * sum(file.stat().st_size for file in beds)

    def repeats(self, replicates: int) -> int:
        """How often the same records are cut into folds."""
        return replicates

    def check(self, study: Study) -> None:
        self.folds.repeats(self.repeats(study.replicates))
        if any(method.check_against for method in (*study.methods, *study.whole_methods)):
            raise ValueError("check_against needs a source of kind programme")

    def code(self) -> Code:
        files = tuple(self.files())
        return Code((type(self).__module__,), skip=MODELS + (() if files else READERS), files=files)

    def preparations(self, needs: Needs) -> list[Preparation]:
        cost = _PREPARATION.model_copy(update={"megabytes": self._megabytes(_PREPARATION)})
        data = Preparation(Stage.PREPARE, (PANEL, *map(matrix_name, needs.terms), RECORDS), cost)
        return [data, Preparation(Stage.DECOMPOSE, (COMPONENTS,), cost)] if needs.components else [data]

    @property
    def cases_per_replicate(self) -> int:
        return 50  # a guess, which only the cost of the report depends on

    def cost_of_fits(self, methods: Sequence[Method]) -> Cost:
        seconds = max(_REPEAT.seconds, _SECONDS_PER_CALL * self.genotype_calls)
        return _REPEAT.model_copy(update={"seconds": seconds, "megabytes": self._megabytes(_REPEAT)})

    def _megabytes(self, least: Cost) -> float:
        return max(least.megabytes, _MEGABYTES_PER_CALL * self.genotype_calls)

    def make(
        self, folder: SourceFolder, stage: Stage, part: str, needs: Needs, verify: Callable[[], None]
    ) -> None:
        from breeding_sim.study.store.folds import store_material
        from breeding_sim.study.store.individuals import store_components

        if stage == Stage.DECOMPOSE:
            store_components(folder.path, verify)
        else:
            material = self.material(folder, needs.terms if needs.matrices else ())
            store_material(material, self.folds, folder, needs, verify)

    def stored_individuals(self, folder: SourceFolder, needs: Needs) -> Dataset:
        """Without records."""
        from breeding_sim.study.store.individuals import read_genotyped

        return read_genotyped(folder.path, needs)

    def cases(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        from breeding_sim.study.store.folds import Description

        description, genotyped = Description.read(folder.path), self.stored_individuals(folder, needs)
        for replicate in replicates:
            yield from description.folds(genotyped, replicate, self.folds, folder.seed, repeat=replicate)

    def whole_trials(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        from breeding_sim.study.store.folds import Description

        return Description.read(folder.path).wholes(self.stored_individuals(folder, needs), replicate=1)

    def account(self, folder: SourceFolder, replicates: range) -> Account:
        from breeding_sim.study.store.folds import Description

        return Description.read(folder.path).account()

    def folds_sentence(self) -> str:
        """The last sentence of `generation`."""
        if self.folds.columns:
            return "Each replicate takes its folds from one column."
        return f"Each replicate cuts every trial into {self.folds.described}."


class GenotypeFile(FoldsSource, GenotypeOptions):
    """A source whose genotypes are a user's. The options are those of `load_data`."""

    genotypes: Path
    """Your genotypes: PLINK, VCF, HapMap, DArT, an array's report, or a table of calls."""

    def files(self) -> list[Path]:
        return list(dict.fromkeys([*genotype_files(self.genotypes), *super().files()]))
