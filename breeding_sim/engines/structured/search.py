"""The likeliest parameters, by average-information steps that may end on any boundary.

Each step minimises a quadratic in the components over the parameters, which costs no factorisation. So a
variance reaches zero, or a matrix loses a rank, as quickly as any other optimum is found.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.sampler.differences import jacobian, newton
from breeding_sim.engines.structured.likelihood import Likelihood, Point
from breeding_sim.model.structure.layered import cells_of
from breeding_sim.model.structure.structure import Structure

_CONVERGED = 1e-6  # the fall in deviance that one more step promises: a thousandth of a standard error
_LEAST_DAMPING, _MOST_DAMPING = 0.6, 1e6
_STUCK = "No step improves the likelihood, although its slope is not zero."
_ROUGHLY, _ROUGH_STEPS = 0.3, 12
_MOST_STARTS = 10
_START_SECONDS = 20  # nominal, for all of them


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The deviance near `centre`, less that at it."""

    centre: Floats
    gradient: Floats
    curvature: Floats

    @classmethod
    def at(cls, point: Point) -> Self:
        # A correlation that the records hardly show yet must not leap to its limit.
        ridge = np.where(point.structure.between_levels, 1, 1e-6)
        return cls(point.components, point.gradient, point.curvature + np.diag(ridge))

    def __call__(self, components: Floats) -> Floats:
        change = components - self.centre
        return np.sum(change * (self.gradient + change @ self.curvature / 2), axis=-1)

    def damped(self, factor: float) -> Self:
        return replace(self, curvature=factor * self.curvature)

    def slope(self, components: Floats) -> Floats:
        return self.gradient + self.curvature @ (components - self.centre)


class Proposal(NamedTuple):
    coordinates: Floats
    parameters: Floats
    penalty: float = 0.0  # on the scale of the deviance


def descend(
    likelihood: Likelihood,
    start: Proposal,
    propose: Callable[[Quadratic, Floats], Proposal],
    enough: float,
    most_steps: int,
) -> tuple[Proposal, Point, str]:
    """Until a step promises less than `enough`. The text says why, if that was not reached."""
    current = start
    point = likelihood.at(start.parameters)
    damping = 1.0
    for _ in range(most_steps):
        local = Quadratic.at(point)
        while True:
            damped = local.damped(damping)
            proposal = propose(damped, current.coordinates)
            change = proposal.penalty - current.penalty
            promise = -change - damped(likelihood.structure.components_at(proposal.parameters))
            if promise * damping < enough:
                return current, point, ""
            trial = likelihood.attempt(proposal.parameters)
            gain = point.deviance - trial.deviance - change if trial else -np.inf
            if trial and gain > 0.1 * promise:
                break
            if (damping := 2.5 * damping) > _MOST_DAMPING:
                # Rounding in the deviance can end the search a little before the promise is spent.
                stuck = promise * damping > 1000 * enough
                return current, point, _STUCK if stuck else ""
        # The curvature along the last step is the best guess of how far the information is off.
        damping = max(damping * (2 - gain / promise), damping / 3, _LEAST_DAMPING)
        current, point = proposal, trial
    return current, point, f"No convergence in {most_steps} steps. With few records, use a Bayesian method."


def starts_for(likelihood: Likelihood) -> list[Floats]:
    """Factors can settle on different patterns, so they also start from the best of several rough optima."""
    structure, rng = likelihood.structure, np.random.default_rng(0)
    usual = starting_parameters(structure)
    count = min(int(_START_SECONDS / (10 * likelihood.gradient_seconds)), _MOST_STARTS)
    if count < 2 or not any(term.factors for term in structure.terms):
        return [usual]
    others = (starting_parameters(structure, rng) for _ in range(count))
    rough = (_climb(likelihood, start, _ROUGHLY, _ROUGH_STEPS)[0] for start in others)
    return [min(rough, key=lambda point: point.deviance).parameters, usual]


def maximise(likelihood: Likelihood, most_steps: int) -> tuple[Point, str]:
    found = (_climb(likelihood, start, _CONVERGED, most_steps) for start in starts_for(likelihood))
    return min(found, key=lambda one: one[0].deviance)


def _climb(likelihood: Likelihood, start: Floats, enough: float, most_steps: int) -> tuple[Point, str]:
    structure = likelihood.structure
    usual = starting_parameters(likelihood.structure)
    sizes = np.concatenate([np.full(len(usual[part]), usual[part].max()) for part in structure.parameters])
    nudge = 0.01 * sizes * np.random.default_rng(0).standard_normal(len(start))
    propose = partial(_best_parameters, structure, nudge, enough / 100)
    return descend(likelihood, Proposal(start, start), propose, enough, most_steps)[1:]


def starting_parameters(structure: Structure, rng: np.random.Generator | None = None) -> Floats:
    """The residual has half of each environment's variance, and the other terms share the rest.

    Loadings start nearly equal, or at random.
    """
    environment, trait = cells_of(structure.records)
    squares = structure.standardised.response**2 * structure.records.weights
    parameters = []
    for term in structure.terms:
        share = 0.5 if term.is_residual else 0.5 / max(len(structure.names) - 1, 1)
        variances = []
        for layer in term.layers:
            own = (trait == layer.trait) & (layer.environment is None or environment == layer.environment)
            variances.append(share * (squares[own].sum() + 1) / (own.sum() + 1))
        count = len(term.layers)
        if term.factors:
            uneven = np.cos(np.arange(count))[:, np.newaxis] / 3  # unlike the first factor's equal loadings
            root = np.hstack([np.tile(uneven, term.factors.free.shape[1]), np.eye(count)])
            root[np.arange(count), [layer.trait for layer in term.layers]] = 1
            root[:, :-count] += rng.standard_normal(term.factors.free.shape) if rng else 0
            root = root[:, : term.free.shape[1]] * term.free
        else:
            root = np.eye(count)
        root *= (np.sqrt(variances) / np.linalg.norm(root, axis=1))[:, np.newaxis]
        parameters += [root[term.free], np.full(len(term.levels.parameters), 0.6)]
    return np.concatenate(parameters)


def _best_parameters(
    structure: Structure, nudge: Floats, enough: float, local: Quadratic, current: Floats
) -> Proposal:
    def derivatives(parameters: Floats) -> tuple[Floats, Floats]:
        slopes = jacobian(structure.components_at, parameters)
        slope = local.slope(structure.components_at(parameters))
        return slope @ slopes, slopes.T @ local.curvature @ slopes + _bend(structure, parameters, slope)

    def objective(points: Floats) -> Floats:
        return local(structure.components_at(points))

    # A root of zero has no slope, so the search starts a little away from it.
    best = newton(objective, derivatives, current + nudge, enough)
    best[np.abs(best) < 1e-5] = 0
    return Proposal(best, best)


def _bend(structure: Structure, parameters: Floats, slope: Floats) -> Floats:
    """The second derivatives of `slope` · components in the parameters."""
    bend = np.zeros((len(parameters), len(parameters)))
    for term, own, part in zip(structure.terms, structure.parameters, structure.components, strict=True):
        cells = slope[part][term.in_triangle]
        block = bend[own, own]
        size = term.root_size
        layer, factor = np.nonzero(term.free)
        doubled = cells + np.diag(cells.diagonal())
        block[:size, :size] = doubled[layer][:, layer] * np.equal.outer(factor, factor)
        block[size:, size:] = np.diag(-slope[part][term.triangle_size :] * term.correlations(parameters[own]))
    return bend


def error_root(point: Point) -> Floats:
    """Components × any: a root of the estimates' covariance, within the boundary that they lie on."""
    tangent = linalg.orth(jacobian(point.structure.components_at, point.parameters), rcond=1e-4)
    sizes, directions = np.linalg.eigh(tangent.T @ point.curvature @ tangent)
    return tangent @ directions * np.sqrt(2 / np.maximum(sizes, 1e-4))
