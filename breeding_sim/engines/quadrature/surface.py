"""The likelihood of the shares: exact at nodes that follow the posterior, and interpolated between them."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.quadrature.cloud import (
    Cloud,
    Integrand,
    Likelihood,
    Proposal,
    at_best_total,
    softened,
)
from breeding_sim.engines.quadrature.spline import Chart, Spline, next_nodes

_PILOT = 4096
_MOST_CANDIDATES = 2**15


class Surface:
    """`likelihood` is the present interpolation. `change` is the posterior sd of its last change."""

    def __init__(self, system: System, integrand: Integrand, proposal: Proposal) -> None:
        self._system, self._integrand, self.proposal = system, integrand, proposal
        dimensions = len(integrand.prior.names) - 1
        self._least_step = Spline.fewest_nodes(dimensions)
        self.nodes, self._values = np.empty((0, dimensions + 1)), np.empty((0, 2))
        self._trusted_gap = 1 + 0.75 * np.sqrt(dimensions)
        self.likelihood: Likelihood = lambda shares: (np.zeros(len(shares)), np.zeros(len(shares)))
        # With nearly singular matrices the likelihood has structure at residuals far below the posterior's.
        without_residual = integrand.prior.shares(proposal.centre[np.newaxis, :-1])[0]
        without_residual[-1] = 0
        edge = system.evaluate(without_residual)
        curvature = abs(edge.derivatives()[1][-1, -1])
        self.residual_scale = float(np.sqrt(edge.squares / integrand.degrees_of_freedom / curvature))
        scores = self.proposal.points(_PILOT, 0)
        standard = np.linalg.solve(self.proposal.root, (scores - self.proposal.centre).T)
        self._candidates = integrand.prior.shares(scores[:, :-1])
        self._weights = softened(-(standard**2).sum(axis=0) / 5)
        self.refine()

    def refine(self, guide: Cloud | None = None) -> None:
        """Add nodes where the posterior now seems to lie, and move the proposal there."""
        if guide is not None:
            self._candidates, self._weights = (
                guide.shares[:_MOST_CANDIDATES],
                guide.attention[:_MOST_CANDIDATES] / guide.attention[:_MOST_CANDIDATES].sum(),
            )
        chart = Chart.around(self._candidates, self._weights, offset=0.5, residual_scale=self.residual_scale)
        step = max(self._least_step, int(0.4 * len(self.nodes)))
        added = self._candidates[
            next_nodes(chart(self._candidates), self._weights, chart(self.nodes), step, order=7)
        ]
        points = map(self._system.evaluate, added)
        parts = np.array([(point.log_determinant, point.squares) for point in points])
        exact = at_best_total(parts[:, 0], parts[:, 1], self._integrand.degrees_of_freedom)
        self.nodes, self._values = np.vstack([self.nodes, added]), np.vstack([self._values, exact])
        spline = Spline(chart(self.nodes))
        level = self._values[self._values[:, 0].argmax()]
        coefficients = spline.coefficients(self._values - level)

        def likelihood(shares: Floats) -> tuple[Floats, Floats]:
            (log_likelihoods, log_totals), gaps = spline.evaluate(coefficients, chart(shares))
            # Far from every node a spline can say anything. Distrust it there: where there is real mass,
            # the next nodes land on the frontier and push it outwards.
            excess = np.maximum(gaps - self._trusted_gap, 0)
            return level[0] + log_likelihoods - excess**3 * (1 + excess), level[1] + log_totals

        self._previous, self.likelihood = self.likelihood, likelihood
        self.proposal, cloud = self._integrand.adapt(likelihood, self.proposal, _PILOT)
        self._candidates, self._weights = cloud.shares, cloud.attention
        change = np.clip(cloud.log_weights - self.previous_log_weights(cloud), -3, 3)
        self.change = float(np.sqrt(self._weights @ (change - self._weights @ change) ** 2))

    def previous_log_weights(self, cloud: Cloud) -> Floats:
        """What the cloud's would be without the last refinement."""
        return self._integrand.weigh(
            self._previous, cloud.scores, cloud.shares, cloud.log_proposal
        ).log_weights
