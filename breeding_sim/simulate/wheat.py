"""One replicate of a programme: the wheat programme of Hem et al. (2021), or a user's own scheme."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.publishing import publishing
from breeding_sim.seeds import Streams, named_streams, random_stream
from breeding_sim.simulate.base_population import Bank, draw_founders
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.founders import SimulatedBank
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.schedule import seasons
from breeding_sim.simulate.schemes import Scheme, Stages, scheme_years
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import SELECTIONS, FounderFiles, WheatProgramme
from breeding_sim.simulate.statistics import season_statistics, stage_statistics
from breeding_sim.simulate.trials import Trial, analysed_trials


@dataclass(frozen=True, eq=False, repr=False)
class ProgrammeRun(Displayed):
    years: pd.DataFrame  # one row of statistics per year
    trials: tuple[Trial, ...]

    def save(self, out: Path | str) -> Path:
        """Write `years.csv` and each trial's files in the folder `out`, and return the path of the first."""
        from breeding_sim.simulate.export import write_trial

        with publishing(Path(out), "programme") as staging:
            self.years.to_csv(staging / "years.csv", index=False)
            for trial in self.trials:
                write_trial(trial, staging / "trials" / trial.name)
        return Path(out, "years.csv")

    def _headline(self) -> str:
        return f"{counted(len(self.years), 'year')}, {counted(len(self.trials), 'trial')}"

    def _table(self) -> pd.DataFrame:
        return self.years


class _SchemeSettings(WheatProgramme):
    @property
    def has_own_scheme(self) -> bool:
        return True


def run_programme(
    settings: WheatProgramme | Mapping[str, Any] = MappingProxyType({}),
    bank: Bank | None = None,
    rng: np.random.Generator | None = None,
    *,
    seed: int = 1,
    scheme: Scheme | None = None,
    selectors: Mapping[str, Selector] = MappingProxyType({}),
) -> ProgrammeRun:
    """Simulate one replicate: its yearly statistics, and the trials that `settings.trials` asks for.

    Without a `bank` and a `rng`, it is the first replicate of a study with these settings and this `seed`.
    `scheme` replaces the built-in stages. `selectors` make the built-in selections that they name, once
    `settings.burn_in` years have passed.
    """
    if not isinstance(settings, WheatProgramme):
        settings = (_SchemeSettings if scheme else WheatProgramme).parse(
            dict(settings), origin="The programme"
        )
    if scheme is not None and selectors:
        raise InputError("Selectors act on the built-in stages. In your own scheme, call select_on_model.")
    if unknown := set(selectors) - set(SELECTIONS):
        raise InputError(
            f"There is no selection {min(unknown)!r}. The selections are {', '.join(SELECTIONS)}."
        )
    bank = _bank_of(settings, seed) if bank is None else bank
    if isinstance(bank, FounderPanel) and scheme is None:
        bank.check(settings)
    stream = named_streams(rng or programme_stream(seed, 1))
    founders = draw_founders(
        settings.genome,
        settings.trait,
        bank,
        stream("founders"),
        other_traits=settings.other_traits,
        correlations=settings.correlations,
    )
    rows, trials = [], list[Trial]()
    for year, (stages, statistics) in enumerate(_years(settings, founders, stream, scheme, selectors), 1):
        rows.append({"year": year, **statistics})
        if year in settings.trials.years:
            trials += analysed_trials(settings.trials, year, stages, stream("sample", year))
    return ProgrammeRun(pd.DataFrame(rows), tuple(trials))


def programme_stream(seed: int, replicate: int) -> np.random.Generator:
    return random_stream(seed, "programme", replicate)


def _bank_of(settings: WheatProgramme, seed: int) -> Bank:
    if not isinstance(settings.founders, FounderFiles):
        return SimulatedBank(settings.founders, seed, settings.bank_size)
    from breeding_sim.simulate.founder_files import read_founders  # the readers are slow to import

    return read_founders(settings.founders)


def _years(
    settings: WheatProgramme,
    founders: Population,
    stream: Streams,
    scheme: Scheme | None,
    selectors: Mapping[str, Selector],
) -> Iterator[tuple[Stages, dict[str, float]]]:
    if scheme is None:
        for season in seasons(settings, founders, stream, selectors):
            yield season.stages, season_statistics(season)
    else:
        for stages in scheme_years(scheme, founders, settings.years, stream("scheme")):
            yield stages, stage_statistics(stages)
