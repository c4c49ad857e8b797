"""Predicting held-out records from a fit.

No fit can know the effect of a level that its training records lack, such as a new year. So the scores are
taken within such levels: each record against the others that share its unknown effects.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.corrected_means import fixed_effects_of
from breeding_sim.data.dataset import Grouping, Records
from breeding_sim.model.distributions import Distribution, NormalMixture
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.scoring.metrics import is_point_estimate
from breeding_sim.scoring.within_levels import Within

DRAWS = 200

# The CRPS takes every pair of draws, which is 16 MB an array for this many records.
_BLOCK = 100
_ONE_TRAIT_ONLY = "it has one value for each individual, and there are several traits"


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut(Records):
    """A fold's records."""

    effects: Floats  # a column for each fixed effect, and each random level that several individuals share
    unknown: Floats  # likewise, for those effects that the training records say nothing about
    source: Integers | None = None  # each one's place among all the records
    is_index: bool = False  # the traits are to be scored together, on the dataset's index
    lower_is_better: bool = False  # of this trait or index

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


def predict_records(fit: Fit, training: Records, held_out: HeldOut, rng: np.random.Generator) -> Predictions:
    """Score the held-out records against their predictive distributions.

    Each is a mixture of one normal per joint draw. A fit without draws has one normal, or makes point
    predictions if its genetic values are point estimates.
    """
    within = Within(held_out.unknown, held_out.weights)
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
    fit: Fit, training: Records, held_out: HeldOut, within: Within, rng: np.random.Generator
) -> tuple[Floats, ...]:
    """The genetic values, corrections and means; then departures and variances, as draws × records."""
    if held_out.trait:
        raise ValueError(_ONE_TRAIT_ONLY)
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


def whole_plots(records: Records, index: Sequence[float]) -> tuple[Integers, np.ndarray]:
    """Each record's plot, numbered from 0, and whether each plot has every trait that the index weighs."""
    assert records.trait is not None and records.plot is not None
    plots = np.unique(records.plot, return_inverse=True)[1]
    return plots, np.bincount(plots, np.take(index, records.trait.codes) != 0) == np.count_nonzero(index)


def on_index(fit: Fit, held_out: HeldOut, index: Sequence[float]) -> tuple[Predictions, HeldOut]:
    """The plots that have every weighted trait, as one record each. Only their ranking is predicted."""
    assert held_out.trait is not None
    if fit.forecast is None:
        raise ValueError(_ONE_TRAIT_ONLY)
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
    within: Within,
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
    draws: Draws, training: Records, held_out: Records, within: Within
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
