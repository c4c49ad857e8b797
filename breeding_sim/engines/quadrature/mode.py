"""A first proposal: the normal approximation at the posterior's mode, in the prior's scores."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import Evaluation, System
from breeding_sim.engines.quadrature.cloud import Proposal
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.priors import Prior

_NUDGE = 0.02


def proposal_at_mode(system: System, prior: Prior, least_squares: LeastSquares) -> Proposal:
    """Gauss–Newton steps on the shares' scores and the log total, which is last."""
    size = len(prior.names)
    idle_total = prior.known_totals(np.ones((1, size))) is not None

    def shares_and_totals(rows: Floats) -> tuple[Floats, Floats]:
        shares = prior.shares(rows[:, :-1])
        known = prior.known_totals(shares)
        return shares, np.exp(rows[:, -1]) if known is None else known

    def variances_at(rows: Floats) -> Floats:
        shares, totals = shares_and_totals(rows)
        return shares * totals[:, np.newaxis]

    def prior_deviance(rows: Floats) -> Floats:
        return (rows[:, :-1] ** 2).sum(axis=1) - 2 * prior.log_total_density(*shares_and_totals(rows))

    def evaluate(position: Floats) -> tuple[Evaluation, float]:
        point = system.evaluate(variances_at(position[np.newaxis])[0])
        return point, point.log_determinant + point.squares + prior_deviance(position[np.newaxis])[0]

    position = np.append(np.zeros(size - 1), np.log(least_squares.trait_variance))
    point, value = evaluate(position)
    for _ in range(60):
        above, below = position + _NUDGE * np.eye(size), position - _NUDGE * np.eye(size)
        slopes = (variances_at(above) - variances_at(below)) / (2 * _NUDGE)
        gradient, curvature = point.derivatives()
        gradient = slopes @ gradient + (prior_deviance(above) - prior_deviance(below)) / (2 * _NUDGE)
        curvature = slopes @ curvature @ slopes.T + np.diag([2.0] * (size - 1) + [idle_total])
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
    degrees = least_squares.degrees_of_freedom
    total_score = 0 if idle_total else -np.log(point.squares / degrees) * np.sqrt(degrees / 2)
    centre = np.append(position[:-1], total_score)
    root = np.eye(size)
    root[:-1, :-1] = np.linalg.cholesky(2 * np.linalg.inv(curvature)[:-1, :-1])
    return Proposal(centre, root)
