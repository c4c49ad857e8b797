"""The report of a study: the verdict, the study's own analyses, and what every study must disclose."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import yaml

from breeding_sim.report.analyses import run_analysis
from breeding_sim.report.page import write_page
from breeding_sim.report.pairs import pairs_section
from breeding_sim.report.results import Provenance, StudyResults
from breeding_sim.report.sections import Listing, Section, Table, Text
from breeding_sim.report.stability import stability_section
from breeding_sim.report.style import figure_style
from breeding_sim.report.verdict import verdict_section


def write_study_report(results: StudyResults, analyses: Sequence[Path], out: Path) -> list[Path]:
    """Write report.html, tables/ and figures/ in `out`, and return the files' paths, the page first.

    Nothing is written unless every analysis succeeds.
    """
    with figure_style():
        sections = [
            verdict_section(results),
            *(section for script in analyses for section in run_analysis(script, results)),
            pairs_section(results),
            stability_section(results),
            _provenance_section(results.provenance),
        ]
    return write_page(sections, out, title=results.title, description=results.description)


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
