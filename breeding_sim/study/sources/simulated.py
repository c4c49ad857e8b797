"""Cross-validation of simulated data, which are drawn once for all replicates, or anew in each."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import model_validator

from breeding_sim.errors import InputError
from breeding_sim.model.methods import Method
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.study.planning import costs
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.sources.base import Account, Case, Needs, Preparation, SourceFolder
from breeding_sim.study.sources.folds import FoldsSource
from breeding_sim.study.store.layout import ONCE, TRIALS, parse_span

if TYPE_CHECKING:
    from breeding_sim.data.dataset import Dataset
    from breeding_sim.simulate.founders import Chromosome
    from breeding_sim.study.store.folds import Description, Material


class SimulatedSource(FoldsSource):
    """Each replicate's population is what a study with a seed of its own would simulate once."""

    simulate: Literal["once", "each_replicate"] = "once"
    """With `once`, all replicates share one set of data. With `each_replicate`, each has its own, and
    cross-validates it once.
    """

    shares_genotypes: ClassVar[bool] = False  # so that they are stored once, with their matrices

    @model_validator(mode="after")
    def _one_way_to_fold_a_population(self) -> Self:
        if self.is_replicated and self.folds.columns[1:]:
            raise ValueError(
                "with simulate: each_replicate, folds.columns takes one column, which cuts every population. "
                "To compare several, make source.folds.columns an axis of scenarios"
            )
        return self

    @property
    def is_replicated(self) -> bool:
        return self.simulate == "each_replicate"

    def population(self, folder: SourceFolder) -> Material:
        """One replicate's, from the seed of `folder`."""
        return self.material(folder, ())

    def cost_of_population(self) -> Cost:
        return Cost(seconds=5, disk_bytes=1e5, megabytes=2000, basis="guess")

    def repeats(self, replicates: int) -> int:
        return 1 if self.is_replicated else replicates

    def overruled_keys(self) -> dict[str, str]:
        return {"simulate": "all scenarios have one kind of standard error, so set it under source"}

    def preparations(self, needs: Needs) -> list[Preparation]:
        if not self.is_replicated:
            return super().preparations(needs)
        populations = Preparation(Stage.SIMULATE, (TRIALS,), self.cost_of_population(), by_replicate=True)
        return [*(super().preparations(needs) if self.shares_genotypes else ()), populations]

    def make(
        self, folder: SourceFolder, stage: Stage, part: str, needs: Needs, verify: Callable[[], None]
    ) -> None:
        from breeding_sim.study.store.folds import Description, store_table
        from breeding_sim.study.store.individuals import check_size
        from breeding_sim.study.store.populations import writing_populations

        if stage != Stage.SIMULATE:
            return super().make(folder, stage, part, needs, verify)

        replicates = parse_span(part)
        with writing_populations(folder.path, replicates) as write:
            for replicate in replicates:
                own = folder._replace(seed=_seed_of(folder.seed, replicate))
                try:
                    material = self.population(own)
                    check_size(material.markers, needs)
                    description = Description.of(material, self.folds, own.seed)
                except InputError as error:
                    raise InputError(f"Replicate {replicate}: {error}") from None
                write(description, None if self.shares_genotypes else material.markers)
                if replicate == 1:
                    store_table(material, folder.path)
            verify()

    def cases(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        from breeding_sim.scoring.error_rules import POPULATION

        if not self.is_replicated:
            return super().cases(folder, replicates, needs)
        return (
            case._replace(keys=case.keys | {POPULATION: replicate})
            for replicate, description, genotyped in self._stored(folder, replicates, needs)
            for case in description.folds(
                genotyped, replicate, self.folds, _seed_of(folder.seed, replicate), repeat=1
            )
        )

    def whole_trials(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        if not self.is_replicated:
            return super().whole_trials(folder, replicates, needs)
        return (
            case
            for replicate, description, genotyped in self._stored(folder, replicates, needs)
            for case in description.wholes(genotyped, replicate)
        )

    def account(self, folder: SourceFolder, replicates: range) -> Account:
        from breeding_sim.study.store.populations import read_descriptions

        if not self.is_replicated:
            return super().account(folder, replicates)
        [first] = read_descriptions(folder.path, replicates[:1])
        account = first.account()
        return replace(account, notes=["These notes are on the first population.", *account.notes])

    def folds_sentence(self) -> str:
        if self.is_replicated and self.folds.columns:
            return f"The folds are the levels of {self.folds.columns[0]}."
        return super().folds_sentence()

    def _stored(
        self, folder: SourceFolder, replicates: range, needs: Needs
    ) -> Iterator[tuple[int, Description, Dataset]]:
        from breeding_sim.study.store.individuals import read_genotyped
        from breeding_sim.study.store.populations import read_descriptions, read_populations

        genotyped = (
            repeat(read_genotyped(folder.path, needs))
            if self.shares_genotypes
            else read_populations(folder.path, replicates, needs)
        )
        return zip(replicates, read_descriptions(folder.path, replicates), genotyped, strict=False)


class CoalescentSource(SimulatedSource):
    """Its genotypes descend from simulated founders, which no two populations share."""

    @property
    @abstractmethod
    def founder_bank(self) -> tuple[FounderSettings, int]:
        """With its number of chromosomes."""

    @property
    @abstractmethod
    def genotype_calls(self) -> int:
        """Individuals × markers."""

    @property
    def bank(self) -> FounderSettings | None:
        # A chromosome that serves one replicate is worth neither a job nor a file.
        return None if self.is_replicated else self.founder_bank[0]

    def bank_numbers(self, replicates: range) -> Iterable[int]:
        return range(1, self.founder_bank[1] + 1)

    def founder_chromosomes(self, folder: SourceFolder) -> Sequence[Chromosome]:
        from breeding_sim.simulate.founders import SimulatedBank

        if self.bank:
            return folder.load_chromosomes(self.bank_numbers(ONCE))
        founders, count = self.founder_bank
        bank = SimulatedBank(founders, folder.seed, count)
        return [bank[index] for index in range(count)]

    def cost_of_population(self) -> Cost:
        (founders, count), calls = self.founder_bank, self.genotype_calls
        return Cost(
            seconds=count * costs.of_chromosome(founders).seconds + calls / 2e7,
            disk_bytes=calls / 4,
            megabytes=500 + 4 * calls / 1e6,
        )

    def cost_of_fits(self, methods: Sequence[Method]) -> Cost:
        return super().cost_of_fits(methods).model_copy(update={"seconds": 2 + self.genotype_calls / 1e5})

    def opening_words(self) -> str:
        """How `generation` begins."""
        if self.is_replicated:
            return "Each replicate draws its own founders, and simulates"
        return "One simulation gives"


def _seed_of(seed: int, replicate: int) -> int:
    """The first population is that of the same study when it simulates once."""
    return seed if replicate == 1 else int(random_stream(seed, "population", replicate).integers(2**63))
