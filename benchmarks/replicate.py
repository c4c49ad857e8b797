"""Where a replicate's time goes, by the steps that the jobs of `breeding-sim run wheat` take."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from machine import print_peak_memory, reference_scale
from wheat import Wheat

from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import estimator_for, prepare
from breeding_sim.engines.stan.installation import find_cmdstan
from breeding_sim.errors import InputError
from breeding_sim.model.methods import Method
from breeding_sim.scoring.metrics import score_fit
from breeding_sim.simulate.wheat import run_programme
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.store.estimates import estimates_of, write_estimates
from breeding_sim.study.store.programmes import Notes, read_trials, writing_programmes
from breeding_sim.study.store.scores import ScoredFit, write_score_shard
from breeding_sim.study.study_files import load_study

REPLICATES = 4
STAN_TRIALS = 2
FOUNDERS, PROGRAMME, BAYESIAN = "founders' share of a bank", "programme", "13 Bayesian settings"
# AlphaSimR 2.1.0, and CmdStan 2.39 with 1000 + 1000 iterations, on the reference machine.
RECORDED = {FOUNDERS: 40, PROGRAMME: 193, BAYESIAN: 167}


def report(wheat: Wheat) -> None:
    spent, by_model = _time_steps(wheat)
    source, scale = wheat.study.source, reference_scale()
    steps = {FOUNDERS: wheat.chromosome_seconds * source.bank_size / source.replicates_per_bank, **spent}
    steps["one replicate"] = total = sum(steps.values())
    recorded = RECORDED | {"one replicate": sum(RECORDED.values())}
    print(f"{'':<32}{'here':>7}{'share':>7}{'scaled':>8}{'recorded':>10}{'times':>7}")
    for step, seconds in steps.items():
        row = f"{step:<32}{seconds:>7.2f}{seconds / total:>7.0%}{seconds * scale:>8.2f}"
        print(
            row
            + (f"{recorded[step]:>10}{recorded[step] / seconds / scale:>7.0f}" if step in recorded else "")
        )
    print(
        "of the Bayesian settings:",
        ", ".join(f"{model} {seconds:.2f}" for model, seconds in by_model.items()),
    )
    print_peak_memory()
    _beside_stan(wheat, spent[BAYESIAN] / len(wheat.trials))


def _time_steps(wheat: Wheat) -> tuple[Counter[str], Counter[str]]:
    spent, by_model = Counter[str](), Counter[str]()

    @contextmanager
    def timed(step: str, method: Method | None = None) -> Iterator[None]:
        start = time.process_time()
        yield
        spent[step] += (seconds := (time.process_time() - start) / REPLICATES)
        if method and method.prior:
            by_model[method.name.partition("-")[0]] += seconds

    estimators = [(method, estimator_for(method)) for method in wheat.study.methods]
    results = {method.name: [] for method in wheat.study.methods}
    with tempfile.TemporaryDirectory() as scratch:
        folder, replicates = Path(scratch), range(1, REPLICATES + 1)
        with writing_programmes(folder, replicates, sampled=False) as write:
            for _ in replicates:
                with timed(PROGRAMME):
                    run = run_programme(wheat.study.source, wheat.bank, wheat.rng)
                with timed("writing files"):
                    write(run, Notes((), ()))
        with timed("reading trials, and matrices"):
            cases = list(read_trials(folder, replicates, Needs.of(wheat.study.methods)))
        for case in cases:
            for method, estimator in estimators:
                with timed(BAYESIAN if method.prior else "3 ML settings, and phenotype", method):
                    fit, _ = attempt_fit(estimator, case.dataset, wheat.rng)
                with timed("scoring"):
                    scores = score_fit(fit, case.truth, top=wheat.study.top)
                    scored = ScoredFit(
                        case.replicate, case.name, method.name, fit.status, "", case.keys, scores
                    )
                    results[method.name].append((scored, estimates_of(case.replicate, fit)))
        with timed("writing files"):
            for scores, estimates in (zip(*rows, strict=True) for rows in results.values()):
                write_score_shard(scores, folder / "scores.parquet")
                write_estimates(estimates, folder / "estimates.parquet")
    return spent, by_model


def _beside_stan(wheat: Wheat, quadrature_seconds: float) -> None:
    try:
        find_cmdstan()
    except InputError as reason:
        print(f"stan-latent is not timed. {reason}")
        return
    sampled = [method for method in load_study("wheat-stability").methods if method.engine == "stan-latent"]
    short = {"chains": 1, "warmup": 1000, "draws": 1000}
    methods = [method.model_copy(update={"options": method.options | short}) for method in sampled]
    prepare(methods)
    fits = [
        (estimator_for(method), trial.dataset) for trial in wheat.trials[:STAN_TRIALS] for method in methods
    ]
    seconds = sum(attempt_fit(*fit, wheat.rng)[1] for fit in fits) / STAN_TRIALS
    print(f"{len(methods)} settings on one trial: quadrature {quadrature_seconds:.3f}")
    print(
        f"  stan-latent, 1000 + 1000 iterations: {seconds:.1f}, {seconds / quadrature_seconds:.0f} times that"
    )
