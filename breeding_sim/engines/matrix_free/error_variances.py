"""Posterior variances, from exact upper bounds and a few hundred simulated errors.

The bound is the variance given only the subspace's contrasts. In a simulation, the error of that estimate is
the sum of two independent parts: what the other contrasts explain, and what is left. The log of the ratio of
their variances is measured with the same noise for every element, and is nearly a smooth function of what is
known of the element. So it is regressed on that, and the departures are shrunk by empirical Bayes.
"""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.targets import Target, summed_covariances
from breeding_sim.engines.matrix_free.deflation import Deflated
from breeding_sim.engines.matrix_free.record_space import COLUMNS
from breeding_sim.engines.matrix_free.simulations import Simulations
from breeding_sim.engines.matrix_free.targets import target_errors

_BLOCK = 4096  # elements
_FEWEST_PER_COEFFICIENT = 10
_MOST_SHRINKAGE = 2.5  # in sds of the noise, which protects the few elements that are unlike all others


def error_variances(
    targets: Mapping[str, Target], equations: Deflated, simulations: Sequence[Simulations]
) -> dict[str, Floats]:
    """Of the `subspace_targets`, at the variances of the equations."""
    space, variances = equations.space, equations.variances
    left, explained = ({name: np.zeros(target.size) for name, target in targets.items()} for _ in range(2))
    for batch in simulations:
        by_subspace = equations.reached_by(batch.inside)
        by_others = [float(variances[k]) * (batch.reached[k] - own) for k, own in enumerate(by_subspace)]
        for squares, errors in (left, batch.unexplained(variances)), (explained, (by_others, 0)):
            found = target_errors(space, *errors)
            for name in targets:
                squares[name] += np.einsum("ij,ij->i", found[name], found[name])
    count = sum(batch.noise.shape[1] for batch in simulations)
    return {
        name: known[:, 0] * remaining_shares(left[name], explained[name], count, np.log(known))
        for name, known in _features(targets, equations).items()
    }


def measured_error(
    genetic: Target, estimates: Floats, equations: Deflated, rng: np.random.Generator
) -> float:
    """Of the sds, relative to each, against the solved equations of a few individuals."""
    space, variances = equations.space, equations.variances
    chosen = rng.permutation(genetic.size)[:COLUMNS]
    units = np.zeros((genetic.size, len(chosen)), np.float32)
    units[chosen, np.arange(len(chosen))] = 1
    parts = (float(variances[k]) * (space.designs[k] @ space.terms[k].times(units)) for k in genetic.terms)
    covariances = space.without_fixed(reduce(np.add, parts))
    solutions = equations.solve(covariances, 1e-3 * estimates[chosen]).solutions
    explained = np.einsum("ij,ij->j", covariances, solutions, dtype=float)
    exact = np.maximum(genetic.prior_variance(variances)[chosen] - explained, 1e-100)
    return float(np.sqrt(np.mean((np.sqrt(exact / estimates[chosen]) - 1) ** 2)))


def remaining_shares(left: Floats, explained: Floats, simulations: int, features: Floats) -> Floats:
    """Of each element's bound, from its two sums of squares. `features` is elements × any, NaN if unknown.

    Elements that lack a feature are regressed apart.
    """
    floor = 1e-6 * (left + explained) + 1e-300
    logits = np.log((left + floor) / (explained + floor))
    noise = 2 * special.polygamma(1, simulations / 2)
    lacking = np.isnan(features).any(axis=1)
    for group in (lacking, ~lacking):
        known = features[group][:, ~np.isnan(features[group]).any(axis=0)]
        if design := _terms(known):
            logits[group] = _shrunk(logits[group], np.column_stack(design), noise)
    return special.expit(logits)


def _terms(features: Floats) -> list[Floats]:
    """Of a quadratic or linear regression, or of none, as the number of elements allows."""
    most = len(features) // _FEWEST_PER_COEFFICIENT
    if most <= features.shape[1]:
        return []
    scaled = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-3)
    linear = [np.ones(len(features)), *scaled.T]
    quadratic = [first * second for first, second in combinations_with_replacement(linear, 2)]
    return quadratic if len(quadratic) <= most else linear


def _shrunk(logits: Floats, design: Floats, noise: float) -> Floats:
    departures = logits - design @ np.linalg.lstsq(design, logits, rcond=1e-6)[0]
    most, spread = _MOST_SHRINKAGE * np.sqrt(noise), float(np.mean(departures**2))
    return logits - np.clip(departures * noise / max(spread, noise), -most, most)


def _features(targets: Mapping[str, Target], equations: Deflated) -> dict[str, Floats]:
    """Elements × what is known of them exactly.

    That is the bound, the prior variance, two measures of how much noise the subspace's estimate has, and
    what the element's own records could tell.
    """
    variances, residual = equations.variances, equations.variances[-1]
    sizes, axes = np.linalg.eigh(np.tensordot(variances[:-1], equations.covariances, axes=1))
    sizes = np.maximum(sizes, 0) + residual
    whitening = (axes / np.sqrt(sizes)).T.astype(np.float32)
    weights = ((residual / sizes) ** np.arange(3)[:, np.newaxis]).astype(np.float32)

    def whitened(block: slice, covariance: Floats) -> Floats:
        return whitening @ covariance[:, block]

    sums = {name: np.empty((len(weights), target.size)) for name, target in targets.items()}
    for start in range(0, max(target.size for target in targets.values()), _BLOCK):
        block = slice(start, start + _BLOCK)
        for name, columns in summed_covariances(targets, variances, partial(whitened, block)).items():
            sums[name][:, block] = weights @ columns**2
    features = {}
    for name, target in targets.items():
        prior, (explained, *noises) = target.prior_variance(variances), sums[name]
        known = np.maximum([prior - explained, prior, *noises], 1e-7 * prior + 1e-100)
        records = np.zeros(target.size) if name == "fixed" else equations.space.level_weights(target.terms[0])
        features[name] = np.vstack(
            [known, np.where(records > 0, 1 + records * known[0] / residual, np.nan)]
        ).T
    return features
