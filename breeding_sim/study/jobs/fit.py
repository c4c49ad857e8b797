"""Fit one method to every dataset of a batch of replicates, and score the fits."""

import os
import time
import traceback
from pathlib import Path

import numpy as np

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Estimator, Fit, Status
from breeding_sim.scoring.agreement import score_agreement
from breeding_sim.scoring.metrics import score_fit
from breeding_sim.study.recipes import FitRecipe
from breeding_sim.study.score_files import ScoredFit, write_score_shard
from breeding_sim.study.seeds import random_stream
from breeding_sim.study.shards import parse_span, shard_path
from breeding_sim.study.trial_files import StoredTrial, read_trials

_MESSAGE_LENGTH = 300


def run(folder: Path, span: str) -> None:
    recipe = FitRecipe.load(folder)
    replicates = parse_span(span)
    estimators = [estimator_for(method) for method in recipe.methods]
    scored = (
        score_trial(recipe, replicate, trial, *estimators)
        for replicate, trial in read_trials(recipe.trials, replicates)
    )
    write_score_shard(scored, shard_path(folder, replicates))


def score_trial(
    recipe: FitRecipe,
    replicate: int,
    trial: StoredTrial,
    estimator: Estimator,
    reference: Estimator | None = None,
) -> ScoredFit:
    """Whatever goes wrong with the method becomes a failed row."""
    names = (replicate, trial.name, recipe.method.name)
    start = _cpu_seconds()
    fit = _try_fit(estimator, trial, random_stream(recipe.seed, "fit", *names))
    metrics = {"cpu_seconds": _cpu_seconds() - start}
    try:
        metrics |= score_fit(fit, trial.truth, top=recipe.top)
    except ValueError as error:
        fit = Fit(Status.FAILED, message=f"The estimates cannot be scored: {error}")
        metrics |= score_fit(fit, trial.truth, top=recipe.top)
    message = fit.message
    if reference is not None and fit.status != Status.FAILED:
        exact = _try_fit(reference, trial, random_stream(recipe.seed, "check", *names))
        if exact.status == Status.OK:
            metrics |= score_agreement(fit, exact, top=recipe.top)
        else:
            message = f"{message} Not checked: the reference fit was {exact.status}. {exact.message}".strip()
    return ScoredFit(*names, fit.status, message[:_MESSAGE_LENGTH], metrics)


def _try_fit(estimator: Estimator, trial: StoredTrial, rng: np.random.Generator) -> Fit:
    try:
        fit = estimator.fit(trial.dataset, rng=rng)
        undefined = [name for name, values in fit.values.items() if not np.isfinite(values.mean).all()]
    except (MemoryError, OSError):
        # The machine's fault, not the method's. A stored row would outlive the cause.
        raise
    except Exception as error:
        traceback.print_exc()
        return Fit(Status.FAILED, message=f"{type(error).__name__}: {error}")
    if undefined and fit.status != Status.FAILED:
        message = f"Estimates are not finite: {', '.join(undefined)}. {fit.message}".strip()
        return Fit(Status.FAILED, diagnostics=fit.diagnostics, message=message)
    return fit


def _cpu_seconds() -> float:
    """Of this process and its finished children, such as Stan."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
