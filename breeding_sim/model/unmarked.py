"""The part of a genetic value that no model of the markers sees: it keeps its variance, and widens the sd.

It lies between sparse markers, at missing calls, or in principal components that were left out. Its size is
a share: a multiple of each genetic term's variance. Estimates do not change.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS, GENETIC_TERMS, Dataset
from breeding_sim.model.additive_forms import components_by_term, vanraden_factor
from breeding_sim.model.distributions import Distribution
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.methods import Method

_MOST_GENETIC = 2 / 3  # of the residual, or of the individuals' own variance


def allow_for_unmarked(fit: Fit, method: Method, data: Dataset) -> Fit:
    if not method.allow_for_unmarked or fit.status == Status.FAILED or "genetic" not in fit.variances:
        return fit
    shares = np.full(len(data.ids), share_between_markers(fit, method, data))
    if data.markers is not None and not data.markers.complete:
        shares += typical_relationship(method, data) * data.markers.reach.uncalled(data.markers.genotypes)
    left_out = {
        term: own.left_out for term, own in components_by_term(data, method).items() if term in fit.values
    }
    if not (shares.any() or any(left_out.values())):
        return fit

    def draw(count: int, rng: np.random.Generator) -> Draws:
        assert fit.draw is not None
        return _with_unmarked(fit.draw(count, rng), shares, left_out, rng)

    return replace(_widened_fit(fit, shares, left_out), draw=draw if fit.draw else None)


def _widened_fit(fit: Fit, shares: Floats, left_out: Mapping[str, float]) -> Fit:
    variances = {effect: fit.expected_variance(effect) for effect in EFFECTS if effect in fit.variances}
    return replace(
        fit,
        values=widened(fit.values, variances, shares, left_out),
        unmarked=shares,
        left_out=left_out,
        model_values=fit.unwidened_values,
        by_environment={
            name: _widened_fit(own, shares, left_out) for name, own in fit.by_environment.items()
        },
        by_trait={name: _widened_fit(own, shares, left_out) for name, own in fit.by_trait.items()},
    )


def share_between_markers(fit: Fit, method: Method, data: Dataset) -> float:
    """The model takes this part for what else sets individuals apart, so it must be smaller than that."""
    if not (method.allow_for_unmarked and fit.variances and data.markers):
        return 0.0
    genetic = fit.expected_variance("genetic")
    room = fit.expected_variance("individual" if "individual" in fit.variances else "residual")
    share = typical_relationship(method, data) * data.markers.reach.between_markers
    return min(share, _MOST_GENETIC * room / genetic) if genetic else 0.0


def typical_relationship(method: Method, data: Dataset) -> float:
    """Of an individual with itself. On VanRaden's scale it grows with inbreeding, up to 2."""
    return vanraden_factor(data) if method.vanraden else 1.0


def widened(
    values: Mapping[str, Distribution],
    variances: Mapping[str, float],
    shares: Floats,
    left_out: Mapping[str, Floats | float] | None = None,
) -> dict[str, Distribution]:
    """Those of the values that have one of the `variances` gain their individuals' shares of it.

    A term gains its `left_out` share as well, and so does the genetic sum.
    """
    further = {term: variances[term] * share for term, share in (left_out or {}).items()}
    further["genetic"] = sum(further.values())
    return {
        name: value.widened(variances[name] * shares + further.get(name, 0)) if name in variances else value
        for name, value in values.items()
    }


def _with_unmarked(
    draws: Draws, shares: Floats, left_out: Mapping[str, float], rng: np.random.Generator
) -> Draws:
    parts = {}
    for term in (term for term in GENETIC_TERMS if term in draws.values):
        part = rng.normal(0, np.sqrt(np.outer(draws.variances[term], shares + left_out.get(term, 0))))
        parts[term] = part - part.mean(axis=1, keepdims=True)
    parts["genetic"] = np.sum(list(parts.values()), axis=0)
    values = {name: value + parts[name] if name in parts else value for name, value in draws.values.items()}
    return replace(
        draws,
        values=values,
        unmarked=parts,
        by_environment={
            name: _with_unmarked(own, shares, left_out, rng) for name, own in draws.by_environment.items()
        },
        by_trait={name: _with_unmarked(own, shares, left_out, rng) for name, own in draws.by_trait.items()},
    )
