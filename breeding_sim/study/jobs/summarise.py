"""Join the shards into `scores.parquet`, and write the report."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import replace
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
from breeding_sim.study.store.layout import SCORES, complete_slices
from breeding_sim.study.store.whole_fits import read_whole_fits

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
    out, every = Plan.load(Path()).out, [range(1, recipe.study.replicates + 1)]
    # If an analysis script fails, the new scores are there, and no old report stands beside them.
    with publishing(out, "scores") as staging:
        write_scores(recipe, staging, every)
        withdraw(out, "report")
    with publishing(out, "report") as staging:
        write_study_report(results_of(recipe, load_scores(out), every), recipe.study.analyses, staging)


def write_scores(recipe: SummaryRecipe, folder: Path, spans: Sequence[range]) -> None:
    scenarios = [
        ScenarioScores(
            one.name,
            one.levels,
            [shard for scores in one.scores for span in spans for shard in complete_slices(scores, span)],
        )
        for one in recipe.scenarios
    ]
    gather_scores(scenarios, folder / SCORES)


def results_of(recipe: SummaryRecipe, scores: pd.DataFrame, spans: Sequence[range]) -> StudyResults:
    study, scenarios = recipe.study, recipe.scenarios
    sources = {path: SourceRecipe.read(path) for path in dict.fromkeys(one.source for one in scenarios)}
    accounts = {path: _account(one, spans) for path, one in sources.items()}
    account = Account.of_scenarios({one.name: accounts[one.source] for one in scenarios})
    years = pd.DataFrame() if account.years is None else account.years
    first = sources[scenarios[0].source]
    example = first.source.example(first.place, first.needs, spans[0].start)
    levels = pd.DataFrame([one.levels for one in scenarios], index=[one.name for one in scenarios])
    # The axes are the last columns of the scores, where one may have been renamed.
    levels.columns = scores.columns[len(scores.columns) - len(levels.columns) :]
    folded = None if example is None or example.held_out is None else _folded_data(recipe, account)
    versions = {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    config = study.with_paths(_shown).model_dump(mode="json", exclude={"folder"})
    return StudyResults(
        title=study.title,
        description=study.description,
        scores=scores,
        years=years,
        methods=study.methods,
        example=example.dataset if example else None,
        example_truth=example.truth if example else None,
        has_varieties=first.source.has_varieties,
        provenance=Provenance(versions, study.seed, config),
        generation=first.source.generation(),
        folded=folded,
        scenarios=levels,
        cautions=[*account.cautions, *_identical_levels(recipe, scores, years)],
        outlines={one.name: outline for one in scenarios if (outline := accounts[one.source].outline)},
        founder_notes=() if folded else account.notes,
        own_metrics={metric.name: metric.better for metric in study.metrics},
    )


def _folded_data(recipe: SummaryRecipe, account: Account) -> FoldedData:
    folders = {one.name: one.whole_fits for one in recipe.scenarios}
    whole_fits = read_whole_fits(folders, range(1, recipe.study.replicates + 1))
    # In a partial report, a method may have none yet in some scenario.
    fitted = whole_fits.groupby("method")["scenario"].nunique()
    methods = [one for one in recipe.study.whole_methods if fitted.get(one.name) == len(folders)]
    whole_fits = whole_fits[whole_fits["method"].isin([one.name for one in methods])]
    return FoldedData(account.notes, account.disclaimer, methods, whole_fits)


def _account(recipe: SourceRecipe, spans: Sequence[range]) -> Account:
    first, *others = accounts = [recipe.source.account(recipe.place, span) for span in spans]
    if not others:
        return first
    return replace(
        first,
        cautions=list(dict.fromkeys(caution for one in accounts for caution in one.cautions)),
        years=None if first.years is None else pd.concat([one.years for one in accounts], ignore_index=True),
    )


def _identical_levels(recipe: SummaryRecipe, scores: pd.DataFrame, years: pd.DataFrame) -> list[str]:
    """Only running them shows that a setting did nothing, as when a user's code ignores an option."""
    if len(recipe.scenarios) < 2 or recipe.study.whole_methods:
        return []
    outcomes = {one.name: hashlib.sha256() for one in recipe.scenarios}
    repeatable = scores.loc[scores["metric"] != "cpu_seconds", ["scenario", "value"]]
    for table in [repeatable] if years.empty else [repeatable, years]:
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
