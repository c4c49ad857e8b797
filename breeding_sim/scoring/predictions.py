"""Predicting held-out records from a fit, and how close the predictions come.

No fit can know the effect of a level that its training records lack, such as a new year. So the scores are
taken within such levels: each record against the others that share its unknown effects.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.corrected_means import fixed_effects_of
from breeding_sim.data.dataset import Grouping, Records
from breeding_sim.model.distributions import Distribution, NormalMixture
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.scoring.metrics import (
    COVERAGE_LEVEL,
    ROUNDING,
    is_point_estimate,
    regression_on,
    top_overlap,
)

FOLD_METRICS = (
    "correlation",
    "slope",
    "crps",
    "corrected_correlation",
    "corrected_slope",
    "coverage",
    "rmse",
    "bias",
    "top_share",
)
DRAWS = 200
FEWEST_INDIVIDUALS = 3  # two points always have a correlation of ±1
SELECTED_SHARE = 0.2

# The CRPS takes every pair of draws, which is 16 MB an array for this many records.
_BLOCK = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut(Records):
    """A fold's records."""

    effects: Floats  # a column for each fixed effect, and each random level that several individuals share
    unknown: Floats  # likewise, for those effects that the training records say nothing about
    source: Integers | None = None  # each one's place among all the records
    is_index: bool = False  # the traits are to be scored together, on the dataset's index

    def of_records(self, chosen: np.ndarray) -> Self:
        return replace(
            super().of_records(chosen),
            effects=self.effects[chosen],
            unknown=self.unknown[chosen],
            source=None if self.source is None else self.source[chosen],
        )


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each array follows the held-out records. A record that cannot be scored is NaN in the last four."""

    genetic: Floats
    merit: Floats  # what the ranking scores compare with the records
    correction: Floats  # the estimated fixed effects, and random effects other than the individual's own
    mean: Floats  # with an unseen level at the average of the others
    level: Floats  # how far from that its unseen levels are, by the other held-out records
    sd: Floats  # about mean + level; 0 for a point prediction
    crps: Floats
    quantile: Floats  # where the record lies in its predictive distribution

    def of_records(self, chosen: np.ndarray) -> Self:
        return replace(self, **{name: values[chosen] for name, values in vars(self).items()})


class _Within:
    """Contrasts each record with what weighted least squares on the others makes of some effects."""

    def __init__(self, effects: Floats, weights: Floats) -> None:
        self._weights, roots = weights, np.sqrt(weights)[:, np.newaxis]
        columns = roots * effects
        columns /= np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        self._basis = orth(columns, rcond=1e-9) / roots  # orthonormal under the weights
        left = 1 - weights * np.sum(self._basis**2, axis=1)
        # The only record of a level is all that shows its effect, and so is compared with nothing.
        self.scored = left > 1e-8
        self.freedom = len(weights) - self._basis.shape[1]
        self._left = np.where(self.scored, left, np.nan)

    def residuals(self, values: Floats) -> Floats:
        """Along the last axis, what the effects leave."""
        return values - (values * self._weights) @ self._basis @ self._basis.T

    def contrasts(self, values: Floats) -> Floats:
        return self.residuals(values) / self._left

    def residual_variance(self) -> Floats:
        """Of the contrasts, for a residual variance of one."""
        return 1 / (self._weights * self._left)

    def effect_variance(self, levels: Integers, sds: Floats) -> Floats:
        """Of the contrasts, if the records' levels have independent effects with these sds."""
        basis, design = self._basis, sparse.csr_array((sds, (np.arange(len(levels)), levels)))
        totals = design.T @ (self._weights[:, np.newaxis] * basis)
        change = np.sum(basis * (basis @ (totals.T @ totals) - 2 * (design @ totals)), axis=1)
        return np.maximum(sds**2 + change, 0) / self._left**2


def predict_records(fit: Fit, training: Records, held_out: HeldOut, rng: np.random.Generator) -> Predictions:
    """Score the held-out records against their predictive distributions.

    Each is a mixture of one normal per joint draw. A fit without draws has one normal, or makes point
    predictions if its genetic values are point estimates.
    """
    within = _Within(held_out.unknown, held_out.weights)
    if fit.forecast:
        forecast = fit.forecast(held_out, DRAWS, rng)
        departures = within.contrasts(forecast.draws - forecast.draws.mean(axis=0))
        variances: Floats = forecast.noise * held_out.weights * within.residual_variance()
        genetic, correction, mean = forecast.genetic, forecast.correction, forecast.mean
    else:
        genetic, correction, mean, departures, variances = _from_values(fit, training, held_out, within, rng)
    errors = within.contrasts(held_out.response - mean)
    if not all(np.isfinite(part[:, within.scored]).all() for part in (departures, variances)):
        raise ValueError("its draws are not finite")
    weights, scores = np.full(len(variances), 1 / len(variances)), np.full((3, len(held_out)), np.nan)
    scored = np.flatnonzero(within.scored)
    for start in range(0, len(scored), _BLOCK):
        block = scored[start : start + _BLOCK]
        mixture = NormalMixture(departures[:, block], np.sqrt(variances[:, block]), weights)
        scores[:, block] = mixture.sd, mixture.crps(errors[block]), mixture.cdf(errors[block])
    # In another environment or trait, what markers miss of a tested individual is worth predicting too.
    merit = mean - correction if held_out.environment or held_out.trait else genetic
    return Predictions(genetic, merit, correction, mean, held_out.response - mean - errors, *scores)


def _from_values(
    fit: Fit, training: Records, held_out: HeldOut, within: _Within, rng: np.random.Generator
) -> tuple[Floats, ...]:
    """The genetic values, corrections and means; then departures and variances, as draws × records."""
    if held_out.trait:
        raise ValueError("it has one value for each individual, and there are several traits")
    genetic = fit.values["genetic"].mean[held_out.individual]
    effects, left = _other_effects(fit, training)
    random = {
        name: effects[name][levels] * seen
        for name, levels, seen in _random_levels(training, held_out)
        if name in effects
    }
    own = random.pop("individual", 0)
    correction = held_out.fixed @ effects["fixed"] + sum(random.values())
    no_spread: Floats = np.zeros((1, len(held_out)))
    departures = variances = no_spread
    if fit.draw is not None:
        departures, variances = _spread_of_draws(fit.draw(DRAWS, rng), training, held_out, within)
    elif not is_point_estimate(fit.values["genetic"]):
        variances = _variances_without_draws(fit.values["genetic"], effects, left, training, held_out, within)
    return genetic, correction, genetic + own + correction, departures, variances


def score_predictions(predictions: Predictions, held_out: HeldOut) -> dict[str, float]:
    """Those of `FOLD_METRICS` that are defined for this fold. docs/cross-validation.md defines them."""
    scored, scores = np.isfinite(predictions.crps), {}
    if scored.any():
        errors = (predictions.mean + predictions.level - held_out.response)[scored]
        scores = {"crps": predictions.crps[scored].mean(), "rmse": np.sqrt(np.mean(errors**2))}
        if (known := ~held_out.unknown.any(axis=1)).any():
            scores["bias"] = np.mean((predictions.mean - held_out.response)[known])
        if predictions.sd[scored].any():
            scores["coverage"] = np.mean(np.abs(predictions.quantile[scored] - 0.5) <= COVERAGE_LEVEL / 2)
    if held_out.environment:
        each = score_environments(predictions, held_out).values()
        for metric in dict.fromkeys(metric for own in each for metric in own):
            scores[metric] = np.mean([own[metric] for own in each if metric in own])
    else:
        scores |= _ranking_scores(predictions.merit, predictions.correction, held_out)
    return {metric: float(value) for metric, value in scores.items()}


def score_environments(predictions: Predictions, held_out: HeldOut) -> dict[str, dict[str, float]]:
    """The correlations, slopes and top share within each environment that has held-out records."""
    scores = {}
    for code, name in enumerate(held_out.environment.levels if held_out.environment else ()):
        assert held_out.environment is not None
        if (inside := held_out.environment.codes == code).any():
            own = predictions.of_records(inside)
            scores[name] = _ranking_scores(own.merit, own.correction, held_out.of_records(inside))
    return scores


def whole_plots(records: Records, index: Sequence[float]) -> tuple[Integers, np.ndarray]:
    """Each record's plot, numbered from 0, and whether each plot has every trait that the index weighs."""
    assert records.trait is not None and records.plot is not None
    plots = np.unique(records.plot, return_inverse=True)[1]
    return plots, np.bincount(plots, np.take(index, records.trait.codes) != 0) == np.count_nonzero(index)


def on_index(fit: Fit, held_out: HeldOut, index: Sequence[float]) -> tuple[Predictions, HeldOut]:
    """The plots that have every weighted trait, as one record each. Only their ranking is predicted."""
    assert held_out.trait is not None
    if fit.forecast is None:
        raise ValueError("it has one value for each individual, and there are several traits")
    weights = np.take(index, held_out.trait.codes)
    plots, whole = whole_plots(held_out, index)
    forecast = fit.forecast(held_out, 0, np.random.default_rng(0))
    response, genetic, correction, mean = (
        np.bincount(plots, weights * values)[whole]
        for values in (held_out.response, forecast.genetic, forecast.correction, forecast.mean)
    )
    weighted = np.flatnonzero(weights)
    firsts = weighted[np.unique(plots[weighted], return_index=True)[1]]
    summed = replace(held_out.of_records(firsts[whole[plots[firsts]]]), response=response)
    unknown = np.full((4, len(response)), np.nan)
    return Predictions(genetic, mean - correction, correction, mean, *unknown), summed


def _ranking_scores(merit: Floats, correction: Floats, held_out: HeldOut) -> dict[str, float]:
    if len(held_out) < FEWEST_INDIVIDUALS:
        return {}
    rounding, scores = ROUNDING * np.ptp(held_out.response), dict[str, float]()
    raw = _individual_means(merit, held_out.response, held_out, held_out.unknown, 1.0)
    # A fit that puts too much of a level's mean into the genetic values leaves as much in the corrected
    # records. A correlation across levels would reward that, so this one is within known levels too.
    records = held_out.response - correction
    corrected = _individual_means(merit, records, held_out, held_out.effects, held_out.weights)
    for prefix, (genetic, observed) in {"": raw, "corrected_": corrected}.items():
        if len(genetic) >= FEWEST_INDIVIDUALS and np.ptp(observed) > rounding:
            genetic = genetic * (np.ptp(genetic) > rounding)
            scores |= {
                prefix + name: float(value) for name, value in regression_on(genetic, observed).items()
            }
            if prefix:
                top = round(SELECTED_SHARE * len(genetic))
                scores["top_share"] = top_overlap(genetic, observed, top) / top
    return scores


def _individual_means(
    genetic: Floats, observed: Floats, held_out: Records, effects: Floats, weights: Floats | float
) -> tuple[Floats, Floats]:
    """Each individual's means of what these effects, and an intercept, leave of the two."""
    within = _Within(np.column_stack([np.ones(len(held_out)), effects]), held_out.weights)
    kept = within.scored & (within.freedom >= FEWEST_INDIVIDUALS - 1)
    codes = np.unique(held_out.individual[kept], return_inverse=True)[1]
    weights = (weights * kept)[kept]
    first, second = (
        np.bincount(codes, weights * within.residuals(values)[kept]) / np.bincount(codes, weights)
        for values in (genetic, observed)
    )
    return first, second


def _random_levels(training: Records, held_out: Records) -> Iterator[tuple[str, Integers, np.ndarray]]:
    """Each independent random effect's name, the held-out records' levels, and whether training has them."""
    yield "individual", held_out.individual, np.isin(held_out.individual, training.individual)
    for name, grouping in held_out.groupings.items():
        yield name, grouping.codes, np.isin(grouping.codes, training.groupings[name].codes)


def _other_effects(fit: Fit, training: Records) -> tuple[dict[str, Floats], Floats]:
    """The estimates of `fixed` and of each random effect, and what the fit leaves of the training records.

    An estimator need give only genetic values. What they leave of the records then tells the rest.
    """
    left = training.response - fit.values["genetic"].mean[training.individual]
    effects = {name: values.mean for name, values in fit.values.items()}
    for name, levels, _ in _random_levels(training, training):
        if name in effects:
            left = left - effects[name][levels]
    if "fixed" not in effects:
        effects["fixed"] = fixed_effects_of(left, training)
    left = left - training.fixed @ effects["fixed"]
    for name, grouping in training.groupings.items():
        if name not in effects:
            effects[name] = _shrunk_means(left, training.weights, grouping)
            left = left - effects[name][grouping.codes]
    return effects, left


def _shrunk_means(values: Floats, weights: Floats, grouping: Grouping) -> Floats:
    """The BLUP of each level, at the variances of a one-way analysis of variance."""
    sizes, totals = (
        np.bincount(grouping.codes, one, len(grouping.levels)) for one in (weights, weights * values)
    )
    means, seen = totals / np.where(sizes > 0, sizes, 1), int(np.count_nonzero(sizes))
    within = weights @ (values - means[grouping.codes]) ** 2 / max(len(values) - seen, 1)
    between = (sizes @ means**2 - seen * within) / sizes.sum()
    return totals / (sizes + within / between) if between > 0 and within > 0 else np.zeros(len(sizes))


def _variances_without_draws(
    genetic: Distribution,
    effects: Mapping[str, Floats],
    left: Floats,
    training: Records,
    held_out: Records,
    within: _Within,
) -> Floats:
    """As if the genetic values and unseen levels were all that is uncertain."""
    # The expected squared residual, which unlike the squares of what is left is not shrunk by the fitting.
    residual = np.mean(training.weights * (left**2 + genetic.sd[training.individual] ** 2))
    variances = residual * within.residual_variance()
    variances += within.effect_variance(held_out.individual, genetic.sd[held_out.individual])
    for name, levels, seen in _random_levels(training, held_out):
        if name in effects:
            variances += within.effect_variance(levels, effects[name].std() * ~seen)
    return variances[np.newaxis]


def _spread_of_draws(
    draws: Draws, training: Records, held_out: Records, within: _Within
) -> tuple[Floats, Floats]:
    """Departures and variances, as draws × records. Centring gives the mixture the fit's exact mean."""
    # The residual variance already holds the genetic part that the markers miss.
    means = draws.model_values("genetic")[:, held_out.individual]
    if "fixed" in draws.values:
        means = means + draws.values["fixed"] @ held_out.fixed.T
    variances = np.outer(draws.variances["residual"], within.residual_variance())
    for name, levels, seen in _random_levels(training, held_out):
        if name in draws.values:
            # An unseen level is independent of all else, so its variance can stand in for its draws.
            means = means + draws.values[name][:, levels] * seen
            unseen = within.effect_variance(levels, 1.0 - seen)
            variances = variances + np.outer(draws.variances[name], unseen)
    return within.contrasts(means - means.mean(axis=0)), variances
