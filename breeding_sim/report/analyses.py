"""Analysis scripts: Python files, bundled or a user's own, that turn results into sections."""

from contextlib import chdir
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Section
from breeding_sim.report.style import figure_style
from breeding_sim.user_code import failing_line, load_module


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
            "Text, Answer, Listing, Table or Chart (all in breeding_sim.report.sections)."
        )
    return sections


def _is_section(section: object) -> bool:
    return (
        isinstance(section, Section)
        and isinstance(section.blocks, list | tuple)
        and all(isinstance(block, Block) for block in section.blocks)
    )
