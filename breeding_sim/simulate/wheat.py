"""One replicate of a programme: the wheat programme of Hem et al. (2021), or a user's own scheme."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pandas as pd

from breeding_sim.errors import InputError
from breeding_sim.seeds import Streams, named_streams
from breeding_sim.simulate.base_population import Bank, draw_founders
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.schedule import seasons
from breeding_sim.simulate.schemes import Scheme, Stages, scheme_years
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import SELECTIONS, WheatProgramme
from breeding_sim.simulate.statistics import season_statistics, stage_statistics
from breeding_sim.simulate.trials import Trial, analysed_trials


@dataclass(frozen=True, eq=False)
class ProgrammeRun:
    years: pd.DataFrame  # one row of statistics per year
    trials: tuple[Trial, ...]


def run_programme(
    settings: WheatProgramme,
    bank: Bank,
    rng: np.random.Generator,
    *,
    scheme: Scheme | None = None,
    selectors: Mapping[str, Selector] = MappingProxyType({}),
) -> ProgrammeRun:
    """Simulate one replicate: its yearly statistics, and the trials that `settings.trials` asks for.

    `scheme` replaces the built-in stages. `selectors` make the built-in selections that they name, once
    `settings.burn_in` years have passed.
    """
    if scheme is not None and selectors:
        raise InputError("Selectors act on the built-in stages. In your own scheme, call select_on_model.")
    if unknown := set(selectors) - set(SELECTIONS):
        raise InputError(
            f"There is no selection {min(unknown)!r}. The selections are {', '.join(SELECTIONS)}."
        )
    if isinstance(bank, FounderPanel) and scheme is None:
        bank.check(settings)
    stream = named_streams(rng)
    founders = draw_founders(settings.genome, settings.trait, bank, stream("founders"))
    rows, trials = [], list[Trial]()
    for year, (stages, statistics) in enumerate(_years(settings, founders, stream, scheme, selectors), 1):
        rows.append({"year": year, **statistics})
        if year in settings.trials.years:
            trials += analysed_trials(settings.trials, year, stages, stream("sample", year))
    return ProgrammeRun(pd.DataFrame(rows), tuple(trials))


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
