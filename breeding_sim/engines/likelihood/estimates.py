"""A fit from point estimates of the variances: best linear unbiased predictions, and their errors."""

from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.system import System
from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.model import Model
from breeding_sim.model.priors.beliefs import BroadTree

_WELL_ESTIMATED = 0.2  # a variance's standard error over its estimate, below which the error hardly matters
NO_GUESSES = BroadTree(heritability=None, additive_share=None, dominance_share=None)
_TOLERANCE = 0.03  # in posterior sds


def fit_at(
    model: Model,
    variances: Floats,
    covariance: Floats,
    failure: str,
    evaluations: int,
    given: System | None = None,
) -> Fit:
    """As if the variances were true. `covariance` is theirs; `failure` is empty after convergence."""
    system = given or ContrastSystem(model)

    def draw(count: int, rng: np.random.Generator) -> Draws:
        repeated = np.tile(variances, (count, 1))
        return Draws(model.named(repeated), system.draw(repeated, rng))

    # The delta method, by a small step in each variance.
    step = 1e-7 * variances.sum()
    nearby = variances + step * np.eye(len(variances) + 1, len(variances), -1)
    estimates = {}
    for name, values in model.named(nearby).items():
        slopes = (values[1:] - values[0]) / step
        estimates[name] = NormalMixture.normal(values[0], np.sqrt(np.abs(slopes @ covariance @ slopes)))
    targets, moments = system.targets, system.moments(variances)
    return Fit(
        status=Status.NOT_CONVERGED if failure else Status.OK,
        values={
            name: NormalMixture.normal(targets[name].offset + mean, np.sqrt(variance))
            for name, (mean, variance) in moments.items()
        },
        variances=estimates,
        diagnostics={"factorisations": evaluations},
        message=failure,
        draw=draw,
    )


def allow_for_estimation(fit: Fit, model: Model, rng: np.random.Generator) -> Fit:
    """Keep the predictions, but average their squared errors over all variances that the records allow.

    A correction by derivatives would fail where it matters most, at an estimate of zero. So the average is
    over the posterior under a prior without guesses, and the draws are that posterior's.
    """
    if "genetic" not in fit.values:  # it failed, or the model has no genetic term
        return fit
    deciding = [fit.variances[name] for name in ("additive", "genetic", "residual") if name in fit.variances]
    if all(0 < variance.sd < _WELL_ESTIMATED * variance.mean for variance in deciding):
        return fit
    # Imported on use: its compiled kernels are slow to load, and large trials seldom need them.
    from breeding_sim.engines.quadrature import engine, options

    vague = model.with_belief(NO_GUESSES)
    posterior = engine.fit(vague, options.QuadratureOptions(tolerance=_TOLERANCE), rng)
    if posterior.status == Status.FAILED:
        points = {name: Sample.at_point(value.mean) for name, value in fit.values.items()}
        message = "The variances are too uncertain to give the values intervals. Use a Bayesian method."
        return replace(fit, values=points, draw=None, message=f"{fit.message} {message}".strip())
    values = {
        name: NormalMixture.normal(
            value.mean, np.hypot(posterior.values[name].sd, posterior.values[name].mean - value.mean)
        )
        for name, value in fit.values.items()
    }
    return replace(
        fit,
        values=values,
        draw=posterior.draw,
        model_values=fit.values,
        plausible_variances=posterior.variances,
        effects_by_term={
            term: posterior.effects_by_term[term].around(own.mean)
            for term, own in fit.effects_by_term.items()
        },
    )
