"""The report of a study: the verdict, the study's own analyses, and what every study must disclose."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from breeding_sim.report import fold_sections, fold_verdict
from breeding_sim.report.analyses import run_analysis
from breeding_sim.report.metric_sections import lone_method_section, own_metrics_section
from breeding_sim.report.page import write_page
from breeding_sim.report.pairs import pairs_section, planning_section
from breeding_sim.report.reasons import failure_caution
from breeding_sim.report.results import FoldedData, Provenance, StudyResults
from breeding_sim.report.scenario_sections import scenario_section
from breeding_sim.report.sections import Listing, Section, Table, Text
from breeding_sim.report.stability import fit_endings, stability_section
from breeding_sim.report.style import figure_style
from breeding_sim.report.verdict import verdict_section
from breeding_sim.report.whole_fits import whole_fits_section
from breeding_sim.yaml_files import as_yaml


def write_study_report(results: StudyResults, analyses: Sequence[Path], out: Path) -> list[Path]:
    """Write report.html, tables/ and figures/ in `out`, and return the files' paths, the page first.

    Nothing is written unless every analysis succeeds.
    """
    with figure_style():
        own = [section for script in analyses for section in run_analysis(script, results)]
        opening, closing = (
            _fold_sections(results, results.folded) if results.folded else _truth_sections(results)
        )
    cautions = Section("Caution", [Text(caution, caution=True) for caution in results.cautions])
    founders = Section("The founders", [Text(note) for note in results.founder_notes])
    first, later = ([section for section in own if section.first == early] for early in (True, False))
    sections = [
        cautions,
        *first,
        *opening,
        *later,
        *closing,
        founders,
        _provenance_section(results.provenance),
    ]
    return write_page(sections, out, title=results.title, description=results.description)


def _truth_sections(results: StudyResults) -> tuple[list[Section], list[Section]]:
    scores = [own_metrics_section(results), scenario_section(results)]
    failures = failure_caution(fit_endings(results), results.labels)
    if len(results.labels) == 1:
        # Nothing can win, so the study's own analyses come first.
        lone = lone_method_section(results)
        return [], [Section(lone.title, [*failures, *lone.blocks]), *scores, stability_section(results)]
    verdict = verdict_section(results)
    closing = [*scores, pairs_section(results), planning_section(results), stability_section(results)]
    return [Section(verdict.title, [*verdict.blocks, *failures])], closing


def _fold_sections(results: StudyResults, data: FoldedData) -> tuple[list[Section], list[Section]]:
    """Repeats share their records, so errors over replicates would be far too small here."""
    scored = results.folds, results.labels, results.own_metrics
    verdict = fold_verdict.verdict_section(*scored)
    cautions = [Text(data.caution, caution=True)] if data.caution else []
    failures = failure_caution(results.folds, results.labels)
    return [Section(verdict.title, [*cautions, *verdict.blocks, *failures])], [
        fold_sections.scores_section(*scored),
        scenario_section(results),
        fold_sections.pairs_section(*scored),
        fold_sections.endings_section(results.folds, results.labels),
        whole_fits_section(data),
        Section("The data", [Text(note) for note in data.notes]),
    ]


def _provenance_section(provenance: Provenance) -> Section:
    versions = pd.DataFrame(provenance.versions.items(), columns=["package", "version"])
    config = as_yaml(dict(provenance.config))
    return Section(
        "How this was made",
        [
            Text(f"Every random number derives from the seed {provenance.seed}."),
            Table("versions", "The versions of the software.", versions, folded=True),
            Listing("The study's settings, with every default filled in.", config),
        ],
    )
