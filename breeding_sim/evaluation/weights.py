"""Whether the records bear their weights out.

The model takes weights as exact. Standard errors from two or three plots, or tiny weights that are meant to
switch records off, then leave too little residual variance, and intervals that are far too narrow.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, Grouping
from breeding_sim.data.pedigree import UNKNOWN
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.symmetric import cross_product
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.structure.layered import cells_of

_WIDELY_SPREAD = 0.8  # the sd of their logs; weights of 1 to 10 plots have less
_DECISIVE = 12  # a difference in deviance, which right weights reach in under one trial in 400
_MOST_INDIVIDUALS = 3000  # more are sampled
_SAMPLED_RECORDS = 6000
_FEWEST_SAMPLED = 100  # individuals, however many records they have


def check_weights(data: Dataset, phenotypes: Phenotypes) -> None:
    """Stop if an additive model fits far better with equal weights. `phenotypes` gave the data's records."""
    weights = data.records.weights
    if np.log(weights).std() < _WIDELY_SPREAD:
        return
    if len(data.ids) > _MOST_INDIVIDUALS or (data.markers and "additive" not in data.relationships):
        data = _with_matrix_of(_sampled_individuals(data), data, phenotypes)
    unweighted = replace(data, records=replace(data.records, weights=np.ones(len(data.records))))
    if _least_deviance(data) > _least_deviance(unweighted) + _DECISIVE:
        raise InputError(
            f"The weights differ up to {weights.max() / weights.min():.3g}-fold, but the records contradict "
            "them: equal weights fit far better. Standard errors from a few plots are too noisy to weight "
            "by. Weight by the number of plots, or not at all; and leave records out instead of giving them "
            "a tiny weight."
        )


def _least_deviance(data: Dataset) -> float:
    """Restricted, with the constants that depend on the weights."""
    # Slow to import, and few weights need checking.
    from breeding_sim.engines.likelihood.newton import NewtonOptions, fit_restricted

    method, rng = resolve_method("A-REML"), np.random.default_rng(0)
    try:
        model = build_model(method, data)
        if model.structure:
            diagnostics = estimator_for(method.for_estimates_alone()).fit(data, rng=rng).diagnostics
            return -2 * diagnostics.get("log_likelihood", np.nan)
        fit = fit_restricted(model, NewtonOptions(variances_as_known=True), rng)
    except InputError:
        # A sample may confound terms that all the records tell apart. If those do not, the real fit says so.
        return np.nan
    point = ContrastSystem(model).evaluate(np.array([fit.variances[name].mean for name in model.names]))
    of_fixed_effects = -2 * np.linalg.slogdet(model.least_squares.to_effects)[1]
    return float(point.deviance + of_fixed_effects - np.log(data.records.weights).sum())


def _sampled_individuals(data: Dataset) -> Integers:
    """Always the same ones. They are drawn at random, since ids and weights may share a period.

    Only relatives and repeated records tell the residual from the genetic variance. So a dam's progeny come
    together, and individuals with repeated records get turns of their own, as each trait and environment do.
    """
    individual, count = data.records.individual, len(data.ids)
    family = np.arange(count)
    if data.pedigree is not None:
        family = np.where(data.pedigree.dam == UNKNOWN, family, data.pedigree.dam)
    place = np.random.default_rng(0).permutation(count)[family][individual]
    sizes = np.bincount(individual)
    strata = [*cells_of(data.records), sizes[individual] > 1]
    turn = pd.Series(place).groupby(strata).rank(method="min")
    queue = pd.unique(individual[np.lexsort([individual, place, turn])])
    with_room = np.count_nonzero(sizes[queue].cumsum() <= _SAMPLED_RECORDS)
    return np.sort(queue[: min(max(with_room, _FEWEST_SAMPLED), _MOST_INDIVIDUALS)])


def _with_matrix_of(chosen: Integers, data: Dataset, phenotypes: Phenotypes) -> Dataset:
    """These individuals alone, with all their records, and only the effects that those records show."""
    records, _ = phenotypes.split(~np.isin(phenotypes.individual, chosen))
    records = replace(
        records,
        individual=np.searchsorted(chosen, records.individual),
        groupings={name: _without_empty_levels(grouping) for name, grouping in records.groupings.items()},
        permanent=records.permanent and not data.unrelated,
    )
    ids = tuple(data.ids[one] for one in chosen)
    return Dataset(ids, {"additive": _additive_among(chosen, data)}, records, gxe=data.gxe)


def _without_empty_levels(grouping: Grouping) -> Grouping:
    used, codes = np.unique(grouping.codes, return_inverse=True)
    return Grouping(tuple(grouping.levels[level] for level in used), codes)


def _additive_among(chosen: Integers, data: Dataset) -> Floats:
    if data.pedigree is not None:
        return data.pedigree.among(chosen)
    if "additive" in data.relationships:
        return data.relationships["additive"][np.ix_(chosen, chosen)]
    if data.markers is None:
        return np.eye(len(chosen))
    product = cross_product(codes[chosen] for _, codes in data.markers.codes())
    return product / product.diagonal().mean()
