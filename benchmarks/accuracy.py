"""The quadrature's error: the largest difference of any posterior mean or sd of g, a, d or x, in the trait's
units, from a fit at a thirtieth of the tolerance."""

from collections.abc import Mapping

import numpy as np
from machine import cpu_seconds
from wheat import Wheat

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.model.distributions import Distribution
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.wheat import run_programme

FINER = {"tolerance": QuadratureOptions().tolerance / 30}


def report(wheat: Wheat) -> None:
    methods = [method for method in wheat.study.methods if method.engine == "quadrature"]
    errors = [[_error(_fit(m, trial.dataset), m, trial.dataset) for m in methods] for trial in wheat.trials]
    print(f"largest error on {len(wheat.trials)} trials:")
    for method, error in zip(methods, np.max(errors, axis=0), strict=True):
        print(f"  {method.name:<20}{error:.5f}")

    settings = WheatProgramme(years=21, trials={"stage": "preliminary", "years": [21], "lines": [700]})
    large = run_programme(settings, wheat.bank, wheat.rng).trials[0].dataset
    method = resolve_method("ADX-tree-expert")
    fits: list[Fit] = []
    seconds = cpu_seconds(lambda: fits.append(_fit(method, large)))
    error = _error(fits[0], method, large)
    print(f"{method.name} on 700 lines: {seconds:.1f} s, {fits[0].status}, error {error:.5f}")


def _fit(method: Method, data: Dataset) -> Fit:
    return estimator_for(method).fit(data, rng=np.random.default_rng(0))


def _error(fit: Fit, method: Method, data: Dataset) -> float:
    finer = _fit(method.model_copy(update={"options": FINER}), data)
    return largest_gap(fit.values, finer.values)


def largest_gap(values: Mapping[str, Distribution], reference: Mapping[str, Distribution]) -> float:
    """Between any two means or sds of a genetic value or its parts."""
    return max(
        np.abs(getattr(values[name], moment) - getattr(reference[name], moment)).max()
        for name in set(EFFECTS) & set(values)
        for moment in ("mean", "sd")
    )
