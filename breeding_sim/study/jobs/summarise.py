"""Join the shards into `scores.parquet`, and write the report."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from breeding_sim.bundle import BUNDLE
from breeding_sim.publishing import publishing, withdraw
from breeding_sim.report.results import FoldedData, Provenance, StudyResults
from breeding_sim.report.study_report import write_study_report
from breeding_sim.study.planning.plan import Plan
from breeding_sim.study.planning.recipes import SourceRecipe, SummaryRecipe
from breeding_sim.study.score_files import ScenarioScores, gather_scores, load_scores
from breeding_sim.study.sources.base import Account
from breeding_sim.study.spec.scenarios import twin_levels
from breeding_sim.study.store.estimates import read_whole_fits
from breeding_sim.study.store.layout import SCORES, complete_slices

_PACKAGES = [
    "breeding-sim",
    "cmdstanpy",
    "msprime",
    "numba",
    "numpy",
    "pandas",
    "scipy",
    "seaborn",
    "snakemake",
]


def run(_part: str, folder: Path) -> None:
    [recipe] = SummaryRecipe.load(folder)
    out = Plan.load(Path()).out
    # If an analysis script fails, the new scores are there, and no old report stands beside them.
    with publishing(out, "scores") as staging:
        write_scores(recipe, staging)
        withdraw(out, "report")
    with publishing(out, "report") as staging:
        write_study_report(_results(recipe, load_scores(out)), recipe.study.analyses, staging)


def write_scores(recipe: SummaryRecipe, folder: Path) -> None:
    replicates = range(1, recipe.study.replicates + 1)
    scenarios = [
        ScenarioScores(
            one.name,
            one.levels,
            [shard for scores in one.scores for shard in complete_slices(scores, replicates)],
        )
        for one in recipe.scenarios
    ]
    gather_scores(scenarios, folder / SCORES)


def _results(recipe: SummaryRecipe, scores: pd.DataFrame) -> StudyResults:
    study, scenarios = recipe.study, recipe.scenarios
    replicates = range(1, study.replicates + 1)
    sources = {path: SourceRecipe.read(path) for path in dict.fromkeys(one.source for one in scenarios)}
    accounts = {path: one.source.account(one.place, replicates) for path, one in sources.items()}
    account = Account.of_scenarios({one.name: accounts[one.source] for one in scenarios})
    years = pd.DataFrame() if account.years is None else account.years
    first = sources[scenarios[0].source]
    example = first.source.example(first.place, first.needs)
    levels = pd.DataFrame([one.levels for one in scenarios], index=[one.name for one in scenarios])
    levels.columns = scores.columns[len(scores.columns) - len(levels.columns) :]
    folded = None
    if example.held_out is not None:
        whole_fits = read_whole_fits({one.name: one.whole_fits for one in scenarios}, replicates)
        folded = FoldedData(account.notes, account.disclaimer, study.whole_methods, whole_fits)
    versions = {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    config = study.with_paths(_shown).model_dump(mode="json", exclude={"folder"})
    return StudyResults(
        title=study.title,
        description=study.description,
        scores=scores,
        years=years,
        methods=study.methods,
        example=example.dataset,
        example_truth=example.truth,
        provenance=Provenance(versions, study.seed, config),
        generation=first.source.generation(),
        folded=folded,
        scenarios=levels,
        cautions=[*account.cautions, *_identical_levels(recipe, scores, years)],
        outlines={one.name: outline for one in scenarios if (outline := accounts[one.source].outline)},
        founder_notes=() if folded else account.notes,
        own_metrics={metric.name: metric.better for metric in study.metrics},
    )


def _identical_levels(recipe: SummaryRecipe, scores: pd.DataFrame, years: pd.DataFrame) -> list[str]:
    """Only running them shows that a setting did nothing, as when a user's code ignores an option."""
    if len(recipe.scenarios) < 2 or recipe.study.whole_methods:
        return []
    outcomes = {one.name: hashlib.sha256() for one in recipe.scenarios}
    repeatable = scores.loc[scores["metric"] != "cpu_seconds", ["scenario", "value"]]
    for table in [repeatable, *[years] * (not years.empty)]:
        for name, rows in table.groupby("scenario", observed=True):
            outcomes[str(name)].update(rows.drop(columns="scenario").to_numpy(float).tobytes())
    return [
        f"The levels {first} and {second} of {axis} gave exactly the same results, so what sets them apart "
        "had no effect."
        for axis, first, second in twin_levels(
            [(one.levels, outcomes[one.name].digest()) for one in recipe.scenarios]
        )
    ]


def _shown(file: Path) -> Path:
    """Whoever is sent the report need not learn the sender's folders."""
    return file.relative_to(BUNDLE) if file.is_relative_to(BUNDLE / "analysis") else Path(file.name)
