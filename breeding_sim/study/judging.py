"""One method on one case: whatever goes wrong with the method becomes a failed row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.cpu_time import cpu_seconds
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fold_fits import judge_fold
from breeding_sim.evaluation.whole_fits import fit_whole
from breeding_sim.model.fit import Fit, Status
from breeding_sim.scoring.agreement import score_agreement
from breeding_sim.scoring.metrics import score_fit
from breeding_sim.seeds import random_stream
from breeding_sim.study.case import Case
from breeding_sim.study.disk_space import check_room_after_failure
from breeding_sim.study.estimate_files import Estimates, estimates_of
from breeding_sim.study.recipes import FitRecipe
from breeding_sim.study.score_files import ScoredFit
from breeding_sim.study.time_limits import within_limit

_MESSAGE_LENGTH = 300


class Judge:
    def __init__(self, recipe: FitRecipe) -> None:
        self._recipe, self._name = recipe, recipe.method.name
        self._estimator, *self._references = map(estimator_for, recipe.methods)

    def on_case(self, case: Case) -> tuple[ScoredFit, Estimates]:
        rng = random_stream(self._recipe.seed, "fit", case.replicate, case.name, self._name)

        def judged(fit: Fit, seconds: float) -> tuple[ScoredFit, Estimates]:
            if isinstance(case.truth, Truth):
                fit, metrics = self._against_truth(fit, case, case.truth)
            else:
                fold = judge_fold(fit, seconds, case.dataset, case.truth, rng)
                fit = replace(fit, status=fold.status, message=fold.message)
                metrics = fold.metrics | {"stable": float(fold.status == Status.OK)}
            fit = replace(fit, message=fit.message[:_MESSAGE_LENGTH])
            if fit.status == Status.FAILED:
                check_room_after_failure(self._recipe.method)
            scored = ScoredFit(
                case.replicate,
                case.name,
                self._name,
                fit.status,
                fit.message,
                case.keys,
                metrics | {"cpu_seconds": seconds},
            )
            return scored, estimates_of(case.replicate, fit)

        return self._limited(lambda: judged(*attempt_fit(self._estimator, case.dataset, rng)), judged)

    def on_whole(self, trial: str, dataset: Dataset) -> dict[str, Any]:
        rng = random_stream(self._recipe.seed, "whole fit", trial, self._name)
        row = {"trial": trial, "method": self._name} | self._limited(
            lambda: fit_whole(self._estimator, dataset, rng),
            lambda fit, seconds: {"status": str(fit.status), "message": fit.message, "cpu_seconds": seconds},
        )
        if row["status"] == Status.FAILED:
            check_room_after_failure(self._recipe.method)
        return row

    def _limited(self, work: Callable[[], Any], otherwise: Callable[[Fit, float], Any]) -> Any:
        start = cpu_seconds()
        try:
            return within_limit(self._recipe.method.time_limit, work)
        except InputError as reason:
            return otherwise(Fit(Status.FAILED, message=str(reason)), cpu_seconds() - start)

    def _against_truth(self, fit: Fit, case: Case, truth: Truth) -> tuple[Fit, dict[str, float]]:
        top = self._recipe.top
        metrics = score_fit(fit, truth, top=top)
        for reference in self._references if fit.status != Status.FAILED else ():
            rng = random_stream(self._recipe.seed, "check", case.replicate, case.name, self._name)
            exact, _ = attempt_fit(reference, case.dataset, rng)
            if exact.status == Status.OK:
                metrics |= score_agreement(fit, exact, top=top)
            else:
                note = f"Not checked: the reference fit was {exact.status}. {exact.message}"
                fit = replace(fit, message=f"{fit.message} {note}".strip())
        return fit, metrics
