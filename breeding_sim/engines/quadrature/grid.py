"""Integration on a grid of rays, for a few terms whose prior splits the residual off first.

Each ray is exact in the explained share, which is where the posterior varies most and has its long tail.
Between rays the log likelihood and the moments are interpolated.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from scipy import interpolate, special

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.gaussian.targets import Target
from breeding_sim.engines.quadrature.averaging import SLICES, Integrated, Rules, largest_change, slice_of
from breeding_sim.engines.quadrature.cloud import Integrand, Proposal
from breeding_sim.engines.quadrature.directions import (
    coordinates_of,
    direction_at,
    lagrange_weights,
    next_knot,
    prior_directions,
)
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.rays import ENDS, Ray, Stations
from breeding_sim.engines.quadrature.total import over_total
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.model import Model
from breeding_sim.model.splits import PCMProportion

_MOST_CONTRASTS = 800  # beyond this, many eigendecompositions cost more than scattered Cholesky factors
_MOST_KNOTS = 14
_MOST_STATIONS = 2**12
_MOST_PER_AXIS = 161


def suits(model: Model) -> bool:
    # A PCM density jumps, which the rule along a ray cannot integrate accurately.
    smooth = model.prior.explained is not None and not isinstance(model.prior.explained, PCMProportion)
    small = len(model.terms) <= 3 and len(model.rotated.contrasts) <= _MOST_CONTRASTS
    return smooth and (small or len(model.terms) == 1)


def integrate(model: Model, targets: Mapping[str, Target], options: QuadratureOptions) -> Integrated:
    grid = _Grid(model, targets)
    while True:
        *between_rays, along_rays, over_directions = errors = grid.errors()
        affordable = len(grid.rays) < options.most_factorisations
        rough = [
            axis
            for axis, error in enumerate(between_rays)
            if error > options.tolerance and len(grid.knots[axis]) < _MOST_KNOTS and affordable
        ]
        if along_rays > options.tolerance and grid.stations.count < _MOST_STATIONS:
            grid.use_stations(2 * grid.stations.count)
        elif rough:
            grid.add_knots(rough)
        elif over_directions > options.tolerance and grid.per_axis < _MOST_PER_AXIS:
            grid.use_directions(2 * grid.per_axis - 1)
        else:
            break

    integrand = Integrand(model.prior, model.rotated.degrees_of_freedom)
    proposal, _ = integrand.adapt(grid.likelihood, Proposal.standard(len(model.names)), 512)
    cloud = integrand.cloud(grid.likelihood, proposal, 4096)
    return Integrated(grid.mixtures(), cloud, float(errors.max()), len(grid.rays))


class _Grid:
    """Rays at a tensor grid of knots; and a finer rule, of directions × stations, that weighs them."""

    def __init__(self, model: Model, targets: Mapping[str, Target]) -> None:
        self._model, self._targets = model, targets
        self.rays: dict[tuple[float, ...], Ray] = {}
        self._tables: dict[Ray, tuple[Floats, dict[str, tuple[Floats, Floats]]]] = {}
        self.stations = Stations(8 * int(np.ceil(1.8 * len(model.rotated.contrasts) ** 0.25)))
        self.use_directions(21)
        weights = special.softmax(self._log_direction_weights)
        self.knots = [[float(weights @ axis)] for axis in self._coordinates.T]
        for axis, knots in zip(self._coordinates.T, self.knots, strict=True):
            for _ in range(3):
                knots.append(next_knot(axis, weights, knots))
        self._tabulate()

    def use_directions(self, per_axis: int) -> None:
        self.per_axis = per_axis
        self._directions, self._log_direction_weights = prior_directions(self._model.prior, per_axis)
        self._coordinates = coordinates_of(self._directions)
        self._weigh_prior()

    def use_stations(self, count: int) -> None:
        self.stations = Stations(count)
        self._tables.clear()
        self._weigh_prior()
        self._tabulate()

    def add_knots(self, axes: Sequence[int]) -> None:
        weights = self._posterior(self._lagrange(self._coordinates))[0].sum(axis=1)
        for axis in axes:
            self.knots[axis].append(next_knot(self._coordinates[:, axis], weights, self.knots[axis]))
        self._tabulate()

    def errors(self) -> Floats:
        """How far the results move without each axis's last knot, with half the stations or directions."""
        lagrange = self._lagrange(self._coordinates)
        posterior = self._posterior(lagrange)
        rules = [lagrange.T @ posterior]
        for axis in range(len(self.knots)):
            coarse = self._lagrange(self._coordinates, without_last=axis)
            rules.append(coarse.T @ self._posterior(coarse))
        alternate = np.indices((self.per_axis,) * len(self.knots)).sum(axis=0).ravel() % 2 == 0
        halved = np.resize([2.0, 0.0], self.stations.count)
        halved[[0, -1]] = 1  # each stands for a whole tail
        rules += [rules[0] * halved, lagrange[alternate].T @ posterior[:, alternate]]
        all_rules = Rules(*np.stack(rules, axis=1).reshape(2, len(rules), -1))
        values = {
            name: all_rules.mean_and_sd(*self._moments[name]) for name in EFFECTS if name in self._targets
        }
        changes = largest_change(values, values)[1:]
        # Halving a trapezoid rule's step divides its error by four where the integrand has a kink.
        changes[-2:] /= 3
        return changes

    def mixtures(self) -> dict[str, NormalMixture]:
        lagrange = self._lagrange(self._coordinates)
        posterior = self._posterior(lagrange)
        matters = posterior[0].sum(axis=1) > 1e-9
        posterior, lagrange, shares = posterior[:, matters], lagrange[matters], self._shares[matters]
        directions, stations = np.indices(posterior.shape[1:], sparse=True)
        rules = {}
        for terms in {target.terms for target in self._targets.values()}:
            members = np.zeros((2, SLICES, *posterior.shape[1:]))
            members[:, slice_of(shares[..., terms].sum(axis=-1), posterior[0]), directions, stations] = (
                posterior
            )
            rules[terms] = Rules(*(lagrange.T @ members).reshape(2, SLICES, -1))
        degrees = self._model.rotated.degrees_of_freedom
        return {
            name: rules[target.terms].mixture(*self._moments[name], degrees)
            for name, target in self._targets.items()
        }

    def likelihood(self, shares: Floats) -> tuple[Floats, Floats]:
        explained = shares[:, :-1].sum(axis=1)
        lagrange = self._lagrange(coordinates_of(shares[:, :-1] / explained[:, np.newaxis]))
        along = interpolate.make_interp_spline(
            np.arange(self.stations.count), self._likelihoods.T.swapaxes(0, 1)
        )
        values = along(self.stations.position(np.log(explained / shares[:, -1])))
        return tuple(np.einsum("pvr,pr->vp", values, lagrange))

    def _tabulate(self) -> None:
        for knot in product(*self.knots):
            if knot not in self.rays:
                self.rays[knot] = Ray(self._model.rotated, self._targets, direction_at(knot))
            if (ray := self.rays[knot]) not in self._tables:
                self._tables[ray] = ray.likelihood(self.stations), ray.moments(self.stations)
        likelihoods, moments = zip(
            *(self._tables[self.rays[knot]] for knot in product(*self.knots)), strict=True
        )
        self._likelihoods = np.stack(likelihoods)
        self._moments = {
            name: [np.concatenate(parts) for parts in zip(*(ray[name] for ray in moments), strict=True)]
            for name in self._targets
        }

    def _weigh_prior(self) -> None:
        prior, stations = self._model.prior, self.stations
        assert prior.explained is not None
        self._shares = stations.shares(self._directions)
        self._total_rates = prior.total_rate(self._shares)
        logits, slope = prior.explained_logits(stations.logits, self._directions)
        log_masses = prior.explained.log_density(logits) + np.log(slope * stations.widths)
        # A PC0 prior can hold a third of its mass beyond the last station, where nothing else changes.
        before, within = prior.explained.cdf(prior.explained_logits(ENDS, self._directions)[0]).T
        for end, beyond in ((0, before), (-1, 1 - within)):
            log_masses[:, end] = np.logaddexp(log_masses[:, end], np.log(np.maximum(beyond, 1e-300)))
        self._log_prior = self._log_direction_weights[:, np.newaxis] + log_masses

    def _lagrange(self, coordinates: Floats, without_last: int | None = None) -> Floats:
        used = [len(knots) - (axis == without_last) for axis, knots in enumerate(self.knots)]
        return lagrange_weights(coordinates, self.knots, used)

    def _posterior(self, lagrange: Floats) -> Floats:
        """Weights on directions × stations: plain, and times the mean total variance there."""
        log_likelihood, log_best_total = lagrange @ self._likelihoods.transpose(2, 0, 1)
        best_sd = np.exp(log_best_total / 2)
        log_total_prior, inflation = over_total(
            self._total_rates * best_sd, self._model.prior.total_shape, self._model.rotated.degrees_of_freedom
        )
        weights = special.softmax(log_likelihood + log_total_prior + self._log_prior)
        return np.stack([weights, weights * inflation * best_sd**2])
