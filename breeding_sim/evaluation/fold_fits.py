"""One estimator on one fold. `cv` and studies both come through here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from breeding_sim.data.dataset import GENETIC_TERMS, Dataset, Records
from breeding_sim.model.distributions import Distribution
from breeding_sim.model.fit import Fit, Status
from breeding_sim.scoring.fold_metrics import score_environments, score_predictions
from breeding_sim.scoring.predictions import HeldOut, Predictions, on_index, predict_records


@dataclass(frozen=True, eq=False)
class FoldFit:
    status: Status
    message: str
    metrics: dict[str, float]  # only those that are defined
    predictions: Predictions | None = None  # None if the fit failed, and for an index
    by_environment: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


def judge_fold(fit: Fit, seconds: float, training: Dataset, held_out: HeldOut) -> FoldFit:
    """Whatever goes wrong with the method is a status."""
    cost = {"cpu_seconds": seconds}
    if fit.status == Status.FAILED:
        return FoldFit(fit.status, fit.message, cost)
    # The fold alone decides the draws, so equal fits get equal scores under any name or command.
    rng = np.random.default_rng(held_out.individual)
    try:
        if held_out.is_index:
            predictions, held_out = on_index(fit, held_out, training.index or ())
        else:
            predictions = predict_records(fit, training.records, held_out, rng)
    except (LookupError, ValueError) as error:
        return FoldFit(Status.FAILED, f"The fit cannot predict: {type(error).__name__}: {error}", cost)
    trait = held_out.trait
    own = fit.by_trait[trait.levels[trait.codes[0]]] if trait and not held_out.is_index else fit
    metrics = score_predictions(predictions, held_out) | _medians(own, training.records) | cost
    by_environment = score_environments(predictions, held_out)
    return FoldFit(
        fit.status, fit.message, metrics, None if held_out.is_index else predictions, by_environment
    )


def _medians(fit: Fit, records: Records) -> dict[str, float]:
    terms = [
        *GENETIC_TERMS,
        "additive:environment",
        "dominance:environment",
        "maternal",
        "individual",
        *records.groupings,
        "field",
        "residual",
    ]
    return {f"variance_{term}": _median(fit.variances[term]) for term in terms if term in fit.variances}


def _median(variance: Distribution) -> float:
    # A likelihood estimate is one normal, whose sd can be unknown.
    return float(variance.quantile(0.5) if len(variance.weights) > 1 else variance.mean)
