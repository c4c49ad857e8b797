"""The likelihood of the shares: exact at nodes that follow the posterior, and interpolated between them."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import determinant_and_squares
from breeding_sim.engines.quadrature.cloud import Integrand, Likelihood, Proposal, at_best_total, softened
from breeding_sim.engines.quadrature.spline import Chart, Spline, next_nodes
from breeding_sim.model.rotation import RotatedRecords

_PILOT = 4096


class Surface:
    """`likelihood` is the present interpolation, and `previous` the one before the last refinement.

    `change` is the posterior sd of the difference between their logs.
    """

    def __init__(self, records: RotatedRecords, integrand: Integrand) -> None:
        self._records, self._integrand = records, integrand
        dimensions = len(records.covariances)
        self._least_step = Spline.fewest_nodes(dimensions)
        self.nodes, self._values = np.empty((0, dimensions + 1)), np.empty((0, 2))
        self.proposal = Proposal.standard(dimensions + 1)
        self.likelihood: Likelihood = lambda shares: (np.zeros(len(shares)), np.zeros(len(shares)))
        scores, _ = self.proposal.points(_PILOT, 0)
        self._candidates = integrand.prior.shares(scores[:, :-1])
        self._weights = softened(-(scores[:, :-1] ** 2).sum(axis=1) / 8)
        self.refine()

    def refine(self) -> None:
        """Add nodes where the posterior now seems to lie, and move the proposal there."""
        chart = Chart.around(self._candidates, self._weights)
        step = max(self._least_step, int(0.4 * len(self.nodes)))
        added = self._candidates[next_nodes(chart(self._candidates), self._weights, chart(self.nodes), step)]
        exact = at_best_total(
            *determinant_and_squares(self._records, added), self._records.degrees_of_freedom
        )
        self.nodes, self._values = np.vstack([self.nodes, added]), np.vstack([self._values, exact])
        spline = Spline(chart(self.nodes))
        level = self._values[self._values[:, 0].argmax()]
        coefficients = spline.coefficients(self._values - level)

        def likelihood(shares: Floats) -> tuple[Floats, Floats]:
            return tuple((level + spline.evaluate(coefficients, chart(shares))).T)

        self.previous, self.likelihood = self.likelihood, likelihood
        self.proposal, cloud = self._integrand.adapt(likelihood, self.proposal, _PILOT)
        self._candidates, self._weights = cloud.shares, softened(cloud.log_weights)
        change = cloud.log_likelihoods - self.previous(cloud.shares)[0]
        self.change = float(np.sqrt(self._weights @ (change - self._weights @ change) ** 2))
