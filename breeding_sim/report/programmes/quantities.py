"""Which of the many yearly statistics a reader is shown, and at which stages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import pandas as pd

from breeding_sim.report.programmes.distinct import Course
from breeding_sim.report.years import stage_columns
from breeding_sim.simulate.steps import Breeding, Cross, YieldTrial

COST = "cost"
_MOST_ACCURACIES = 2
_OF_A_STAGE = (
    r"(mean_g|var_g|heterosis|cor_y_g|mean_testcross)(_.+)?|het|exp_het|seg_qtl|genic_var|inbreeding|accuracy"
)
_OF_WHEAT = r"parents_from_[pae]yt|ayt_(var_[adxy]|snp_maf05|top10_[ga])"
_OWN_LAST_STAGE = "each one's last stage"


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


def key_stages(courses: Sequence[Course]) -> tuple[str, str] | None:
    """Among the stages that all programmes end with: one to judge gain by, and one for their variation.

    In a scheme these are its product, and the largest population that it breeds.
    """
    shared = [
        stage for stage in _final_stages(courses[0]) if all(stage in _final_stages(one) for one in courses)
    ]
    outline = courses[0].outline
    if not shared or outline is None or not set(shared) <= outline.schemes[1].keys():
        return (shared[0], shared[0]) if shared else None
    scheme, sizes = outline.schemes[1], outline.years[-1].sizes
    shared = [name for name in scheme if name in shared]
    bred = max(
        [name for name in shared if isinstance(scheme[name], Breeding)] or shared, key=sizes.__getitem__
    )
    taken = {one.name for step in scheme.values() for one in step.inputs}
    ends = [name for name in shared if name not in taken]
    return (ends or [name for name in shared if isinstance(scheme[name], YieldTrial)] or [bred])[-1], bred


def with_a_shared_stage(courses: dict[str, Course]) -> dict[str, Course]:
    """Programmes that have no step's name in common are compared on their products."""
    if key_stages(list(courses.values())):
        return courses
    renamed = {}
    for level, course in courses.items():
        if stages := key_stages([course]):
            own = course.years.filter(regex=f"^{re.escape(stages[0])}_({_OF_A_STAGE})$")
            own = own.rename(columns={name: _OWN_LAST_STAGE + name.removeprefix(stages[0]) for name in own})
            renamed[level] = replace(course, years=course.years.join(own))
    return renamed


def quantities_of(courses: Sequence[Course]) -> list[Quantity]:
    """The first is the gain that programmes are ranked on. There are none if they share no stage."""
    if (stages := key_stages(courses)) is None:
        return []
    (product, bred), first = stages, courses[0].years
    names = {stage: name for course in courses for stage, name in stage_names(course.years).items()}
    columns = list(dict.fromkeys(column for course in courses for column in course.years))
    shared = [column for column in columns if all(column in course.years for course in courses)]
    traits = [
        found[1] for name in shared if (found := re.fullmatch(f"{re.escape(product)}_mean_g_(.+)", name))
    ]

    def gain(stage: str, trait: str | None, kind: Kind) -> Quantity:
        statistic = f"mean_g_{trait}" if trait else "mean_g"
        origins = (f"{stage}_{statistic}", *stage_columns(first, statistic))
        title = f"Gain in {trait or courses[0].first_trait}" if traits else "Gain"
        return Quantity(origins[0], f"{title} ({names[stage]})", kind, origins)

    def at(among: Sequence[str], statistic: str, title: str, kind: Kind) -> list[Quantity]:
        """At the first of these stages where it is not the same throughout."""
        varying = (
            Quantity(column, f"{title} ({names[stage]})", kind)
            for stage in among
            if (column := f"{stage}_{statistic}") in shared
            and pd.concat(course.years[column] for course in courses).nunique() > 1
        )
        return [*filter(None, [next(varying, None)])]

    second = bred if bred != product else [s for s in stage_names(first) if f"{s}_mean_g" in shared][-1]
    alike = all(one.years[f"{second}_mean_g"].equals(one.years[f"{product}_mean_g"]) for one in courses)
    scheme = courses[0].outline.schemes[1] if courses[0].outline else {}
    outbred = [product, bred, *(name for name, step in scheme.items() if isinstance(step, Cross))]
    built_in = re.compile(f"({'|'.join(map(re.escape, names))})_({_OF_A_STAGE})|{_OF_WHEAT}|{COST}")
    return [
        gain(product, None, Kind.GAIN),
        *([] if alike else [gain(second, None, Kind.GAIN)]),
        *at([bred], "var_g", "Genetic variance", Kind.VARIATION),
        *at([bred], "exp_het", "Expected heterozygosity", Kind.VARIATION),
        *(
            Quantity(f"{stage}_accuracy", f"Selection accuracy ({names[stage]})", Kind.ACCURACY)
            for stage in _telling_selections(
                courses, [stage for stage in names if f"{stage}_accuracy" in columns]
            )
        ),
        *(gain(product, trait, Kind.OTHER_GOAL) for trait in traits),
        *at(outbred, "inbreeding", "Pedigree inbreeding", Kind.OTHER),
        *at(outbred, "heterosis", "Heterosis", Kind.OTHER),
        *(Quantity(column, column, Kind.OTHER_GOAL) for column in columns if not built_in.fullmatch(column)),
    ]


def stage_names(years: pd.DataFrame) -> dict[str, str]:
    """What to print for each stage, by the start of its columns."""
    return {column.removesuffix("_mean_g"): name for column, name in stage_columns(years, "mean_g").items()}


def _final_stages(course: Course) -> list[str]:
    last = course.years.xs(course.years.index.get_level_values("year").max(), level="year")
    return list(stage_names(last.dropna(axis="columns", how="all")))


def _telling_selections(courses: Sequence[Course], stages: list[str]) -> list[str]:
    """Those that the programmes share, and of these the first to differ: there their rules have changed."""

    def rank(stage: str) -> tuple[int, float]:
        own = [one.years[f"{stage}_accuracy"] for one in courses if f"{stage}_accuracy" in one.years]
        table = pd.concat(own, axis="columns").sort_index()
        years = table.index.get_level_values("year")
        differing = years[table.max(axis="columns") > table.min(axis="columns")]
        return -table[years == years.max()].notna().any().sum(), min(differing, default=float("inf"))

    return sorted(stages, key=rank)[:_MOST_ACCURACIES]
