"""One trait's records as plain arrays, which the simulator makes and a study stores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Records


class Recorded(NamedTuple):
    individual: Integers  # a position among the individuals that come with it
    response: Floats
    weights: Floats
    environment: Integers
    environment_names: Sequence[str]
    residual_variance: float  # of a record of weight 1

    def records(self) -> Records:
        """Each environment has a fixed effect. These are copies, as a model may be anybody's code."""
        fixed = np.eye(len(self.environment_names))[self.environment]
        fixed[:, 0] = 1
        names = ("intercept", *self.environment_names[1:])
        return Records(self.individual.copy(), self.response.copy(), self.weights.copy(), fixed, names)
