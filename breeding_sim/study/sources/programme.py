"""Simulated breeding programmes. Each is a replicate, and its datasets are its trials."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from breeding_sim.data.limits import MAX_INDIVIDUALS
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.circumstances import Environments
from breeding_sim.simulate.population_settings import FounderFiles, FounderSettings
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.steps import ModelStep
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
    Preparation,
    Source,
    SourceFolder,
)
from breeding_sim.study.sources.programme_sizes import (
    cost_of_replicate,
    founder_names,
    outline_of,
    trial_sizes,
)
from breeding_sim.study.store.layout import NOTES, TRIALS, YEARS, parse_span
from breeding_sim.user_code import Options, Reference, check_signature

if TYPE_CHECKING:
    from breeding_sim.simulate.base_population import Bank
    from breeding_sim.simulate.population import Population
    from breeding_sim.simulate.selection import Selector
    from breeding_sim.simulate.wheat import ProgrammeRun
    from breeding_sim.study.sources.base import Runner
    from breeding_sim.study.spec.study import Study
    from breeding_sim.study.store.programmes import Notes

_NOT_FOR_GENERATORS = ("stages", "shortlist", "burn_in", "correlations.residual")


class Selection(Settings):
    """How a stage's candidates are ranked. A method alone is short for `{method: METHOD}`."""

    method: Method
    """The name of one of the study's methods, or anything else that `methods` takes."""
    effect: Literal["genetic", "additive"] | None = None
    """The estimated value that they are ranked on. Default: `additive` for the parents, and otherwise
    `genetic`.
    """


class ProgrammeSource(WheatProgramme, Source):
    """Simulated breeding programmes. Each is a replicate, and its datasets are its trials."""

    kind: Literal["programme"] = "programme"
    replicates_per_bank: PositiveInt = 500
    """How many replicates draw their founders from one bank of chromosomes. A new bank now and then keeps
    what replicates share small beside the error of their mean.
    """
    selection: dict[Literal["preliminary", "advanced", "elite", "parents"], Selection] = Field(
        default_factory=dict
    )
    """In the wheat programme, the methods that choose the parents, or who enters a trial, after the burn-in.
    Default: the phenotypes choose.
    """
    models: dict[str, Selection] = Field(default_factory=dict)  # the scheme's, found when a study is read
    programme: Reference | None = None
    """A Python generator of your own, in place of `stages` or `scheme`. It takes the founders and `rng`, and
    yields each year's populations by stage.
    """
    options: Options = Field(default_factory=dict)
    """Keyword arguments for that generator."""
    programme_files: tuple[Path, ...] = ()
    """Other files that the generator reads, so that editing one reruns the study."""
    statistics: tuple[Reference, ...] = ()
    """Functions of your own that add columns to `years.csv`. Each gets the year's populations by stage, and
    returns a number, numbers by column, or `None`.
    """

    @model_validator(mode="after")
    def _one_programme(self) -> Self:
        if self.scheme and self.programme:
            raise ValueError("scheme and programme each replace the built-in stages. Keep one")
        if self.has_own_scheme and self.selection:
            raise ValueError(
                "selection is for the built-in stages; a programme of your own selects by itself"
            )
        if self.programme and (self.has_costs or self.fill_pipeline or self.environments != Environments()):
            raise ValueError("costs, environments and fill_pipeline do not reach a programme of your own")
        if self.options and not self.programme:
            raise ValueError("options are for a programme of your own, and none is named")
        if self.selection and self.burn_in >= self.years:
            raise ValueError("burn_in leaves no year for the selection")
        return self

    @property
    def has_own_scheme(self) -> bool:
        return bool(self.programme or self.scheme)

    @classmethod
    def usual_methods(cls, content: Mapping[str, Any]) -> list[str]:
        return ["phenotype"] if content.get("scheme") else []

    @classmethod
    def from_yaml(cls, content: Any, find_method: Callable[[Any], Method]) -> Self:
        def selection(entry: Any) -> dict[str, Any]:
            stated = dict(entry) if isinstance(entry, Mapping) and "method" in entry else {"method": entry}
            return stated | {"method": find_method(stated["method"])}

        if isinstance(content, Mapping) and isinstance(stages := content.get("selection"), Mapping):
            chosen = {stage: selection(entry) for stage, entry in stages.items() if entry is not None}
            content = {**content, "selection": chosen}
        source, models = cls.model_validate(content), {}
        for name, step in (one for scheme in source.schemes() for one in scheme.items()):
            if isinstance(step, ModelStep):
                try:
                    models[step.selector] = Selection(method=find_method(step.model), effect=step.effect)
                except InputError as error:
                    raise ValueError(f"step {name}: {error}") from None
        return source.model_copy(update={"models": models})

    def check(self, study: Study) -> None:
        if study.whole_methods:
            raise ValueError("whole_methods needs a source of folds; a programme's trials are fitted whole")
        if not (self.trials.years or self.scheme):
            raise ValueError("source.trials.years must name at least one year")
        sizes = trial_sizes(self, unknown=study.top)
        fewest = min((size.scored for size in sizes), default=study.top)
        if study.top > fewest:
            raise ValueError(f"top is {study.top}, but a trial has only {fewest} lines")
        most = max((size.individuals for size in sizes), default=0)
        if most > MAX_INDIVIDUALS and Needs.of(study.methods).matrices:
            raise ValueError(
                f"a trial has {most:,} individuals, and the limit for methods with relationship "
                f"matrices is {MAX_INDIVIDUALS:,}. Analyse a sample of it, with source.trials.lines"
            )

    def overruled_keys(self) -> dict[str, str]:
        traits = {"trait": self.trait} | {
            f"other_traits.{key}": one for key, one in self.other_traits.items()
        }
        if self.programme:
            reason = f"{self.programme} decides that for itself. Pass it to the programme in source.options"
            noise = [f"{trait}.{key}" for trait in traits for key in ("residual_variance", "heritability")]
            return dict.fromkeys([*_NOT_FOR_GENERATORS, *noise], reason)
        adjusted = self.budget.adjust if self.budget else ()
        return {f"after_burn_in.{number}": "source.budget sets it" for number in adjusted} | {
            f"{key}.residual_variance": f"source.{key}.heritability replaces it"
            for key, trait in traits.items()
            if trait.heritability
        }

    def idle_parts(self) -> set[str]:
        written = {*self.scheme, *(name for name, step in self.after_burn_in.items() if step)}
        idle = written.difference(*self.schemes())
        return {f"No step selects by {name}. Write `by: {name}` in one, or remove it." for name in idle}

    def moot_keys(self) -> list[str]:
        vary = any(trait.gxe_variance or trait.environment_variance for trait in self.traits.values())
        return [
            *(() if vary else ("environments", "correlations.gxe")),
            *(() if self.selection or self.after_burn_in or self.budget else ("burn_in",)),
            *(() if self.selection else ("shortlist",)),
            *(() if self.trials.records else ("trials.record_years",)),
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
        return code_of_methods(self._methods) + Code(
            (__name__,),
            skip=("simulate.export", *(() if founders else READERS), *(() if self._methods else MODELS)),
            files=(*founders, *self.programme_files),
            own=(*filter(None, [self.programme]), *self.statistics),
        )

    def preparations(self, needs: Needs) -> list[Preparation]:
        return [
            Preparation(Stage.SIMULATE, (NOTES, YEARS, TRIALS), cost_of_replicate(self), by_replicate=True)
        ]

    @property
    def cases_per_replicate(self) -> int:
        return len(trial_sizes(self))

    def cost_of_fits(self, methods: Sequence[Method]) -> Cost:
        return Cost.together(
            [costs.of_fit(method, size.individuals) for method in methods for size in trial_sizes(self)]
        )

    def cost_of_export(self) -> Cost:
        return cost_of_replicate(self)

    def get_ready(self) -> None:
        from breeding_sim.simulate.wheat import warm_up

        if self._methods:
            from breeding_sim.engines.estimates_alone import prepare

            prepare(self._methods)
        for statistic in self.statistics:
            check_signature(statistic.load(), f"{statistic} must take (stages)", ["stages"], {})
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
        from breeding_sim.simulate.export import write_records, write_trial

        runs = self._runs(folder, replicates, keep_records=exports.records)
        # The store keeps no map of the markers, but the same seeds make the same programmes again.
        for replicate, (run, _) in zip(replicates, runs, strict=True):
            if run.records is not None and run.pedigree is not None:
                write_records(run.records, run.pedigree, target / f"replicate{replicate}")
            for trial in run.trials if exports.trials else ():
                write_trial(trial, target / f"replicate{replicate}" / trial.name)

    def example(self, folder: SourceFolder, needs: Needs, replicate: int = 1) -> Case | None:
        return super().example(folder, Needs.of([], everything=True), replicate)

    def account(self, folder: SourceFolder, replicates: range) -> Account:
        from breeding_sim.study.store.programmes import read_notes, read_years

        notes, cautions = read_notes(folder.path, replicates), []
        if failures := [reason for one in notes for reason in one.failed_selections]:
            cautions.append(
                f"{counted(len(failures), 'selection')} fell back on the phenotype because the fit failed. "
                f"The first was {failures[0]}"
            )
        years, outline = read_years(folder.path, replicates), None if self.programme else outline_of(self)
        return Account(notes=notes[0].founders, cautions=cautions, years=years, outline=outline)

    @property
    def has_varieties(self) -> bool:
        return self.males is None and (self.bank is None or self.bank.inbred)

    def generation(self) -> str:
        genome, trials = self.genome, self.trials
        steps = f"a scheme of {counted(len(self.schemes()[1]), 'step')}"
        scheme = self.programme or (steps if self.scheme else "the wheat programme of Hem et al. (2021)")
        datasets = "It has no trial to analyse, so no method is scored."
        if trials.years:
            datasets = (
                f"Its datasets are the trials of stage {listed(trials.stages)} in "
                f"{counted(len(trials.years), 'year')}, with {genome.markers_per_chromosome:,} markers a "
                "chromosome before filtering."
            )
        if trials.years and trials.records:
            records = f"{counted(trials.record_years, 'year')} of records ({listed(trials.records)})"
            datasets += f" Only that stage is scored, and it is predicted from {records}."
        if isinstance(self.founders, FounderFiles):
            founders = f"the founders in {self.founders.genotypes.name}"
        else:
            founders = (
                f"{self.founders.lines} coalescent founders of {counted(genome.chromosomes, 'chromosome')}"
            )
        return (
            f"Each replicate draws {counted(len(self.traits), 'trait')} with "
            f"{genome.qtl_per_chromosome:,} QTL a chromosome, and runs "
            f"{scheme} for {counted(self.years, 'year')} from {founders}. {datasets}"
        )

    def runner(self, failures: list[str], *, keep_records: bool = False) -> Runner:
        from breeding_sim.simulate.founders import SimulatedBank
        from breeding_sim.simulate.rehearsal import within_budget
        from breeding_sim.simulate.wheat import programme_stream, run_programme
        from breeding_sim.study.own_programmes import own_generator, own_statistic

        run = partial(
            run_programme,
            within_budget(self, founder_names(self.founders)) if self.budget else self,
            scheme=own_generator(self.programme, self.options) if self.programme else None,
            selectors=self._selectors(failures) if self._methods else {},
            statistics={statistic.name: own_statistic(statistic) for statistic in self.statistics},
            keep_records=keep_records,
        )

        def one(seed: int, replicate: int, bank: Bank | Population | None) -> ProgrammeRun:
            if bank is None and self.bank:
                bank = SimulatedBank(self.bank, seed, self.bank_size, self._bank_of(replicate).start)
            return run(bank, programme_stream(seed, replicate))

        return one

    def _runs(
        self, folder: SourceFolder, replicates: range, *, keep_records: bool = False
    ) -> Iterator[tuple[ProgrammeRun, Notes]]:
        from breeding_sim.simulate.founder_files import read_founders
        from breeding_sim.study.store.programmes import Notes

        failures: list[str] = []
        run = self.runner(failures, keep_records=keep_records)
        panel = read_founders(self.founders) if isinstance(self.founders, FounderFiles) else None
        load_bank = lru_cache(maxsize=1)(folder.load_chromosomes)
        for replicate in replicates:
            programme = run(folder.seed, replicate, panel or load_bank(self._bank_of(replicate)))
            yield programme, Notes(panel.notes if panel else (), tuple(failures))
            failures.clear()

    @property
    def _methods(self) -> list[Method]:
        """Those that select."""
        return [choice.method for choice in (*self.selection.values(), *self.models.values())]

    def _selectors(self, failures: list[str]) -> dict[str, Selector]:
        from breeding_sim.study.selectors import stage_selector

        return {
            key: stage_selector("in the scheme" if self.scheme else key, one.method, one.effect, failures)
            for key, one in [*self.selection.items(), *self.models.items()]
        }

    def _bank_of(self, replicate: int) -> range:
        """Of the chromosomes that this replicate draws from."""
        first = 1 + (replicate - 1) // self.replicates_per_bank * self.bank_size
        return range(first, first + self.bank_size)
