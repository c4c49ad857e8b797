"""The exact likelihood and moments at the stations of rays, whose directions form a tensor grid of knots."""

from collections.abc import Mapping
from itertools import product

import numpy as np
from scipy import interpolate

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target
from breeding_sim.engines.quadrature.directions import coordinates_of, direction_at, lagrange_weights
from breeding_sim.engines.quadrature.rays import Ray, Stations
from breeding_sim.model.rotation import RotatedRecords

MOST_KNOTS = 14


class RayTable:
    """After adding to `knots`, call `fill`."""

    def __init__(
        self,
        records: RotatedRecords,
        targets: Mapping[str, Target],
        knots: list[list[float]],
        stations: Stations,
    ) -> None:
        self._records, self._targets, self.knots = records, targets, knots
        self.rays: dict[tuple[int, ...], Ray] = {}
        self.use(stations)

    def use(self, stations: Stations) -> None:
        self.stations, self._filled = stations, 0
        # Room for the largest grid costs nothing until it is written.
        room = (MOST_KNOTS ** len(self.knots), stations.count)
        self._likelihoods = np.empty((*room, 2))
        self._moments = {name: np.empty((3, *room, target.size)) for name, target in self._targets.items()}
        self.fill()

    def fill(self) -> None:
        for picks in product(*(range(len(knots)) for knots in self.knots)):
            if picks not in self.rays:
                coordinates = [knots[pick] for knots, pick in zip(self.knots, picks, strict=True)]
                self.rays[picks] = Ray(self._records, direction_at(coordinates))
        for row, ray in list(enumerate(self.rays.values()))[self._filled :]:
            self._likelihoods[row] = ray.likelihood(self.stations)
            ray.write_moments(
                self._targets, self.stations, {name: m[:, row] for name, m in self._moments.items()}
            )
        self._filled = len(self.rays)

    @property
    def entries(self) -> int:
        return sum(moments[:, : self._filled].size for moments in self._moments.values())

    def moments(self, name: str) -> Floats:
        """In the layout that `Rules` takes; the nodes are rays × stations."""
        return self._moments[name][:, : self._filled].reshape(3, -1, self._targets[name].size)

    @property
    def likelihoods(self) -> Floats:
        """The two values of a `Likelihood` × rays × stations."""
        return np.ascontiguousarray(self._likelihoods[: self._filled].transpose(2, 0, 1))

    def lagrange(self, coordinates: Floats, *, axis: int | None = None, dropped: int = 0) -> Floats:
        """Weights that interpolate between the rays, if asked without the last knots of one axis."""
        knots = [knots[:-dropped] if index == axis else knots for index, knots in enumerate(self.knots)]
        return lagrange_weights(coordinates, knots, np.array(list(self.rays), dtype=int))

    def likelihood(self, shares: Floats) -> tuple[Floats, Floats]:
        """At any shares: a `Likelihood`."""
        explained = shares[:, :-1].sum(axis=1)
        lagrange = self.lagrange(coordinates_of(shares[:, :-1] / explained[:, np.newaxis]))
        along = interpolate.make_interp_spline(
            np.arange(self.stations.count), self.likelihoods.transpose(2, 0, 1)
        )
        values = along(self.stations.position(np.log(explained / shares[:, -1])))
        return tuple(np.einsum("pvr,pr->vp", values, lagrange))
