"""What every source of datasets does. Nothing outside this folder knows one kind from another.

A subclass of `Source` in this folder with a default for `kind` is a kind of source.
Sources are read while a study is planned, so they import the simulator, the readers and pandas on use.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, SerializeAsAny

from breeding_sim.data.dataset import GENETIC_TERMS, Dataset, Truth
from breeding_sim.errors import InputError
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.fingerprints import Code
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.store.layout import chromosome_path

if TYPE_CHECKING:
    import pandas as pd

    from breeding_sim.scoring.predictions import HeldOut
    from breeding_sim.simulate.base_population import Bank
    from breeding_sim.simulate.founders import Chromosome
    from breeding_sim.simulate.population import Population
    from breeding_sim.simulate.rehearsal import Outline
    from breeding_sim.simulate.wheat import ProgrammeRun
    from breeding_sim.study.spec.study import Study

    # It takes the seed, the replicate and any founders.
    Runner = Callable[[int, int, Bank | Population | None], ProgrammeRun]

DEFAULT_KIND = "programme"
# A source imports these, but runs them only if it reads a user's files, or fits a model.
READERS = ("data.readers", "data.load", "data.names", "data.options", "simulate.founder_files")
MODELS = ("model", "engines", "scoring", "study.selectors")


class Case(NamedTuple):
    """One dataset of a study, with what its fits are judged against: its truth, held-out records, or both."""

    replicate: int
    name: str  # unique in the replicate
    keys: dict[str, int | str]  # columns of the scores; a `fold` among them marks overlapping training sets
    dataset: Dataset
    truth: Truth | None = None
    held_out: HeldOut | None = None


class Needs(Settings):
    """What datasets must come with, beside their records."""

    matrices: tuple[str, ...] = ()
    dense: bool = False  # whether products with the markers cannot stand for those
    markers: bool = False
    components: bool = False
    every_matrix: bool = False  # also the others, if the individuals are few enough

    @classmethod
    def of(cls, methods: Sequence[Method], *, everything: bool = False) -> Self:
        """A user's metric, and the report, may look at `everything`."""
        return cls(
            matrices=tuple(term for term in GENETIC_TERMS if any(term in one.matrices for one in methods)),
            dense=any(method.needs_matrices for method in methods),
            markers=everything or any(method.needs_markers for method in methods),
            components=any(method.needs_components for method in methods),
            every_matrix=everything,
        )

    @property
    def terms(self) -> tuple[str, ...]:
        """Those whose matrices are made."""
        return GENETIC_TERMS if self.every_matrix else self.matrices


class Exports(Settings):
    """What `breeding-sim simulate` writes of each replicate, beside its yearly statistics."""

    trials: bool = False
    records: bool = False  # with the pedigree

    @property
    def wanted(self) -> bool:
        return self.trials or self.records


class Preparation(NamedTuple):
    """Work that stores some of a source's data. It waits for the one before it."""

    stage: Stage
    outputs: tuple[str, ...]  # in the source's folder; the last is written last
    cost: Cost
    by_replicate: bool = False  # then the outputs are folders of shards, and the cost is one replicate's


class SourceFolder(NamedTuple):
    """Where a source keeps its data, and what it makes them from."""

    path: Path
    seed: int
    bank: Path | None

    def load_chromosomes(self, numbers: Iterable[int]) -> list[Chromosome]:
        from breeding_sim.simulate.founders import load_chromosome

        assert self.bank is not None
        return [load_chromosome(chromosome_path(self.bank, number)) for number in numbers]


@dataclass(frozen=True, kw_only=True)
class Account:
    """What a report says of a source's data."""

    notes: Sequence[str] = ()  # on what was read, left out or filled in
    cautions: Sequence[str] = ()  # on what went wrong
    disclaimer: str = ""  # on what simulated data stand in for
    years: pd.DataFrame | None = None  # statistics by replicate and year
    outline: Outline | None = None  # of a programme that is a scheme of steps

    @classmethod
    def of_scenarios(cls, accounts: Mapping[str, Self]) -> Self:
        """The years get a first column `scenario`. The disclaimer is the first one's."""
        import pandas as pd

        each = {name: one.years for name, one in accounts.items() if one.years is not None}
        years = None
        if each:
            years = pd.concat(each, names=["scenario"]).reset_index("scenario").reset_index(drop=True)
        return replace(
            next(iter(accounts.values())),
            notes=list(dict.fromkeys(note for one in accounts.values() for note in one.notes)),
            cautions=[f"In {name}, {caution}" for name, one in accounts.items() for caution in one.cautions],
            years=years,
        )


class Source(Settings):
    """Where a study's datasets come from. Its other keys depend on its `kind`."""

    kind: str
    """The kind of source. Default: `programme`."""

    # Reading a study.

    @classmethod
    def from_yaml(cls, content: Any, find_method: Callable[[Any], Method]) -> Self:
        return cls.model_validate(content)

    @classmethod
    def usual_methods(cls, content: Mapping[str, Any]) -> list[str]:
        """For a study that names none, where the source itself may be all that it asks about."""
        return []

    def check(self, study: Study) -> None:
        """Raise a `ValueError` if the study asks for what this source cannot give."""

    def overruled_keys(self) -> dict[str, str]:
        """Keys whose values are not what happens, each with the reason. No scenario may set one."""
        return {}

    def idle_parts(self) -> set[str]:
        """A complaint about each part that nothing uses. It stands unless some scenario does use the part."""
        return set()

    def moot_keys(self) -> list[str]:
        """Keys that the other settings leave nothing to act on."""
        return []

    # Planning.

    @property
    def bank(self) -> FounderSettings | None:
        """The founder chromosomes to simulate first, if it takes any."""
        return None

    def bank_numbers(self, replicates: range) -> Iterable[int]:
        """The numbers of those that these replicates need."""
        return ()

    @abstractmethod
    def code(self) -> Code:
        """All that decides its data, beside its settings and the seed."""

    @abstractmethod
    def preparations(self, needs: Needs) -> list[Preparation]:
        """Those that store what methods with these needs read."""

    @property
    @abstractmethod
    def cases_per_replicate(self) -> int:
        """Or a guess at it."""

    @abstractmethod
    def cost_of_fits(self, methods: Sequence[Method]) -> Cost:
        """In one replicate."""

    def cost_of_export(self) -> Cost:
        """Of one replicate's trials, in `breeding-sim simulate`."""
        raise self._no_programme()

    def runner(self, failures: list[str], *, keep_records: bool = False) -> Runner:
        """What simulates one programme. Each model that fails to fit adds its reason to `failures`."""
        raise self._no_programme()

    def _no_programme(self) -> InputError:
        return InputError(f"This needs a source of kind programme, and the study's is {self.kind}.")

    def get_ready(self) -> None:
        """Check a user's code, and compile what parallel jobs would each compile."""

    # Jobs.

    @abstractmethod
    def make(
        self, folder: SourceFolder, stage: Stage, part: str, needs: Needs, verify: Callable[[], None]
    ) -> None:
        """Do a preparation, or a span of its replicates. Call `verify` before its last output appears."""

    @abstractmethod
    def cases(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        """Always in the same order."""

    def whole_trials(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        """For `whole_methods`, unless `check` refuses them: each trial with nothing held out."""
        raise NotImplementedError

    def export(self, folder: SourceFolder, replicates: range, target: Path, exports: Exports) -> None:
        """Write the replicates as files, unless `cost_of_export` refuses."""
        raise NotImplementedError

    def example(self, folder: SourceFolder, needs: Needs, replicate: int = 1) -> Case | None:
        """For the report, unless the source has no datasets."""
        return next(self.cases(folder, range(replicate, replicate + 1), needs), None)

    @property
    def has_varieties(self) -> bool:
        """Whether a report may call the individuals so. Animals are none."""
        return False

    @abstractmethod
    def account(self, folder: SourceFolder, replicates: range) -> Account:
        """Of these replicates."""

    @abstractmethod
    def generation(self) -> str:
        """A sentence or two on how the data come about."""


@cache
def kinds() -> dict[str, type[Source]]:
    modules = [
        import_module(f"{__package__}.{found.name}") for found in iter_modules([str(Path(__file__).parent)])
    ]
    classes = [one for module in modules for one in vars(module).values() if isinstance(one, type)]
    fields = {one: one.model_fields["kind"] for one in classes if issubclass(one, Source)}
    return {kind.default: one for one, kind in fields.items() if not kind.is_required()}


def kind_of(content: Any) -> type[Source]:
    """Validating against one kind alone makes an error name the key, and not every kind's objection."""
    if isinstance(content, Source):
        return type(content)
    kind = str(content.get("kind", DEFAULT_KIND)) if isinstance(content, Mapping) else DEFAULT_KIND
    if kind not in kinds():
        raise ValueError(f"kind must be one of {', '.join(kinds())}, not {kind}")
    return kinds()[kind]


AnySource = Annotated[
    SerializeAsAny[Source], BeforeValidator(lambda stated: kind_of(stated).model_validate(stated))
]
