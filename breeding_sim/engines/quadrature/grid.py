"""Integration on a grid of rays, for a few terms whose prior splits the residual off first.

Each ray is exact in the explained share, which is where the posterior varies most and has its long tail.
Between rays the log likelihood and the moments are interpolated.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.gaussian.targets import Target
from breeding_sim.engines.quadrature.averaging import SLICES, Integrated, Rules, largest_change, slice_of
from breeding_sim.engines.quadrature.cloud import Integrand
from breeding_sim.engines.quadrature.directions import Lattice, coordinates_of, next_knot
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.proposal import Proposal
from breeding_sim.engines.quadrature.ray_table import MOST_KNOTS, RayTable
from breeding_sim.engines.quadrature.rays import ENDS, Stations
from breeding_sim.engines.quadrature.total import over_total
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.model import Model
from breeding_sim.model.priors import GammaTotalPrior
from breeding_sim.model.splits import PCMProportion

_MOST_CONTRASTS = 800  # beyond this, many eigendecompositions cost more than scattered Cholesky factors
_GAIN_PER_KNOT = 4
_MOST_ENTRIES = 25_000_000  # of the table, before a refinement that can double it
_MOST_STATIONS = 400
_MOST_CELLS = 150_000  # directions × stations


def suits(model: Model) -> bool:
    prior = model.prior
    if not (model.has_matrices and isinstance(prior, GammaTotalPrior)):
        return False
    # A PCM density jumps, which the rule along a ray cannot integrate accurately.
    smooth = prior.explained is not None and not isinstance(prior.explained, PCMProportion)
    small = len(model.terms) <= 3 and len(model.rotated.contrasts) <= _MOST_CONTRASTS
    return smooth and (small or len(model.terms) == 1)


def integrate(model: Model, targets: Mapping[str, Target], options: QuadratureOptions) -> Integrated | None:
    """None if the tolerance is out of reach, as when the posterior lies near a singular direction."""
    prior, degrees = model.prior, model.rotated.degrees_of_freedom
    assert isinstance(prior, GammaTotalPrior)
    # A posterior narrows with more contrasts; starting near the stations it needs saves refinements.
    stations = Stations(4 * int(np.ceil(2.8 * len(model.rotated.contrasts) ** 0.25)))
    rule = _PriorRule(prior, Lattice(len(model.terms) - 1), stations)
    table = RayTable(model.rotated, targets, rule.first_knots(), rule.stations)
    while True:
        posterior = _Posterior(rule, table, degrees)
        *between_rays, along_rays, over_directions, _ = errors = posterior.errors(targets)
        if (largest := errors.max()) <= options.tolerance:
            break
        if table.entries > _MOST_ENTRIES:
            return None
        if largest in between_rays:
            rough = [axis for axis, error in enumerate(between_rays) if error > options.tolerance]
            # Give up as soon as the knots that are left cannot be expected to close the gap.
            spare = MOST_KNOTS - max(len(table.knots[axis]) for axis in rough)
            if (
                largest > options.tolerance * _GAIN_PER_KNOT**spare
                or len(table.rays) >= options.most_factorisations
            ):
                return None
            weights = posterior.weights[0].sum(axis=1)
            for axis in rough:
                table.knots[axis].append(next_knot(rule.coordinates[:, axis], weights, table.knots[axis]))
            table.fill()
        elif np.isnan(largest) or rule.log_masses.size > _MOST_CELLS or rule.stations.count > _MOST_STATIONS:
            return None
        elif largest == along_rays:
            rule = _PriorRule(prior, rule.lattice, Stations(2 * rule.stations.count))
            table.use(rule.stations)
        elif largest == over_directions:
            rule = _PriorRule(prior, replace(rule.lattice, step=0.7 * rule.lattice.step), rule.stations)
        else:
            rule = _PriorRule(prior, replace(rule.lattice, reach=1.4 * rule.lattice.reach), rule.stations)

    integrand = Integrand(prior, degrees)
    proposal, _ = integrand.adapt(table.likelihood, Proposal.standard(len(model.names)), 512)
    cloud = integrand.cloud(table.likelihood, {proposal: 4096})
    return Integrated(posterior.mixtures(targets), cloud, float(largest), len(table.rays))


class _PriorRule:
    """The prior's mass on directions × stations. The directions are many more than the rays."""

    def __init__(self, prior: GammaTotalPrior, lattice: Lattice, stations: Stations) -> None:
        assert prior.explained is not None
        self.lattice, self.stations, self.total_shape = lattice, stations, prior.total_shape
        directions, self._log_direction_masses = lattice.directions(prior), -(lattice.radii**2) / 2
        self.coordinates, self.shares = coordinates_of(directions), stations.shares(directions)
        self.total_rates = prior.total_rate(self.shares)
        logits, slope = prior.explained_logits(stations.logits, directions)
        log_masses = prior.explained.log_density(logits) + np.log(slope * stations.widths)
        # A PC0 prior can hold a third of its mass beyond the last station, where nothing else changes.
        before, within = prior.explained.cdf(prior.explained_logits(ENDS, directions)[0]).T
        for end, beyond in ((0, before), (-1, 1 - within)):
            log_masses[:, end] = np.logaddexp(log_masses[:, end], np.log(np.maximum(beyond, 1e-300)))
        self.log_masses = self._log_direction_masses[:, np.newaxis] + log_masses

    def first_knots(self) -> list[list[float]]:
        weights = special.softmax(self._log_direction_masses)
        all_knots = [[float(weights @ axis)] for axis in self.coordinates.T]
        for axis, knots in zip(self.coordinates.T, all_knots, strict=True):
            while len(knots) < 4:
                knots.append(next_knot(axis, weights, knots))
        return all_knots


class _Posterior:
    """`weights` are on directions × stations: plain, and times the mean total variance there."""

    def __init__(self, rule: _PriorRule, table: RayTable, degrees_of_freedom: int) -> None:
        self._rule, self._table, self._degrees = rule, table, degrees_of_freedom
        self._lagrange = table.lagrange(rule.coordinates)
        log_likelihood, log_best_total = self._lagrange @ table.likelihoods
        best_sd = np.exp(log_best_total / 2)
        log_total_prior, inflation = over_total(rule.total_rates * best_sd, rule.total_shape, self._degrees)
        self._log_prior, self._mean_total = rule.log_masses + log_total_prior, inflation * best_sd**2
        self.weights = self._weights(log_likelihood)

    def errors(self, targets: Mapping[str, Target]) -> Floats:
        """From how the results move without each axis's last knots, or half the stations or directions."""
        rule, table = self._rule, self._table
        rules = [self._lagrange.T @ self.weights]
        for axis, dropped in product(range(len(table.knots)), (1, 2)):
            coarse = table.lagrange(rule.coordinates, axis=axis, dropped=dropped)
            rules.append(coarse.T @ self._weights(coarse @ table.likelihoods[0]))
        halved = np.resize([2.0, 0.0], rule.stations.count)
        halved[[0, -1]] = 1  # each stands for a whole tail
        rules += [rules[0] * halved, (self._lagrange.T * rule.lattice.coarse) @ self.weights]
        all_rules = Rules(*np.stack(rules, axis=1).reshape(2, len(rules), -1))
        values = {name: all_rules.mean_and_sd(table.moments(name)) for name in EFFECTS if name in targets}
        changes = largest_change(values, values)[1:]
        # One knot can change little by luck, so the one before it counts too.
        between_rays = (changes[:-2].reshape(-1, 2) / [1, _GAIN_PER_KNOT]).max(axis=1)
        # Halving a trapezoid rule's step divides its error by at least four, even where there is a kink.
        of_steps = changes[-2:] / 3
        # Data that contradict the prior pull the posterior towards the lattice's rim.
        at_rim = self.weights[0, rule.lattice.radii > rule.lattice.reach - 1].sum()
        return np.array([*between_rays, *of_steps, at_rim])

    def mixtures(self, targets: Mapping[str, Target]) -> dict[str, NormalMixture]:
        matters = self.weights[0].sum(axis=1) > 1e-6 / len(self._lagrange)
        weights, lagrange, shares = (
            self.weights[:, matters],
            self._lagrange[matters],
            self._rule.shares[matters],
        )
        directions, stations = np.ogrid[: len(lagrange), : weights.shape[2]]
        members = np.empty((2, SLICES, *weights.shape[1:]))
        rules = {}
        for terms in {target.terms for target in targets.values()}:
            members.fill(0)
            slices = slice_of(np.dot(shares, np.isin(np.arange(shares.shape[2]), terms)), weights[0])
            members[:, slices, directions, stations] = weights
            rules[terms] = Rules(*(lagrange.T @ members).reshape(2, SLICES, -1))
        return {
            name: rules[target.terms].mixture(self._table.moments(name), target.offset, self._degrees)
            for name, target in targets.items()
        }

    def _weights(self, log_likelihood: Floats) -> Floats:
        weights = special.softmax(log_likelihood + self._log_prior)
        return np.stack([weights, weights * self._mean_total])
