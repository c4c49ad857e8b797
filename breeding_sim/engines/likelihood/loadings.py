"""The likelihood engines' estimates alone."""

import numpy as np

from breeding_sim.engines.gaussian.deviance import Deviance
from breeding_sim.engines.gaussian.targets import FEW_CONTRASTS
from breeding_sim.engines.likelihood.newton import (
    LONGEST_LAST_STEP,
    NewtonOptions,
    even_start,
    iterate,
    likeliest_start,
    maximise,
)
from breeding_sim.engines.matrix_free.iterative import IterativeSystem
from breeding_sim.engines.quadrature.rays import Ray
from breeding_sim.model.fit import Loadings
from breeding_sim.model.model import Model


def restricted(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Loadings:
    if model.is_matrix_free:
        return _iterated(model, options, rng)
    if len(model.terms) > 1:
        return _factorised(model, Deviance.of(model.rotated, restricted=True), options)
    return Loadings(model.rotated.loadings(Ray(model.rotated, np.ones(1)).likeliest_solution()))


def full(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Loadings:
    return _factorised(model, Deviance.of(model.rotated, restricted=False), options)


def _factorised(model: Model, deviance: Deviance, options: NewtonOptions) -> Loadings:
    if (contrasts := len(model.rotated.contrasts)) <= FEW_CONTRASTS:
        start, enough = likeliest_start(deviance), 0.0
    else:  # the error that a step leaves in the values falls with their number
        start = even_start(model)
        enough = min((contrasts / 2000) ** 2, LONGEST_LAST_STEP)
    point, _, failure, _ = maximise(model, deviance.at, start, options, enough)
    return Loadings(model.rotated.loadings(np.outer(point.variances[:-1], point.solution)), failure)


def _iterated(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Loadings:
    system = IterativeSystem(model, rng)
    point, failure = iterate(model, system, options)
    return Loadings(system.loadings(point), failure or point.failure)
