"""What a programme starts from, and what one of its years leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.scheme import founder_groups
from breeding_sim.simulate.settings import Programme
from breeding_sim.simulate.verbs import assign_sexes

Stages = Mapping[str, Population]


class Founders(NamedTuple):
    population: Population
    names: Sequence[str]  # as in a user's file, or else their numbers
    pools: int = 1

    @classmethod
    def of(cls, settings: Programme, population: Population, names: Sequence[str] = ()) -> Self:
        founders = cls(population, names or [str(number) for number in population.ids], settings.pools)
        if settings.males is None:
            return founders
        males = settings.males if isinstance(settings.males, int) else founders.matching(settings.males)
        return founders._replace(population=assign_sexes(population, males=males))

    @property
    def groups(self) -> Stages:
        size = len(self.population) // self.pools
        pools = [self.population[number * size : (number + 1) * size] for number in range(self.pools)]
        return dict(zip(founder_groups(self.pools), [self.population, *pools], strict=False))

    def ids_named(self, patterns: Sequence[str]) -> Integers:
        return self.population.ids[self.matching(patterns)]

    def matching(self, patterns: Sequence[str]) -> NDArray[np.bool_]:
        """A pattern is a founder's name, or has * and ? for any letters."""
        found = np.zeros(len(self.names), np.bool_)
        for pattern in patterns:
            own = [name == pattern for name in self.names]
            own = own if any(own) else [fnmatchcase(name, pattern) for name in self.names]
            if not any(own):
                raise InputError(f"No founder is named {pattern}. The founders are {listed(self.names)}.")
            found |= own
        return found


class Ranking(NamedTuple):
    """The candidates of one selection."""

    criterion: Floats
    merit: Floats  # the true values of what the criterion stands for


@dataclass(frozen=True, eq=False)
class Season:
    """The programme at the end of one year."""

    year: int
    stages: Stages
    before: Stages = field(default_factory=dict)  # last year's
    rankings: Mapping[str, Ranking] = field(default_factory=dict)  # by the step that selected
    costs: Mapping[str, float] = field(default_factory=dict)  # by step
