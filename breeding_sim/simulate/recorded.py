"""The records that a model is given, as plain arrays which the simulator makes and a study stores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.markers import Markers
from breeding_sim.data.options import GxE


class Recorded(NamedTuple):
    individual: Integers  # a position among the individuals that come with it
    response: Floats
    weights: Floats
    environment: Integers
    environment_names: Sequence[str]
    residual_variance: float  # of a record of weight 1
    gxe: GxE | None = None  # None: the environments differ only in their means
    rows: Integers | None = None  # these two from 0, if the fields' trends are to be fitted
    columns: Integers | None = None
    trait: Integers | None = None  # these four if several traits are fitted together
    plot: Integers | None = None
    trait_names: Sequence[str] | None = None
    weights_of_traits: Sequence[float] | None = None

    @classmethod
    def one_each(cls, response: Floats, weights: Floats, residual_variance: float = np.nan) -> Self:
        """In one environment."""
        count = len(response)
        return cls(np.arange(count), response, weights, np.zeros(count, np.int64), [""], residual_variance)

    def records(self) -> Records:
        """Each trait has a fixed effect of each environment. A model may be anybody's, so it gets copies."""
        trait = np.zeros_like(self.environment) if self.trait is None else self.trait
        count = len(self.environment_names)
        cells, cell = np.unique(trait * count + self.environment, return_inverse=True)
        fixed, names = np.eye(len(cells))[cell], [self.environment_names[one % count] for one in cells]
        for number, first in enumerate(np.unique(cells // count, return_index=True)[1]):
            fixed[:, first], names[first] = trait == number, "intercept"
        if self.trait_names:
            names = [
                f"{self.trait_names[one // count]}:{name}" for one, name in zip(cells, names, strict=True)
            ]
        environment = Grouping(tuple(self.environment_names), self.environment.copy())
        return Records(
            self.individual.copy(),
            self.response.copy(),
            self.weights.copy(),
            fixed,
            tuple(names),
            trait=Grouping(tuple(self.trait_names), trait.copy()) if self.trait_names else None,
            plot=None if self.plot is None else self.plot.copy(),
            environment=environment if self.gxe else None,
            position=None if self.rows is None or self.columns is None else np.c_[self.rows, self.columns],
        )

    def dataset(
        self, ids: Sequence[str], relationships: Mapping[str, Floats], markers: Markers | None
    ) -> Dataset:
        index = None if self.weights_of_traits is None else tuple(self.weights_of_traits)
        return Dataset(tuple(ids), relationships, self.records(), markers, gxe=self.gxe, index=index)
