"""The files of a cross-validation: its tables and its report."""

from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import Grouping
from breeding_sim.evaluation.cross_validation import CrossValidation
from breeding_sim.evaluation.folds import INDEX
from breeding_sim.evaluation.result_files import CROSS_VALIDATION_TABLES, write_tables
from breeding_sim.publishing import publishing
from breeding_sim.report.comparison.means import scores_section
from breeding_sim.report.comparison.pairs import pairs_section, planning_section
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.comparison.stability import stability_section
from breeding_sim.report.comparison.verdict import verdict_section
from breeding_sim.report.page import write_page
from breeding_sim.report.sections import Block, Chart, Listing, Section, Table, Text
from breeding_sim.report.style import MUTED, figure_style, panels
from breeding_sim.report.wording import in_prose
from breeding_sim.scoring.fold_metrics import FEWEST_INDIVIDUALS
from breeding_sim.version import __version__
from breeding_sim.yaml_files import as_yaml


def write_cross_validation(result: CrossValidation, out: Path | str) -> Path:
    """Write the tables and the report in `out`, and return the report's path.

    Only unedited files of an earlier cross-validation are replaced.
    """
    trait, compared = result.data.phenotypes.trait, Comparison(scores=result.scores)
    with figure_style():
        sections = [
            verdict_section(compared, cautions(result)),
            scores_section(compared),
            pairs_section(compared),
            planning_section(compared),
            _environment_section(result),
            _predictions_section(result),
            stability_section(compared),
            Section("The data", [Text(note) for note in result.data.notes]),
            _settings_section(result),
        ]
    with publishing(Path(out), "cross-validation") as staging:
        write_tables(result, CROSS_VALIDATION_TABLES, staging)
        description = f"{result.design}. Each fold is predicted from the others. {_direction(result)}"
        write_page(
            sections, staging, title=f"Cross-validation of {trait}", description=description, for_paper=True
        )
    return Path(out) / "report.html"


def cautions(result: CrossValidation) -> list[str]:
    """What about these folds changes the meaning of the scores."""
    phenotypes, texts = result.data.phenotypes, []
    if any(not _within_one_fold(phenotypes.individual, folds).all() for folds in result.assignments):
        texts.append(
            "Some individuals have records in several folds, so their other records help to predict them. "
            "The scores are for tested individuals, and will be too good for untested ones."
        )
    unseen = [
        name
        for name, effect in {**phenotypes.factors, **phenotypes.random}.items()
        if any(_within_one_fold(effect.codes, folds).any() for folds in result.assignments)
    ]
    if unseen:
        texts.append(
            f"Some levels of {in_prose(unseen)} occur in one fold only. No fit can know their effects, so "
            "the scores are for differences within those levels, and not for the levels' means."
        )
    if result.data.dataset.index and INDEX not in set(result.folds["trait"]):
        texts.append("No held-out row has all the traits of the index, so the index has no scores.")
    if (result.folds["individuals"] < FEWEST_INDIVIDUALS).any():
        texts.append(f"Folds of fewer than {FEWEST_INDIVIDUALS} individuals have no correlation or slope.")
    return texts


def _direction(result: CrossValidation) -> str:
    better, index = "Lower" if result.lower_is_better else "Higher", result.data.dataset.index or ()
    opposed = ", except in a trait with a negative weight in the index" * any(weight < 0 for weight in index)
    return f"{better} values count as better{opposed}."


def _within_one_fold(codes: np.ndarray, folds: Grouping) -> pd.Series:
    return pd.Series(folds.codes).groupby(codes).nunique() == 1


def _environment_section(result: CrossValidation) -> Section:
    title, scores = "Within environments", result.environments
    if scores is None or "corrected_correlation" not in scores:
        return Section(title, [])
    keys = [key for key in ("trait", "environment") if key in scores]
    means = scores.pivot_table("corrected_correlation", keys, "method", sort=False).reset_index()
    caption = (
        "The correlation of predictions with corrected records in each environment, averaged over the folds. "
        "The correlations above are the means of these. environments.csv has every fold."
    )
    return Section(title, [Table("environments", caption, means, means.round(3))])


def _predictions_section(result: CrossValidation) -> Section:
    phenotypes, first = result.data.phenotypes, result.predictions.query("repeat == 1")
    if phenotypes.traits:
        first = first.assign(method=first["method"] + ": " + first["trait"])
    if first.empty:
        return Section("Out-of-fold predictions", [])
    by_method, shared_axes = first.groupby("method", sort=False), not phenotypes.traits
    # The traits of one row have the same levels.
    record_on_line = pd.Series(np.arange(len(phenotypes)), phenotypes.table.lines).groupby(level=0).first()
    figure, axes = panels(len(by_method), columns=3, height=3.4, share_x=shared_axes, share_y=shared_axes)
    for axis, (method, rows) in zip(axes, by_method, strict=True):
        records = record_on_line[rows["line"]].to_numpy()
        values = rows[["corrected"]].assign(genetic=rows.get("merit", rows["genetic"]))
        for effect in {**phenotypes.factors, **phenotypes.random}.values():
            shared = rows["id"].groupby(effect.codes[records]).transform("nunique") > 1
            values = values - values.groupby(effect.codes[records]).transform("mean").mul(shared, axis=0)
        means = values.groupby([rows[key] for key in ("id", "environment") if key in rows]).mean()
        axis.scatter(means["genetic"], means["corrected"], 9, alpha=0.45, linewidths=0, rasterized=True)
        axis.axline((0, 0), slope=1, color=MUTED, linestyle="--", linewidth=1)
        axis.set_title(method)
    figure.supxlabel("Predicted genetic value", fontsize="medium")
    figure.supylabel(f"Mean corrected {phenotypes.trait}", fontsize="medium")
    caption = (
        "Each individual when it was held out, in the first repeat, within the levels of any effects. The "
        "dashed line has slope 1. predictions.csv has every record."
    )
    return Section("Out-of-fold predictions", [Chart("predictions", caption, figure)])


def _settings_section(result: CrossValidation) -> Section:
    methods = [method.model_dump(mode="json") for method in result.methods]
    blocks: list[Block] = [
        Text(f"Made by breeding-sim {__version__}, with the seed {result.seed}."),
        Listing("The methods, with every default filled in.", as_yaml(methods)),
    ]
    return Section("How this was made", blocks)
