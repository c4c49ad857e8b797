"""What the programmes do: a diagram of each distinct scheme, and their course over the years."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from breeding_sim.report.facets import MOST_GROUPS_DRAWN, folded_if_many
from breeding_sim.report.programmes.diagram import money, scheme_diagram
from breeding_sim.report.programmes.distinct import Course, is_built_in
from breeding_sim.report.programmes.quantities import Kind, key_stages, quantities_of, stage_names
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.style import PALETTE
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import in_prose, intervals_note
from breeding_sim.report.years import means_by_year
from breeding_sim.simulate.rehearsal import Outline, RehearsedYear, mean_cost
from breeding_sim.simulate.scheme import Scheme
from breeding_sim.simulate.year_columns import COST, Measure, stages_in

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
    table = pd.concat(means, names=["scenario"]).reset_index("scenario")
    blocks: list[Block] = [Text(_READING), *diagrams] if diagrams else []
    if not compared and len(courses) > MOST_GROUPS_DRAWN:
        blocks.append(
            Text(f"The first {MOST_GROUPS_DRAWN} programmes are drawn; the table has all {len(courses)}.")
        )
    blocks += [
        *folded_if_many(charts),
        Table("programme", "Every statistic's mean by year, with its standard error.", table, folded=True),
    ]
    return Section("The breeding programmes" if compared else "The breeding programme", blocks)


def _diagrams(results: StudyResults) -> list[Block]:
    drawings, scenarios = list[_Drawing](), list[list[str]]()
    for scenario, outline in results.outlines.items():
        if (drawing := _after_burn_in(outline)) not in drawings:
            drawings.append(drawing)
            scenarios.append([])
        scenarios[drawings.index(drawing)].append(scenario)
    titles = [in_prose(names, 3) if len(drawings) > 1 else "The scheme" for names in scenarios]
    unfolded = len(drawings) if len(drawings) <= _MOST_UNFOLDED else 1  # and never that of a burn-in
    for outline in results.outlines.values():
        if outline.burn_in and all(outline.schemes[0] != one.scheme for one in drawings):
            year = outline.years[outline.burn_in - 1]
            drawings.append(_Drawing(outline.schemes[0], year, {}, ""))
            titles.append(f"The burn-in, to year {outline.burn_in}")
    charts: list[Block] = [
        Chart(
            f"scheme_{number}" if len(drawings) > 1 else "scheme",
            f"{title}. {one.remarks}".strip(),
            scheme_diagram(title, one.scheme, one.year.sizes, one.year.costs, one.marks),
            folded=number > unfolded,
        )
        for number, (title, one) in enumerate(
            zip(titles[:MOST_GROUPS_DRAWN], drawings, strict=False), start=1
        )
    ]
    if len(drawings) > len(charts):
        charts.append(Text(f"The first {len(charts)} of {len(drawings)} schemes are drawn."))
    return charts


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
        marks |= {step: "budgeted" for step, _ in budget.numbers}
        spent = mean_cost(outline.years[outline.burn_in :])
        remarks.append(
            f"The budget of {money(budget.per_year)} a year sets {in_prose(budget.adjust)} to "
            f"{budget.value_in(later):,.10g}, and {money(spent)} is spent on average."
        )
    return _Drawing(later, year, marks, " ".join(remarks))


def _course_charts(
    results: StudyResults, course: Course, means: pd.DataFrame, *, alone: bool
) -> Iterator[Chart]:
    """Each stage's mean and variance, and for a user's programme its other statistics."""
    stages = stage_names(course.years)
    if len(stages) > len(PALETTE):
        stages = {stage: stages[stage] for stage in (next(iter(stages)), *(key_stages([course]) or ()))}
    panels = {Measure.MEAN: "Mean genetic value", Measure.VARIANCE: "Genetic variance"}
    by_stage = [
        (measure.of(stage), panel, name)
        for measure, panel in panels.items()
        for stage, name in stages.items()
    ]
    variances = [Measure.VARIANCE.of(stage) for stage in stages_in(course.years.columns)]
    others = [
        (one.column, one.title.replace("Gain in", "Mean of", 1) if one.origins else one.title, "")
        for one in quantities_of([course])
        if one.kind != Kind.GAIN and one.column not in variances
    ]
    figures = {"gain": ("Genetic gain and genetic variance at each stage.", by_stage)}
    if not is_built_in(results):
        figures["statistics"] = (
            "The programme's other statistics.",
            [*others, (COST, "Cost of the year", "")],
        )
    suffix = "" if alone else f"_{results.scenario_names.index(course.scenarios[0]) + 1}"
    opening = "" if alone else f"{in_prose(course.scenarios, 2)}. "
    for name, (caption, lines) in figures.items():
        points = pd.DataFrame(lines, columns=["statistic", "panel", "series"]).merge(means)
        if len(points):
            figure = trend_plot(points.rename(columns={"year": "x", "mean": "estimate"}), x_label="Year")
            caption = f"{opening}{caption} {intervals_note(points['se'], 'Bands')}"
            yield Chart(f"programme_{name}{suffix}", caption, figure)
