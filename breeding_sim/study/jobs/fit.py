"""Fit one method to every dataset of a batch of replicates, and score the fits."""

from pathlib import Path

from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.evaluation.fold_fits import fit_fold
from breeding_sim.evaluation.whole_fits import fit_whole
from breeding_sim.model.fit import Estimator, Fit, Status
from breeding_sim.scoring.agreement import score_agreement
from breeding_sim.scoring.metrics import score_fit
from breeding_sim.seeds import random_stream
from breeding_sim.study.prepared_files import StoredFold, read_folds, read_trials_whole
from breeding_sim.study.recipes import FitRecipe
from breeding_sim.study.score_files import ScoredFit, write_score_shard
from breeding_sim.study.shards import parse_span, shard_path
from breeding_sim.study.trial_files import StoredTrial, read_trials
from breeding_sim.study.whole_files import write_whole_fits

_MESSAGE_LENGTH = 300


def run(folder: Path, span: str) -> None:
    recipe = FitRecipe.load(folder)
    replicates = parse_span(span)
    estimators = [estimator_for(method) for method in recipe.methods]
    if recipe.layout == "whole":
        name = recipe.method.name
        rows = (
            {"trial": trial, "method": name}
            | fit_whole(estimators[0], dataset, random_stream(recipe.seed, "whole fit", trial, name))
            for trial, dataset in read_trials_whole(recipe.trials, recipe.components)
        )
        write_whole_fits(rows, folder)
        return
    if recipe.layout == "folds":
        folds = read_folds(recipe.trials, replicates, recipe.components)
        scored = (score_fold(recipe, replicate, fold, estimators[0]) for replicate, fold in folds)
    else:
        trials = read_trials(recipe.trials, replicates)
        scored = (score_trial(recipe, replicate, trial, *estimators) for replicate, trial in trials)
    write_score_shard(scored, shard_path(folder, replicates))


def score_fold(recipe: FitRecipe, replicate: int, fold: StoredFold, estimator: Estimator) -> ScoredFit:
    names = (replicate, fold.name, recipe.method.name)
    fit = fit_fold(estimator, fold.dataset, fold.held_out, random_stream(recipe.seed, "fit", *names))
    metrics = fit.metrics | {"stable": float(fit.status == Status.OK)}
    return ScoredFit(*names, fit.status, fit.message[:_MESSAGE_LENGTH], metrics)


def score_trial(
    recipe: FitRecipe,
    replicate: int,
    trial: StoredTrial,
    estimator: Estimator,
    reference: Estimator | None = None,
) -> ScoredFit:
    """Whatever goes wrong with the method becomes a failed row."""
    names = (replicate, trial.name, recipe.method.name)
    fit, seconds = attempt_fit(estimator, trial.dataset, random_stream(recipe.seed, "fit", *names))
    metrics = {"cpu_seconds": seconds}
    try:
        metrics |= score_fit(fit, trial.truth, top=recipe.top)
    except ValueError as error:
        fit = Fit(Status.FAILED, message=f"The estimates cannot be scored: {error}")
        metrics |= score_fit(fit, trial.truth, top=recipe.top)
    message = fit.message
    if reference is not None and fit.status != Status.FAILED:
        exact, _ = attempt_fit(reference, trial.dataset, random_stream(recipe.seed, "check", *names))
        if exact.status == Status.OK:
            metrics |= score_agreement(fit, exact, top=recipe.top)
        else:
            message = f"{message} Not checked: the reference fit was {exact.status}. {exact.message}".strip()
    return ScoredFit(*names, fit.status, message[:_MESSAGE_LENGTH], metrics)
