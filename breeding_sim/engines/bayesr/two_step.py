"""BayesR on records that were corrected by a first model without a genetic term."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.engines.bayesr.absorption import absorbed_share
from breeding_sim.engines.bayesr.design import markers_of
from breeding_sim.engines.bayesr.one_step import BayesR
from breeding_sim.engines.bayesr.options import TwoStepOptions
from breeding_sim.engines.likelihood.newton import NewtonOptions, fit_restricted
from breeding_sim.errors import InputError
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.model import Model
from breeding_sim.model.progress import Progress, no_progress
from breeding_sim.model.terms import independent_terms
from breeding_sim.model.variances import DERIVED, with_proportions

_MOST_ABSORBED = 0.1  # of the genetic variance


@dataclass(frozen=True, eq=False)
class FirstStep:
    """Point estimates, which the second step takes for the truth."""

    adjusted: Records  # with a `response`, one for each individual with records
    values: dict[str, Floats]
    variances: dict[str, float]
    failure: str


def first_step(data: Dataset, response: str | None, rng: np.random.Generator) -> FirstStep:
    """Without a `response`, every record is kept with its weight, and any individual effect is left in it.

    Without repeated records there is no individual effect, and either response is the residual.
    """
    records, terms = data.records, independent_terms(data)
    if terms:
        if min(len(records), sum(term.size for term in terms)) > limits.MAX_INDIVIDUALS:
            raise InputError(
                f"The first step takes at most {limits.MAX_INDIVIDUALS:,} records or random effects. "
                "The method bayesr has no such limit."
            )
        fit = fit_restricted(Model(records, terms), NewtonOptions(), rng)
        names, failure = [term.name for term in terms], fit.message
        values = {name: fit.values[name].mean for name in ["fixed", *names]}
        variances = {name: float(fit.variances[name].mean) for name in [*names, "residual"]}
    else:
        values, variances, failure = {"fixed": LeastSquares.of(records).effects}, {}, ""

    residuals = records.response - records.fixed @ values["fixed"]
    for term in terms:
        residuals -= values[term.name][term.level]
    if response is None:
        own = values.pop("individual", np.zeros(len(data.ids)))[records.individual]
        corrected = replace(
            Records.one_each(residuals + own), individual=records.individual, weights=records.weights
        )
        return FirstStep(corrected, values, variances, failure)
    recorded, individual = np.unique(records.individual, return_inverse=True)
    weights = np.bincount(individual, records.weights).astype(float)
    adjusted: Floats = np.bincount(individual, records.weights * residuals) / weights
    if "individual" in values:
        if response == "ID" and not variances["individual"]:
            raise InputError("The first step finds no variance among individuals, so every ID effect is 0.")
        adjusted = values["individual"][recorded] + (adjusted if response == "ID+res" else 0)
        weights = np.ones(len(recorded))
    one_each = replace(Records.one_each(adjusted), individual=recorded, weights=weights)
    return FirstStep(one_each, values, variances, failure)


@dataclass(frozen=True)
class TwoStepBayesR:
    options: TwoStepOptions
    progress: Progress = no_progress

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        markers_of(data)
        first_rng, second_rng = rng.spawn(2)
        first = first_step(data, self.options.response, first_rng)
        caution = _checked_absorption(data, first, self.options.response)
        second = BayesR(self.options, self.progress).fit(
            replace(data, records=first.adjusted), rng=second_rng
        )

        def draw(count: int, rng: np.random.Generator) -> Draws:
            assert second.draw is not None
            draws = second.draw(count, rng)
            return Draws(_variances(first, draws.variances), _values(first, draws), draws.chains)

        values = draw(self.options.kept_draws, rng).values
        variances = _variances(
            first, {name: second.traces[name].ravel() for name in second.variances if name not in DERIVED}
        )
        return replace(
            second,
            status=Status.NOT_CONVERGED if first.failure else second.status,
            message=" ".join(filter(None, [first.failure, second.message, caution])),
            values={name: Sample.of_draws(draws) for name, draws in values.items()},
            variances={name: Sample.of_draws(draws) for name, draws in variances.items()},
            draw=draw,
        )


def _checked_absorption(data: Dataset, first: FirstStep, response: str | None) -> str:
    """Whoever names a response has asked for the published procedure, and is only warned."""
    if (share := absorbed_share(data, first.variances)) <= _MOST_ABSORBED:
        return ""
    cause = (
        f"The first step's fixed and random effects absorb about {share:.0%} of the genetic variance, which "
        "makes the heritability too low and the intervals too narrow. "
        "The method bayesr fits them with the genes."
    )
    if response is None:
        raise InputError(
            f"{cause} Use that, or give the response ID+res to run the published two steps as they are."
        )
    return cause


def _variances(first: FirstStep, second: Mapping[str, Floats]) -> dict[str, Floats]:
    """With a `response`, the genes take their variance from any individual effect of the first step."""
    additive = second["additive"]
    variances = {name: np.full(len(additive), variance) for name, variance in first.variances.items()}
    if "individual" in first.values:
        variances["individual"] = np.maximum(variances["individual"] - additive, 0)
    else:
        variances |= {name: draws for name, draws in second.items() if name not in DERIVED}
    return with_proportions({"additive": additive, **variances})


def _values(first: FirstStep, second: Draws) -> dict[str, Floats]:
    genetic, intercept = second.values["genetic"], second.values["fixed"]
    values = {name: np.tile(effects, (len(genetic), 1)) for name, effects in first.values.items()}
    values["fixed"][:, :1] += intercept
    if "individual" in values:
        recorded = first.adjusted.individual
        values["individual"][:, recorded] -= genetic[:, recorded] + intercept
    return {**second.values, **values}
