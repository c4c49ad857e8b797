"""Distributions to draw quasi-Monte Carlo points from, given as densities of the scores.

The prior's scores tame its long tails. But where the data fix some ratios of variances and leave another
term loose, the posterior is a thin, bent ridge in the scores, and straight in the log ratios.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.base import Prior

_LOGISTIC_SCALE = 0.75


@dataclass(frozen=True, eq=False)
class Proposal:
    """Correlated logistic coordinates, whose tails are heavier than a normal's.

    They are the scores or, with `ratios_of`, the logs of each term over the residual and the total's score.
    """

    centre: Floats
    root: Floats  # a square root of the covariance
    ratios_of: Prior | None = None

    @classmethod
    def standard(cls, dimensions: int) -> Self:
        return cls(np.zeros(dimensions), np.eye(dimensions))

    @classmethod
    def around(cls, scores: Floats, weights: Floats, ratios_of: Prior | None = None) -> Self:
        coordinates = scores if ratios_of is None else log_ratios(ratios_of, scores)
        centre = weights @ coordinates
        spread = (weights * (coordinates - centre).T) @ (coordinates - centre)
        return cls(centre, np.linalg.cholesky(spread + 1e-12 * np.eye(len(centre))), ratios_of)

    def points(self, count: int, stream: int) -> Floats:
        points = self.centre + _logistic_points(len(self.centre), count, stream) @ self.root.T
        if self.ratios_of is not None:
            logs = np.column_stack([points[:, :-1], np.zeros(count)])
            points[:, :-1] = self.ratios_of.scores(special.softmax(logs, axis=1))
        return points

    def log_density(self, scores: Floats) -> Floats:
        coordinates, density = scores, -np.linalg.slogdet(self.root)[1]
        if self.ratios_of is not None:
            coordinates = log_ratios(self.ratios_of, scores)
            density += self.ratios_of.log_stretch(scores[:, :-1])
        standard = np.abs(np.linalg.inv(self.root * _LOGISTIC_SCALE) @ (coordinates - self.centre).T)
        return density - (standard + 2 * np.log1p(np.exp(-standard))).sum(axis=0)


def log_ratios(prior: Prior, scores: Floats) -> Floats:
    logs = np.log(prior.shares(scores[:, :-1]))
    return np.column_stack([logs[:, :-1] - logs[:, -1:], scores[:, -1]])


@cache
def _logistic_points(dimensions: int, count: int, stream: int) -> Floats:
    from scipy.stats import qmc  # slow to import, and a study's fits on a grid do without

    # The scrambling is fixed, so a fit is a function of its data alone.
    uniform = qmc.Sobol(dimensions, rng=np.random.default_rng([dimensions, stream])).random(count)
    return _LOGISTIC_SCALE * special.logit(uniform + 2.0**-31)
