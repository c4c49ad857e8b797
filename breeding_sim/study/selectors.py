"""A study's methods as the selectors of a breeding programme."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.simulate.selection import Selector, corrected_means
from breeding_sim.study.jobs.guards import check_room_after_failure, within_limit


def selector_for(method: str | Mapping[str, Any] | Method, effect: str = "genetic") -> Selector:
    """For `select_on_model`: rank by a method's estimates. A failed fit raises `InputError`."""
    resolved = method if isinstance(method, Method) else resolve_method(method)
    estimator = estimator_for(resolved.for_estimates_alone())

    def values(data: Dataset, rng: np.random.Generator) -> Floats:
        fit, _ = attempt_fit(estimator, data, rng)
        if fit.status == Status.FAILED:
            raise InputError(fit.message)
        # A method that does not split its genetic values offers nothing better for choosing parents.
        return fit.values.get(effect, fit.values["genetic"]).mean

    return Selector(values, resolved.matrices)


def stage_selector(stage: str, method: Method, effect: str | None, failures: list[str]) -> Selector:
    """If a fit fails, the breeder falls back on the phenotypes, and the reason is added to `failures`."""
    selector = selector_for(method, effect or ("additive" if stage == "parents" else "genetic"))

    def values(data: Dataset, rng: np.random.Generator) -> Floats:
        try:
            return within_limit(method.time_limit, lambda: selector.values(data, rng))
        except InputError as reason:
            check_room_after_failure(method)
            failures.append(f"{method.name}, selecting {stage}: {reason}")
            return corrected_means(data.records, len(data.ids))

    return Selector(values, selector.matrices)
