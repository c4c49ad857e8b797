"""A user's estimator, held to the contract that the built-in ones keep."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.user_code import Reference, check_signature, seed_global_generators


class OwnEstimator:
    def __init__(self, reference: Reference, options: Mapping[str, Any]) -> None:
        self._reference, make = reference, reference.load()
        seed_global_generators(np.random.default_rng(0))  # every job makes the same estimator
        with reference.running():
            self._estimator = make(**copy.deepcopy(options))
        complaint = f"{reference} needs a method fit(self, data, *, rng)"
        check_signature(getattr(self._estimator, "fit", None), complaint, ["data"], {"rng": None})

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        seed_global_generators(rng)
        with self._reference.running():
            fit = self._estimator.fit(data, rng=rng)
        if not isinstance(fit, Fit):
            raise InputError(
                f"fit returned {type(fit).__name__}, not a Fit. Return Fit.of_estimates(genetic=values)."
            )
        if fit.status == Status.FAILED:
            return Fit(Status.FAILED, diagnostics=fit.diagnostics, message=fit.message)
        variances = {name: _checked(f"variances[{name!r}]", one, ()) for name, one in fit.variances.items()}
        return replace(fit, status=Status(fit.status), values=_values_of(fit, data), variances=variances)


def _values_of(fit: Fit, data: Dataset) -> dict[str, Distribution]:
    sizes = dict.fromkeys([*EFFECTS, "individual"], len(data.ids)) | {"fixed": data.records.fixed.shape[1]}
    sizes |= {name: len(grouping.levels) for name, grouping in data.records.groupings.items()}
    if unknown := set(fit.values) - set(sizes):
        raise InputError(f"The fit has values named {min(unknown)}. The names are {listed(sizes, 20)}.")
    if "genetic" not in fit.values:
        raise InputError("The fit has no values named genetic.")
    values = {name: _checked(f"values[{name!r}]", one, (sizes[name],)) for name, one in fit.values.items()}
    if "fixed" in values:  # which says where the values' origin is
        return values
    # True values are centred, so an intercept that was left in would count as error.
    return {name: _centred(one) if name in EFFECTS else one for name, one in values.items()}


def _checked(title: str, estimate: Any, shape: tuple[int, ...]) -> Distribution:
    """Plain numbers are point estimates."""
    if not isinstance(estimate, Distribution):
        estimate = Sample.at_point(estimate)
    arrays = [estimate.points] if isinstance(estimate, Sample) else [estimate.means, estimate.sds]
    for array in arrays:
        if np.shape(array)[1:] != shape:
            raise InputError(f"{title} has shape {np.shape(array)[1:]}, but must have shape {shape}.")
    # The sd of a variance may be unknown.
    if not all(np.isfinite(array).all() for array in arrays[: 2 if shape else 1]):
        raise InputError(f"Estimates are not finite: {title}.")
    if isinstance(estimate, NormalMixture) and (estimate.sds < 0).any():
        raise InputError(f"{title} has a negative standard deviation.")
    return estimate


def _centred(values: Distribution) -> Distribution:
    level = values.mean.mean()
    if isinstance(values, Sample):
        return Sample(values.points - level, values.weights)
    return replace(values, means=values.means - level)
