"""The posterior's mode in the prior's scores, and what it tells about how to integrate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import Evaluation, Evaluator
from breeding_sim.engines.matrix_free.iterative import IterativeSystem
from breeding_sim.engines.quadrature.proposal import Proposal, log_ratios
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.model import Model
from breeding_sim.model.priors.base import Prior

_NUDGE = 0.02


@dataclass(frozen=True, eq=False)
class Mode:
    proposal: Proposal  # the normal approximation, in log ratios
    gauge: Floats  # the combination of the variances that the data determine best
    floors: Floats  # for each share, about where the likelihood stops changing as it shrinks

    def gauged(self, shares: Floats) -> Floats:
        """Divided by the gauge and not by their sum, so that one uncertain term does not move the others."""
        return shares / (shares @ self.gauge)[:, np.newaxis]


class Summit(NamedTuple):
    position: Floats  # the shares' scores, and then the log total
    point: Evaluation
    curvature: Floats  # in the position
    information: Floats  # in the variances


def _climb(system: Evaluator, prior: Prior, least_squares: LeastSquares, noise: float = 0.0) -> Summit:
    """By Gauss–Newton steps. `noise` is by how much a better point's deviance may seem worse."""
    size, idle_total = len(prior.names), _total_is_idle(prior)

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
        return point, point.deviance + prior_deviance(position[np.newaxis])[0]

    position = np.append(np.zeros(size - 1), np.log(least_squares.trait_variance))
    point, value = evaluate(position)
    for _ in range(60):
        above = position + _NUDGE * np.eye(size)
        below = position - _NUDGE * np.eye(size)
        slopes = (variances_at(above) - variances_at(below)) / (2 * _NUDGE)
        gradient, information = point.derivatives()
        gradient = slopes @ gradient + (prior_deviance(above) - prior_deviance(below)) / (2 * _NUDGE)
        curvature = slopes @ information @ slopes.T + np.diag([2.0] * (size - 1) + [idle_total])
        step = -np.linalg.solve(curvature, gradient)
        if -gradient @ step < 0.1:
            break
        step /= max(1, np.abs(step).max())
        for fraction in 0.5 ** np.arange(8):
            trial, trial_value = evaluate(position + fraction * step)
            if trial_value < value + noise:
                noise *= 0.5 if trial_value >= value else 1  # or steps that overshoot could go on for ever
                position = position + fraction * step
                point = trial
                value = trial_value
                break
        else:
            break
    return Summit(position, point, curvature, information)


def variances_at_mode(model: Model, system: IterativeSystem) -> Floats:
    """Of a model without matrices, as far as its probes can tell."""
    return _climb(system, model.prior, model.least_squares, system.noise).point.variances


def find_mode(system: Evaluator, prior: Prior, least_squares: LeastSquares) -> Mode:
    size, idle_total = len(prior.names), _total_is_idle(prior)
    position, point, curvature, information = _climb(system, prior, least_squares)
    # The cloud measures the total from the likelihood's best, in units of its standard error.
    degrees = least_squares.degrees_of_freedom
    total_score = 0 if idle_total else -np.log(point.squares / degrees) * np.sqrt(degrees / 2)
    centre = np.append(position[:-1], total_score)
    root = np.eye(size)
    root[:-1, :-1] = np.linalg.cholesky(2 * np.linalg.inv(curvature)[:-1, :-1])

    shares = prior.shares(position[np.newaxis, :-1])[0]
    gauge = np.maximum(information @ shares, 1e-9 * np.abs(information @ shares).max())
    # A term matters once it is comparable with those that it is confounded with.
    floors = np.abs(gauge / information.diagonal() - shares)
    # With nearly singular matrices the likelihood has structure at residuals far below the posterior's.
    edge = system.evaluate(np.append(shares[:-1], 1e-6))
    floors[-1] = 6 * np.sqrt(edge.squares / degrees / abs(edge.derivatives()[1][-1, -1]))
    nudges = _NUDGE * np.eye(size)
    to_ratios = (log_ratios(prior, centre + nudges) - log_ratios(prior, centre - nudges)).T / (2 * _NUDGE)
    proposal = Proposal(log_ratios(prior, centre[np.newaxis])[0], to_ratios @ root, prior)
    return Mode(proposal, gauge / (gauge @ shares), floors)


def _total_is_idle(prior: Prior) -> bool:
    return prior.known_totals(np.ones((1, len(prior.names)))) is not None
