"""The posterior density in the prior's coordinates, and its mode."""

from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.sampler.chain import State
from breeding_sim.engines.sampler.differences import (
    WIDE_STEP,
    forward_slope,
    jacobian,
    newton,
    with_forward_steps,
)
from breeding_sim.engines.sampler.normal import Normal, matrix_power
from breeding_sim.engines.structured.likelihood import Likelihood
from breeding_sim.engines.structured.search import Proposal, Quadratic, descend
from breeding_sim.engines.structured.surrogate import Surrogate
from breeding_sim.model.structure.prior import LayeredPrior

_OFF_CENTRE = 0.01  # at the centre itself, a second factor has no slope
_NEAR_MODE = 0.2  # in deviance
_MOST_STEPS = 40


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
            parameters, penalties = self.prior(with_forward_steps(coordinates))
            components = self.likelihood.structure.components_at(parameters)
            if self.surrogate:
                point, (deviance, gradient) = None, self.surrogate(components[0])
            else:
                point = self.likelihood.at(parameters[0])
                deviance, gradient = point.deviance, point.gradient
            slope = forward_slope(components @ gradient + penalties) / 2
            state = State(coordinates, float(deviance + penalties[0]) / 2, slope, point)
            if np.isfinite(state.energy + state.slope.sum()):
                return state
        except np.linalg.LinAlgError:
            pass
        return State.impossible(coordinates)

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
            modes.append((depth, Normal(mode.coordinates, matrix_power(curvature / 2, -0.5))))
        return min(modes, key=lambda mode: mode[0])[1]

    def _curvature(self, local: Quadratic, coordinates: Floats) -> Floats:
        slopes = jacobian(self.components, coordinates, WIDE_STEP)
        return slopes.T @ local.curvature @ slopes + 2 * np.eye(len(coordinates))

    def _propose(self, local: Quadratic, coordinates: Floats) -> Proposal:
        def objective(points: Floats) -> Floats:
            parameters, penalties = self.prior(points)
            return local(self.likelihood.structure.components_at(parameters)) + penalties

        def derivatives(point: Floats) -> tuple[Floats, Floats]:
            return jacobian(objective, point, WIDE_STEP), self._curvature(local, point)

        best = newton(objective, derivatives, coordinates, _NEAR_MODE / 20)
        (parameters,), (penalty,) = self.prior(best[np.newaxis])
        return Proposal(best, parameters, penalty)
