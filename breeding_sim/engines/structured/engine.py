"""REML, ML and the posterior, for a model with layers or with very many variances or levels."""

from dataclasses import replace
from functools import partial

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.convergence import chain_verdict
from breeding_sim.engines.likelihood.estimates import NO_GUESSES
from breeding_sim.engines.structured.choice import cheapest_system
from breeding_sim.engines.structured.density import Density
from breeding_sim.engines.structured.effects import Effects, Moments
from breeding_sim.engines.structured.likelihood import Likelihood
from breeding_sim.engines.structured.sampling import Sampled, match, sample
from breeding_sim.engines.structured.search import error_root, maximise, starts_for
from breeding_sim.engines.structured.summary import Summary, assemble
from breeding_sim.engines.weights import reweighted
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.model import Model
from breeding_sim.model.priors.beliefs import Belief
from breeding_sim.model.structure.views import Views

SECONDS_PER_DRAW = 0.2  # nominal, that an effective draw may take
_MOST_ERROR = 0.5  # of any variance's mean, in its sds
_WELL_ESTIMATED = 0.3  # a variance's standard error over its estimate, below which the error hardly matters
# Of the posterior that widens a likelihood fit's values: a few pairs of points do if it is nearly normal.
_PAIRS, _NEARLY_NORMAL = 5, 0.4
_ROUGH_DRAWS, _ROUGH_SECONDS = 200, 2.5
_STEP = 1e-7  # of the delta method, in standard errors


def fit_posterior(model: Model, effective_draws: int, rng: np.random.Generator) -> Fit:
    assert model.structure is not None
    views = Views(model.structure)
    likelihood = Likelihood(cheapest_system(views), tally=model.tally)
    # Proposals far in the tails overflow, and are turned down.
    with np.errstate(all="ignore"):
        density = Density(likelihood, model.layered_prior)
        normal = density.at_mode(*starts_for(likelihood))
        sampled = sample(density, normal, effective_draws, SECONDS_PER_DRAW * effective_draws, rng)
        summary = _summary(likelihood, views, sampled, rng)
        fit = assemble(summary)
    status, message = _verdict(sampled)
    diagnostics = {"integration_error": sampled.error, "factorisations": likelihood.factorisations}
    return replace(
        fit,
        status=status,
        message=message,
        diagnostics=diagnostics | sampled.diagnostics,
        under_prior=partial(_under_prior, model, summary.effects, status),
    )


def _under_prior(model: Model, effects: Effects, status: Status, belief: Belief, tolerance: float) -> Fit:
    """The same points with other weights, which also keeps their noise out of the comparison.

    Their number decides the error, so the `tolerance` has no say.
    """
    other, views = model.with_belief(belief), effects.views
    components = views.structure.components_at(effects.parameters)
    old, new = (one.layered_prior.log_tree_density(components) for one in (model, other))
    if (weights := reweighted(effects.weights, new - old)) is None:
        return fit_posterior(other, _ROUGH_DRAWS, np.random.default_rng(0))
    random = weights @ effects.random
    return Fit(
        status,
        {
            name: Sample.at_point(target.design @ random)
            for name, target in views.targets[views.overall].items()
        },
        {name: Sample(own, weights) for name, own in views.variances(views.overall, components).items()},
    )


def _verdict(sampled: Sampled) -> tuple[Status, str]:
    status, message = chain_verdict(sampled.diagnostics)
    if status != Status.OK:
        return status, message
    error = f"{sampled.error:.2f} of an sd"
    if not sampled.error <= _MOST_ERROR:
        return Status.INACCURATE, f"The variances may be off by {error}. Raise effective_draws."
    if sampled.more_parameters is not None:
        return Status.OK, f"The variances' posterior is an approximation, good to about {error}."
    return Status.OK, ""


def _summary(likelihood: Likelihood, views: Views, sampled: Sampled, rng: np.random.Generator) -> Summary:
    visited, weights = sampled.visited, sampled.weights
    parameters, random, fixed = map(np.array, (visited.parameters, visited.random, visited.fixed))
    effects = Effects(likelihood, views, parameters, weights, random, fixed)
    if sampled.more_parameters is not None:
        parameters = sampled.more_parameters
        weights = np.full(len(parameters), 1 / len(parameters))
    components = views.structure.components_at(parameters)
    return Summary(
        effects, effects.moments(rng), components, partial(Sample, weights=weights), weights @ components
    )


def fit_likelihood(
    model: Model, *, restricted: bool, most_steps: int, variances_as_known: bool, rng: np.random.Generator
) -> Fit:
    assert model.structure is not None
    views = Views(model.structure)
    likelihood = Likelihood(cheapest_system(views), restricted, model.tally)
    point, failure = maximise(likelihood, most_steps)
    diagnostics = {
        "factorisations": likelihood.factorisations,
        "log_likelihood": -(point.deviance + model.structure.deviance_constant(restricted)) / 2,
    }
    effects = Effects.at(likelihood, views, point)
    nearby = point.components + _STEP * np.vstack([np.zeros(len(point.components)), error_root(point).T])
    summary = Summary(effects, effects.moments(rng), nearby, _by_delta_method, point.components)
    fit = assemble(summary)
    if not variances_as_known and not _is_well_estimated(fit):
        fit = _allow_for_estimation(fit, summary, model, rng)
    status = Status.NOT_CONVERGED if failure else Status.OK
    return replace(fit, status=status, message=failure, diagnostics=diagnostics)


def _by_delta_method(values: Floats) -> Distribution:
    return NormalMixture.normal(values[0], np.linalg.norm(values[1:] - values[0]) / _STEP)


def _is_well_estimated(fit: Fit) -> bool:
    views = (fit, *fit.by_trait.values(), *fit.by_environment.values())
    deciding = [fit.variances["residual"], *(view.variances["genetic"] for view in views)]
    return all(0 < variance.sd < _WELL_ESTIMATED * variance.mean for variance in deciding)


def _allow_for_estimation(fit: Fit, summary: Summary, model: Model, rng: np.random.Generator) -> Fit:
    """As for models without layers, the sds and the draws are those of a posterior without guesses."""
    likelihood = Likelihood(summary.effects.likelihood.system, tally=model.tally)
    views = summary.effects.views
    density = Density(likelihood, model.with_belief(NO_GUESSES).layered_prior)
    with np.errstate(all="ignore"):
        normal, sampled, *_ = match(density, density.at_mode(summary.effects.parameters[0]), _PAIRS, rng)
        if sampled.error > _NEARLY_NORMAL:
            sampled = sample(density, normal, _ROUGH_DRAWS, _ROUGH_SECONDS, rng)
        posterior = _summary(likelihood, views, sampled, rng)
    errors = {}
    for target, (mean, _) in summary.moments.items():
        plausible = posterior.moments[target]
        errors[target] = Moments(mean, plausible.variance + (plausible.mean - mean) ** 2)
    return _widened(assemble(summary._replace(moments=errors)), fit, assemble(posterior))


def _widened(fit: Fit, textbook: Fit, posterior: Fit) -> Fit:
    return replace(
        fit,
        draw=posterior.draw,
        model_values=textbook.values,
        plausible_variances=posterior.variances,
        unrecorded=posterior.unrecorded,
        by_environment={
            name: _widened(own, textbook.by_environment[name], posterior.by_environment[name])
            for name, own in fit.by_environment.items()
        },
        by_trait={
            name: _widened(own, textbook.by_trait[name], posterior.by_trait[name])
            for name, own in fit.by_trait.items()
        },
    )
