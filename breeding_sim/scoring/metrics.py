"""How close one fit is to the truth."""

import math
from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS, Truth
from breeding_sim.errors import InputError
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status

COVERAGE_LEVEL = 0.95
SELECTED_ON = ("genetic", "additive")  # varieties, and parents

# The families of metrics that are better higher, or lower, and so can rank methods.
LOWER_IS_BETTER = ("rmse", "crps")
RANKING_FAMILIES = ("top", "top_share", "correlation", "corrected_correlation", *LOWER_IS_BETTER)

# Values this close, relative to their size, differ only by rounding.
ROUNDING = 1e-10
# Of estimates, against their targets'. A variance of nearly zero gives a slope in the millions.
_LEAST_SPREAD = 0.01


def score_fit(fit: Fit, truth: Truth, *, top: int) -> dict[str, float]:
    """Every metric that is defined for `fit` against `truth`, and the fit's own diagnostics.

    `top` is the number of lines selected. docs/scores.md defines the metrics.
    """
    scores = {**fit.diagnostics, "stable": float(fit.status == Status.OK)}
    if fit.status != Status.FAILED:
        if truth.candidates is None:
            scores |= _value_scores(fit, truth, top) | _variance_ratios(fit, truth)
        else:
            scores |= _candidates_scores(fit, truth, top)
    return {metric: float(value) for metric, value in scores.items() if np.isfinite(value)}


def family_of(metric: str) -> str:
    """`crps` for `crps_additive`, and for `crps` itself."""
    family, _, effect = metric.rpartition("_")
    return family if effect in EFFECTS else metric


def top_overlap(estimates: Floats, truth: Floats, top: int) -> float:
    """How many of the `top` best estimates are among the `top` truly best; ties are broken evenly."""
    if not 1 <= top <= len(truth):
        raise InputError(f"Cannot select the top {top} of {len(truth)} lines.")
    return float(_chance_of_selection(estimates, top) @ _chance_of_selection(truth, top))


def regression_on(estimates: Floats, targets: Floats) -> dict[str, float]:
    """The `correlation` with targets that vary, and their `slope` on the estimates."""
    if np.ptp(estimates) <= ROUNDING * np.abs(estimates).max():
        # Equal estimates rank nobody. Leaving such fits out would flatter the method.
        return {"correlation": 0.0}
    (first, first_size), (second, second_size) = _standardised(estimates), _standardised(targets)
    correlation = float(first @ second)
    if first_size < _LEAST_SPREAD * second_size:
        return {"correlation": correlation}
    return {"correlation": correlation, "slope": correlation * second_size / first_size}


def _chance_of_selection(values: Floats, top: int) -> Floats:
    above_cut = values - np.sort(values)[-top]
    # Clones get the same estimate only up to rounding, whose sign can follow the row order.
    tied = np.abs(above_cut) <= ROUNDING * np.abs(values).max()
    certain = (above_cut > 0) & ~tied
    return certain + tied * (top - certain.sum()) / tied.sum()


def _candidates_scores(fit: Fit, truth: Truth, top: int) -> dict[str, float]:
    """Of their values alone. Among no more than `top`, there is no selection to score."""
    candidates = truth.candidates
    assert candidates is not None

    def theirs(values: Distribution) -> Distribution:
        if isinstance(values, Sample):
            return Sample(values.points[:, candidates], values.weights)
        return NormalMixture(values.means[:, candidates], values.sds[:, candidates], values.weights)

    estimated = {effect: theirs(fit.values[effect]) for effect in truth.values if effect in fit.values}
    true = replace(truth, values={effect: values[candidates] for effect, values in truth.values.items()})
    scores = _value_scores(Fit(fit.status, estimated), true, min(top, len(candidates)))
    if top < len(candidates):
        return scores
    return {name: value for name, value in scores.items() if family_of(name) != "top"}


def _value_scores(fit: Fit, truth: Truth, top: int) -> dict[str, float]:
    scores = {}
    for effect in SELECTED_ON:
        # A method without additive values would choose its parents on its genetic ones.
        ranking = fit.values.get(effect, fit.values.get("genetic"))
        if ranking and effect in truth.values and np.isfinite(ranking.mean).all():
            scores[f"top_{effect}"] = top_overlap(ranking.mean, truth.values[effect], top)
    for effect in EFFECTS:
        if effect not in fit.values or effect not in truth.values:
            continue
        estimate, true = fit.values[effect], truth.values[effect]
        if not np.isfinite(estimate.mean).all():
            continue
        if _truly_varies(truth, effect):
            scores |= {f"{name}_{effect}": one for name, one in regression_on(estimate.mean, true).items()}
        errors = estimate.mean - true
        rmse, bias = math.sqrt(errors @ errors / len(errors)), float(errors.mean())
        scores[f"rmse_{effect}"] = rmse
        # Both sides are often centred, and rounding is then all that is left.
        scores[f"bias_{effect}"] = bias if abs(bias) > ROUNDING * rmse else 0.0
        scores[f"crps_{effect}"] = estimate.crps(true).mean()
        if not is_point_estimate(estimate):
            scores[f"coverage_{effect}"] = np.mean(np.abs(estimate.cdf(true) - 0.5) <= COVERAGE_LEVEL / 2)
    return scores


def _standardised(values: Floats) -> tuple[Floats, float]:
    """Centred and of length one, and the length that they had."""
    spread = np.ptp(values)
    deviations = (values - values.mean()) / spread
    length = np.linalg.norm(deviations)
    return deviations / length, float(length * spread)


def _variance_ratios(fit: Fit, truth: Truth) -> dict[str, float]:
    ratios = {}
    for effect in EFFECTS:
        if effect not in fit.variances or effect not in truth.values or not _truly_varies(truth, effect):
            continue
        true_variance = truth.values[effect].var(ddof=1)
        ratios[f"variance_ratio_{effect}"] = float(fit.variances[effect].mean / true_variance)
        values = fit.unwidened_values.get(effect)
        if values and not is_point_estimate(values):
            ratios[f"sample_variance_ratio_{effect}"] = _sample_variance(values) / true_variance
    if "residual" in fit.variances and truth.residual_variance > 0:
        ratios["variance_ratio_residual"] = float(fit.variances["residual"].mean / truth.residual_variance)
    return ratios


def _sample_variance(values: Distribution) -> float:
    """The expected sample variance of values that sum to zero, as they do with centred relationships."""
    return float(values.mean.var(ddof=1) + np.sum(values.sd**2) / (len(values.mean) - 1))


def _truly_varies(truth: Truth, effect: str) -> bool:
    # A trait without epistasis has true values that are the rounding left by g − a − d.
    largest = max(np.abs(values).max() for values in truth.values.values())
    return bool(np.ptp(truth.values[effect]) > ROUNDING * largest)


def is_point_estimate(estimate: Distribution) -> bool:
    return isinstance(estimate, Sample) and len(estimate.weights) == 1
