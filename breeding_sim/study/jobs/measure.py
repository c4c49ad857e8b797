"""Apply users' metrics to the stored estimates of a batch of replicates."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Fit, Status
from breeding_sim.seeds import random_stream
from breeding_sim.study.planning.recipes import MetricRecipe, SourceRecipe, check_unchanged
from breeding_sim.study.sources.base import Case, Needs
from breeding_sim.study.store.estimates import read_estimates
from breeding_sim.study.store.layout import ESTIMATES, complete_slices, parse_span, shard_path
from breeding_sim.study.store.scores import ScoredFit, metric_names, write_score_shard
from breeding_sim.user_code import seed_global_generators


def run(span: str, *folders: Path) -> None:
    recipes, replicates = MetricRecipe.load(*folders), parse_span(span)
    for recipe in recipes:
        if recipe.name in metric_names(complete_slices(recipe.fits, replicates)):
            raise InputError(f"{recipe.name} is a built-in metric. Give yours another name.")
    functions = [recipe.function.load() for recipe in recipes]
    fits = [read_estimates(recipe.fits / ESTIMATES, replicates) for recipe in recipes]
    stored = SourceRecipe.read(recipes[0].source)
    by_case = [
        [_measured(*each, case) for each in zip(recipes, functions, map(next, fits), strict=True)]
        for case in stored.source.cases(stored.place, replicates, Needs.of([], everything=True))
    ]
    check_unchanged(recipes)
    for folder, scores in zip(folders, zip(*by_case, strict=True), strict=True):
        write_score_shard(scores, shard_path(folder, replicates))


def _measured(recipe: MetricRecipe, function: Callable[..., Any], fit: Fit, case: Case) -> ScoredFit:
    """A failed fit has no metric, nor has one for which the function returns None or NaN."""
    metrics = {}
    if fit.status != Status.FAILED:
        seed_global_generators(random_stream(0, case.replicate, case.name, recipe.method))
        # Other methods and metrics are given the same case.
        truth = copy.deepcopy(case.truth if case.held_out is None else case.held_out)
        dataset = _protected(case.dataset)
        try:
            with recipe.function.running():
                value = function(fit, truth, dataset, **copy.deepcopy(recipe.options))
                if np.ndim(value):
                    raise TypeError(f"a metric is one number, not an array of shape {np.shape(value)}")
                if value is not None and math.isfinite(value):
                    metrics[recipe.name] = float(value)
        except InputError as error:
            where = f"{recipe.method}, replicate {case.replicate}, {case.name}"
            raise InputError(f"The metric {recipe.name} failed on {where}: {error}") from None
    return ScoredFit(case.replicate, case.name, recipe.method, fit.status, fit.message, case.keys, metrics)


def _protected(dataset: Dataset) -> Dataset:
    for matrix in dataset.relationships.values():
        matrix.setflags(write=False)  # too large to copy
    return replace(dataset, records=copy.deepcopy(dataset.records))
