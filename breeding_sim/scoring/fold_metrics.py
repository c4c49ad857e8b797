"""How close the predictions of a fold come to its held-out records."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Records
from breeding_sim.scoring.direction import merit_of
from breeding_sim.scoring.metrics import COVERAGE_LEVEL, ROUNDING, regression_on, top_overlap
from breeding_sim.scoring.predictions import HeldOut, Predictions
from breeding_sim.scoring.within_levels import Within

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
FEWEST_INDIVIDUALS = 3  # two points always have a correlation of ±1
SELECTED_SHARE = 0.2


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
    scores, environment = {}, held_out.environment
    if environment is None:
        return {}
    for code, name in enumerate(environment.levels):
        if (inside := environment.codes == code).any():
            own = predictions.of_records(inside)
            scores[name] = _ranking_scores(own.merit, own.correction, held_out.of_records(inside))
    return scores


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
            genetic = genetic * (np.ptp(genetic) > rounding)  # differences of rounding rank nobody
            scores |= {
                prefix + name: float(value) for name, value in regression_on(genetic, observed).items()
            }
            if prefix == "corrected_":
                top = round(SELECTED_SHARE * len(genetic))
                predicted, found = (merit_of(one, held_out.lower_is_better) for one in (genetic, observed))
                scores["top_share"] = top_overlap(predicted, found, top) / top
    return scores


def _individual_means(
    genetic: Floats, observed: Floats, held_out: Records, effects: Floats, weights: Floats | float
) -> tuple[Floats, Floats]:
    """Each individual's means of what these effects, and an intercept, leave of the two."""
    within = Within(np.column_stack([np.ones(len(held_out)), effects]), held_out.weights)
    kept = within.scored & (within.freedom >= FEWEST_INDIVIDUALS - 1)
    codes = np.unique(held_out.individual[kept], return_inverse=True)[1]
    weights = np.broadcast_to(weights, len(held_out))[kept]
    first, second = (
        np.bincount(codes, weights * within.residuals(values)[kept]) / np.bincount(codes, weights)
        for values in (genetic, observed)
    )
    return first, second
