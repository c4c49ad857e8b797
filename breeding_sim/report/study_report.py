"""The report of a study: its programmes, the verdict, its own analyses, and what it must disclose."""

from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.report.comparison.means import own_metrics_section, scores_section
from breeding_sim.report.comparison.pairs import pairs_section, planning_section
from breeding_sim.report.comparison.scenarios import scenario_section
from breeding_sim.report.comparison.stability import stability_section
from breeding_sim.report.comparison.verdict import verdict_section
from breeding_sim.report.page import write_page
from breeding_sim.report.programmes.distinct import contests, distinct_courses
from breeding_sim.report.programmes.gain_section import gain_section
from breeding_sim.report.programmes.programme_section import programme_section
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.study_methods import data_section, methods_section
from breeding_sim.report.style import figure_style
from breeding_sim.report.whole_fits import whole_fits_section
from breeding_sim.user_code import failing_line, load_module

_ON_METHODS = (own_metrics_section, scenario_section, pairs_section, planning_section, stability_section)
_CLOSING = (whole_fits_section, data_section, methods_section)


def write_study_report(results: StudyResults, analyses: Sequence[Path], out: Path) -> list[Path]:
    """Write report.html, tables/ and figures/ in `out`, and return the files' paths, the page first.

    Nothing is written unless every analysis succeeds.
    """
    own = [section for script in analyses for section in run_analysis(script, results)]
    first, later = [one for one in own if one.first], [one for one in own if not one.first]
    with figure_style():
        courses = distinct_courses(results)
        gain = _apart_from(own, gain_section(results, contests(results, courses)))
        programme = _apart_from(own, programme_section(results, courses, compared=bool(gain.blocks)))
        if gain.blocks:
            first += [gain, programme]
        else:
            later.append(programme)
        middle = later if results.scores.empty else _with_comparison(results, own, later)
        closing = [_apart_from(own, make(results)) for make in _CLOSING]
    sections = [_cautions_section(results), *first, *middle, *closing]
    return write_page(sections, out, title=results.title, description=results.description, for_paper=True)


def _with_comparison(
    results: StudyResults, own: Sequence[Section], later: Sequence[Section]
) -> list[Section]:
    """The sections that compare the methods, around those that come `later` than the verdict."""
    verdict, scores, *details = (
        _apart_from(own, make(results)) for make in (verdict_section, scores_section, *_ON_METHODS)
    )
    # With one method nothing can win, so the analyses or the programme hold the study's point.
    middle = [scores, *later] if len(results.labels) > 1 else [*later, scores]
    return [verdict, *middle, *details]


def _cautions_section(results: StudyResults) -> Section:
    about_data = [results.folded.caution] if results.folded and results.folded.caution else []
    return Section("Caution", [Text(text, caution=True) for text in (*results.cautions, *about_data)])


def _apart_from(own: Sequence[Section], section: Section) -> Section:
    """An analysis may give its tables and figures any name, so the built-in ones give way."""
    taken = {(type(one), one.name) for mine in own for one in mine.blocks if isinstance(one, Table | Chart)}
    blocks = [
        replace(one, name=f"built_in_{one.name}")
        if isinstance(one, Table | Chart) and (type(one), one.name) in taken
        else one
        for one in section.blocks
    ]
    return replace(section, blocks=blocks)


def run_analysis(script: Path, results: StudyResults) -> list[Section]:
    """Run the file and call its `sections(results)`, in its folder and with the report's figure style."""
    if not script.is_file():
        raise InputError(f"There is no analysis script {script}.")
    script = script.absolute()
    try:
        with figure_style(), chdir(script.parent):
            make_sections = getattr(load_module(script), "sections", None)
            sections = make_sections(results) if callable(make_sections) else None
    except (Exception, SystemExit) as error:
        line = failing_line(error, script)
        where = f"{script}, line {line}," if line else str(script)
        raise InputError(f"The analysis {where} stopped with {type(error).__name__}: {error}") from error
    if not isinstance(sections, list) or not all(map(_is_section, sections)):
        raise InputError(
            f"{script} must define sections(results), returning a list of Section whose blocks are "
            "Text, Answer, Listing, Table or Chart (all in breeding_sim.report)."
        )
    return sections


def _is_section(section: object) -> bool:
    return (
        isinstance(section, Section)
        and isinstance(section.blocks, list | tuple)
        and all(isinstance(block, Block) for block in section.blocks)
    )
