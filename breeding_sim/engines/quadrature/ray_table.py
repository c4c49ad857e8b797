"""The exact likelihood and moments at the stations of the rays through the knots."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import interpolate

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target
from breeding_sim.engines.quadrature.directions import coordinates_of, direction_at
from breeding_sim.engines.quadrature.knots import Knots
from breeding_sim.engines.quadrature.rays import Ray, Stations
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


@dataclass(frozen=True, eq=False)
class _Batch:
    """Of rays that were added together."""

    likelihoods: Floats  # the two values of a `Likelihood` × rays × stations
    moments: Mapping[str, Floats]  # blocks for `Rules`, whose nodes are rays × the stations for moments


class RayTable:
    """Call `fill` first, and again to refine it."""

    likelihood: RayLikelihood

    def __init__(self, model: Model, targets: Mapping[str, Target]) -> None:
        self._records = model.rotated
        self._shared = model.shared
        self._tally = model.tally
        self.targets = targets
        # With one genetic term, two names stand for the same target.
        self.names = {target: name for name, target in targets.items()}
        self.rays: list[Ray] = []
        self._batches: list[_Batch] = []

    def copy(self) -> Self:
        """Refining it leaves this one as it is."""
        other = copy(self)
        other.rays, other._batches = self.rays.copy(), self._batches.copy()
        return other

    def fill(self, knots: Knots, stations: Stations) -> None:
        """The knots must extend any earlier ones."""
        if self._batches and stations != self.likelihood.stations:
            self._batches = []
        nodes = knots.nodes
        filled = sum(batch.likelihoods.shape[1] for batch in self._batches)
        self._tally.expect(2 * len(nodes) - len(self.rays) - filled)
        self.rays += map(self._ray, nodes[len(self.rays) :])
        per_ray = 3 * stations.for_moments.count * sum(target.size for target in self.names)
        if added := tuple(nodes[filled:]):
            compute = partial(self._batch, self.rays[filled:], stations)
            key = added, stations, per_ray  # the last tells a sample of the targets from them all
            self._batches.append(self._shared.get(key, compute, numbers=per_ray * len(added)))
        at_nodes = np.concatenate([batch.likelihoods for batch in self._batches], axis=1)
        self.likelihood = RayLikelihood(knots, stations, knots.to_coefficients @ at_nodes)
        self.entries = per_ray * len(nodes)

    def moments(self, name: str) -> list[Floats]:
        return [batch.moments[self.names[self.targets[name]]] for batch in self._batches]

    def _ray(self, node: tuple[float, ...]) -> Ray:
        size = len(self._records.contrasts)
        ray = self._shared.get(
            ("ray", node), lambda: Ray(self._records, direction_at(node)), numbers=2 * size**2
        )
        self._tally.step()
        return ray

    def _batch(self, rays: Sequence[Ray], stations: Stations) -> _Batch:
        targets = {name: target for target, name in self.names.items()}
        sparse = stations.for_moments
        moments = {name: np.empty((3, len(rays), sparse.count, t.size)) for name, t in targets.items()}
        for row, ray in enumerate(rays):
            ray.write_moments(targets, sparse, {name: block[:, row] for name, block in moments.items()})
            self._tally.step()
        return _Batch(
            np.stack([ray.likelihood(stations) for ray in rays], axis=1),
            {name: block.reshape(3, -1, block.shape[-1]) for name, block in moments.items()},
        )
