"""Join the shards into `scores.parquet`, and write the report."""

import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from breeding_sim.bundle import BUNDLE
from breeding_sim.data.dataset import Truth
from breeding_sim.publishing import publishing, withdraw
from breeding_sim.report.results import FoldedData, Provenance, StudyResults
from breeding_sim.report.study_report import write_study_report
from breeding_sim.study.cases import read_cases
from breeding_sim.study.note_files import remarks_on
from breeding_sim.study.plan import Plan
from breeding_sim.study.prepared_files import Prepared
from breeding_sim.study.recipes import SummaryRecipe
from breeding_sim.study.score_files import ScenarioScores, gather_scores, load_scores
from breeding_sim.study.shards import complete_parts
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


def run(_part: str, folder: Path) -> None:
    recipe = SummaryRecipe.load(folder)
    out = Plan.load(Path()).out
    replicates = range(1, recipe.study.replicates + 1)
    parts = [
        ScenarioScores(
            one.name,
            one.levels,
            [part for scores in one.scores for part in complete_parts(scores, replicates)],
        )
        for one in recipe.scenarios
    ]
    # If an analysis script fails, the new scores are there, and no old report stands beside them.
    with publishing(out, "scores") as staging:
        gather_scores(parts, staging / "scores.parquet")
        withdraw(out, "report")
    with publishing(out, "report") as staging:
        write_study_report(_results(recipe, out, replicates), recipe.study.analyses, staging)


def _results(recipe: SummaryRecipe, out: Path, replicates: range) -> StudyResults:
    study, scenarios = recipe.study, recipe.scenarios
    example = next(read_cases(scenarios[0].datasets, replicates[:1], with_markers=True))
    of_programmes = {scenario.name: scenario.years for scenario in scenarios if scenario.years}
    years = read_years(of_programmes, replicates) if of_programmes else pd.DataFrame()
    remarks = remarks_on({one.name: one.notes for one in scenarios if one.notes}, replicates)
    versions = {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    config = study.with_paths(_shown).model_dump(mode="json", exclude={"folder"})
    scores, axes = (
        load_scores(out),
        pd.DataFrame([one.levels for one in scenarios], index=[one.name for one in scenarios]),
    )
    axes.columns = scores.columns[len(scores.columns) - len(axes.columns) :]
    return StudyResults(
        title=study.title,
        description=study.description,
        scores=scores,
        years=years,
        methods=study.methods,
        example=example.dataset,
        example_truth=example.truth if isinstance(example.truth, Truth) else None,
        provenance=Provenance(versions, study.seed, config),
        folded=None if of_programmes else _folded(recipe),
        scenarios=axes,
        cautions=remarks.cautions,
        founder_notes=remarks.founders,
        own_metrics={metric.name: metric.better for metric in study.metrics},
    )


def _folded(recipe: SummaryRecipe) -> FoldedData:
    prepared = [Prepared.load(scenario.datasets.path) for scenario in recipe.scenarios]
    return FoldedData(
        tuple(dict.fromkeys(note for one in prepared for note in one.notes)),
        prepared[0].caution,
        recipe.study.whole_methods,
        read_whole_fits({scenario.name: scenario.whole_fits for scenario in recipe.scenarios}),
        {trial.name: trial.true_variance for trial in prepared[0].trials if trial.true_variance},
    )


def _shown(file: Path) -> Path:
    """Whoever is sent the report need not learn the sender's folders."""
    return file.relative_to(BUNDLE) if file.is_relative_to(BUNDLE / "analysis") else Path(file.name)
