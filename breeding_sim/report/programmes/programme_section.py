"""What the programmes do: a diagram of each distinct scheme, and their course over the years."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from breeding_sim.report.facets import MOST_GROUPS_DRAWN, folded_if_many
from breeding_sim.report.programmes.diagram import money, scheme_diagram
from breeding_sim.report.programmes.distinct import Course, is_built_in
from breeding_sim.report.programmes.quantities import COST, Kind, key_stages, quantities_of, stage_names
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.style import PALETTE
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import in_prose, intervals_note
from breeding_sim.report.years import means_by_year
from breeding_sim.simulate.rehearsal import Outline, RehearsedYear
from breeding_sim.simulate.scheme import Scheme

_MOST_UNFOLDED = 4
_READING = (
    "Every step is taken once a year. Its box gives its number of individuals and its cost in the last year. "
    "Green boxes breed, blue ones are trials, grey ones select, and pink ones are models. Scoring a method "
    "does not change the programme."
)


class _Drawing(NamedTuple):
    scheme: Scheme
    year: RehearsedYear  # a late one, when the pipeline is as full as it gets
    marks: dict[str, str]
    remarks: str


def programme_section(results: StudyResults, courses: Sequence[Course], *, compared: bool) -> Section:
    """Programmes that another section has `compared` need no figures of their own."""
    if not courses:
        return Section("", [])
    means = {course.scenarios[0]: means_by_year(course.years) for course in courses}
    diagrams = _diagrams(results)
    charts = [
        chart
        for course in ([] if compared else courses[:MOST_GROUPS_DRAWN])
        for chart in _course_charts(results, course, means[course.scenarios[0]], alone=len(courses) == 1)
    ]
    rest = f"The first {MOST_GROUPS_DRAWN} programmes are drawn; the table has all {len(courses)}."
    table = pd.concat(means, names=["scenario"]).reset_index("scenario")
    blocks = [
        *[Text(_READING)] * bool(diagrams),
        *diagrams,
        *[Text(rest)] * (not compared and len(courses) > MOST_GROUPS_DRAWN),
        *folded_if_many(charts),
        Table("programme", "Every statistic's mean by year, with its standard error.", table, folded=True),
    ]
    return Section("The breeding programme" + "s" * compared, blocks)


def _diagrams(results: StudyResults) -> list[Block]:
    drawings, users = list[_Drawing](), list[list[str]]()
    for scenario, outline in results.outlines.items():
        if (drawing := _after_burn_in(outline)) not in drawings:
            drawings.append(drawing)
            users.append([])
        users[drawings.index(drawing)].append(scenario)
    titles = [in_prose(names, 3) if len(drawings) > 1 else "The scheme" for names in users]
    for outline in results.outlines.values():
        if outline.burn_in and all(outline.schemes[0] != one.scheme for one in drawings):
            year = outline.years[outline.burn_in - 1]
            drawings.append(_Drawing(outline.schemes[0], year, {}, ""))
            titles.append(f"The burn-in, to year {outline.burn_in}")
    charts = [
        Chart(
            f"scheme_{number}" if len(drawings) > 1 else "scheme",
            f"{title}. {one.remarks}".strip(),
            scheme_diagram(title, one.scheme, one.year.sizes, one.year.costs, one.marks),
            folded=number > (len(users) if len(users) <= _MOST_UNFOLDED else 1),
        )
        for number, (title, one) in enumerate(
            zip(titles[:MOST_GROUPS_DRAWN], drawings, strict=False), start=1
        )
    ]
    rest = f"The first {len(charts)} of {len(drawings)} schemes are drawn."
    return [*charts, *[Text(rest)] * (len(drawings) > len(charts))]


def _after_burn_in(outline: Outline) -> _Drawing:
    (first, later), year = outline.schemes, outline.years[-1]
    marks, remarks = {}, []
    if outline.burn_in:
        marks = {
            name: "changed" if name in first else "new" for name in later if later[name] != first.get(name)
        }
        if marks:
            remarks.append(f"Orange borders mark what changes after year {outline.burn_in}.")
        if ended := [name for name in first if name not in later]:
            remarks.append(f"The burn-in also had {in_prose(ended, 8)}.")
    if budget := outline.budget:
        numbers = [number.split(".") for number in budget.adjust]
        marks |= {step: "budgeted" for step, _ in numbers}
        step, key = numbers[0]
        spent = fmean(sum(one.costs.values()) for one in outline.years[outline.burn_in :])
        remarks.append(
            f"The budget of {money(budget.per_year)} a year sets {in_prose(budget.adjust)} to "
            f"{getattr(later[step], key):,.10g}, and {money(spent)} is spent on average."
        )
    return _Drawing(later, year, marks, " ".join(remarks))


def _course_charts(
    results: StudyResults, course: Course, means: pd.DataFrame, *, alone: bool
) -> Iterator[Chart]:
    """Each stage's mean and variance, and for a user's programme its other statistics."""
    stages = stage_names(course.years)
    if len(stages) > len(PALETTE):
        stages = {stage: stages[stage] for stage in (next(iter(stages)), *(key_stages([course]) or ()))}
    panels = {"mean_g": "Mean genetic value", "var_g": "Genetic variance"}
    by_stage = [
        (f"{stage}_{end}", panel, name) for end, panel in panels.items() for stage, name in stages.items()
    ]
    others = [
        (one.column, one.title.replace("Gain in", "Mean of", 1) if one.origins else one.title, "")
        for one in quantities_of([course])
        if one.kind != Kind.GAIN and not one.column.endswith("_var_g")
    ]
    figures = {"gain": ("Genetic gain and genetic variance at each stage.", by_stage)}
    if not is_built_in(results):
        figures["statistics"] = (
            "The programme's other statistics.",
            [*others, (COST, "Cost of the year", "")],
        )
    suffix = f"_{results.scenario_names.index(course.scenarios[0]) + 1}" * (not alone)
    opening = f"{in_prose(course.scenarios, 2)}. " * (not alone)
    for name, (caption, lines) in figures.items():
        points = pd.DataFrame(lines, columns=["statistic", "panel", "series"]).merge(means)
        if len(points):
            figure = trend_plot(points.rename(columns={"year": "x", "mean": "estimate"}), x_label="Year")
            caption = f"{opening}{caption} {intervals_note(points['se'], 'Bands')}"
            yield Chart(f"programme_{name}{suffix}", caption, figure)
