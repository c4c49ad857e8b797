"""The files of a cross-validation: folds.csv, predictions.csv and the report."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import Grouping
from breeding_sim.data.wording import counted
from breeding_sim.evaluation.cross_validation import CrossValidation
from breeding_sim.publishing import publishing
from breeding_sim.report.fold_sections import endings_section, pairs_section, scores_section
from breeding_sim.report.fold_verdict import verdict_section
from breeding_sim.report.page import write_page
from breeding_sim.report.sections import Block, Chart, Listing, Section, Text
from breeding_sim.report.spreadsheet import write_csv
from breeding_sim.report.style import MUTED, figure_style, panels
from breeding_sim.report.wording import in_prose
from breeding_sim.scoring.predictions import FEWEST_INDIVIDUALS
from breeding_sim.yaml_files import as_yaml


def write_cross_validation(result: CrossValidation, out: Path | str) -> Path:
    """Write the tables and the report in `out`, and return the report's path.

    Only unedited files of an earlier cross-validation are replaced.
    """
    trait = result.data.phenotypes.trait
    folds = result.folds.assign(trial=trait)
    labels = {name: name for name in folds["method"].unique()}
    with figure_style():
        verdict = verdict_section(folds, labels)
        sections = [
            Section(verdict.title, [*verdict.blocks, *(Text(text, True) for text in cautions(result))]),
            scores_section(folds, labels),
            pairs_section(folds, labels),
            _predictions_section(result.predictions, trait),
            endings_section(folds, labels),
            Section("The data", [Text(note) for note in result.data.notes]),
            _settings_section(result),
        ]
    with publishing(Path(out), "cross-validation") as staging:
        write_csv(result.folds, staging / "folds.csv")
        write_csv(result.predictions, staging / "predictions.csv")
        write_page(sections, staging, title=f"Cross-validation of {trait}", description=_design(result))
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
    if (result.folds["individuals"] < FEWEST_INDIVIDUALS).any():
        texts.append(f"Folds of fewer than {FEWEST_INDIVIDUALS} individuals have no correlation or slope.")
    return texts


def _within_one_fold(codes: np.ndarray, folds: Grouping) -> pd.Series:
    return pd.Series(folds.codes).groupby(codes).nunique() == 1


def _design(result: CrossValidation) -> str:
    scheme, summary, repeats = result.scheme, result.data.summary.records, len(result.assignments)
    if scheme.columns:
        folds = f"the folds of {in_prose(scheme.columns[:repeats])}"
        folds += f" in {scheme.file.name}" if scheme.file else ""
    else:
        folds = (
            f"{counted(repeats, 'repeat')} of {len(result.assignments[0].levels)} random folds of individuals"
        )
    return (
        f"{counted(summary.used, 'record')} of {counted(summary.recorded_individuals, 'individual')}, "
        f"in {folds}. Each fold is predicted from the others."
    )


def _predictions_section(predictions: pd.DataFrame, trait: str) -> Section:
    first = predictions[predictions["repeat"] == predictions["repeat"].min()]
    by_method = first.groupby("method", sort=False)
    figure, axes = panels(len(by_method), columns=3, height=3.4, share_x=True, share_y=True)
    for axis, (method, rows) in zip(axes, by_method, strict=True):
        means = rows.groupby("id")[["genetic", "corrected"]].mean()
        axis.scatter(means["genetic"], means["corrected"], 9, alpha=0.45, linewidths=0, rasterized=True)
        axis.axline((0, 0), slope=1, color=MUTED, linestyle="--", linewidth=1)
        axis.set_title(method)
    figure.supxlabel("Predicted genetic value", fontsize="medium")
    figure.supylabel(f"Mean corrected {trait}", fontsize="medium")
    caption = (
        "Each individual when it was held out, in the first repeat. The dashed line has slope 1. "
        "predictions.csv has every record."
    )
    return Section("Out-of-fold predictions", [Chart("predictions", caption, figure)])


def _settings_section(result: CrossValidation) -> Section:
    methods = [method.model_dump(mode="json") for method in result.methods]
    blocks: list[Block] = [
        Text(f"Made by breeding-sim {version('breeding-sim')}, with the seed {result.seed}."),
        Listing("The methods, with every default filled in.", as_yaml(methods)),
    ]
    return Section("How this was made", blocks)
