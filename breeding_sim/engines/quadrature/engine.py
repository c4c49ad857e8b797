"""The quadrature engine."""

from functools import cache, partial

import numpy as np

from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.equations import EquationSystem
from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.matrix_free.fitting import fit_without_matrices
from breeding_sim.engines.quadrature import grid, scattered
from breeding_sim.engines.quadrature.averaging import Integrated
from breeding_sim.engines.quadrature.cloud import Cloud
from breeding_sim.engines.quadrature.mode import variances_at_mode
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.model.distributions import DeferredSample, Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.model import Model
from breeding_sim.model.priors.beliefs import Belief
from breeding_sim.model.variances import PROPORTIONS


def fit(model: Model, options: QuadratureOptions, rng: np.random.Generator) -> Fit:
    """Quadrature with matrices is deterministic. A model with a structure is sampled instead."""
    if model.structure:
        from breeding_sim.engines.structured.engine import fit_posterior

        return fit_posterior(model, options.effective_draws, rng)
    if model.is_matrix_free:
        search = partial(variances_at_mode, model)
        return fit_without_matrices(model, search, lambda system: _fit(model, system, options), rng)
    system = ContrastSystem(model, options.tolerance) if model.has_matrices else EquationSystem(model)
    return _fit(model, system, options)


def _integrate(
    model: Model, system: System, options: QuadratureOptions, earlier: Integrated | None
) -> Integrated:
    # A poor interpolant overflows on its way to being refined; the error estimate is what judges it.
    with np.errstate(all="ignore"):
        found = earlier and earlier.reweigh(model, options)
        if not found and isinstance(system, ContrastSystem) and grid.suits(model):
            found = grid.integrate(model, system.targets, options)
        return found or scattered.integrate(model, system, options)


def _cloud(integrated: Integrated, model: Model, system: System, options: QuadratureOptions) -> Cloud:
    with np.errstate(all="ignore"):
        cloud = integrated.cloud() or scattered.integrate(model, system, options).cloud()
    assert cloud is not None
    return cloud


def _fit(model: Model, system: System, options: QuadratureOptions, earlier: Integrated | None = None) -> Fit:
    integrated = _integrate(model, system, options, earlier)
    if not integrated.error < 1:
        return Fit(Status.FAILED, message="The posterior could not be integrated. Do the records have noise?")
    cloud, error = cache(partial(_cloud, integrated, model, system, options)), integrated.error
    points = cache(lambda: model.named(cloud().variances))

    def sample(name: str) -> Sample:
        return Sample(points()[name], cloud().weights)

    def draw(count: int, rng: np.random.Generator) -> Draws:
        variances = cloud().resampled(count, rng)
        return Draws(model.named(variances), system.draw(variances, rng))

    def under_prior(belief: Belief, tolerance: float) -> Fit:
        other = options.model_copy(update={"tolerance": tolerance})
        return _fit(model.with_belief(belief), system, other, integrated)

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
        under_prior=under_prior,
    )
