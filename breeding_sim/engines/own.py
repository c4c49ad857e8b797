"""A user's estimator, held to the contract that the built-in ones keep."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.errors import InputError
from breeding_sim.model.distributions import Distribution
from breeding_sim.model.fit import Fit, Status
from breeding_sim.user_code import Reference, seed_global_generators


class OwnEstimator:
    def __init__(self, reference: Reference, options: Mapping[str, Any]) -> None:
        self._reference, make = reference, reference.load()
        seed_global_generators(np.random.default_rng(0))  # every job makes the same estimator
        with reference.running():
            self._estimator = make(**copy.deepcopy(options))
        if not callable(getattr(self._estimator, "fit", None)):
            raise InputError(f"{reference} needs a method fit(self, data, *, rng).")

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        seed_global_generators(rng)
        with self._reference.running():
            fit = self._estimator.fit(data, rng=rng)
        if not isinstance(fit, Fit):
            raise InputError(
                f"fit returned {type(fit).__name__}, not a Fit. Return Fit.of_estimates(genetic=values)."
            )
        if fit.status != Status.FAILED:
            _check_estimates(fit, len(data.ids))
        return replace(fit, status=Status(fit.status))


def _check_estimates(fit: Fit, individuals: int) -> None:
    if "genetic" not in fit.values:
        raise InputError("The fit has no values named genetic.")
    for name, estimate in [*fit.values.items(), *fit.variances.items()]:
        if not isinstance(estimate, Distribution):
            raise InputError(
                f"The estimate of {name} is {type(estimate).__name__}, not a Sample or NormalMixture."
            )
    for name in set(EFFECTS) & set(fit.values):
        if (shape := np.shape(fit.values[name].mean)) != (individuals,):
            raise InputError(
                f"The {name} values have shape {shape}, but there are {individuals} individuals."
            )
    means = {name: estimate.mean for name, estimate in fit.variances.items()}
    if undefined := [name for name, mean in means.items() if np.ndim(mean) or not np.isfinite(mean)]:
        raise InputError(f"Each variance must be one finite number, unlike {', '.join(undefined)}.")
    if undefined := [name for name, estimate in fit.values.items() if not np.isfinite(estimate.sd).all()]:
        raise InputError(f"Estimates are not finite: {', '.join(undefined)}.")
