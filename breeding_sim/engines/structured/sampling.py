"""Draws of the parameters, by the most exact means that their cost allows.

A normal distribution is fitted to the posterior first. If it is close, its draws are weighted by the exact
density. Otherwise a Hamiltonian chain takes over, or, where gradients cost too much, an approximation does.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.engines.convergence import convergence, pareto_smoothed
from breeding_sim.engines.structured.chain import Chain
from breeding_sim.engines.structured.density import Density, Normal
from breeding_sim.engines.structured.likelihood import Point
from breeding_sim.engines.structured.search import Quadratic, starts_for

SECONDS_PER_DRAW = 0.2  # nominal, that an effective draw may take
MOST_DIVERGENT = 0.01  # of the transitions
_CHAIN_GRADIENTS = (300, 1000)  # that a chain needs to improve on the normal distribution: 2.5 for each draw
_LEAST_EFFICIENCY = 0.15  # of weights, below which their own error is not to be trusted
_HEAVIEST_TAIL = 0.7  # Pareto's k of the weights (Vehtari et al. 2024)
_FREEDOM = 20  # of the Student's t that is weighted
_NORMAL_DRAWS = 1000
_CLOSE = 0.2  # an error of the normal distribution that is not worth improving on
_CLEARLY_BETTER = 0.7
_CHEAP_GRADIENTS = 25  # for each draw, after which a chain on a quadratic does not start again


@dataclass(frozen=True, eq=False)
class Visited:
    """Points of the posterior, with the means of the effects at each."""

    parameters: list[Floats] = field(default_factory=list)
    random: list[Floats] = field(default_factory=list)
    fixed: list[Floats] = field(default_factory=list)

    def add(self, point: Point) -> None:
        random, fixed = point.estimates
        self.parameters.append(point.parameters)
        self.random.append(random.astype(np.float32))  # there may be thousands
        self.fixed.append(fixed)


@dataclass(frozen=True, eq=False)
class Sampled:
    visited: Visited
    weights: Floats
    error: float  # of the posterior mean of any variance or covariance, in its sds
    diagnostics: dict[str, float]
    more_parameters: Floats | None = None  # further draws, unweighted, if the visited ones are too few


def sample(density: Density, effective_draws: int, rng: np.random.Generator) -> Sampled:
    seconds, normal = SECONDS_PER_DRAW * effective_draws, density.at_mode(*starts_for(density.likelihood))
    gradients = seconds / density.seconds
    if gradients >= np.clip(2.5 * effective_draws, *_CHAIN_GRADIENTS):
        chain = Chain(density, normal, rng)
        chain.warm_up(int(np.clip(min(5 * density.prior.size, gradients / 15), 40, 150)))
        weighted = _weighted(density, chain.normal, effective_draws, seconds, rng)
        return weighted or _from_chain(chain, effective_draws, gradients)
    matched = match(density, normal, int(np.clip(gradients / 16, 4, 32)), rng)
    if matched.sampled.error < 2 / np.sqrt(density.prior.size):
        weighted = _weighted(density, matched.normal, effective_draws, seconds / 2, rng)
        if weighted and weighted.error < matched.sampled.error:
            return weighted
    if matched.sampled.error > _CLOSE:
        return _with_quadratic(density, matched, effective_draws, rng) or matched.sampled
    return matched.sampled


def _weighted(
    density: Density, normal: Normal, effective_draws: int, seconds: float, rng: np.random.Generator
) -> Sampled | None:
    """Importance sampling, or None if the weights are too uneven."""
    likelihood, size, visited, logs = density.likelihood, density.prior.size, Visited(), []
    left, freedom = int(seconds / likelihood.seconds), _FREEDOM + size
    batch, effective, weights = max(100, effective_draws // 2), 0.0, np.empty(0)
    if left < max(_LEAST_EFFICIENCY * effective_draws, 50):
        return None
    while effective < effective_draws and left:
        count = min(batch, left)
        scores = rng.standard_normal((count, size)) * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
        offsets = (freedom + size) * np.log(freedom + np.sum(scores**2, axis=1))
        for parameters, penalty, offset in zip(
            *density.prior(normal.place(1.05 * scores)), offsets, strict=True
        ):
            if point := likelihood.attempt(parameters):
                visited.add(point)
                logs.append((offset - point.deviance - penalty) / 2)
        smoothed, tail = pareto_smoothed(np.array(logs))
        weights, left = special.softmax(smoothed), left - count
        effective = 1 / np.sum(weights**2)
        if not effective >= _LEAST_EFFICIENCY * len(logs):
            return None
        batch = max(20, int((effective_draws / effective - 1) * len(logs)))
    if tail > _HEAVIEST_TAIL:
        return None
    components = likelihood.structure.components_at(np.array(visited.parameters))
    squares = (components - weights @ components) ** 2
    error = np.sqrt(np.nanmax(weights**2 @ squares / (weights @ squares)))
    return Sampled(visited, weights, float(error), {"effective_draws": effective, "pareto_k": tail})


def _from_chain(chain: Chain, effective_draws: int, gradients: float) -> Sampled:
    likelihood, visited, wanted = chain.density.likelihood, Visited(), effective_draws
    while True:
        while len(visited.parameters) < wanted and (
            likelihood.factorisations < gradients or len(visited.parameters) < 50
        ):
            chain.advance()
            assert chain.state.point is not None
            visited.add(chain.state.point)
        count = len(visited.parameters)
        if chain.divergences >= MOST_DIVERGENT * count and 3 * likelihood.factorisations < gradients:
            chain.shorten_steps()  # the warm-up has not met the posterior's narrowest part
            visited, wanted = Visited(), effective_draws
            continue
        found = convergence(likelihood.structure.components_at(np.array(visited.parameters)).T[:, np.newaxis])
        if found["ess_bulk"] >= effective_draws or count < wanted:
            break
        wanted = int(
            count * np.clip(1.05 * effective_draws / np.nan_to_num(found["ess_bulk"], nan=1), 1.1, 2)
        )
    found |= {"effective_draws": found["ess_bulk"], "divergent_share": chain.divergences / count}
    return Sampled(visited, np.full(count, 1 / count), found["ess_bulk"] ** -0.5, found)


class Matched(NamedTuple):
    normal: Normal
    sampled: Sampled
    coordinates: Floats  # of the points of the last round
    slopes: Floats
    quadratic: Quadratic  # of the likelihood, with the right mean gradient over those points


def match(density: Density, normal: Normal, pairs: int, rng: np.random.Generator) -> Matched:
    """Match the normal distribution's slopes to the posterior's, at opposite pairs of its own draws.

    What is left unmatched in the last round, in units of its sds, estimates its error.
    """
    for count in (pairs // 2, pairs // 2, pairs, pairs):
        scores, visited, found = rng.standard_normal((count, density.prior.size)), Visited(), []
        for state in map(density.at, normal.place(np.vstack([scores, -scores]))):
            if state.point is not None:
                visited.add(state.point)
                found.append((state.coordinates, state.slope, state.point.components, state.point.gradient))
        coordinates, slopes, components, gradients = map(np.array, zip(*found, strict=True))
        error = _root_mean_square(slopes @ normal.root - normal.scores(coordinates))
        normal = normal.refitted(coordinates, slopes, trust=density.prior.size / 4, robust=True)
    curvature = density.likelihood.at(density.prior(normal.mean[np.newaxis])[0][0]).curvature
    quadratic = Quadratic(components.mean(axis=0), gradients.mean(axis=0), curvature)
    more = density.prior(normal.place(rng.standard_normal((_NORMAL_DRAWS, density.prior.size))))[0]
    sampled = Sampled(visited, np.full(len(found), 1 / len(found)), error, {}, more)
    return Matched(normal, sampled, coordinates, slopes, quadratic)


def _with_quadratic(
    density: Density, matched: Matched, effective_draws: int, rng: np.random.Generator
) -> Sampled | None:
    """A chain on the exact prior and a quadratic likelihood, or None if that matches the slopes no better.

    With many records the likelihood is nearly quadratic, though a variance near zero is far from normal.
    """
    cheap = replace(density, quadratic=matched.quadratic)
    unmatched = matched.slopes - [cheap.at(point).slope for point in matched.coordinates]
    if not _root_mean_square(unmatched @ matched.normal.root) < _CLEARLY_BETTER * matched.sampled.error:
        return None
    chain, visited, wanted = Chain(cheap, matched.normal, rng), Visited(), max(effective_draws, 100)
    # That normal distribution is a poor guide, so the chain may need to learn its shape more than once.
    for length in (100, 300, 600):
        chain.warm_up(length)
        draws = []
        for _ in range(max(wanted, 2 * length)):
            chain.advance()
            draws.append(chain.state.coordinates)
        parameters = density.prior(np.array(draws))[0]
        components = density.likelihood.structure.components_at(parameters)
        effective = convergence(components.T[:, np.newaxis])["ess_bulk"]
        if effective >= wanted / 8 or chain.gradients > _CHEAP_GRADIENTS * wanted:
            break
    error = np.hypot(_root_mean_square(unmatched @ chain.normal.root), effective**-0.5)
    if not error < matched.sampled.error:
        return None
    count = 2 * len(matched.coordinates)
    for own in parameters[np.arange(count) * len(parameters) // count]:
        visited.add(density.likelihood.at(own))
    return Sampled(
        visited, np.full(count, 1 / count), float(error), {"effective_draws": effective}, parameters
    )


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
