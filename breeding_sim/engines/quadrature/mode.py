"""A first proposal: the normal approximation at the posterior's mode, in the prior's scores."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import with_some_residual
from breeding_sim.engines.gaussian.deviance import Deviance, Point
from breeding_sim.engines.quadrature.cloud import Proposal
from breeding_sim.model.priors import Prior

_NUDGE = 0.02


def proposal_at_mode(deviance: Deviance, prior: Prior) -> Proposal:
    """Gauss–Newton steps on the shares' scores and the log total, which is last."""
    size = len(prior.names)

    def variances_at(rows: Floats) -> Floats:
        return with_some_residual(prior.shares(rows[:, :-1]) * np.exp(rows[:, -1:]))

    def prior_deviance(rows: Floats) -> Floats:
        log_total_prior = prior.log_total_density(prior.shares(rows[:, :-1]), np.exp(rows[:, -1]))
        return (rows[:, :-1] ** 2).sum(axis=1) - 2 * log_total_prior

    def evaluate(position: Floats) -> tuple[Point, float]:
        point = deviance.at(variances_at(position[np.newaxis])[0])
        return point, point.value + prior_deviance(position[np.newaxis])[0]

    position = np.append(np.zeros(size - 1), np.log(deviance.records.trait_variance))
    point, value = evaluate(position)
    for _ in range(60):
        above, below = position + _NUDGE * np.eye(size), position - _NUDGE * np.eye(size)
        slopes = (variances_at(above) - variances_at(below)) / (2 * _NUDGE)
        gradient = slopes @ point.gradient() + (prior_deviance(above) - prior_deviance(below)) / (2 * _NUDGE)
        curvature = slopes @ point.curvature() @ slopes.T + np.diag([2.0] * (size - 1) + [0])
        step = -np.linalg.solve(curvature, gradient)
        if -gradient @ step < 0.1:
            break
        step /= max(1, np.abs(step).max())
        for fraction in 0.5 ** np.arange(8):
            trial, trial_value = evaluate(position + fraction * step)
            if trial_value < value:
                position, point, value = position + fraction * step, trial, trial_value
                break
        else:
            break

    # The cloud measures the total from the likelihood's best, in units of its standard error.
    degrees = deviance.records.degrees_of_freedom
    centre = np.append(position[:-1], -np.log(point.squares / degrees) * np.sqrt(degrees / 2))
    root = np.eye(size)
    root[:-1, :-1] = np.linalg.cholesky(2 * np.linalg.inv(curvature)[:-1, :-1])
    return Proposal(centre, root)
