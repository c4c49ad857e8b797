"""From a method's description to something that fits it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.own import OwnEstimator
from breeding_sim.engines.phenotype import PhenotypeSelection
from breeding_sim.model.fit import Estimator, Fit, Progress, no_progress
from breeding_sim.model.methods import MARKER_ENGINES, Method
from breeding_sim.model.model import Model, build_model
from breeding_sim.settings import Settings


@dataclass(frozen=True)
class _Engine:
    """Names within this package, imported on use: a job should not pay for engines that it does not run."""

    fit: str  # a function of a model; for the marker engines, which have no such model, an estimator
    options: str
    preparation: str | None = None


_ENGINES = {
    "quadrature": _Engine(
        "quadrature.engine:fit", "quadrature.options:QuadratureOptions", "quadrature.tridiagonal:prepare"
    ),
    "reml": _Engine("likelihood.newton:fit_restricted", "likelihood.newton:NewtonOptions"),
    "ml": _Engine("likelihood.newton:fit_full", "likelihood.newton:NewtonOptions"),
    "ml-lbfgs": _Engine("likelihood.lbfgs:fit", "likelihood.lbfgs:LbfgsOptions"),
    "stan": _Engine("stan.marginal:fit", "stan.options:StanOptions", "stan.marginal:prepare"),
    "stan-latent": _Engine("stan.latent:fit", "stan.options:LatentStanOptions", "stan.latent:prepare"),
    "bayesr": _Engine("bayesr.one_step:BayesR", "bayesr.options:BayesROptions", "bayesr.one_step:prepare"),
    "bayesr-two-step": _Engine(
        "bayesr.two_step:TwoStepBayesR", "bayesr.options:TwoStepOptions", "bayesr.one_step:prepare"
    ),
}


@dataclass(frozen=True)
class MixedModelEstimator:
    method: Method
    engine: Callable[[Model, Settings, np.random.Generator], Fit]
    options: Settings

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        return self.engine(build_model(self.method, data), self.options, rng)


def estimator_for(method: Method, *, progress: Progress = no_progress) -> Estimator:
    """Of the built-in methods, only BayesR reports to `progress`."""
    if method.estimator:
        return OwnEstimator(method.estimator, method.options)
    origin = f"The options of method {method.name!r}"
    if method.engine == "phenotype":
        Settings.parse(method.options, origin=origin)
        return PhenotypeSelection()
    engine = _ENGINES[method.engine]
    options = resolve_name(f"{__package__}.{engine.options}").parse(method.options, origin=origin)
    fit = resolve_name(f"{__package__}.{engine.fit}")
    if method.engine in MARKER_ENGINES:
        return fit(options, progress)
    return MixedModelEstimator(method, fit, options)


def prepare(methods: Iterable[Method]) -> None:
    """Check the methods' options and compile what they need, once, before parallel jobs start."""
    for method in methods:
        estimator_for(method)
        if (engine := _ENGINES.get(method.engine)) and engine.preparation:
            resolve_name(f"{__package__}.{engine.preparation}")()
