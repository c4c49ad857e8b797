"""A user's own programme, written as a generator of years."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from breeding_sim.errors import InputError
from breeding_sim.simulate.history import History
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.season import Season, Stages

Generator = Callable[[Population, np.random.Generator], Iterator[Stages]]

_EXPECTED = (
    "Once a year it must yield its populations by the name of their stage, as in {'parents': parents}."
)


def generated_seasons(
    scheme: Generator, founders: Population, years: int, rng: np.random.Generator, history: History
) -> Iterator[Season]:
    """The first `years` years of `scheme`, each checked, and its records added to `history`."""
    yielded = scheme(founders, rng)
    if not isinstance(yielded, Iterator):
        raise InputError(f"The programme returned a value of type {type(yielded).__name__}. {_EXPECTED}")
    for year in range(1, years + 1):
        try:
            stages = next(yielded)
        except StopIteration:
            raise InputError(
                f"The programme stopped after {year - 1} of its {years} years. "
                "Lower years, or let it go on yielding with `while True`."
            ) from None
        _check(stages, year)
        # The largest first, so that records count for their trial and not for a selection from it.
        for name, stage in sorted(stages.items(), key=lambda named: -len(named[1])):
            if stage.plots is not None:
                history.add(stage, year=year, stage=name)
        yield Season(year, stages)


def _check(stages: object, year: int) -> None:
    start = f"In year {year} the programme yielded"
    if not isinstance(stages, Mapping):
        raise InputError(f"{start} a value of type {type(stages).__name__}. {_EXPECTED}")
    if not stages:
        raise InputError(f"{start} no stage. {_EXPECTED}")
    for name, population in stages.items():
        if not (isinstance(name, str) and isinstance(population, Population)):
            raise InputError(
                f"{start} a value of type {type(population).__name__} under {name!r}. {_EXPECTED}"
            )
        if not len(population):
            raise InputError(f"{start} no individuals as stage {name!r}. Leave the stage out of that year.")
