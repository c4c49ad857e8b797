"""The loops over markers and levels.

`codes` are markers × individuals, in one byte each, with rows padded to whole vector registers.
"""

import math
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.compiled import fused_kernel

CODE_UNIT = 127  # code = (dosage − 1) × this: whole calls are exact, and others within 0.004
CLASS_VARIANCES = (0.0, 1e-4, 1e-3, 1e-2)  # times the squared scale
ROW_MULTIPLE = 32


class Sweep(NamedTuple):
    counts: Floats  # these two by class
    sums_of_squares: Floats
    scores: Floats  # each marker's product with what all other markers left unexplained at its turn
    inclusion: Floats  # its probability of an effect at that moment
    change: Floats  # in the genetic values


@fused_kernel
def _padded(values: Floats, codes: np.ndarray) -> Floats:
    padded = np.zeros(codes.shape[1], dtype=np.float32)
    padded[: len(values)] = values
    return padded


@fused_kernel
def marker_sums(codes: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted sums of each marker's dosages, and of their squares.

    Dosages count from the first individual's, so both are exactly zero at a marker that does not vary.
    """
    sums, squares = np.empty(len(codes)), np.empty(len(codes))
    for marker in range(len(codes)):
        row, first, second = codes[marker], 0.0, 0.0
        for i in range(len(weights)):
            code = np.float64(row[i]) - np.float64(row[0])
            first += weights[i] * code
            second += weights[i] * code * code
        sums[marker], squares[marker] = first / CODE_UNIT, second / CODE_UNIT**2
    return sums, squares


@fused_kernel
def genetic_values(codes: np.ndarray, effects: Floats, individuals: int) -> Floats:
    values, active = np.zeros(codes.shape[1], dtype=np.float32), np.flatnonzero(effects)
    steps = (effects[active] / CODE_UNIT).astype(np.float32)
    if len(active) % 2:
        values += steps[-1] * codes[active[-1]].astype(np.float32)
    for pair in range(0, len(active) - 1, 2):  # two at a time halves the writes
        first, second, one, other = codes[active[pair]], codes[active[pair + 1]], steps[pair], steps[pair + 1]
        for i in range(len(values)):
            values[i] += one * np.float32(first[i]) + other * np.float32(second[i])
    return values[:individuals].astype(np.float64)


@fused_kernel
def sweep(
    codes: np.ndarray,
    means: Floats,
    squares: Floats,
    weights: Floats,
    residuals: Floats,
    effects: Floats,
    shares: Floats,
    scale: float,
    backwards: bool,
    normals: Floats,
    uniforms: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Draw each marker's class and effect in turn, with the intercept integrated out.

    `weights` are the precisions of `residuals`. `effects` are updated. Returns the fields of `Sweep`.
    """
    precision, before = _padded(weights, codes), _padded(weights * residuals, codes)
    weighted, equal_weights = before.copy(), weights.min() == weights.max()
    counts, sums_of_squares = np.zeros(4), np.zeros(4)
    scores, inclusion = np.empty(len(codes)), np.empty(len(codes))
    # By class: an effect's conditional variance, and the class's odds at a score of zero.
    variances, odds = np.zeros((4, len(codes))), np.empty((4, len(codes)))
    for size in range(4):
        prior, share = CLASS_VARIANCES[size] * scale**2, shares[size]
        for marker in range(len(codes)):
            shrinkage = 1 / (1 + prior * squares[marker])
            variances[size, marker], odds[size, marker] = prior * shrinkage, share * math.sqrt(shrinkage)
    total, weighted_sum = weights.sum(), weighted.astype(np.float64).sum()
    pending = np.float32(0)  # the previous marker's change, applied in the same pass as this one's product
    last = 0
    for turn in range(len(codes)):
        marker = len(codes) - 1 - turn if backwards else turn
        row, previous, product = codes[marker], codes[last], np.float32(0)
        if pending == 0:
            for i in range(len(row)):
                product += np.float32(row[i]) * weighted[i]
        elif equal_weights:
            step = pending * precision[0]
            for i in range(len(row)):
                value = weighted[i] - step * np.float32(previous[i])
                weighted[i] = value
                product += np.float32(row[i]) * value
        else:
            for i in range(len(row)):
                value = weighted[i] - pending * precision[i] * np.float32(previous[i])
                weighted[i] = value
                product += np.float32(row[i]) * value
        old = effects[marker]
        score = product / CODE_UNIT - means[marker] * weighted_sum + squares[marker] * old

        # Cumulative odds, scaled so that the widest class cannot overflow.
        gain, widest = score**2 / 2, variances[3, marker]
        none = odds[0, marker] * math.exp(-widest * gain)
        small = none + odds[1, marker] * math.exp((variances[1, marker] - widest) * gain)
        medium = small + odds[2, marker] * math.exp((variances[2, marker] - widest) * gain)
        every = medium + odds[3, marker]
        scores[marker], inclusion[marker] = score, 1 - none / every
        point = uniforms[marker] * every
        size = (point >= none) + (point >= small) + (point >= medium)
        new = variances[size, marker] * score + math.sqrt(variances[size, marker]) * normals[marker]
        counts[size] += 1
        sums_of_squares[size] += new**2
        effects[marker], last = new, marker
        pending = np.float32((new - old) / CODE_UNIT)
        weighted_sum -= (new - old) * means[marker] * total
    for i in range(len(weighted)):
        weighted[i] -= pending * precision[i] * np.float32(codes[last, i])
    return counts, sums_of_squares, scores, inclusion, (before - weighted)[: len(weights)] / weights


@fused_kernel
def draw_level_variance(
    variance: float, scores: Floats, precision: Floats, normals: Floats, uniforms: Floats
) -> float:
    """Three Metropolis steps for an independent term's variance, with its effects integrated out.

    `scores` are each level's precision × mean. The prior on the standard deviation is exponential, mean 1.
    """
    density = _level_variance_density(variance, scores, precision)
    for step, width in enumerate((3.0, 4 / math.sqrt(len(scores)), 12 / math.sqrt(len(scores)))):
        proposal = variance * math.exp(width * normals[step])
        proposed = _level_variance_density(proposal, scores, precision)
        if proposed - density > math.log1p(-uniforms[step]):
            variance, density = proposal, proposed
    return variance


@fused_kernel
def _level_variance_density(variance: float, scores: Floats, precision: Floats) -> float:
    """Of the variance's logarithm, as a logarithm."""
    density = math.log(variance) / 2 - math.sqrt(variance)
    for level in range(len(scores)):
        spread = 1 + variance * precision[level]
        density += (variance * scores[level] ** 2 / spread - math.log(spread)) / 2
    return density
