"""From a method's description to something that fits it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.fit import Estimator, Fit
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.model.model import Model, build_model, check_engine
from breeding_sim.model.progress import Progress, no_progress
from breeding_sim.model.unmarked import allow_for_unmarked
from breeding_sim.settings import Settings


@dataclass(frozen=True)
class MixedModelEstimator:
    method: Method
    engine: Callable[[Model, Settings, np.random.Generator], Fit] = field(repr=False)
    options: Settings
    progress: Progress = field(default=no_progress, repr=False)

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        return self.fit_model(self.model_of(data), data, rng)

    def model_of(self, data: Dataset) -> Model:
        model = build_model(self.method, data)
        model.tally.progress = self.progress
        return model

    def fit_model(self, model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
        return allow_for_unmarked(self.engine(model, self.options, rng), self.method, data)


@dataclass(frozen=True)
class DirectEstimator:
    """Of an engine that works on the markers or the records themselves."""

    method: Method
    engine: Estimator = field(repr=False)

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        check_engine(self.method, data)
        return allow_for_unmarked(self.engine.fit(data, rng=rng), self.method, data)


def estimator_for(method: Method | str, *, progress: Progress = no_progress) -> Estimator:
    """What fits a bare `Dataset`, as in `estimator_for("A-REML").fit(dataset, rng=rng)`.

    Args:
        method: A method, or a built-in one's name.
        progress: BayesR and quadrature call it with how much is done, and of how much.
    """
    method = method if isinstance(method, Method) else resolve_method(method)
    engine = ENGINES[method.engine]
    fit = engine.fit.load()
    if method.estimator:
        return fit(method.estimator, method.options)
    settings = engine.options.load() if engine.options else Settings
    options = settings.parse(method.options, origin=f"The options of method {method.name!r}")
    if engine.takes == "model":
        return MixedModelEstimator(method, fit, options, progress)
    return DirectEstimator(method, fit(options, progress))


def prepare(methods: Iterable[Method]) -> None:
    """Check the methods' options and compile what they need, once, before parallel jobs start."""
    for method in methods:
        estimator_for(method)
        if warm_up := ENGINES[method.engine].warm_up:
            warm_up.load()()
