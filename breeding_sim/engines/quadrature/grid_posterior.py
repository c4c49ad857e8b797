"""The posterior on a grid's cells: its errors, and what it implies for the targets."""

from collections.abc import Sequence

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.quadrature.averaging import SLICES, Rules, largest_change, slice_of
from breeding_sim.engines.quadrature.cloud import Cloud
from breeding_sim.engines.quadrature.prior_rule import PriorRule
from breeding_sim.engines.quadrature.ray_table import RayTable
from breeding_sim.engines.quadrature.rays import moment_splines
from breeding_sim.engines.quadrature.total import over_total
from breeding_sim.model.distributions import NormalMixture

GAIN_PER_KNOT = 4
_DEGREE = 7  # of the moments' splines along a ray
_MOST_SHIFT = 0.25  # of the log evidence, by a row's last knot


class GridPosterior:
    """`weights` are on the cells: plain, and times the mean total variance there."""

    def __init__(self, rule: PriorRule, table: RayTable, degrees_of_freedom: int) -> None:
        self._rule, self._table, self._degrees = rule, table, degrees_of_freedom
        self._knots = table.likelihood.knots
        self._basis = np.ascontiguousarray(self._knots.basis(rule.coordinates))
        log_likelihood, log_best_total = table.likelihood.coefficients
        best_sd = np.exp(rule.interpolate(self._basis, log_best_total) / 2)
        log_total_prior, inflation = over_total(rule.total_rates * best_sd, rule.total_shape, self._degrees)
        self._log_prior = rule.log_masses + log_total_prior
        self._mean_total = inflation * best_sd**2
        self.weights, self._log_evidence = self._weights(log_likelihood)

    def errors(self) -> Floats:
        """From how the results move without each axis's last knots, or with coarser rules."""
        rule, table, basis = self._rule, self._table, self._basis
        coefficients, coarse = table.likelihood.coefficients[0], rule.lattice.coarse

        def integrated(log_likelihood: Floats) -> Floats:
            return rule.integrate(basis, self._weights(log_likelihood)[0])

        integrals, shifts = [whole := rule.integrate(basis, self.weights)], []
        for subset in self._knots.subsets[..., np.newaxis]:
            weights, log_evidence = self._weights(subset * coefficients)
            integrals.append(subset * rule.integrate(basis, weights))
            shifts.append(abs(log_evidence - self._log_evidence))
        integrals += [
            rule.with_half_the_stations(whole, coefficients, integrated),
            rule.integrate(basis, self.weights * coarse[:, np.newaxis]),
        ]
        along = np.stack(integrals, axis=1) @ moment_splines(rule.stations, _DEGREE)
        rougher = whole @ moment_splines(rule.stations, _DEGREE - 2)
        on_nodes = self._knots.to_coefficients.T @ np.concatenate([along, rougher[:, np.newaxis]], axis=1)
        rules = Rules(*on_nodes.reshape(*on_nodes.shape[:2], -1))
        values = {name: rules.mean_and_sd(table.moments(name)) for name in EFFECTS if name in table.targets}
        *of_knots, of_stations, of_lattice, of_splines = largest_change(values, values)[1:]
        # A false peak can hold all the weight with a knot and without it. Then only its height moves.
        between_rays = np.maximum(_by_axis(of_knots), _by_axis(shifts) > _MOST_SHIFT)
        # Halving a trapezoid rule's step divides its error by at least four, even where there is a kink.
        of_steps = (
            np.maximum(of_stations / 3, of_splines),
            of_lattice / 3 if rule.resolves(self.weights) else 1,
        )
        # Data that contradict the prior pull the posterior towards the lattice's rim.
        at_rim = self.weights[0, rule.lattice.radii > rule.lattice.reach - 1].sum()
        return np.array([*between_rays, *of_steps, at_rim])

    def mean_variances(self) -> Floats:
        return np.tensordot(self.weights[1], self._rule.shares, axes=2)

    def distance_of(self, cloud: Cloud) -> float:
        """The most by which its mean or sd of any share is off, in posterior sds."""
        cells = self._rule.shares.reshape(-1, cloud.shares.shape[1])
        own = _mean_and_sd(cells, self.weights[0].ravel())
        return float(np.max(np.abs(_mean_and_sd(cloud.shares, cloud.weights) - own) / own[1]))

    def solution(self) -> Floats:
        """The posterior mean of `Ray.solution`."""
        stations = self._rule.stations
        on_rays = self._knots.to_coefficients.T @ self._rule.integrate(self._basis, self.weights)[0]
        on_nodes = on_rays @ moment_splines(stations, _DEGREE)
        logits = stations.for_moments.logits
        rays = zip(self._table.rays, on_nodes, strict=True)
        return np.sum([ray.solution(logits, weights) for ray, weights in rays], axis=0)

    def mixtures(self) -> dict[str, NormalMixture]:
        rule, table = self._rule, self._table
        cells = np.flatnonzero(self.weights[0] > 1e-5 / self.weights[0].size)
        weights = self.weights.reshape(2, -1).take(cells, axis=1)
        splines = moment_splines(rule.stations, _DEGREE)
        shares = rule.shares.reshape(-1, rule.shares.shape[-1]).take(cells, axis=0)
        lagrange = self._basis @ self._knots.to_coefficients

        def rules_for(terms: tuple[int, ...]) -> Rules:
            slices = slice_of(shares @ np.bincount(terms, minlength=shares.shape[1]), weights[0])
            on_nodes = rule.by_slice(lagrange, cells, weights, slices, SLICES).mT @ splines
            return Rules(*on_nodes.reshape(2, SLICES, -1))

        rules = {terms: rules_for(terms) for terms in {target.terms for target in table.names}}
        mixtures = {
            target: rules[target.terms].mixture(table.moments(name), target.offset, self._degrees)
            for target, name in table.names.items()
        }
        return {name: mixtures[target] for name, target in table.targets.items()}

    def _weights(self, log_likelihood: Floats) -> tuple[Floats, float]:
        """From its coefficients. Also the log evidence: of their sum, before it was made one."""
        weights = np.empty((2, *self._log_prior.shape))
        plain = np.add(self._rule.interpolate(self._basis, log_likelihood), self._log_prior, out=weights[0])
        plain -= (peak := plain.max())
        np.exp(plain, out=plain)
        plain *= 1 / (total := plain.sum())
        np.multiply(plain, self._mean_total, out=weights[1])
        return weights, peak + np.log(total)


def _by_axis(changes: Sequence[float]) -> Floats:
    """From those without each of `Knots.subsets`. One knot can change little by luck, so two count."""
    return (np.reshape(changes, (-1, 2)) / [1, GAIN_PER_KNOT]).max(axis=1)


def _mean_and_sd(shares: Floats, weights: Floats) -> Floats:
    mean = weights @ shares
    return np.array([mean, np.sqrt(weights @ (shares - mean) ** 2)])
