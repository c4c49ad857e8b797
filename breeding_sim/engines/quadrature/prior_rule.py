"""The prior's side of the grid: its mass on cells, each a direction and a share of explained variance."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.quadrature.cell_sums import gathered, lagrange_taps, resampled, scattered_sums
from breeding_sim.engines.quadrature.directions import Lattice, coordinates_of
from breeding_sim.engines.quadrature.rays import ENDS, Stations
from breeding_sim.model.priors.base import GammaTotalPrior
from breeding_sim.model.priors.splits import PCMProportion

Weigh = Callable[[Floats], Floats]  # from the log likelihood's coefficients to weights on the cells


class PriorRule(ABC):
    """Arrays over the cells have a row for each point of the lattice, and so for each direction.

    A `basis` is those directions × the knots' polynomials. Coefficients and integrals are polynomials ×
    stations. Weights come in two kinds, stacked.
    """

    log_masses: Floats
    shares: Floats  # the cells × the model's names

    def __init__(self, prior: GammaTotalPrior, lattice: Lattice, stations: Stations) -> None:
        self.lattice = lattice
        self.stations = stations
        self.total_shape = prior.total_shape
        self.log_direction_masses = -(lattice.radii**2) / 2
        shares = prior.shares(lattice.scores)
        self.directions = shares[:, :-1] / shares[:, :-1].sum(axis=1, keepdims=True)
        self.coordinates = coordinates_of(self.directions)
        self._place(prior, shares)
        self.total_rates = prior.total_rate(self.shares)

    @abstractmethod
    def _place(self, prior: GammaTotalPrior, shares: Floats) -> None:
        """Make the cells, from the shares at the lattice's points."""

    @abstractmethod
    def interpolate(self, basis: Floats, coefficients: Floats) -> Floats: ...

    @abstractmethod
    def integrate(self, basis: Floats, weights: Floats) -> Floats: ...

    @abstractmethod
    def by_slice(
        self, basis: Floats, cells: Integers, weights: Floats, slices: Integers, count: int
    ) -> Floats:
        """Kinds × slices × stations × polynomials, from the weights of some cells and their slices."""

    @abstractmethod
    def with_half_the_stations(self, integrals: Floats, coefficients: Floats, integrate: Weigh) -> Floats:
        """What the `integrals` would be, which `integrate` made of the log likelihood's `coefficients`."""

    def resolves(self, weights: Floats) -> bool:
        """Whether comparing the lattice with a coarser one can show its error.

        A posterior narrower than a step can lie on the coarser lattice alone, or miss it.
        """
        return bool(abs(2**self.lattice.axes * weights[0, self.lattice.coarse].sum() - 1) < 0.5)


class StationRule(PriorRule):
    """Every direction with every station. The prior must split the residual off first, and smoothly."""

    def _place(self, prior: GammaTotalPrior, shares: Floats) -> None:
        assert prior.explained is not None
        stations, self.shares = self.stations, self.stations.shares(self.directions)
        logits, slope = prior.explained_logits(stations.logits, self.directions)
        log_masses = prior.explained.log_density(logits) + np.log(slope * stations.widths)
        # A PC0 prior can hold a third of its mass beyond the last station, where nothing else changes.
        before, within = prior.explained.cdf(prior.explained_logits(ENDS, self.directions)[0]).T
        for end, beyond in ((0, before), (-1, 1 - within)):
            log_masses[:, end] = np.logaddexp(log_masses[:, end], np.log(np.maximum(beyond, 1e-300)))
        self.log_masses = self.log_direction_masses[:, np.newaxis] + log_masses

    def interpolate(self, basis: Floats, coefficients: Floats) -> Floats:
        return basis @ coefficients

    def integrate(self, basis: Floats, weights: Floats) -> Floats:
        return basis.T @ weights

    def by_slice(
        self, basis: Floats, cells: Integers, weights: Floats, slices: Integers, count: int
    ) -> Floats:
        stations = self.stations.count
        directions, rows = cells // stations, slices * stations + cells % stations
        sums = scattered_sums(basis, directions, rows, np.ones((len(cells), 1)), weights, count * stations)
        return sums.reshape(2, count, stations, -1)

    def with_half_the_stations(self, integrals: Floats, coefficients: Floats, integrate: Weigh) -> Floats:
        halved = np.resize([2.0, 0.0], self.stations.count)
        halved[[0, -1]] = 1  # each stands for a whole tail
        return integrals * halved


class PointRule(PriorRule):
    """For any tree: one cell at each point of a lattice over all its splits, between the stations."""

    def _place(self, prior: GammaTotalPrior, shares: Floats) -> None:
        self.shares = shares[:, np.newaxis]
        self.log_masses = self.log_direction_masses[:, np.newaxis]
        positions = self.stations.position(np.log(shares[:, :-1].sum(axis=1) / shares[:, -1]))
        self._firsts, self._taps = lagrange_taps(positions, self.stations.count)

    def interpolate(self, basis: Floats, coefficients: Floats) -> Floats:
        return gathered(basis, self._firsts, self._taps, np.ascontiguousarray(coefficients.T))[:, np.newaxis]

    def integrate(self, basis: Floats, weights: Floats) -> Floats:
        cells = np.flatnonzero(weights[0] > 1e-9 / len(basis))
        return self.by_slice(basis, cells, weights[:, cells, 0], np.zeros_like(cells), 1)[:, 0].mT

    def by_slice(
        self, basis: Floats, cells: Integers, weights: Floats, slices: Integers, count: int
    ) -> Floats:
        stations = self.stations.count
        rows = slices * stations + self._firsts[cells]
        weights = np.ascontiguousarray(weights)
        sums = scattered_sums(basis, cells, rows, self._taps[cells], weights, count * stations)
        return sums.reshape(2, count, stations, -1)

    def with_half_the_stations(self, integrals: Floats, coefficients: Floats, integrate: Weigh) -> Floats:
        return integrate(resampled(coefficients[:, ::2], np.arange(self.stations.count) / 2))


def splits_residual_first(prior: GammaTotalPrior) -> bool:
    """And smoothly. A PCM density jumps, which the stations cannot integrate accurately."""
    return prior.explained is not None and not isinstance(prior.explained, PCMProportion)


@lru_cache(maxsize=32)  # many priors are the same for every trial of a study
def _station_rule(prior: GammaTotalPrior, lattice: Lattice, stations: Stations) -> StationRule:
    return StationRule(prior, lattice, stations)


def prior_rule(prior: GammaTotalPrior, lattice: Lattice, stations: Stations) -> PriorRule:
    return (_station_rule if splits_residual_first(prior) else PointRule)(prior, lattice, stations)
