"""A user's generator and yearly statistics, run so that an error names its file and line."""

import copy
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from breeding_sim.simulate.generators import Generator
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.season import Stages
from breeding_sim.simulate.statistics import Statistic
from breeding_sim.user_code import Reference, seed_global_generators


def own_generator(reference: Reference, options: dict[str, Any]) -> Generator:
    function = reference.load()

    def years(founders: Population, rng: np.random.Generator) -> Iterator[Stages]:
        seed_global_generators(rng)
        with reference.running():
            yearly = iter(function(founders, rng, **copy.deepcopy(options)))
        # One year at a time, so that no error of the caller's is taken for the user's.
        while True:
            with reference.running():
                year = list(islice(yearly, 1))
            if not year:
                return
            yield year[0]

    return years


def own_statistic(reference: Reference) -> Statistic:
    function = reference.load()

    def statistic(stages: Stages) -> Any:
        with reference.running():
            return function(stages)

    return statistic
