"""The likelihood engines' estimates alone."""

from functools import partial

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.deviance import Deviance
from breeding_sim.engines.gaussian.iterative import IterativeSystem
from breeding_sim.engines.gaussian.targets import FEW_CONTRASTS
from breeding_sim.engines.likelihood.newton import CONVERGED, NewtonOptions, likeliest_start, maximise
from breeding_sim.engines.quadrature.rays import Ray
from breeding_sim.model.fit import Loadings
from breeding_sim.model.model import Model

# The fall in deviance that one more step promises. It would move a variance by its root, in standard errors.
_CLOSE, _WITHIN_NOISE = 1e-4, 1e-2


def restricted(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Loadings:
    if model.is_matrix_free:
        return _iterated(model, options, rng)
    if len(model.terms) > 1:
        return _factorised(model, Deviance.of(model.rotated, restricted=True), options)
    return Loadings(model.rotated.loadings(Ray(model.rotated, np.ones(1)).likeliest_solution()))


def full(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Loadings:
    return _factorised(model, Deviance.of(model.rotated, restricted=False), options)


def _factorised(model: Model, deviance: Deviance, options: NewtonOptions) -> Loadings:
    converged = CONVERGED if len(model.rotated.contrasts) <= FEW_CONTRASTS else _CLOSE
    point, _, failure, _ = maximise(model, deviance.at, likeliest_start(deviance), options, converged)
    return Loadings(model.rotated.loadings(np.outer(point.variances[:-1], point.solution)), failure)


def _iterated(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Loadings:
    system = IterativeSystem(model, rng)
    search = partial(maximise, model, system.evaluate, _even_start(model), options)
    point, _, failure, _ = search(_WITHIN_NOISE, system.noise)
    return Loadings(system.loadings(point), failure or point.failure)


def _even_start(model: Model) -> Floats:
    """Half of the records' variance is residual, and the terms share the rest."""
    count = len(model.terms)
    shares = np.append(np.full(count, 1 / (count * model.records.weights.mean())), 1) / 2
    return shares * model.least_squares.trait_variance
