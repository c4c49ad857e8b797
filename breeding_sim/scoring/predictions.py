"""Predicting held-out records from a fit, and how close the predictions come."""

from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Records
from breeding_sim.model.distributions import Distribution, NormalMixture
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.least_squares import fixed_effects_of
from breeding_sim.scoring.metrics import COVERAGE_LEVEL

FOLD_SEPARATOR = ", fold "  # in the name of a study's dataset, between its trial and its fold
DRAWS = 200
FEWEST_INDIVIDUALS = 3  # two points always have a correlation of ±1

# The CRPS takes every pair of draws, which is 16 MB an array for this many records.
_BLOCK = 100
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each array follows the held-out records."""

    genetic: Floats
    correction: Floats  # the estimated fixed effects, and random effects other than the individual's own
    mean: Floats
    sd: Floats  # 0 for a point prediction
    crps: Floats
    quantile: Floats  # where the record lies in its predictive distribution


def predict_records(fit: Fit, training: Records, held_out: Records, rng: np.random.Generator) -> Predictions:
    """Score the held-out records against their predictive distributions.

    Each is a mixture of one normal per joint draw. A fit without draws has one normal, or makes point
    predictions if its genetic values have no spread.
    """
    genetic = fit.values["genetic"].mean[held_out.individual]
    effects = {
        name: fit.values[name].mean[levels] * seen
        for name, (levels, seen) in _random_levels(training, held_out).items()
        if name in fit.values
    }
    own = effects.pop("individual", 0)
    fixed = _fixed_effects(fit, training)
    correction = held_out.fixed @ fixed + sum(effects.values())
    mean = genetic + own + correction
    no_spread: Floats = np.zeros((1, len(held_out)))
    departures = sds = no_spread
    if fit.draw is not None:
        departures, sds = _departures_and_sds(fit.draw(DRAWS, rng), training, held_out)
    elif fit.values["genetic"].sd.any():
        sds = _sds_without_draws(fit.values["genetic"], fixed, training, held_out)[np.newaxis]
    weights = np.full(len(sds), 1 / len(sds))
    scored = []
    for start in range(0, len(held_out), _BLOCK):
        block = slice(start, start + _BLOCK)
        mixture = NormalMixture(mean[block] + departures[:, block], sds[:, block], weights)
        observed = held_out.response[block]
        scored.append([mixture.sd, mixture.crps(observed), mixture.cdf(observed)])
    return Predictions(genetic, correction, mean, *np.hstack(scored))


def score_predictions(predictions: Predictions, held_out: Records) -> dict[str, float]:
    """The metrics that are defined for this fold. docs/cross-validation.md defines them."""
    individual, weights = held_out.individual, held_out.weights
    genetic = _individual_means(predictions.genetic, individual)
    raw = _individual_means(held_out.response, individual)
    corrected = _individual_means(held_out.response - predictions.correction, individual, weights)
    scores = {"crps": predictions.crps.mean()}
    if predictions.sd.any():
        scores["coverage"] = np.mean(np.abs(predictions.quantile - 0.5) <= COVERAGE_LEVEL / 2)
    for prefix, observed in (("", raw), ("corrected_", corrected)):
        if len(genetic) < FEWEST_INDIVIDUALS or not np.ptp(observed):
            continue
        if np.ptp(genetic) > _ROUNDING * np.ptp(observed):
            covariance = np.cov(genetic, observed)
            scores[f"{prefix}correlation"] = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
            scores[f"{prefix}slope"] = covariance[0, 1] / covariance[0, 0]
        else:
            # Equal predictions rank nobody. Leaving such folds out would flatter the method.
            scores[f"{prefix}correlation"] = 0
    return {metric: float(value) for metric, value in scores.items()}


def _random_levels(training: Records, held_out: Records) -> dict[str, tuple[Integers, np.ndarray]]:
    """For each independent random effect, the held-out records' levels, and whether training has them."""
    codes = {"individual": (held_out.individual, training.individual)}
    for name, grouping in held_out.groupings.items():
        codes[name] = grouping.codes, training.groupings[name].codes
    return {name: (levels, np.isin(levels, trained)) for name, (levels, trained) in codes.items()}


def _fixed_effects(fit: Fit, training: Records) -> Floats:
    if "fixed" in fit.values:
        return fit.values["fixed"].mean
    # An estimator need give only genetic values. What they leave of the records then tells the rest.
    return fixed_effects_of(training.response - fit.values["genetic"].mean[training.individual], training)


def _sds_without_draws(genetic: Distribution, fixed: Floats, training: Records, held_out: Records) -> Floats:
    """As if the genetic values were all that is uncertain, and everything else were residual."""
    left = training.response - training.fixed @ fixed - genetic.mean[training.individual]
    # The expected squared residual, which unlike the squares of what is left is not shrunk by the fitting.
    residual_variance = np.mean(training.weights * (left**2 + genetic.sd[training.individual] ** 2))
    return np.sqrt(genetic.sd[held_out.individual] ** 2 + residual_variance / held_out.weights)


def _departures_and_sds(draws: Draws, training: Records, held_out: Records) -> tuple[Floats, Floats]:
    """Draws × records. Departures are centred, so that the mixture has the fit's exact mean."""
    means = draws.values["genetic"][:, held_out.individual]
    if "fixed" in draws.values:
        means = means + draws.values["fixed"] @ held_out.fixed.T
    variances = np.outer(draws.variances["residual"], 1 / held_out.weights)
    for name, (levels, seen) in _random_levels(training, held_out).items():
        if name in draws.values:
            # An unseen level is independent of all else, so its variance can stand in for its draws.
            means = means + draws.values[name][:, levels] * seen
            variances = variances + np.outer(draws.variances[name], ~seen)
    return means - means.mean(axis=0), np.sqrt(variances)


def _individual_means(values: Floats, individual: Integers, weights: Floats | None = None) -> Floats:
    codes = np.unique(individual, return_inverse=True)[1]
    weights = np.ones(len(values)) if weights is None else weights
    return np.bincount(codes, weights * values) / np.bincount(codes, weights)
