"""REML and ML by average-information steps, on the variances themselves so that zero can be reached."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from pydantic import Field
from scipy import linalg, optimize

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.deviance import Deviance
from breeding_sim.engines.gaussian.system import Evaluation
from breeding_sim.engines.likelihood.estimates import allow_for_estimation, fit_at
from breeding_sim.engines.matrix_free.fitting import fit_without_matrices
from breeding_sim.engines.matrix_free.iterative import IterativeSystem, Projected
from breeding_sim.engines.matrix_free.system import MatrixFreeSystem
from breeding_sim.model.fit import Fit
from breeding_sim.model.model import Model
from breeding_sim.settings import Settings

_LEAST_RESIDUAL = 1e-8  # as a share of the trait's variance
_CONVERGED = 1e-11  # the fall in deviance that one more step promises
# Twice the last step's squared length in standard errors. It is about as long as the probes' error.
LONGEST_LAST_STEP = 0.2

Evaluated = TypeVar("Evaluated", bound=Evaluation)


class NewtonOptions(Settings):
    """Maximum likelihood, restricted or full, by Newton steps."""

    most_steps: int = Field(default=500, ge=1)
    """A fit that needs more steps is `not_converged`."""
    variances_as_known: bool = False
    """Give the textbook prediction error variances, as rrBLUP and sommer do. In a small trial they are far
    too small.
    """


def fit_restricted(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Fit:
    return _fit(model, options, rng, restricted=True)


def fit_full(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Fit:
    return _fit(model, options, rng, restricted=False)


def _fit(model: Model, options: NewtonOptions, rng: np.random.Generator, *, restricted: bool) -> Fit:
    if model.structure:
        from breeding_sim.engines.structured.engine import fit_likelihood

        return fit_likelihood(model, restricted=restricted, rng=rng, **options.model_dump())
    if model.is_matrix_free:
        fit = _without_matrices(model, options, rng)
    else:
        deviance = Deviance.of(model.rotated, restricted=restricted)
        point, covariance, failure, steps = maximise(model, deviance.at, likeliest_start(deviance), options)
        fit = fit_at(model, point.variances, covariance, failure, steps)
    return fit if options.variances_as_known else allow_for_estimation(fit, model, rng)


def _without_matrices(model: Model, options: NewtonOptions, rng: np.random.Generator) -> Fit:
    """By the restricted likelihood."""

    def fit_with(system: MatrixFreeSystem) -> Fit:
        point, covariance, failure, steps = maximise(model, system.evaluate, system.centre, options)
        return fit_at(model, point.variances, covariance, failure, steps, system)

    return fit_without_matrices(
        model, lambda subspace: iterate(model, subspace, options)[0].variances, fit_with, rng
    )


def iterate(model: Model, system: IterativeSystem, options: NewtonOptions) -> tuple[Projected, str]:
    """The best point as far as the probes can tell, and why it may not be the best."""
    point, _, failure, _ = maximise(
        model, system.evaluate, even_start(model), options, LONGEST_LAST_STEP, system.noise
    )
    return point, failure


def even_start(model: Model) -> Floats:
    """Half of the records' variance is residual, and the terms share the rest."""
    count = len(model.terms)
    shares = np.append(np.full(count, 1 / (count * model.records.weights.mean())), 1) / 2
    return shares * model.least_squares.trait_variance


def maximise(
    model: Model,
    evaluate: Callable[[Floats], Evaluated],
    start: Floats,
    options: NewtonOptions,
    enough: float = 0.0,
    noise: float = 0.0,
) -> tuple[Evaluated, Floats, str, int]:
    """The best point, its variances' covariance, why it may not be the best, and the steps taken.

    A step is the last if its squared length, by the curvature, is below `enough`.
    `noise` is by how much a better point's deviance may seem worse.
    """
    point, lowest = evaluate(start), np.zeros(len(model.names))
    failure, steps = f"No convergence in {options.most_steps} steps.", 0
    while steps < options.most_steps:
        steps += 1
        # With centred matrices the full likelihood has a spurious spike at no residual: never leap into it.
        lowest[-1] = max(point.variances[-1] / 4, _LEAST_RESIDUAL * model.least_squares.trait_variance)
        gradient, curvature = point.derivatives()
        target = _bounded_newton(point.variances, gradient, curvature, lowest)
        promise = float(gradient @ (point.variances - target))
        better = _line_search(evaluate, point, target, promise, noise) if promise > _CONVERGED else None
        if better is None:
            # Rounding in the deviance can end the search a little before the promise is spent.
            spent = promise < max(enough, 1e-5)
            failure = "" if spent else "No step improves the likelihood, although its slope is not zero."
            break
        # Not by the promise, since an evaluation may keep the residual higher than it was asked to.
        step, point = better.variances - point.variances, better
        if step @ curvature @ step < enough:
            failure = ""
            break

    free = point.variances > lowest
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = 2 * np.linalg.pinv(curvature[np.ix_(free, free)])
    return point, covariance, failure, steps


def likeliest_start(deviance: Deviance) -> Floats:
    """The likeliest of even shares and of each term in the lead, scaled to the data."""
    count = len(deviance.covariances) + 1
    shares = np.vstack([np.full(count, 1 / count), 0.8 * np.eye(count) + 0.2 / count])
    parts = np.array([(point.log_determinant, point.squares) for point in map(deviance.at, shares)])
    best = np.argmin(parts[:, 0] + deviance.observations * np.log(parts[:, 1]))
    return shares[best] * parts[best, 1] / deviance.observations


def _bounded_newton(variances: Floats, gradient: Floats, curvature: Floats, lowest: Floats) -> Floats:
    """The minimum of the quadratic model above `lowest`, as a non-negative least-squares problem."""
    scales = np.sqrt(np.maximum(np.diag(curvature), 1e-12 / variances.sum() ** 2))
    root = linalg.cholesky(curvature / np.outer(scales, scales) + 1e-9 * np.eye(len(scales)))
    goal = root @ ((variances - lowest) * scales)
    goal -= linalg.solve_triangular(root, gradient / scales, trans="T")
    return lowest + optimize.nnls(root, goal)[0] / scales


def _line_search(
    evaluate: Callable[[Floats], Evaluated], point: Evaluated, target: Floats, promise: float, noise: float
) -> Evaluated | None:
    ceiling = point.deviance + noise
    for fraction in 0.5 ** np.arange(30):
        trial = evaluate((1 - fraction) * point.variances + fraction * target)
        if trial.deviance < ceiling - 0.2 * fraction * promise:
            return trial
        if fraction * promise < _CONVERGED:
            break
    return None
