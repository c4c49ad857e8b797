"""The likelihood of the shares: exact at nodes that follow the posterior, and interpolated between them."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.quadrature.chart import ShareChart
from breeding_sim.engines.quadrature.cloud import Cloud, Integrand, Likelihood, at_best_total, softened
from breeding_sim.engines.quadrature.mode import Mode
from breeding_sim.engines.quadrature.proposal import Proposal, log_ratios
from breeding_sim.engines.quadrature.spline import Spline, next_nodes
from breeding_sim.engines.weights import evenly_by_weight
from breeding_sim.model.priors.base import Prior
from breeding_sim.model.progress import Tally

_PILOT = 4096
_MOST_CANDIDATES = 2**15
_SLACK = 30  # per squared unit by which a node's log posterior is lower than matters


class Surface:
    """`likelihood` is the present interpolation. `change` is the posterior sd of its last change."""

    def __init__(self, system: System, integrand: Integrand, mode: Mode, tally: Tally) -> None:
        self._tally = tally
        self._system = system
        self.integrand = integrand
        self.mode = mode
        self.proposal = mode.proposal
        self._dimensions = len(integrand.prior.names) - 1
        self.nodes, self._values = np.empty((0, self._dimensions + 1)), np.empty((0, 2))
        self._log_posteriors: Floats = np.empty(0)
        self._inherited = 0  # nodes that were placed for another prior
        self.likelihood: Likelihood = lambda shares: (np.zeros(len(shares)), np.zeros(len(shares)))
        self._candidates = self.proposal.points(_PILOT, 0)
        deviations = log_ratios(integrand.prior, self._candidates) - self.proposal.centre
        self._weights = softened(-(np.linalg.solve(self.proposal.root, deviations.T) ** 2).sum(axis=0) / 2)
        self.refine()

    def under(self, prior: Prior, cloud: Cloud) -> Self:
        """The same nodes for another prior, whose posterior is sought from that of the `cloud`."""
        other = copy(self)
        other.integrand = replace(self.integrand, prior=prior)
        other._inherited = len(self.nodes)
        scores = np.column_stack([prior.scores(self.nodes), np.zeros(len(self.nodes))])
        other._log_posteriors = other._log_posteriors_at(scores, self.nodes, self._values)
        scores = np.column_stack([prior.scores(cloud.shares), cloud.scores[:, -1]])
        other._follow(Proposal.around(scores, cloud.attention, prior))
        return other

    def refine(self, guide: Cloud | None = None) -> None:
        """Add nodes where the posterior now seems to lie, and move the proposal there."""
        if guide is not None:
            self._candidates = guide.scores[:_MOST_CANDIDATES]
            weights = guide.attention[:_MOST_CANDIDATES]
            self._weights = weights / weights.sum()
        shares = self.integrand.prior.shares(self._candidates[:, :-1])
        chart = ShareChart(self.mode, shares, self._weights, offset=0.5)
        step = max(Spline.fewest_nodes(self._dimensions), int(0.4 * (len(self.nodes) - self._inherited)))
        # Later rounds also take typical points: distance alone overlooks a crowded corner that is steep.
        typical = np.unique(evenly_by_weight(self._weights, step // 3 if len(self.nodes) else 0))
        points = chart(shares)
        covered = np.vstack([chart(self.nodes), points[typical]])
        chosen = np.append(typical, next_nodes(points, self._weights, covered, step - len(typical)))
        self._add(self._candidates[chosen], shares[chosen])

        self._previous, self.likelihood = self.likelihood, self._interpolation(chart)
        self._follow(self.proposal)

    def _follow(self, start: Proposal) -> None:
        self.proposal, cloud = self.integrand.adapt(self.likelihood, start, _PILOT, ratios=True)
        self._candidates, self._weights = cloud.scores, cloud.attention
        change = cloud.log_weights - self.previous_log_weights(cloud)
        # Points on the frontier change by any amount, and must not hide what the bulk does.
        change = np.clip(
            change - np.quantile(change, 0.5, weights=self._weights, method="inverted_cdf"), -3, 3
        )
        self.change = float(np.sqrt(self._weights @ (change - self._weights @ change) ** 2))

    def previous_log_weights(self, cloud: Cloud) -> Floats:
        """What the cloud's would be without the last refinement."""
        return self.integrand.weigh(
            self._previous, cloud.scores, cloud.shares, cloud.log_proposal
        ).log_weights

    def _add(self, scores: Floats, shares: Floats) -> None:
        parts = np.empty((len(shares), 2))
        for part, point in zip(parts, map(self._system.evaluate, self.mode.gauged(shares)), strict=True):
            part[:] = point.log_determinant, point.squares
            self._tally.step()
        values = at_best_total(parts[:, 0], parts[:, 1], self.integrand.degrees_of_freedom)
        self.nodes = np.vstack([self.nodes, shares])
        self._values = np.vstack([self._values, values])
        self._log_posteriors = np.append(
            self._log_posteriors, self._log_posteriors_at(scores, shares, values)
        )

    def _log_posteriors_at(self, scores: Floats, shares: Floats, values: Floats) -> Floats:
        exact = values[:, 0], values[:, 1] - np.log(shares @ self.mode.gauge)
        return self.integrand.weigh(lambda _: exact, scores, shares, np.zeros(len(scores))).log_weights

    def _interpolation(self, chart: ShareChart) -> Likelihood:
        """A spline chases its own overshoots unless it is kept in check, here in three ways."""
        # Nodes far down a cliff would make it swing, so it need not pass through them.
        depths = self._log_posteriors.max() - self._log_posteriors
        spline = Spline(chart(self.nodes), _SLACK * np.maximum(depths - 8 - self._dimensions, 0) ** 2)
        best = self._values[self._values[:, 0].argmax()]
        coefficients = spline.coefficients(self._values - best)
        # They still cap it nearby: halfway back to the top, a parabola has a quarter of its depth.
        ceilings = 2 + (self._values[:, 0] - best[0]) / 4
        trusted_gap = 1 + 0.75 * np.sqrt(self._dimensions)
        gauge = self.mode.gauge  # a reference to `self` would make a cycle, which keeps the matrices alive

        def likelihood(shares: Floats) -> tuple[Floats, Floats]:
            (log_likelihoods, log_totals), nearest, gaps = spline.evaluate(coefficients, chart(shares))
            # Far from every node it is not believed. Where there is real mass, the next nodes land on that
            # frontier and push it outwards.
            excess = np.maximum(gaps - trusted_gap, 0)
            log_likelihoods = np.minimum(log_likelihoods, ceilings[nearest]) - excess**3 * (1 + excess)
            log_totals = np.clip(log_totals, -3, 3) - np.log(shares @ gauge)
            return best[0] + log_likelihoods, best[1] + log_totals

        return likelihood
