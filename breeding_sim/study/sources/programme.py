"""Simulated breeding programmes. Each is a replicate, and its datasets are its trials."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from breeding_sim.data.wording import counted
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.settings import FounderFiles, FounderSettings, WheatProgramme
from breeding_sim.study.planning import costs
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.fingerprints import Code, code_of_methods
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.sources.base import (
    MODELS,
    READERS,
    Account,
    Case,
    Exports,
    Needs,
    Source,
    SourceFolder,
    Step,
)
from breeding_sim.study.store.layout import NOTES, TRIALS, YEARS, parse_span
from breeding_sim.user_code import Options, Reference, check_signature, seed_global_generators

if TYPE_CHECKING:
    from breeding_sim.simulate.population import Population
    from breeding_sim.simulate.schemes import Scheme, Stages
    from breeding_sim.simulate.selection import Selector
    from breeding_sim.simulate.wheat import ProgrammeRun
    from breeding_sim.study.spec.study import Study
    from breeding_sim.study.store.programmes import Notes

_NOT_FOR_SCHEMES = ("stages", "burn_in", "shortlist", "trait.residual_variance", "trait.heritability")


class Selection(Settings):
    """A stage's candidates are ranked by this method's estimate of this effect."""

    method: Method
    effect: Literal["genetic", "additive"] | None = None  # additive for parents, and otherwise genetic


class ProgrammeSource(WheatProgramme, Source):
    kind: Literal["programme"] = "programme"
    # A new bank now and then keeps what replicates share small beside the error of their mean.
    replicates_per_bank: PositiveInt = 500
    selection: dict[Literal["preliminary", "advanced", "elite", "parents"], Selection] = Field(
        default_factory=dict
    )
    programme: Reference | None = None  # a user's own, in place of `stages`
    options: Options = Field(default_factory=dict)  # for that programme
    programme_files: tuple[Path, ...] = ()  # what else it reads

    small_datasets: ClassVar[bool] = True

    @model_validator(mode="after")
    def _one_programme(self) -> Self:
        if self.programme and self.selection:
            raise ValueError(
                "selection is for the built-in stages; a programme of your own selects by itself"
            )
        if self.options and not self.programme:
            raise ValueError("options are for a programme of your own, and none is named")
        if self.selection and self.burn_in >= self.years:
            raise ValueError("burn_in leaves no year for the selection")
        return self

    @property
    def has_own_scheme(self) -> bool:
        return self.programme is not None

    @classmethod
    def from_yaml(cls, content: Any, find_method: Callable[[Any], Method]) -> Self:
        def selection(entry: Any) -> dict[str, Any]:
            stated = dict(entry) if isinstance(entry, Mapping) and "method" in entry else {"method": entry}
            return stated | {"method": find_method(stated["method"])}

        if isinstance(content, Mapping) and isinstance(stages := content.get("selection"), Mapping):
            chosen = {stage: selection(entry) for stage, entry in stages.items() if entry is not None}
            content = {**content, "selection": chosen}
        return cls.model_validate(content)

    def check(self, study: Study) -> None:
        if study.whole_methods:
            raise ValueError("whole_methods needs a source of folds; a programme's trials are fitted whole")
        if not self.trials.years:
            raise ValueError("source.trials.years must name at least one year")
        if study.top > (smallest := min(self._trial_sizes(unknown=study.top))):
            raise ValueError(f"top is {study.top}, but a trial has only {smallest} lines")

    def overruled_keys(self) -> dict[str, str]:
        if self.programme:
            reason = f"{self.programme} decides that for itself. Pass it to the programme in source.options"
            return dict.fromkeys(_NOT_FOR_SCHEMES, reason)
        if self.trait.heritability:
            return {"trait.residual_variance": "source.trait.heritability replaces it"}
        return {}

    def moot_keys(self) -> list[str]:
        return [
            *(() if self.selection else ("burn_in", "shortlist")),
            *(() if self.bank else ("bank_size", "replicates_per_bank", "genome.chromosomes")),
            *(() if self.trait.dominance_variance else ("trait.dominance_by",)),
        ]

    @property
    def bank(self) -> FounderSettings | None:
        return self.founders if isinstance(self.founders, FounderSettings) else None

    def bank_numbers(self, replicates: range) -> Iterable[int]:
        starts = {*replicates[:: self.replicates_per_bank], replicates[-1]}
        return sorted({number for replicate in starts for number in self._bank_of(replicate)})

    def code(self) -> Code:
        founders = self.founders.files() if isinstance(self.founders, FounderFiles) else []
        return code_of_methods(choice.method for choice in self.selection.values()) + Code(
            (__name__,),
            skip=("simulate.export", *(() if founders else READERS), *(() if self.selection else MODELS)),
            files=(*founders, *self.programme_files),
            own=(self.programme,) if self.programme else (),
        )

    def steps(self, needs: Needs) -> list[Step]:
        return [Step(Stage.SIMULATE, (NOTES, YEARS, TRIALS), self._cost(), by_replicate=True)]

    @property
    def cases_per_replicate(self) -> int:
        return len(self._trial_sizes())

    def cost_of_fits(self, methods: Sequence[Method]) -> Cost:
        return Cost.together(
            [costs.of_fit(method, lines) for method in methods for lines in self._trial_sizes()]
        )

    def cost_of_export(self) -> Cost:
        return self._cost()

    def get_ready(self) -> None:
        from breeding_sim.simulate.warm_up import warm_up

        if self.selection:
            from breeding_sim.engines.estimators import prepare

            prepare(choice.method for choice in self.selection.values())
        if self.programme:
            complaint = f"{self.programme} must take (founders, rng) and its options"
            check_signature(self.programme.load(), complaint, ["founders", "rng"], self.options)
        warm_up()

    def make(
        self, folder: SourceFolder, stage: Stage, part: str, needs: Needs, verify: Callable[[], None]
    ) -> None:
        from breeding_sim.study.store.programmes import writing_programmes

        replicates = parse_span(part)
        with writing_programmes(folder.path, replicates, sampled=bool(self.trials.lines)) as write:
            for run, notes in self._runs(folder, replicates):
                write(run, notes)
            verify()

    def cases(self, folder: SourceFolder, replicates: range, needs: Needs) -> Iterator[Case]:
        from breeding_sim.study.store.programmes import read_trials

        return read_trials(folder.path, replicates, needs)

    def export(self, folder: SourceFolder, replicates: range, target: Path, exports: Exports) -> None:
        from breeding_sim.simulate.export import write_trial

        # The store keeps no map of the markers, but the same seeds make the same programmes again.
        for replicate, (run, _) in zip(replicates, self._runs(folder, replicates), strict=True):
            for trial in run.trials if exports.trials else ():
                write_trial(trial, target / f"replicate{replicate}" / trial.name)

    def example(self, folder: SourceFolder, needs: Needs) -> Case:
        return super().example(folder, Needs.of([], everything=True))

    def account(self, folder: SourceFolder, replicates: range) -> Account:
        from breeding_sim.study.store.programmes import read_notes, read_years

        notes, cautions = read_notes(folder.path, replicates), []
        if failures := [reason for one in notes for reason in one.failed_selections]:
            cautions.append(
                f"{counted(len(failures), 'selection')} fell back on the phenotype because the fit failed. "
                f"The first was {failures[0]}"
            )
        return Account(notes=notes[0].founders, cautions=cautions, years=read_years(folder.path, replicates))

    def generation(self) -> str:
        genome, scheme = self.genome, self.programme or "the wheat programme of Hem et al. (2021)"
        if isinstance(self.founders, FounderFiles):
            founders = f"the founders in {self.founders.genotypes.name}"
        else:
            founders = (
                f"{self.founders.lines} coalescent founders of {counted(genome.chromosomes, 'chromosome')}"
            )
        return (
            f"Each replicate draws a trait with {genome.qtl_per_chromosome:,} QTL a chromosome, and runs "
            f"{scheme} for {counted(self.years, 'year')} from {founders}. Its datasets are the trials of "
            f"stage {self.trials.stage} in {counted(len(self.trials.years), 'year')}, with "
            f"{genome.markers_per_chromosome:,} markers a chromosome before filtering."
        )

    def _runs(self, folder: SourceFolder, replicates: range) -> Iterator[tuple[ProgrammeRun, Notes]]:
        from breeding_sim.simulate.founder_files import read_founders
        from breeding_sim.simulate.wheat import programme_stream, run_programme
        from breeding_sim.study.store.programmes import Notes

        failures: list[str] = []
        selectors = self._selectors(failures) if self.selection else {}
        scheme = _scheme(self.programme, self.options) if self.programme else None
        panel = read_founders(self.founders) if isinstance(self.founders, FounderFiles) else None
        load_bank = lru_cache(maxsize=1)(folder.load_chromosomes)
        for replicate in replicates:
            bank = panel or load_bank(self._bank_of(replicate))
            rng = programme_stream(folder.seed, replicate)
            run = run_programme(self, bank, rng, scheme=scheme, selectors=selectors)
            yield run, Notes(panel.notes if panel else (), tuple(failures))
            failures.clear()

    def _selectors(self, failures: list[str]) -> dict[str, Selector]:
        from breeding_sim.study.selectors import stage_selector

        return {
            stage: stage_selector(stage, one.method, one.effect, failures)
            for stage, one in self.selection.items()
        }

    def _bank_of(self, replicate: int) -> range:
        """Of the chromosomes that this replicate draws from."""
        first = 1 + (replicate - 1) // self.replicates_per_bank * self.bank_size
        return range(first, first + self.bank_size)

    def _trial_sizes(self, unknown: int = 100) -> list[int]:
        """The lines in each dataset of a replicate. Those of a user's programme are not known."""
        whole = unknown if self.programme else getattr(self.stages, self.trials.stage).lines
        return [size for _ in self.trials.years for size in self.trials.lines or [whole]]

    def _cost(self) -> Cost:
        stages, genome = self.stages, self.genome
        f3_lines = stages.crosses * stages.f1_per_cross * stages.f2_per_f1 * stages.f3_per_f2
        calls = f3_lines * genome.chromosomes * genome.qtl_per_chromosome * (self.years + 4)
        candidates = {
            "preliminary": 2 * stages.preliminary.lines,
            "advanced": stages.preliminary.lines,
            "elite": stages.advanced.lines,
            "parents": stages.preliminary.lines + stages.advanced.lines + stages.elite.lines,
        }
        selections = [
            costs.of_fit(choice.method, candidates[stage]) for stage, choice in self.selection.items()
        ]
        breeding = Cost(
            seconds=0.05 + calls / 5.5e9,
            disk_bytes=sum(self._trial_sizes())
            * (50 + genome.chromosomes * genome.markers_per_chromosome / 16),
            basis="guess" if self.programme else "rule",
        )
        return Cost.together([breeding, *selections * (self.years - self.burn_in)])


def _scheme(reference: Reference, options: dict[str, Any]) -> Scheme:
    function = reference.load()

    def years(founders: Population, rng: np.random.Generator) -> Iterator[Stages]:
        seed_global_generators(rng)
        with reference.running():
            yearly = iter(function(founders, rng, **copy.deepcopy(options)))
        while True:
            with reference.running():
                year = list(islice(yearly, 1))
            if not year:
                return
            yield year[0]

    return years
