"""The prior's side of the grid."""

from functools import lru_cache

import numpy as np

from breeding_sim.engines.quadrature.directions import Lattice, coordinates_of
from breeding_sim.engines.quadrature.rays import ENDS, Stations
from breeding_sim.model.priors.base import GammaTotalPrior


class PriorRule:
    """The prior's mass on directions × stations. The directions are many more than the rays."""

    def __init__(self, prior: GammaTotalPrior, lattice: Lattice, stations: Stations) -> None:
        assert prior.explained is not None
        self.lattice, self.stations, self.total_shape = lattice, stations, prior.total_shape
        self.directions, self.log_direction_masses = lattice.directions(prior), -(lattice.radii**2) / 2
        self.coordinates = coordinates_of(self.directions)
        self.total_rates = prior.total_rate(stations.shares(self.directions))
        logits, slope = prior.explained_logits(stations.logits, self.directions)
        log_masses = prior.explained.log_density(logits) + np.log(slope * stations.widths)
        # A PC0 prior can hold a third of its mass beyond the last station, where nothing else changes.
        before, within = prior.explained.cdf(prior.explained_logits(ENDS, self.directions)[0]).T
        for end, beyond in ((0, before), (-1, 1 - within)):
            log_masses[:, end] = np.logaddexp(log_masses[:, end], np.log(np.maximum(beyond, 1e-300)))
        self.log_masses = self.log_direction_masses[:, np.newaxis] + log_masses


# Many priors are the same for every trial of a study.
prior_rule = lru_cache(maxsize=32)(PriorRule)
