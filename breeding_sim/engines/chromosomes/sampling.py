"""Draws of the variances: a chain runs on a surrogate of the likelihood, and the exact one judges it.

Where factorisations are cheap, or the surrogate is off, the exact likelihood weights the draws. If even
that fails, the chain runs on the exact likelihood.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.chromosomes.surrogate import Surrogate
from breeding_sim.engines.convergence import evenly_spaced
from breeding_sim.engines.gaussian.system import Evaluation, Evaluator
from breeding_sim.engines.sampler.chain import Chain, State, lengthened
from breeding_sim.engines.sampler.differences import (
    WIDE_STEP,
    forward_slope,
    jacobian,
    newton,
    with_forward_steps,
)
from breeding_sim.engines.sampler.normal import Normal
from breeding_sim.engines.weights import efficiency, evenly_by_weight
from breeding_sim.model.priors.chromosome_prior import ChromosomePrior
from breeding_sim.model.progress import Tally

_MOST_CENTRES = 20
_NEAR_MODE = 0.5  # in energy
_PILOT_DRAWS = 150
_TILTS = 12  # exact gradients
_CHECKS = 24  # exact likelihoods
_CLOSE = 0.6  # the sd of the log weights, which bounds the error of any posterior mean in its sds
_CHEAP = 600  # rows of a matrix, up to which weighting every draw takes a few seconds
_LEAST_EFFICIENCY = 0.3  # of weights
_MOST_RESTARTS = 3  # with steps half as long
_MOST_DRAWS = 8  # for each effective one


class Sampled(NamedTuple):
    coordinates: Floats  # equally weighted draws
    diagnostics: dict[str, float]


@dataclass
class _Likelihood:
    system: Evaluator
    tally: Tally
    factorisations: int = 0

    def at(self, variances: Floats) -> Evaluation:
        self.factorisations += 1
        self.tally.step()
        return self.system.evaluate(variances)


@dataclass(frozen=True, eq=False)
class _Density:
    prior: ChromosomePrior
    likelihood: _Likelihood
    surrogate: Surrogate
    is_exact: bool = False

    def variances(self, coordinates: Floats) -> Floats:
        return self.prior.of_effects(self.prior(coordinates))

    def energies(self, coordinates: Floats) -> Floats:
        """By the surrogate."""
        split = self.prior(coordinates)
        return split.energy + self.surrogate(self.prior.of_effects(split)) / 2

    def at(self, coordinates: Floats) -> State:
        nearby = with_forward_steps(coordinates)
        try:
            energies = self._exact_energies(nearby) if self.is_exact else self.energies(nearby)
            if np.isfinite(energies.sum()):
                return State(coordinates, float(energies[0]), forward_slope(energies))
        except np.linalg.LinAlgError:
            pass
        return State.impossible(coordinates)

    def _exact_energies(self, nearby: Floats) -> Floats:
        split = self.prior(nearby)
        if not np.isfinite(variances := self.prior.of_effects(split)).all():
            return np.full(len(nearby), np.inf)
        point = self.likelihood.at(variances[0])
        changes = (variances - variances[0]) @ point.derivatives()[0]
        return split.energy + (point.deviance + changes) / 2

    def curvature(self, coordinates: Floats) -> Floats:
        slopes = jacobian(self.variances, coordinates, WIDE_STEP)
        information = self.surrogate.information(self.variances(coordinates[np.newaxis])[0], slopes)
        return information / 2 + np.eye(len(coordinates))

    def log_weights(self, coordinates: Floats) -> Floats:
        variances = self.variances(coordinates)
        return (self.surrogate(variances) - [self.likelihood.at(row).deviance for row in variances]) / 2


def sample(
    system: Evaluator, prior: ChromosomePrior, effective_draws: int, tally: Tally, rng: np.random.Generator
) -> Sampled:
    likelihood = _Likelihood(system, tally)
    tally.expect(_TILTS + _CHECKS + effective_draws * (system.size <= _CHEAP))
    chain = _on_surrogate(prior, likelihood, rng)
    pilot = chain.run(_PILOT_DRAWS)
    mismatch = float(chain.density.log_weights(pilot[_spaced(len(pilot), _CHECKS)]).std(ddof=1))
    expected_efficiency = np.exp(-(mismatch**2))  # of log-normal weights
    sampled = None
    if mismatch <= _CLOSE and system.size > _CHEAP:
        sampled = _converged(chain, pilot, effective_draws)
        sampled.diagnostics["surrogate_error"] = mismatch
    elif expected_efficiency >= _LEAST_EFFICIENCY:
        unweighted = _converged(chain, pilot, int(effective_draws / expected_efficiency))
        sampled = _weighted(chain.density, unweighted)
    if sampled is None:
        chain = _warm(replace(chain.density, is_exact=True), chain.normal, rng)
        sampled = _converged(chain, pilot[:0], effective_draws)
    sampled.diagnostics["factorisations"] = likelihood.factorisations
    return sampled


def _on_surrogate(
    prior: ChromosomePrior, likelihood: _Likelihood, rng: np.random.Generator
) -> Chain[_Density]:
    """The surrogate is made at the mode, then at the mean of its own draws, and then tilted to suit them."""
    density, normal = _at_mode(prior, likelihood)
    chain = _warm(density, normal, rng)
    centre = density.variances(chain.run(_PILOT_DRAWS)).mean(axis=0)
    density = replace(density, surrogate=Surrogate.at(likelihood.at(centre)))
    chain = _warm(density, chain.normal, rng)
    nodes = density.variances(chain.run(_PILOT_DRAWS)[_spaced(_PILOT_DRAWS, _TILTS)])
    gradients = np.array([likelihood.at(variances).derivatives()[0] for variances in nodes])
    return _warm(replace(density, surrogate=density.surrogate.tilted(nodes, gradients)), chain.normal, rng)


def _warm(density: _Density, normal: Normal, rng: np.random.Generator) -> Chain[_Density]:
    chain = Chain(density, normal, rng)
    chain.warm_up(_PILOT_DRAWS)
    return chain


def _at_mode(prior: ChromosomePrior, likelihood: _Likelihood) -> tuple[_Density, Normal]:
    """Each step goes to the mode of the last point's surrogate."""
    mode: Floats = np.zeros(prior.size)
    for _ in range(_MOST_CENTRES):
        point = likelihood.at(prior.of_effects(prior(mode[np.newaxis]))[0])
        density = _Density(prior, likelihood, Surrogate.at(point))
        mode, promise = _descend(density, mode)
        if promise < _NEAR_MODE:
            break
    return density, Normal(mode, np.linalg.inv(np.linalg.cholesky(density.curvature(mode))).T)


def _descend(density: _Density, start: Floats) -> tuple[Floats, float]:
    def derivatives(point: Floats) -> tuple[Floats, Floats]:
        return jacobian(density.energies, point, WIDE_STEP), density.curvature(point)

    best = newton(density.energies, derivatives, start, _NEAR_MODE / 20)
    before, after = density.energies(np.array([start, best]))
    return best, before - after


def _converged(chain: Chain[_Density], draws: Floats, effective_draws: int) -> Sampled:
    """The chain goes on from its `draws` until every variance has as many effective ones."""
    wanted, restarts = max(effective_draws, 100), 0
    most = _MOST_DRAWS * wanted
    while True:
        draws = np.vstack([draws, chain.run(max(wanted - len(draws), 0))])
        if chain.diverges(len(draws)) and restarts < _MOST_RESTARTS:
            chain.shorten_steps()
            draws, restarts = draws[:0], restarts + 1
            continue
        found = chain.diagnostics(chain.density.variances(draws))
        effective = np.nan_to_num(found["effective_draws"], nan=1)
        if effective >= effective_draws or len(draws) >= most:
            return Sampled(draws, found)
        wanted = min(lengthened(len(draws), effective, effective_draws, most_growth=2), most)


def _weighted(density: _Density, sampled: Sampled) -> Sampled | None:
    """Resampled by the exact likelihood, or None if the weights are too uneven."""
    effective, draws = sampled.diagnostics["effective_draws"], sampled.coordinates
    draws = draws[_spaced(len(draws), int(1.5 * effective))]
    weights = special.softmax(density.log_weights(draws))
    if not efficiency(weights) >= _LEAST_EFFICIENCY:
        return None
    resampled = draws[evenly_by_weight(weights, 4 * len(draws))]
    return Sampled(
        resampled, sampled.diagnostics | {"effective_draws": float(effective * efficiency(weights))}
    )


def _spaced(length: int, at_most: int) -> Integers:
    return evenly_spaced(1, length, at_most)
