"""A study's methods as the selectors of a breeding programme."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.corrected_means import corrected_means
from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimates_alone import (
    check_size,
    has_marker_effects,
    marker_effects,
    quickest_estimator,
)
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.simulate.selection import Selector
from breeding_sim.study.jobs.disk_space import check_room_after_failure
from breeding_sim.study.jobs.time_limit import Result, within_limit


def selector_for(method: str | Mapping[str, Any] | Method, effect: str = "genetic") -> Selector:
    """A `Selector` that ranks by a method's estimates. A failed fit raises `InputError`.

    Args:
        method: A method, or what `resolve_method` takes.
        effect: The estimated value to rank on: `genetic` or `additive`.
    """
    resolved = method if isinstance(method, Method) else resolve_method(method)
    estimator = quickest_estimator(resolved)

    def fitted(data: Dataset, rng: np.random.Generator) -> Fit:
        check_size(resolved, data)
        fit, _ = attempt_fit(estimator, data, rng)
        if fit.status == Status.FAILED:
            raise InputError(fit.message)
        return fit

    def values(data: Dataset, rng: np.random.Generator) -> Floats:
        estimates = fitted(data, rng).values
        # A method that does not split its genetic values offers nothing better for choosing parents.
        return estimates.get(effect, estimates["genetic"]).mean

    def effects(data: Dataset, rng: np.random.Generator) -> Floats:
        return marker_effects(resolved, fitted(data, rng), data)

    return Selector(values, resolved.matrices, effects if has_marker_effects(resolved) else None)


def stage_selector(stage: str, method: Method, effect: str | None, failures: list[str]) -> Selector:
    """If a fit fails, the breeder falls back on the phenotypes, and the reason is added to `failures`."""
    selector = selector_for(method, effect or ("additive" if stage == "parents" else "genetic"))

    def attempt(
        work: Callable[[Dataset, np.random.Generator], Result], data: Dataset, rng: np.random.Generator
    ) -> Result | None:
        check_size(method, data)  # every year would fail, so this is no fit's failure
        try:
            return within_limit(method.time_limit, lambda: work(data, rng))
        except InputError as reason:
            check_room_after_failure(method)
            failures.append(f"{method.name}, selecting {stage}: {reason}")
            return None

    def values(data: Dataset, rng: np.random.Generator) -> Floats:
        estimates = attempt(selector.values, data, rng)
        return corrected_means(data) if estimates is None else estimates

    effects = selector.marker_effects and partial(attempt, selector.marker_effects)
    return Selector(values, selector.matrices, effects)
