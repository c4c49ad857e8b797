"""The report of a study: the verdict, the study's own analyses, and what every study must disclose."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import yaml

from breeding_sim.report import fold_sections
from breeding_sim.report.analyses import run_analysis
from breeding_sim.report.page import write_page
from breeding_sim.report.pairs import pairs_section
from breeding_sim.report.results import FoldedData, Provenance, StudyResults
from breeding_sim.report.sections import Listing, Section, Table, Text
from breeding_sim.report.stability import stability_section
from breeding_sim.report.style import figure_style
from breeding_sim.report.verdict import verdict_section
from breeding_sim.report.whole_fits import whole_fits_section


def write_study_report(results: StudyResults, analyses: Sequence[Path], out: Path) -> list[Path]:
    """Write report.html, tables/ and figures/ in `out`, and return the files' paths, the page first.

    Nothing is written unless every analysis succeeds.
    """
    with figure_style():
        opening, closing = (
            _fold_sections(results, results.folded) if results.folded else _truth_sections(results)
        )
        own = [section for script in analyses for section in run_analysis(script, results)]
    sections = [*opening, *own, *closing, _provenance_section(results.provenance)]
    return write_page(sections, out, title=results.title, description=results.description)


def _truth_sections(results: StudyResults) -> tuple[list[Section], list[Section]]:
    return [verdict_section(results)], [pairs_section(results), stability_section(results)]


def _fold_sections(results: StudyResults, data: FoldedData) -> tuple[list[Section], list[Section]]:
    """Repeats share their records, so errors over replicates would be far too small here."""
    scored = results.folds, results.labels
    verdict = fold_sections.verdict_section(*scored)
    cautions = [Text(data.caution, caution=True)] if data.caution else []
    return [Section(verdict.title, [*cautions, *verdict.blocks])], [
        fold_sections.scores_section(*scored),
        fold_sections.pairs_section(*scored),
        fold_sections.endings_section(*scored),
        whole_fits_section(data),
        Section("The data", [Text(note) for note in data.notes]),
    ]


def _provenance_section(provenance: Provenance) -> Section:
    versions = pd.DataFrame(provenance.versions.items(), columns=["package", "version"])
    config = yaml.safe_dump(dict(provenance.config), sort_keys=False, allow_unicode=True)
    return Section(
        "How this was made",
        [
            Text(f"Every random number derives from the seed {provenance.seed}."),
            Table("versions", "The versions of the software.", versions, folded=True),
            Listing("The study's settings, with every default filled in.", config),
        ],
    )
