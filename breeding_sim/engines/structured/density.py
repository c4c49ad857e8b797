"""The posterior density in the prior's coordinates, and normal distributions that resemble it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.structured.likelihood import Likelihood, Point
from breeding_sim.engines.structured.search import Proposal, Quadratic, descend, jacobian, newton
from breeding_sim.engines.structured.surrogate import Surrogate
from breeding_sim.model.structure.prior import LayeredPrior

_STEP = 1e-6  # of forward differences
_WIDE_STEP = 1e-2  # of central ones, which smooths the kinks of the splits' tables
_OFF_CENTRE = 0.01  # at the centre itself, a second factor has no slope
_NEAR_MODE = 0.2  # in deviance
_MOST_STEPS = 40


class State(NamedTuple):
    """`energy` is minus the log density. Where that cannot be computed it is infinite."""

    coordinates: Floats
    energy: float
    slope: Floats
    point: Point | None


@dataclass(frozen=True, eq=False)
class Normal:
    mean: Floats
    root: Floats  # of the covariance

    def place(self, scores: Floats) -> Floats:
        return self.mean + scores @ self.root.T

    def scores(self, coordinates: Floats) -> Floats:
        return (coordinates - self.mean) @ self._inverse.T

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.root)

    def refitted(self, coordinates: Floats, slopes: Floats, trust: float, robust: bool = False) -> Self:
        """To points and the energy's slopes at them. This one counts as `trust` points.

        The covariance is the geometric mean of the points' and of the inverse of the slopes'. For a normal
        density that is exact wherever the points lie, so far fewer are needed than for the first alone.
        Points that are not the posterior's own can lie on its walls, so `robust` limits their slopes.
        """
        scores, forces = self.scores(coordinates), slopes @ self.root
        if robust:
            surprise = forces - scores
            forces = scores + surprise / np.maximum(1, np.sqrt(np.mean(surprise**2, axis=1, keepdims=True)))
        spread, pull = (
            (own - own.mean(axis=0)).T @ (own - own.mean(axis=0)) + trust * np.eye(len(self.mean))
            for own in (scores, forces)
        )
        half = _power(spread, 0.5)
        root = half @ _power(half @ pull @ half, -0.25)
        return type(self)(
            self.place(scores.mean(axis=0) - root @ root.T @ forces.mean(axis=0)), self.root @ root
        )

    def reweighted(self, coordinates: Floats, weights: Floats) -> Self:
        """Towards the mean and covariance of weighted points, as far as their effective number allows."""
        scores, size, effective = self.scores(coordinates), len(self.mean), 1 / np.sum(weights**2)
        mean, share = weights @ scores, effective / (effective + size**2 / 4)
        spread = share * (scores - mean).T * weights @ (scores - mean) + (1 - share) * np.eye(size)
        return type(self)(self.place(mean * effective / (effective + size)), self.root @ _power(spread, 0.5))


def _power(matrix: Floats, exponent: float) -> Floats:
    sizes, directions = np.linalg.eigh(matrix)
    return directions * np.maximum(sizes, 1e-14 * sizes[-1]) ** exponent @ directions.T


@dataclass(frozen=True, eq=False)
class Density:
    likelihood: Likelihood
    prior: LayeredPrior
    surrogate: Surrogate | None = None  # stands in for the likelihood, and then states have no point

    @property
    def seconds(self) -> float:
        """Nominal, for one state."""
        structure = self.likelihood.structure
        cells = sum(len(term.layers) ** 2 for term in structure.terms)
        return self.likelihood.gradient_seconds + 1e-4 * len(structure.terms) + 1e-7 * self.prior.size * cells

    def components(self, coordinates: Floats) -> Floats:
        return self.likelihood.structure.components_at(self.prior(coordinates)[0])

    def at(self, coordinates: Floats) -> State:
        try:
            parameters, penalties = self.prior(
                coordinates + _STEP * np.eye(len(coordinates) + 1, len(coordinates), -1)
            )
            components = self.likelihood.structure.components_at(parameters)
            if self.surrogate:
                point, (deviance, gradient) = None, self.surrogate(components[0])
            else:
                point = self.likelihood.at(parameters[0])
                deviance, gradient = point.deviance, point.gradient
            values = components @ gradient + penalties
            slope = (values[1:] - values[0]) / _STEP / 2
            state = State(coordinates, float(deviance + penalties[0]) / 2, slope, point)
            if np.isfinite(state.energy + state.slope.sum()):
                return state
        except np.linalg.LinAlgError:
            pass
        return State(coordinates, np.inf, np.zeros(len(coordinates)), None)

    def at_mode(self, *starts: Floats) -> Normal:
        """The weightiest that these parameters lead to, curved as the average information says."""
        likelihood = self.likelihood
        modes: list[tuple[float, Normal]] = []
        for parameters in starts:
            # Those need not be a point of the prior, so the first step is always taken.
            local = Quadratic.at(likelihood.at(parameters)).damped(2)
            start = self._propose(local, np.zeros(self.prior.size) + _OFF_CENTRE)
            mode, point, _ = descend(likelihood, start, self._propose, _NEAR_MODE, _MOST_STEPS)
            curvature = self._curvature(Quadratic.at(point), mode.coordinates)
            depth = point.deviance + mode.penalty + np.linalg.slogdet(curvature)[1]
            modes.append((depth, Normal(mode.coordinates, _power(curvature / 2, -0.5))))
        return min(modes, key=lambda mode: mode[0])[1]

    def _curvature(self, local: Quadratic, coordinates: Floats) -> Floats:
        slopes = jacobian(self.components, coordinates, _WIDE_STEP)
        return slopes.T @ local.curvature @ slopes + 2 * np.eye(len(coordinates))

    def _propose(self, local: Quadratic, coordinates: Floats) -> Proposal:
        def objective(points: Floats) -> Floats:
            parameters, penalties = self.prior(points)
            return local(self.likelihood.structure.components_at(parameters)) + penalties

        def derivatives(point: Floats) -> tuple[Floats, Floats]:
            return jacobian(objective, point, _WIDE_STEP), self._curvature(local, point)

        best = newton(objective, derivatives, coordinates, _NEAR_MODE / 20)
        (parameters,), (penalty,) = self.prior(best[np.newaxis])
        return Proposal(best, parameters, penalty)
