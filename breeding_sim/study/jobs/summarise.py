"""Join the shards into `scores.parquet`, and write the report."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from breeding_sim.bundle import BUNDLE
from breeding_sim.publishing import publishing, withdraw
from breeding_sim.report.results import FoldedData, Provenance, StudyResults
from breeding_sim.report.study_report import write_study_report
from breeding_sim.study.plan import Plan
from breeding_sim.study.prepared_files import Prepared, read_folds
from breeding_sim.study.recipes import SummaryRecipe
from breeding_sim.study.score_files import gather_scores, load_scores
from breeding_sim.study.shards import complete_parts
from breeding_sim.study.trial_files import read_trials
from breeding_sim.study.whole_files import read_whole_fits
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
    study, first = recipe.study, next(iter(recipe.scenarios.values()))
    if first.layout == "folds":
        prepared = Prepared.load(first.trials)
        example, truth = next(read_folds(first.trials, replicates, first.components))[1].dataset, None
        years, folded = (
            pd.DataFrame(),
            FoldedData(
                prepared.notes,
                prepared.caution,
                study.whole_methods,
                read_whole_fits(first.whole_fits),
                {trial.name: trial.true_variance for trial in prepared.trials if trial.true_variance},
            ),
        )
    else:
        _, example, truth = next(read_trials(first.trials, replicates[:1]))[1]
        years, folded = _years(recipe, replicates), None
    versions = {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    return StudyResults(
        title=study.title,
        description=study.description,
        scores=load_scores(out),
        years=years,
        methods=study.methods,
        example=example,
        example_truth=truth,
        provenance=Provenance(
            versions, study.seed, json.loads(json.dumps(study.model_dump(), default=_shown))
        ),
        folded=folded,
    )


def _years(recipe: SummaryRecipe, replicates: range) -> pd.DataFrame:
    years = {name: read_years(one.years, replicates) for name, one in recipe.scenarios.items() if one.years}
    return pd.concat(years, names=["scenario"]).reset_index("scenario").reset_index(drop=True)


def _shown(file: Path) -> str:
    """Whoever is sent the report need not learn the sender's folders."""
    return str(file.relative_to(BUNDLE)) if file.is_relative_to(BUNDLE / "analysis") else file.name
