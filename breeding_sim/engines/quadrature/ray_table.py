"""The exact likelihood and moments at the stations of the rays through the knots."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import interpolate

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target
from breeding_sim.engines.quadrature.directions import coordinates_of, direction_at
from breeding_sim.engines.quadrature.knots import Knots
from breeding_sim.engines.quadrature.rays import Profile, Ray, Stations
from breeding_sim.model.model import Model


@dataclass(frozen=True, eq=False)
class RayLikelihood:
    """A `Likelihood`, interpolated between rays and along them."""

    knots: Knots
    stations: Stations
    coefficients: Floats  # its two values × the knots' polynomials × stations

    def __call__(self, shares: Floats) -> tuple[Floats, Floats]:
        explained = shares[:, :-1].sum(axis=1)
        basis = self.knots.basis(coordinates_of(shares[:, :-1] / explained[:, np.newaxis]))
        along = interpolate.make_interp_spline(
            np.arange(self.stations.count), self.coefficients.transpose(2, 0, 1)
        )
        values = along(self.stations.position(np.log(explained / shares[:, -1])))
        return tuple(np.einsum("pvr,pr->vp", values, basis))


class RayTable:
    """Call `fill` first, and again to refine it."""

    def __init__(self, model: Model, targets: Mapping[str, Target]) -> None:
        self._records, self._shared, self.targets = model.rotated, model.shared, targets
        self._elements = sum(target.size for target in set(targets.values()))
        self._rays: dict[tuple[float, ...], Ray] = {}
        self._profiles: list[Profile] = []

    def fill(self, knots: Knots, stations: Stations) -> None:
        """The knots must extend any earlier ones."""
        if self._profiles and stations != self.likelihood.stations:
            self._profiles = []
        self._profiles += [self._profile(node, stations) for node in knots.nodes[len(self._profiles) :]]
        at_nodes = np.stack([profile.likelihood for profile in self._profiles], axis=1)
        self.likelihood: RayLikelihood = RayLikelihood(knots, stations, knots.to_coefficients @ at_nodes)
        self.entries = 3 * len(self._profiles) * stations.for_moments.count * self._elements

    def moments(self, name: str) -> list[Floats]:
        """In the layout that `Rules` takes; the nodes are rays × the stations for moments."""
        return [profile.moments[name] for profile in self._profiles]

    def _profile(self, node: tuple[float, ...], stations: Stations) -> Profile:
        if node not in self._rays:
            self._rays[node] = self._shared.get(
                ("ray", node),
                lambda: Ray(self._records, direction_at(node)),
                numbers=len(self._records.contrasts) ** 2,
            )
        return self._shared.get(
            ("profile", node, stations),
            partial(self._rays[node].profile, self.targets, stations),
            numbers=3 * stations.for_moments.count * self._elements,
        )
