"""Quasi-Monte Carlo points over the variances, weighted to be their posterior.

A point is a vector of scores: the prior's standard normal scores for the shares, then one for the total.
In these coordinates even the heaviest prior tail is Gaussian, so none is cut off.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.engines.quadrature.proposal import Proposal
from breeding_sim.engines.weights import efficiency
from breeding_sim.model.priors.base import Prior

# From shares to the log likelihood at the best total variance, and the log of that total.
Likelihood = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Cloud:
    scores: Floats
    shares: Floats
    totals: Floats
    log_proposal: Floats
    log_weights: Floats

    @cached_property
    def weights(self) -> Floats:
        return special.softmax(self.log_weights)

    @cached_property
    def attention(self) -> Floats:
        """Where accuracy matters: the weights, tilted towards rare but large values of each share."""
        sizes = (self.shares / (softened(self.log_weights) @ self.shares)).sum(axis=1)
        return softened(self.log_weights + np.log(sizes))

    @property
    def variances(self) -> Floats:
        return self.shares * self.totals[:, np.newaxis]

    def underserved(self, ratios_of: Prior | None) -> Proposal | None:
        """A proposal for the region of the heaviest points, if they are far too heavy."""
        if self.attention.max() * len(self.attention) < 20:
            return None
        heaviest = np.argsort(self.attention)[-16 * self.scores.shape[1] :]
        return Proposal.around(
            self.scores[heaviest], special.softmax(np.log(self.attention[heaviest]) / 2), ratios_of
        )

    def resampled(self, count: int, rng: np.random.Generator) -> Floats:
        """Equally weighted draws of the variances."""
        return self.variances[rng.choice(len(self.weights), size=count, p=self.weights)]


@dataclass(frozen=True, eq=False)
class Integrand:
    """Prior times likelihood."""

    prior: Prior
    degrees_of_freedom: int

    def cloud(self, likelihood: Likelihood, counts: Mapping[Proposal, int], *, streams: int = 1) -> Cloud:
        """So many points from each proposal, in each of several independent streams, one after the other."""
        sets = [*counts.items()] * streams
        scores = np.vstack([proposal.points(count, stream) for stream, (proposal, count) in enumerate(sets)])
        log_proposal = np.logaddexp.reduce(
            [proposal.log_density(scores) + np.log(count) for proposal, count in counts.items()]
        )
        return self.weigh(likelihood, scores, self.prior.shares(scores[:, :-1]), log_proposal)

    def weigh(self, likelihood: Likelihood, scores: Floats, shares: Floats, log_proposal: Floats) -> Cloud:
        log_likelihoods, log_best_totals = likelihood(shares)
        half = self.degrees_of_freedom / 2
        totals = self.prior.known_totals(shares)
        if totals is None:
            log_totals = np.clip(log_best_totals + scores[:, -1] / np.sqrt(half), -300, 300)
            totals, standard_normal = np.exp(log_totals), scores[:, :-1]
        else:
            standard_normal = scores  # the total's score is idle
        log_excess = np.clip(np.log(totals) - log_best_totals, -300, 300)
        log_weights = (
            log_likelihoods
            - half * (log_excess + np.expm1(-log_excess))
            + _log_normal(standard_normal)
            + self.prior.log_total_density(shares, totals)
            - log_proposal
        )
        return Cloud(scores, shares, totals, log_proposal, log_weights)

    def adapt(
        self, likelihood: Likelihood, proposal: Proposal, count: int, *, ratios: bool = False
    ) -> tuple[Proposal, Cloud]:
        """Move the proposal to the posterior's mean and covariance, by small steps if it is far off.

        With `ratios` it is in log ratios where those fit the posterior better.
        """
        before = 0.0
        for _ in range(12):
            # A few points from the whole prior look for mass elsewhere.
            cloud = self.cloud(
                likelihood, {proposal: count, Proposal.standard(len(proposal.centre)): count // 8}
            )
            proposal = Proposal.around(cloud.scores, cloud.attention)
            if ratios:
                rival = Proposal.around(cloud.scores, cloud.attention, self.prior)
                gain = np.clip(rival.log_density(cloud.scores) - proposal.log_density(cloud.scores), -30, 30)
                proposal = rival if cloud.attention @ gain > 0 else proposal
            now = efficiency(cloud.weights)
            if now > 0.25 or 0.05 < now < 1.2 * before:  # good, or fair and no longer improving
                break
            before = now
        return proposal, cloud


def at_best_total(log_determinant: Floats, squares: Floats, degrees_of_freedom: int) -> Floats:
    """A `Likelihood`'s two values, stacked on a last axis, from log |V| and y′V⁻¹y at a total of one."""
    log_best_total = np.log(squares / degrees_of_freedom)
    return np.stack([-(log_determinant + degrees_of_freedom * log_best_total) / 2, log_best_total], axis=-1)


def softened(log_weights: Floats) -> Floats:
    """Weights, flattened until enough points carry them to estimate a covariance."""
    while efficiency(weights := special.softmax(log_weights)) < 0.03:
        log_weights = 0.7 * log_weights
    return weights


def _log_normal(scores: Floats) -> Floats:
    return -(np.einsum("ij,ij->i", scores, scores) + scores.shape[1] * np.log(2 * np.pi)) / 2
