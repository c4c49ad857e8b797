"""Which of the many yearly statistics a reader is shown, and at which stages."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import pandas as pd

from breeding_sim.report.programmes.distinct import Course
from breeding_sim.simulate.steps import Breeding, Cross, YieldTrial
from breeding_sim.simulate.year_columns import (
    Measure,
    columns_of_stage,
    other_traits_in,
    own_columns,
    stages_in,
)

_MOST_ACCURACIES = 2
_OWN_LAST_STAGE = "each one's last stage"
_WHEAT_STAGES = {
    "parents": "Parents",
    "f3": "F3",
    "pyt": "Preliminary trial",
    "ayt": "Advanced trial",
    "eyt": "Elite trial",
}


class Kind(Enum):
    GAIN = auto()
    VARIATION = auto()
    ACCURACY = auto()
    OTHER_GOAL = auto()  # another trait, or a user's statistic
    OTHER = auto()


class Quantity(NamedTuple):
    column: str
    title: str
    kind: Kind
    # For a mean that is shown as a gain: the columns that can give its origin, in order of preference.
    origins: tuple[str, ...] = ()


class KeyStages(NamedTuple):
    product: str  # to judge gain by
    bred: str  # to judge variation by: in a scheme, the largest population that it breeds


def key_stages(courses: Sequence[Course]) -> KeyStages | None:
    """Among the stages that all programmes end with."""
    first, *others = map(_final_stages, courses)
    shared = [stage for stage in first if all(stage in own for own in others)]
    if not shared:
        return None
    outline = courses[0].outline
    if outline is None or not set(shared) <= outline.schemes[1].keys():
        return KeyStages(shared[0], shared[0])
    scheme, sizes = outline.schemes[1], outline.years[-1].sizes
    shared = [name for name in scheme if name in shared]
    breeding = [name for name in shared if isinstance(scheme[name], Breeding)]
    bred = max(breeding or shared, key=sizes.__getitem__)
    taken = {one.name for step in scheme.values() for one in step.inputs}
    ends = [name for name in shared if name not in taken]
    trials = [name for name in shared if isinstance(scheme[name], YieldTrial)]
    return KeyStages((ends or trials or [bred])[-1], bred)


def with_a_shared_stage(courses: dict[str, Course]) -> dict[str, Course]:
    """Programmes that have no step's name in common are compared on their products."""
    if key_stages(list(courses.values())):
        return courses
    renamed = {}
    for level, course in courses.items():
        if stages := key_stages([course]):
            copies = {
                _OWN_LAST_STAGE + column.removeprefix(stages.product): course.years[column]
                for column in columns_of_stage(course.years.columns, stages.product)
            }
            renamed[level] = replace(course, years=course.years.assign(**copies))
    return renamed


def quantities_of(courses: Sequence[Course]) -> list[Quantity]:
    """The first is the gain that programmes are ranked on. There are none if they share no stage."""
    if (stages := key_stages(courses)) is None:
        return []
    product, bred = stages
    names = {stage: name for course in courses for stage, name in stage_names(course.years).items()}
    columns = list(dict.fromkeys(column for course in courses for column in course.years))
    shared = [column for column in columns if all(column in course.years for course in courses)]
    of_baseline, traits = list(stage_names(courses[0].years)), other_traits_in(shared, product)

    def gain(stage: str, trait: str | None, kind: Kind) -> Quantity:
        origins = tuple(Measure.MEAN.of(one, trait) for one in (stage, *of_baseline))
        title = f"Gain in {trait or courses[0].first_trait}" if traits else "Gain"
        return Quantity(origins[0], f"{title} ({names[stage]})", kind, origins)

    def where_it_varies(among: Sequence[str], measure: Measure, title: str, kind: Kind) -> list[Quantity]:
        """At the first of these stages where it is not the same throughout, if there is one."""
        for stage in among:
            column = measure.of(stage)
            if column in shared and pd.concat(course.years[column] for course in courses).nunique() > 1:
                return [Quantity(column, f"{title} ({names[stage]})", kind)]
        return []

    last_shared = [stage for stage in of_baseline if Measure.MEAN.of(stage) in shared][-1]
    second = last_shared if bred == product else bred
    alike = all(
        one.years[Measure.MEAN.of(second)].equals(one.years[Measure.MEAN.of(product)]) for one in courses
    )
    scheme = courses[0].outline.schemes[1] if courses[0].outline else {}
    outbred = [product, bred, *(name for name, step in scheme.items() if isinstance(step, Cross))]
    selections = [stage for stage in names if Measure.ACCURACY.of(stage) in columns]
    return [
        gain(product, None, Kind.GAIN),
        *([] if alike else [gain(second, None, Kind.GAIN)]),
        *where_it_varies([bred], Measure.VARIANCE, "Genetic variance", Kind.VARIATION),
        *where_it_varies([bred], Measure.EXPECTED_HETEROZYGOSITY, "Expected heterozygosity", Kind.VARIATION),
        *(
            Quantity(Measure.ACCURACY.of(stage), f"Selection accuracy ({names[stage]})", Kind.ACCURACY)
            for stage in _telling_selections(courses, selections)
        ),
        *(gain(product, trait, Kind.OTHER_GOAL) for trait in traits),
        *where_it_varies(outbred, Measure.INBREEDING, "Pedigree inbreeding", Kind.OTHER),
        *where_it_varies(outbred, Measure.HETEROSIS, "Heterosis", Kind.OTHER),
        *(Quantity(column, column, Kind.OTHER_GOAL) for column in own_columns(columns)),
    ]


def stage_names(years: pd.DataFrame) -> dict[str, str]:
    """What to print for each stage, in the programme's order."""
    stages = stages_in(years.columns)
    if set(stages) <= set(_WHEAT_STAGES):
        return {stage: name for stage, name in _WHEAT_STAGES.items() if stage in stages}
    return {stage: stage for stage in stages}


def _final_stages(course: Course) -> list[str]:
    last = course.years.xs(course.years.index.get_level_values("year").max(), level="year")
    return list(stage_names(last.dropna(axis="columns", how="all")))


def _telling_selections(courses: Sequence[Course], stages: list[str]) -> list[str]:
    """Those that the programmes share, and of these the first to differ: there their rules have changed."""

    def rank(stage: str) -> tuple[int, float]:
        column = Measure.ACCURACY.of(stage)
        own = [one.years[column] for one in courses if column in one.years]
        table = pd.concat(own, axis="columns").sort_index()
        years = table.index.get_level_values("year")
        differing = years[table.max(axis="columns") > table.min(axis="columns")]
        return -table[years == years.max()].notna().any().sum(), min(differing, default=float("inf"))

    return sorted(stages, key=rank)[:_MOST_ACCURACIES]
