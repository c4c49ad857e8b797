"""Which of a study's scenarios have programmes of their own, and which of those are compared."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import pandas as pd

from breeding_sim.report.results import StudyResults
from breeding_sim.report.years import years_by_scenario
from breeding_sim.simulate.population_settings import FIRST_TRAIT
from breeding_sim.simulate.rehearsal import Outline

_MOST_COMBINED = 7  # programmes in one figure, if several axes make them
# What a breeder cannot choose, or what leaves the programme alone.
_CIRCUMSTANCES = (
    "methods.",
    *(f"source.{key}." for key in ("trait", "other_traits", "correlations", "environments")),
    *(f"source.{key}." for key in ("species", "founders", "genome", "trials", "years")),
)


@dataclass(frozen=True, eq=False)
class Course:
    """The replicates of one programme."""

    years: pd.DataFrame  # indexed by replicate and year
    outline: Outline | None
    burn_in: int
    first_trait: str
    scenarios: list[str] = field(default_factory=list)  # that have exactly these years


class Contest(NamedTuple):
    """Programmes that are compared, in one setting of the other axes. The first is the baseline."""

    setting: str
    courses: dict[str, Course]  # by level
    same_genetics: bool


def distinct_courses(results: StudyResults) -> list[Course]:
    """Scenarios that differ only in their methods, say, have the same one."""
    courses: list[Course] = []
    source = results.provenance.config.get("source", {})
    first_trait = source.get("trait", {}).get("name", FIRST_TRAIT)
    for scenario, years in years_by_scenario(results).items():
        twin = next((course for course in courses if course.years.equals(years)), None)
        if twin is None:
            outline = results.outlines.get(scenario)
            burn_in = outline.burn_in if outline else source.get("burn_in", 0)
            courses.append(twin := Course(years, outline, burn_in, first_trait))
        twin.scenarios.append(scenario)
    return courses


def is_built_in(results: StudyResults) -> bool:
    source = results.provenance.config.get("source", {})
    return not (source.get("scheme") or source.get("programme"))


def contests(results: StudyResults, courses: list[Course]) -> list[Contest]:
    """Along the axes that a breeder decides. Without any, a user's programme is compared along the others."""
    numbers = pd.Series({name: number for number, one in enumerate(courses) for name in one.scenarios})
    grid = results.scenarios[results.scenarios.index.isin(numbers.index)]
    acting = [
        axis
        for axis in results.varied_axes
        if numbers.groupby(results.other_levels(axis)).nunique().max() > 1
    ]
    circumstances = _circumstances(results)
    decisions = [axis for axis in acting if axis not in circumstances]
    compared = decisions or ([] if is_built_in(results) else acting.copy())
    while len(compared) > 1 and prod(grid[axis].nunique() for axis in compared) > _MOST_COMBINED:
        compared.pop()
    if not compared:
        return []
    settings: dict[str, dict[int, list[str]]] = {}
    for scenario, levels in grid.drop_duplicates(acting).iterrows():
        setting = ", ".join(f"{axis}={levels[axis]}" for axis in acting if axis not in compared)
        name = " / ".join(_level_name(axis, levels[axis]) for axis in compared)
        settings.setdefault(setting, {}).setdefault(numbers[scenario], []).append(name)
    return [
        Contest(setting, {" or ".join(names): courses[one] for one, names in levels.items()}, bool(decisions))
        for setting, levels in settings.items()
        if len(levels) > 1
    ]


def _level_name(axis: str, level: str) -> str:
    """A bare value says nothing without its axis."""
    return level if level[:1].isalpha() and level not in ("true", "false", "null") else f"{axis}={level}"


def _circumstances(results: StudyResults) -> set[str]:
    """The axes that set nothing else."""
    stated, axes = results.provenance.config.get("scenarios") or {}, set()
    for axis, (key, levels) in zip(results.scenarios, stated.items(), strict=False):
        are_named = isinstance(levels, Mapping)
        paths = [path for changes in levels.values() for path in changes or ()] if are_named else [key]
        if all(f"{path}.".startswith(_CIRCUMSTANCES) for path in paths):
            axes.add(axis)
    return axes
