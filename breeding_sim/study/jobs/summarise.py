"""Join the shards into `scores.parquet`, and write the report."""

import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from breeding_sim.bundle import BUNDLE
from breeding_sim.publishing import publishing, withdraw
from breeding_sim.report.results import Provenance, StudyResults
from breeding_sim.report.study_report import write_study_report
from breeding_sim.study.plan import Plan
from breeding_sim.study.recipes import SummaryRecipe
from breeding_sim.study.score_files import gather_scores, load_scores
from breeding_sim.study.shards import complete_parts
from breeding_sim.study.trial_files import read_trials
from breeding_sim.study.year_files import read_years

_PACKAGES = (
    "breeding-sim",
    "cmdstanpy",
    "msprime",
    "numba",
    "numpy",
    "pandas",
    "scipy",
    "seaborn",
    "snakemake",
)


def run(folder: Path, _part: str) -> None:
    recipe = SummaryRecipe.load(folder)
    out = Plan.load(Path()).out
    replicates = range(1, recipe.study.replicates + 1)
    parts = [
        (name, part)
        for name, scenario in recipe.scenarios.items()
        for fits in scenario.fits
        for part in complete_parts(fits, replicates)
    ]
    # If an analysis script fails, the new scores are there, and no old report stands beside them.
    with publishing(out, "scores") as staging:
        gather_scores(parts, staging / "scores.parquet")
        withdraw(out, "report")
    with publishing(out, "report") as staging:
        write_study_report(_results(recipe, out, replicates), recipe.study.analyses, staging)


def _results(recipe: SummaryRecipe, out: Path, replicates: range) -> StudyResults:
    study = recipe.study
    years = {name: read_years(scenario.years, replicates) for name, scenario in recipe.scenarios.items()}
    [(_, example), *_] = read_trials(next(iter(recipe.scenarios.values())).trials, replicates[:1])
    versions = {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    # Whoever is sent the report need not learn the sender's folders.
    config = study.model_dump(mode="json") | {"analyses": [_shown(script) for script in study.analyses]}
    return StudyResults(
        title=study.title,
        description=study.description,
        scores=load_scores(out),
        years=pd.concat(years, names=["scenario"]).reset_index("scenario").reset_index(drop=True),
        methods=study.methods,
        example=example.dataset,
        example_truth=example.truth,
        provenance=Provenance(versions, study.seed, config),
    )


def _shown(script: Path) -> str:
    return str(script.relative_to(BUNDLE)) if script.is_relative_to(BUNDLE / "analysis") else script.name
