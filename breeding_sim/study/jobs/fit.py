"""Fit some methods to every dataset of a batch of replicates, and score the fits."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from breeding_sim.engines.attempts import attempt_fit, cpu_seconds
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fold_fits import judge_fold
from breeding_sim.evaluation.whole_fits import fit_whole, load_before_timing
from breeding_sim.model.fit import Fit, Status
from breeding_sim.scoring.agreement import score_agreement
from breeding_sim.scoring.metrics import score_fit
from breeding_sim.seeds import random_stream
from breeding_sim.study.jobs.disk_space import check_quota, check_room_after_failure
from breeding_sim.study.jobs.time_limit import Result, within_limit
from breeding_sim.study.planning.recipes import FitRecipe, SourceRecipe, check_unchanged
from breeding_sim.study.sources.base import Case, Needs
from breeding_sim.study.store.estimates import Estimates, estimates_of, write_estimates
from breeding_sim.study.store.layout import ESTIMATES, parse_span, shard_path
from breeding_sim.study.store.scores import ScoredFit, write_score_shard
from breeding_sim.study.store.whole_fits import whole_fit_keys, write_whole_fits

_MESSAGE_LENGTH = 300


def run(span: str, *folders: Path) -> None:
    """Methods share a job only if they are fitted to the same datasets."""
    recipes, replicates = FitRecipe.load(*folders), parse_span(span)
    fitters, stored = list(map(_Fitter, recipes)), SourceRecipe.read(recipes[0].source)
    needs = Needs.of([method for recipe in recipes for method in recipe.methods])
    # Dataset by dataset, because the engines keep what a dataset's fits have in common.
    by_dataset: list[list[Any]]
    if whole := recipes[0].whole:
        load_before_timing(recipe.method for recipe in recipes)
        trials = stored.source.whole_trials(stored.place, replicates, needs)
        by_dataset = [[fitter.on_whole(trial) for fitter in fitters] for trial in trials]
    else:
        cases = stored.source.cases(stored.place, replicates, needs)
        by_dataset = [[fitter.on_case(case) for fitter in fitters] for case in cases]
    check_unchanged(recipes)
    check_quota()
    for folder, results in zip(folders, zip(*by_dataset, strict=True), strict=True):
        if whole:
            write_whole_fits(results, shard_path(folder, replicates))
        else:
            scores, estimates = zip(*results, strict=True)
            write_estimates(estimates, shard_path(folder / ESTIMATES, replicates))
            write_score_shard(scores, shard_path(folder, replicates))


class _Fitter:
    """One method. Whatever goes wrong with it becomes a failed row."""

    def __init__(self, recipe: FitRecipe) -> None:
        self._recipe, self._name = recipe, recipe.method.name
        self._estimator, *self._references = map(estimator_for, recipe.methods)

    def on_case(self, case: Case) -> tuple[ScoredFit, Estimates]:
        rng = self._stream("fit", case.replicate, case.name)

        def scored(fit: Fit, seconds: float) -> tuple[ScoredFit, Estimates]:
            judge = self._against_truth if case.held_out is None else self._on_fold
            fit, metrics = judge(fit, case)
            fit = replace(fit, message=fit.message[:_MESSAGE_LENGTH])
            metrics |= {"stable": float(fit.status == Status.OK), "cpu_seconds": seconds}
            row = ScoredFit(
                case.replicate, case.name, self._name, fit.status, fit.message, case.keys, metrics
            )
            return row, estimates_of(case.replicate, fit)

        row, estimates = self._limited(
            lambda: scored(*attempt_fit(self._estimator, case.dataset, rng)), scored
        )
        if row.status == Status.FAILED:
            check_room_after_failure(self._recipe.method)
        return row, estimates

    def on_whole(self, case: Case) -> dict[str, Any]:
        rng = self._stream("whole fit", case.replicate, case.name)
        row = whole_fit_keys(case, self._name) | self._limited(
            lambda: fit_whole(self._estimator, case.dataset, rng),
            lambda fit, seconds: {"status": str(fit.status), "message": fit.message, "cpu_seconds": seconds},
        )
        if row["status"] == Status.FAILED:
            check_room_after_failure(self._recipe.method)
        return row

    def _stream(self, *names: str | int) -> np.random.Generator:
        return random_stream(self._recipe.seed, *names, self._name)

    def _limited(self, work: Callable[[], Result], otherwise: Callable[[Fit, float], Result]) -> Result:
        """If the work hangs or crashes, `otherwise` is given a failed fit and the seconds that it took."""
        start = cpu_seconds()
        try:
            return within_limit(self._recipe.method.time_limit, work)
        except InputError as reason:
            return otherwise(Fit(Status.FAILED, message=str(reason)), cpu_seconds() - start)

    def _against_truth(self, fit: Fit, case: Case) -> tuple[Fit, dict[str, float]]:
        assert case.truth is not None
        top = self._recipe.top
        metrics = score_fit(fit, case.truth, top=top)
        for reference in self._references if fit.status != Status.FAILED else ():
            exact, _ = attempt_fit(reference, case.dataset, self._stream("check", case.replicate, case.name))
            if exact.status == Status.OK:
                metrics |= score_agreement(fit, exact, top=top)
            else:
                note = f"Not checked: the reference fit was {exact.status}. {exact.message}"
                fit = replace(fit, message=f"{fit.message} {note}".strip())
        return fit, metrics

    def _on_fold(self, fit: Fit, case: Case) -> tuple[Fit, dict[str, float]]:
        assert case.held_out is not None
        fold = judge_fold(fit, 0.0, case.dataset, case.held_out)
        fit, metrics = replace(fit, status=fold.status, message=fold.message), dict(fold.metrics)
        if case.truth and fit.status != Status.FAILED:
            held_out = replace(case.truth, candidates=np.unique(case.held_out.individual))
            metrics |= score_fit(Fit(fit.status, fit.values), held_out, top=self._recipe.top)
        return fit, metrics
