"""One replicate of a programme: that of Hem et al. (2021), a scheme of steps, or a user's generator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from breeding_sim.data.wording import counted, listed
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.publishing import publishing
from breeding_sim.seeds import Streams, named_streams, random_stream
from breeding_sim.simulate.base_population import Bank, Founders, draw_founders
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.founders import Chromosome, SimulatedBank
from breeding_sim.simulate.generators import Generator, generated_seasons
from breeding_sim.simulate.individuals import Individuals
from breeding_sim.simulate.pedigree import Pedigree
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.population_settings import FounderFiles
from breeding_sim.simulate.rehearsal import within_budget
from breeding_sim.simulate.runner import history_for, seasons
from breeding_sim.simulate.scheme import models_of
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import AnalysedTrials, WheatProgramme
from breeding_sim.simulate.statistics import SchemeStatistics, Statistic, own_statistics, wheat_statistics
from breeding_sim.simulate.trials import Trial, analysed_trials
from breeding_sim.simulate.wheat_stages import SELECTIONS
from breeding_sim.simulate.year_columns import COST
from breeding_sim.spreadsheet import write_csv

_NONE: Mapping[str, Any] = MappingProxyType({})
_WARM_UP = {
    "founders": {"lines": 4},
    "genome": {"chromosomes": 1, "qtl_per_chromosome": 2, "markers_per_chromosome": 2, "interference": 2},
    "trait": {"dominance_variance": 1, "epistatic_variance": 1},
    "years": 1,
    "scheme": {
        "f1": {"cross": "founders", "crosses": 2},
        "f2": {"self_pollinate": "f1", "progeny": 10},
        "field": {"trial": "f2"},
        "next": {"cross": "field", "crosses": 1, "inbreeding_rate": 0.5},
    },
    "trials": {"years": []},
}


@dataclass(frozen=True, eq=False, repr=False)
class ProgrammeRun(Displayed):
    """One simulated programme."""

    years: pd.DataFrame
    """A row of statistics for each year."""
    trials: tuple[Trial, ...]
    """The trials that the settings ask to analyse."""
    records: pd.DataFrame | None = None
    """All the records as in `records.csv`, if they were kept."""
    pedigree: pd.DataFrame | None = None
    """The pedigree as in `pedigree.csv`, if the records were kept."""

    def save(self, out: Path | str) -> Path:
        """Write `years.csv` and the other files in the folder `out`, and return the path of the first."""
        from breeding_sim.simulate.export import write_records, write_trial

        with publishing(Path(out), "programme") as staging:
            write_csv(self.years, staging / "years.csv")
            if self.records is not None and self.pedigree is not None:
                write_records(self.records, self.pedigree, staging)
            for trial in self.trials:
                write_trial(trial, staging / "trials" / trial.name)
        return Path(out, "years.csv")

    def _headline(self) -> str:
        return f"{counted(len(self.years), 'year')}, {counted(len(self.trials), 'trial')}"

    def _table(self) -> pd.DataFrame:
        return self.years


class _GeneratorSettings(WheatProgramme):
    trials: AnalysedTrials = AnalysedTrials(years=())

    @property
    def has_own_scheme(self) -> bool:
        return True


def run_programme(
    settings: WheatProgramme | Mapping[str, Any] = _NONE,
    bank: Bank | Population | None = None,
    rng: np.random.Generator | None = None,
    *,
    seed: int = 1,
    scheme: Generator | None = None,
    selectors: Mapping[str, Selector] = _NONE,
    statistics: Mapping[str, Statistic] = _NONE,
    keep_records: bool = False,
) -> ProgrammeRun:
    """Simulate one replicate: its yearly statistics, and the trials that `settings.trials` asks for.

    Without a `bank` and a `rng`, it is the first replicate of a study with these settings and this `seed`.

    Args:
        settings: A `WheatProgramme`, or a mapping of its keys. By default, the programme of Hem et al.
        bank: Chromosomes from `simulate_chromosome`, what `read_founders` returns, or the founders
            themselves.
        scheme: A generator that replaces the built-in stages. It takes the founders and `rng`, and yields
            each year's populations by stage.
        selectors: The methods that model steps name, by those names. Or else they make the built-in
            selections that they name, once `settings.burn_in` years have passed.
        statistics: By column, functions of each year's populations that add to the yearly statistics.
        keep_records: Also keep all the records and the pedigree.
    """
    if not isinstance(settings, WheatProgramme):
        kind = _GeneratorSettings if scheme else WheatProgramme
        settings = kind.parse(dict(settings), origin="The programme")
    _check_parts(settings, scheme, selectors)
    stream = named_streams(rng or programme_stream(seed, 1))
    bank = _bank_of(settings, seed) if bank is None else bank
    if isinstance(bank, FounderPanel) and scheme is None:
        bank.check(settings)
    founders = _founders(settings, bank, stream)
    settings = within_budget(settings, founders.names)
    history = history_for(settings, whole=keep_records)
    course = (
        generated_seasons(scheme, founders.population, settings.years, stream("scheme"), history)
        if scheme
        else seasons(settings, founders, stream, selectors, history)
    )
    statistics_of = SchemeStatistics() if scheme or settings.scheme else wheat_statistics
    rows, trials, members = [], list[Trial](), [founders.population.individuals]
    for season in course:
        row = {"year": season.year, **statistics_of(season)}
        if settings.has_costs and not scheme:
            row[COST] = sum(season.costs.values())
        rows.append(row | own_statistics(statistics, season.stages, row))
        if season.year in settings.trials.years:
            trials += analysed_trials(settings.trials, season, history, stream("sample", season.year))
        if keep_records:
            members += [stage.individuals for stage in season.stages.values()]
    kept = (history.table, _pedigree(members, founders)) if keep_records else ()
    return ProgrammeRun(pd.DataFrame(rows), tuple(trials), *kept)


def warm_up() -> None:
    """Fill numba's cache by breeding a few tiny plants, which calls every kernel."""
    run_programme(_WARM_UP, [Chromosome(np.eye(4, dtype=np.bool_), np.arange(4) / 4, base_pairs=100)])


def programme_stream(seed: int, replicate: int) -> np.random.Generator:
    return random_stream(seed, "programme", replicate)


def _check_parts(
    settings: WheatProgramme, scheme: Generator | None, selectors: Mapping[str, Selector]
) -> None:
    if scheme and settings.scheme:
        raise InputError("The settings have a scheme of steps, and a generator is given too. Keep one.")
    if scheme and selectors:
        raise InputError("Selectors act on the built-in stages. In your own scheme, call select_on_model.")
    wanted = [model.selector for model in models_of(*settings.schemes())] if settings.scheme else SELECTIONS
    if unknown := set(selectors) - set(wanted):
        raise InputError(
            f"There is no selection {min(unknown)!r}. "
            f"The selections are {listed(dict.fromkeys(wanted)) or 'none'}."
        )


def _bank_of(settings: WheatProgramme, seed: int) -> Bank:
    if not isinstance(settings.founders, FounderFiles):
        return SimulatedBank(settings.founders, seed, settings.bank_size)
    from breeding_sim.simulate.founder_files import read_founders  # the readers are slow to import

    return read_founders(settings.founders)


def _founders(settings: WheatProgramme, bank: Bank | Population, stream: Streams) -> Founders:
    if isinstance(bank, Population):
        return Founders.of(settings, bank)
    population = draw_founders(
        settings.genome,
        settings.trait,
        bank,
        stream("founders"),
        name=settings.trait.name,
        other_traits=settings.other_traits,
        correlations=settings.correlations,
    )
    return Founders.of(settings, population, bank.ids if isinstance(bank, FounderPanel) else ())


def _pedigree(members: list[Individuals], founders: Founders) -> pd.DataFrame:
    rows = Individuals.joined(members).with_ancestors()
    table = pd.DataFrame(Pedigree(rows, rows["id"]).columns())
    return table.assign(name=table["id"].map(dict(zip(founders.population.ids, founders.names, strict=True))))
