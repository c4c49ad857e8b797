"""Every report compares its programmes' gain by itself, so listing this script adds nothing."""

from breeding_sim.report import Section, StudyResults


def sections(results: StudyResults) -> list[Section]:
    return []
