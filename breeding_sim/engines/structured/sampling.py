"""Draws of the parameters, by the most exact means that their cost allows.

A normal distribution is fitted to the posterior first. If it is close, its draws are weighted by the exact
density. Otherwise a Hamiltonian chain takes over, or, where gradients cost too much, an approximation does,
unless it proves too rough.
"""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.stats import qmc

from breeding_sim.arrays import Floats
from breeding_sim.engines.convergence import MOST_R_HAT
from breeding_sim.engines.sampler.chain import Chain, lengthened
from breeding_sim.engines.sampler.normal import Normal
from breeding_sim.engines.structured.density import Density
from breeding_sim.engines.structured.likelihood import Point
from breeding_sim.engines.structured.surrogate import Surrogate
from breeding_sim.engines.weights import effective_count, pareto_smoothed

_CHAIN_GRADIENTS = (300, 1000)  # that a chain needs to improve on the normal distribution: 2.5 for each draw
_LEAST_EFFICIENCY = 0.07  # of weights, below which a chain is cheaper
_LEAST_SHARE = 1 / 8  # of the effective draws, which a chain gets even when its time is up
_MOST_OVERRUN = 15  # times the time allowed, for that
_ROUGHEST = 10  # times the error of the draws asked for: an approximation with more gives way to a chain
_HEAVIEST_TAIL = 0.7  # Pareto's k of the weights (Vehtari et al. 2024)
_FREEDOM = 20  # of the Student's t that is weighted
_FEWEST_DRAWS = 50
_NORMAL_DRAWS = 1000
_CLOSE = 0.2  # an error of the normal distribution that is not worth improving on
_ROUGH = 0.5  # an error that is worth further rounds of matching
_CLEARLY_BETTER = 0.7  # as a ratio of two errors
_CHEAP_GRADIENTS = 25  # for each draw, after which a chain on a surrogate does not start again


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


def sample(
    density: Density, normal: Normal, effective_draws: int, seconds: float, rng: np.random.Generator
) -> Sampled:
    """From a `normal` distribution at the mode, in about that many nominal seconds."""
    gradients = seconds / density.seconds
    enough_for_chain = np.clip(2.5 * effective_draws, *_CHAIN_GRADIENTS)
    density.likelihood.tally.expect(int(min(gradients, 10 * effective_draws) + 20))
    if gradients < enough_for_chain:
        normal, sampled = _approximated(density, normal, effective_draws, seconds, rng)
        if (
            sampled.error <= _ROUGHEST / np.sqrt(effective_draws)
            or _MOST_OVERRUN * gradients < enough_for_chain
        ):
            return sampled
    chain = Chain(density, normal, rng)
    chain.warm_up(int(np.clip(min(5 * density.prior.size, gradients / 15), 40, 150)))
    weighted = _weighted(density, chain.normal, effective_draws, seconds, rng)
    return weighted or _from_chain(chain, effective_draws, gradients)


def _approximated(
    density: Density, normal: Normal, effective_draws: int, seconds: float, rng: np.random.Generator
) -> tuple[Normal, Sampled]:
    matched = match(density, normal, int(np.clip(seconds / density.seconds / 16, 4, 32)), rng)
    normal, sampled = matched.normal, matched.sampled
    if sampled.error < 2 / np.sqrt(density.prior.size):
        weighted = _weighted(density, normal, effective_draws, seconds / 2, rng)
        if weighted and weighted.error < sampled.error:
            return normal, weighted
    if sampled.error > _CLOSE:
        sampled = _with_surrogate(density, matched, effective_draws, rng) or sampled
    return normal, sampled


def _weighted(
    density: Density, normal: Normal, effective_draws: int, seconds: float, rng: np.random.Generator
) -> Sampled | None:
    """Importance sampling, or None if the weights are too uneven.

    Each batch is drawn around what the earlier ones found, and weighted by its own density.
    """
    likelihood = density.likelihood
    size = density.prior.size
    visited = Visited()
    left = int(min(seconds / likelihood.seconds, effective_draws / _LEAST_EFFICIENCY))
    batch, freedom = max(100, effective_draws // 2), _FREEDOM + size
    if left < max(_LEAST_SHARE * effective_draws, _FEWEST_DRAWS):
        return None
    unused = _student_scores(left, size, freedom, rng)
    coordinates = []
    logs = []
    while True:
        scores, unused = np.split(unused, [batch])
        offsets = (freedom + size) * np.log(freedom + np.sum(scores**2, axis=1))
        offsets += 2 * np.linalg.slogdet(normal.root)[1]
        places = normal.place(1.05 * scores)
        for place, parameters, penalty, offset in zip(places, *density.prior(places), offsets, strict=True):
            if point := likelihood.attempt(parameters):
                visited.add(point)
                coordinates.append(place)
                logs.append((offset - point.deviance - penalty) / 2)
        smoothed, tail = pareto_smoothed(np.array(logs))
        weights = special.softmax(smoothed)
        effective = effective_count(weights)
        # The first batches are allowed to be poor, since the later ones learn from them.
        if not effective >= _LEAST_EFFICIENCY * len(logs) * min(1, len(logs) / (2 * effective_draws + 400)):
            return None
        if not len(unused) or (effective >= effective_draws and tail <= _HEAVIEST_TAIL):
            break
        normal = normal.reweighted(np.array(coordinates), weights)
        batch = int(len(logs) * np.clip(effective_draws / effective - 1, 0.2, 1))
    if tail > _HEAVIEST_TAIL or effective < _LEAST_SHARE * effective_draws:
        return None
    components = likelihood.structure.components_at(np.array(visited.parameters))
    squares = (components - weights @ components) ** 2
    error = np.sqrt(np.nanmax(weights**2 @ squares / (weights @ squares)))
    return Sampled(visited, weights, float(error), {"effective_draws": float(effective), "pareto_k": tail})


def _student_scores(count: int, size: int, freedom: int, rng: np.random.Generator) -> Floats:
    """From Sobol's sequence, which fills few dimensions far more evenly than random draws do."""
    uniform = qmc.Sobol(size + 1, bits=52, rng=rng).random_base2(int(np.ceil(np.log2(count))))[:count]
    return special.ndtri(uniform[:, 1:]) * np.sqrt(freedom / special.chdtri(freedom, uniform[:, :1]))


def _from_chain(chain: Chain[Density], effective_draws: int, gradients: float) -> Sampled:
    """After that many `gradients`, a share of the effective draws will do."""
    structure = chain.density.likelihood.structure
    first_length = max(effective_draws // 4, _FEWEST_DRAWS)
    most_gradients = _MOST_OVERRUN * gradients
    visited, wanted = Visited(), first_length
    while True:
        count = len(visited.parameters)
        if count < _FEWEST_DRAWS or (count < wanted and chain.gradients < most_gradients):
            chain.advance()
            visited.add(chain.state.point)
            continue
        if chain.diverges(count) and 3 * chain.gradients < most_gradients:
            chain.shorten_steps()
            visited, wanted = Visited(), first_length
            continue
        found = chain.diagnostics(structure.components_at(np.array(visited.parameters)))
        needed = effective_draws * (1 if chain.gradients < gradients else _LEAST_SHARE)
        # Draws that alternate can be worth more than their number for a mean, but not for a spread.
        effective = min(np.nan_to_num(found["ess_bulk"], nan=1), count)
        if (effective >= needed and found["r_hat"] <= MOST_R_HAT) or count < wanted:
            return Sampled(visited, np.full(count, 1 / count), found["ess_bulk"] ** -0.5, found)
        wanted = lengthened(count, effective, needed, most_growth=1.5)


class Matched(NamedTuple):
    normal: Normal
    sampled: Sampled
    coordinates: Floats  # of the points of the last round
    slopes: Floats
    components: Floats
    gradients: Floats  # of the deviance in those


def match(density: Density, normal: Normal, pairs: int, rng: np.random.Generator) -> Matched:
    """Match the normal distribution's slopes to the posterior's, at opposite pairs of its own draws.

    What is left unmatched in the last round, in units of its sds, estimates its error.
    """
    errors: list[float] = []
    for count in (pairs // 2, pairs // 2, *[pairs] * 5):
        scores = _spread_out(count, density.prior.size, rng)
        visited = Visited()
        found = []
        for state in map(density.at, normal.place(np.vstack([scores, -scores]))):
            if state.point is not None:
                visited.add(state.point)
                found.append((state.coordinates, state.slope, state.point.components, state.point.gradient))
        coordinates, slopes, components, gradients = map(np.array, zip(*found, strict=True))
        errors.append(_root_mean_square(slopes @ normal.root - normal.scores(coordinates)))
        normal = normal.refitted(coordinates, slopes, trust=density.prior.size / 4, robust=True)
        # With many parameters and few points, a rough match may still be improving after four rounds.
        if len(errors) >= 4 and not _ROUGH < errors[-1] < _CLEARLY_BETTER * errors[-2]:
            break
    more = density.prior(normal.place(rng.standard_normal((_NORMAL_DRAWS, density.prior.size))))[0]
    sampled = Sampled(visited, np.full(len(found), 1 / len(found)), errors[-1], {}, more)
    return Matched(normal, sampled, coordinates, slopes, components, gradients)


def _spread_out(count: int, size: int, rng: np.random.Generator) -> Floats:
    """Normal scores, as far as possible at right angles to each other, with the whole range of lengths."""
    frames = [np.linalg.qr(rng.standard_normal((size, size)))[0] for _ in range(ceil(count / size))]
    squares = 2 * special.gammaincinv(size / 2, (rng.permutation(count) + 0.5) / count)
    return np.vstack(frames)[:count] * np.sqrt(squares * size / squares.mean())[:, np.newaxis]


def _with_surrogate(
    density: Density, matched: Matched, effective_draws: int, rng: np.random.Generator
) -> Sampled | None:
    """A chain on the exact prior and a surrogate likelihood, or None if that matches the slopes no better.

    With many records the likelihood has a simple shape, though a variance near zero is far from normal.
    """
    centre = density.likelihood.at(density.prior(matched.normal.mean[np.newaxis])[0][0])
    cheap = replace(density, surrogate=Surrogate.at(centre).matching(matched.components, matched.gradients))
    unmatched = matched.slopes - [cheap.at(point).slope for point in matched.coordinates]
    if not _root_mean_square(unmatched @ matched.normal.root) < _CLEARLY_BETTER * matched.sampled.error:
        return None
    chain = Chain(cheap, matched.normal, rng)
    visited = Visited()
    wanted = max(effective_draws, 100)
    # That normal distribution is a poor guide, so the chain may need to learn its shape more than once.
    for length in (100, 300, 600):
        chain.warm_up(length)
        parameters = density.prior(chain.run(max(wanted, 2 * length)))[0]
        components = density.likelihood.structure.components_at(parameters)
        effective = chain.diagnostics(components)["effective_draws"]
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
