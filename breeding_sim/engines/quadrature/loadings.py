"""Posterior means alone. They are linear in the solved contrasts, so only those need averaging."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.deviance import Point
from breeding_sim.engines.gaussian.targets import FEW_CONTRASTS, sampled_targets
from breeding_sim.engines.matrix_free.iterative import IterativeSystem
from breeding_sim.engines.quadrature import grid, scattered
from breeding_sim.engines.quadrature.chart import ShareChart
from breeding_sim.engines.quadrature.mode import variances_at_mode
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.ray_table import RayTable
from breeding_sim.engines.quadrature.spline import Spline
from breeding_sim.model.fit import Loadings
from breeding_sim.model.model import Model

# The variances decide so little of a mean that the log likelihood may be this much rougher than it.
_CHANGE_PER_ERROR = 33


def posterior_mean(model: Model, options: QuadratureOptions, rng: np.random.Generator) -> Loadings:
    if model.is_matrix_free:
        return _at_mode(model, rng)
    rays_are_quicker = len(model.terms) == 1 or len(model.rotated.contrasts) <= FEW_CONTRASTS
    with np.errstate(all="ignore"):
        suits = rays_are_quicker and grid.suits(model)
        if suits and (on_grid := grid.refined(model, RayTable(model, sampled_targets(model)), options)):
            return Loadings(model.rotated.loadings(on_grid.posterior.solution()))
        return _from_nodes(model, options)


def _at_mode(model: Model, rng: np.random.Generator) -> Loadings:
    """With thousands of individuals the posterior is so narrow that averaging over it changes nothing."""
    system = IterativeSystem(model, rng)
    point = system.evaluate(variances_at_mode(model, system))
    return Loadings(system.loadings(point), point.failure)


def _from_nodes(model: Model, options: QuadratureOptions) -> Loadings:
    """Interpolated between the nodes of the likelihood, whose factorisations have solved the contrasts."""
    system = _RememberingSystem(model, options.tolerance)
    change = _CHANGE_PER_ERROR * options.tolerance
    surface = scattered.settled(model, system, options, change)
    cloud = scattered.cloud_of(surface, [], 1024)
    chart = ShareChart(surface.mode, cloud.shares, cloud.attention, offset=2)
    [weights] = Spline(chart(surface.nodes)).rules(cloud.weights[np.newaxis], chart(cloud.shares))
    solution = np.tensordot(weights, system.solutions[-len(weights) :], axes=1)
    failure = "" if surface.change <= change else "The posterior could not be integrated accurately."
    return Loadings(model.rotated.loadings(solution), failure)


class _RememberingSystem(ContrastSystem):
    def __init__(self, model: Model, tolerance: float) -> None:
        super().__init__(model, tolerance)
        self.solutions: list[Floats] = []  # terms × contrasts, for each evaluation in turn

    def evaluate(self, variances: Floats) -> Point:
        point = super().evaluate(variances)
        self.solutions.append(np.outer(point.variances[:-1], point.solution))
        return point
