"""The quadrature engine."""

from functools import cache, partial

import numpy as np

from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.equations import EquationSystem
from breeding_sim.engines.quadrature import grid, scattered
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.model.distributions import DeferredSample, Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.model import Model
from breeding_sim.model.variances import PROPORTIONS


def fit(model: Model, options: QuadratureOptions, rng: np.random.Generator) -> Fit:
    """Quadrature is deterministic. A model with a structure has too many parameters, and is sampled."""
    if model.structure:
        from breeding_sim.engines.structured.engine import fit_posterior

        return fit_posterior(model, options.effective_draws, rng)
    system = ContrastSystem(model) if model.has_matrices else EquationSystem(model)
    # A poor interpolant overflows on its way to being refined; the error estimate is what judges it.
    with np.errstate(all="ignore"):
        on_grid = None
        if isinstance(system, ContrastSystem) and grid.suits(model):
            on_grid = grid.integrate(model, system.targets, options)
        integrated = on_grid or scattered.integrate(model, system, options)
    if not integrated.error < 1:
        return Fit(Status.FAILED, message="The posterior could not be integrated. Do the records have noise?")
    cloud, error = cache(integrated.cloud), integrated.error
    points = cache(lambda: model.named(cloud().variances))

    def sample(name: str) -> Sample:
        return Sample(points()[name], cloud().weights)

    def draw(count: int, rng: np.random.Generator) -> Draws:
        variances = cloud().resampled(count, rng)
        return Draws(model.named(variances), system.draw(variances, rng))

    accurate = error <= options.tolerance
    return Fit(
        status=Status.OK if accurate else Status.INACCURATE,
        values=integrated.values,
        variances={
            name: DeferredSample(partial(sample, name), None if name in PROPORTIONS else at_means)
            for name, at_means in model.named(integrated.mean_variances).items()
        },
        diagnostics={"integration_error": error, "factorisations": integrated.factorisations},
        message="" if accurate else f"The integration error, {error:.2g}, is above {options.tolerance:g}.",
        draw=draw,
    )
