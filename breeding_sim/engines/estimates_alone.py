"""A method's estimates without their uncertainty, which is all that selection needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits, packed
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset
from breeding_sim.data.marker_relationships import MarkerRelationship
from breeding_sim.engines import estimators
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.additive_forms import component_marker_effects
from breeding_sim.model.distributions import Sample
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.fit import Estimator, Fit, Loadings, Status
from breeding_sim.model.methods import Method
from breeding_sim.model.model import Model, build_model
from breeding_sim.settings import Settings

MOST_FACTORISED = 1500  # individuals with records, past which iterating is quicker


@dataclass(frozen=True)
class LoadingsEstimator:
    """Its fits have point values of the genetic terms, and the `loadings` of the first."""

    whole: MixedModelEstimator
    engine: Callable[[Model, Settings, np.random.Generator], Loadings] = field(repr=False)

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        method = self.whole.method
        model = build_model(method, data, matrix_free=_iterates(method, data))
        if model.structure:
            return self.whole.fit_model(model, data, rng)
        loadings, failure = self.engine(model, self.whole.options, rng)
        values = {
            term.name: term.times(own)
            for term, own in zip(model.terms, loadings, strict=True)
            if term.name in GENETIC_TERMS
        }
        values |= {"genetic": np.sum([*values.values()], axis=0), "loadings": loadings[0]}
        points = {name: Sample.at_point(value) for name, value in values.items()}
        return Fit(Status.NOT_CONVERGED if failure else Status.OK, points, message=failure)


def quickest_estimator(method: Method) -> Estimator:
    """Of the means of the genetic values."""
    whole = estimator_for(method.for_estimates_alone())
    loadings = ENGINES[method.engine].loadings
    if loadings is None or method.components:
        return whole
    assert isinstance(whole, MixedModelEstimator)
    return LoadingsEstimator(whole, loadings.load())


def prepare(methods: Iterable[Method]) -> None:
    """As `estimators.prepare`, for methods that select."""
    estimators.prepare(methods)
    packed.prepare()


def check_size(method: Method, data: Dataset) -> None:
    """A user's estimator is refused only when it reads a matrix."""
    count = len(data.ids)
    dense = method.matrices and not method.estimator and not _iterates(method, data)
    if dense and count > limits.MAX_INDIVIDUALS:
        raise InputError(
            f"{method.name} needs relationship matrices, which hold at most {limits.MAX_INDIVIDUALS:,} "
            f"individuals, not {count:,}. Select with A-REML, AD-REML or a tree prior for those terms, "
            "which need none, or among a shortlist."
        )


def has_marker_effects(method: Method) -> bool:
    """Whether `marker_effects` can give the method's values of individuals that it was not fitted with."""
    engine = ENGINES[method.engine]
    linear = engine.takes == "markers" or (engine.takes == "model" and (method.components or engine.loadings))
    return method.terms == ("additive",) and bool(linear)


def marker_effects(method: Method, fit: Fit, data: Dataset) -> Floats:
    """Of a copy of each counted allele, from a fit of the `quickest_estimator`."""
    assert data.markers is not None
    if fit.marker_effects is not None:
        return fit.marker_effects.mean
    if method.components:
        return component_marker_effects(method, fit, data)["additive"]
    values = fit.values["additive"].mean
    # The values are Z Z′ · loadings, times whatever scales the matrix.
    loadings = fit.values["loadings"].mean
    sums = MarkerRelationship(data.markers, "additive").marker_sums(loadings)
    return sums * (loadings @ values) / (sums @ sums) if sums.any() else sums


def _iterates(method: Method, data: Dataset) -> bool:
    able = bool(method.matrices) and not method.needs_matrices
    recorded = np.count_nonzero(np.bincount(data.records.individual))
    large = recorded > MOST_FACTORISED or len(data.ids) > limits.MAX_INDIVIDUALS
    return able and large and data.markers is not None and data.markers.whole
