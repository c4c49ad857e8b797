"""Which programme gains most, what that costs, and how much variation it leaves."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, cycle, product

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from breeding_sim.data.wording import counted
from breeding_sim.report.comparison.pairs import difference_columns, planning_note
from breeding_sim.report.comparison.verdict import error_note
from breeding_sim.report.facets import MOST_GROUPS_DRAWN, group_column
from breeding_sim.report.programmes.diagram import money
from breeding_sim.report.programmes.distinct import Contest, is_built_in
from breeding_sim.report.programmes.gains import Gains
from breeding_sim.report.programmes.quantities import Kind, Quantity, key_stages
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.style import MUTED, PALETTE
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import in_prose, replicates_needed, with_error
from breeding_sim.simulate.year_columns import Measure

TITLE = "Which programme gains most?"
_YEARS_TO_ELITE = 6  # from a cross, in the built-in programme
_MOST_ROWS_UNFOLDED = 15
_MOST_GOALS = 2  # that get an answer, beside the first trait
_BANDS = "Bands are one standard error either way."
_MEANINGS = (
    "Gain is the rise of the mean genetic value, in the trait's units. A stage's genetic variance also falls "
    "when it is selected more accurately, so the expected heterozygosity at the QTL is the better guide to "
    "what is lost for good. Accuracy is the correlation of a selection's criterion with the true values, "
    "among its candidates."
)
_WEIGHTS = (
    "Phenotypes are ranked as they stand, while a model also weighs each by its number of plots, so not all "
    "of a model's lead is genomic."
)


def gain_section(results: StudyResults, contests: Sequence[Contest]) -> Section:
    every = [Gains(one) for one in contests if all(key_stages([own]) for own in one.courses.values())]
    if not every:
        return Section(TITLE, [])
    drawn = every[:MOST_GROUPS_DRAWN]
    means = pd.concat([one.means for one in every], ignore_index=True)
    pairs = pd.concat([one.pairs for one in every], ignore_index=True)
    last = {one.setting: one.last for one in every}
    final, final_pairs = (rows[rows["year"] == rows["setting"].map(last)] for rows in (means, pairs))
    charts = [
        replace(chart, folded=chart.folded or len(every) > 2)
        for number, one in enumerate(drawn, start=1)
        for chart in _charts(one, f"_{number}" if len(every) > 1 else "")
    ]
    rest = f"The first {len(drawn)} settings are shown, and the tables have all {len(every)}."
    blocks: list[Block] = [
        *(block for one in drawn for block in _answers(one)),
        *([Text(rest)] if len(every) > len(drawn) else []),
        *(_short_span(every) if is_built_in(results) else []),
        error_note(results),
        *charts,
        Text(f"{_MEANINGS} {_WEIGHTS}" if is_built_in(results) else _MEANINGS),
        Table("genetic_gain", "The programmes in the last year.", final, pd.concat(map(_shown_means, every))),
        Table(
            "genetic_gain_differences",
            "Their differences in that year, paired by replicate.",
            final_pairs,
            _shown_pairs(final_pairs),
            folded=len(final_pairs) > _MOST_ROWS_UNFOLDED,
        ),
        # Where methods are compared, the section on their differences has this note.
        *([planning_note(results.errors)] if len(results.labels) < 2 or results.scores.empty else []),
        Table("genetic_gain_by_year", "The means in every year.", means, folded=True),
        Table("genetic_gain_differences_by_year", "The differences in every year.", pairs, folded=True),
    ]
    return Section(TITLE, blocks, first=True)


def _short_span(every: Sequence[Gains]) -> list[Text]:
    span = min(one.last - one.start for one in every)
    text = (
        f"The burn-in is followed by only {counted(span, 'year')}. The progeny of new parents take "
        f"{_YEARS_TO_ELITE} more to reach the elite trial, so it cannot yet show how the parents were "
        "chosen. Raise source.years."
    )
    has_elite = any(quantity.column == Measure.MEAN.of("eyt") for quantity in every[0].quantities)
    return [Text(text, caution=True)] if has_elite and span <= _YEARS_TO_ELITE else []


def _opening(gains: Gains) -> str:
    return f"{gains.setting}. " if gains.setting else ""


def _answers(gains: Gains) -> list[Block]:
    goals = [one for one in gains.quantities if one.kind == Kind.OTHER_GOAL]
    has_traits = any(one.origins for one in goals)
    verb = f"gains most in {gains.first_trait}" if has_traits else "gains most"
    question = f"Which programme {verb} from year {gains.start} to {gains.last}?"
    gain = _answer(gains, gains.quantities[0], question, verb)
    if gains.costs:
        costs = [f"{money(years.mean())} with {level}" for level, years in gains.costs.items()]
        gain = replace(gain, detail=f"{gain.detail} A year costs {in_prose(costs, 8)}.")
    blocks: list[Block] = [gain]
    final = gains.means.loc[gains.means["year"] == gains.last, "statistic"]
    for goal in [one for one in goals if (final == one.column).sum() == len(gains.levels)][:_MOST_GOALS]:
        blocks.append(
            _answer(gains, goal, f"{goal.title}: which is highest in year {gains.last}?", "is highest")
        )
    if variation := [one for one in gains.quantities if one.kind == Kind.VARIATION]:
        question = f"Which has the most variation left in year {gains.last}?"
        blocks.append(_answer(gains, variation[-1], question, "keeps most"))
    if gains.differ_early:
        caution = "The programmes already differ during the burn-in, so they do not start level."
        blocks.append(Text(_opening(gains) + caution, caution=True))
    return blocks


def _answer(gains: Gains, quantity: Quantity, question: str, verb: str) -> Answer:
    means, pairs = (
        rows[(rows["statistic"] == quantity.column) & (rows["year"] == gains.last)]
        for rows in (gains.means, gains.pairs)
    )
    leader = means["level"].iloc[means["mean"].argmax()]
    own = pairs[(pairs["level"] == leader) | (pairs["other"] == leader)]
    own = own.assign(rival=own["level"].where(own["level"] != leader, own["other"]))
    close = [f"“{rival}”" for rival in own.loc[~own["resolved"], "rival"]]
    headline = (
        f"Not resolved: “{leader}” {verb}, but is not clearly ahead of {in_prose(close)}."
        if close
        else f"“{leader}” {verb}, and the difference is resolved."
    )
    levels = [f"{with_error(row['mean'], row['se'])} with {row['level']}" for _, row in means.iterrows()]
    leads = [_lead(row) for _, row in own.iterrows()]
    detail = (
        f"{quantity.title}: {in_prose(levels, 8)}. Paired by replicate, its lead is {in_prose(leads, 8)}."
    )
    return Answer(_opening(gains) + question, headline, detail, settled=not close)


def _lead(pair: pd.Series) -> str:
    lead = f"{with_error(abs(pair['difference']), pair['se'])} over {pair['rival']}"
    needed = replicates_needed(pair["replicates_needed"])
    return f"{lead} ({needed} replicates needed)" if needed else lead


def _charts(gains: Gains, suffix: str) -> list[Chart]:
    opening, baseline = _opening(gains), gains.levels[0]
    against = gains.pairs[(gains.pairs["other"] == baseline) & (gains.pairs["year"] >= gains.start)]
    against = against.assign(mean=against["difference"])
    main = [one.column for one in gains.quantities if one.kind not in (Kind.OTHER, Kind.OTHER_GOAL)]
    late = "".join(
        f" In that year there is no {column} yet, so its gain is from {other}."
        for column, other in gains.stand_ins.items()
    )
    subjects = {
        "genetic_gain": (True, f"Gain since year {gains.start} (dotted), variation and accuracy.{late}"),
        "other_statistics": (False, "The programmes' other statistics."),
    }
    charts = []
    for name, (is_main, caption) in subjects.items():
        means, differences = (
            rows[rows["statistic"].isin(main) == is_main] for rows in (gains.means, against)
        )
        if len(means):
            charts.append(Chart(f"{name}{suffix}", f"{opening}{caption} {_BANDS}", _by_year(gains, means)))
        if len(differences):
            subject = "Each programme" if is_main else "The other statistics: each programme"
            caption = f"{opening}{subject} minus {baseline}, paired by replicate. {_BANDS}"
            figure = _by_year(gains, differences, reference=0)
            charts.append(Chart(f"{name}_differences{suffix}", caption, figure, folded=not is_main))
    if any(years.any() for years in gains.costs.values()):
        caption = f"{opening}Gain against all that has been spent by then. Each dot is a year. {_BANDS}"
        charts.append(Chart(f"gain_for_cost{suffix}", caption, _by_cost(gains)))
    return charts


def _by_year(gains: Gains, rows: pd.DataFrame, reference: float | None = None) -> Figure:
    figure = _plot(gains, rows.assign(x=rows["year"]), "Year", reference, dots=0)
    for axis in figure.axes:
        axis.axvline(gains.start, color=MUTED, linestyle=":", linewidth=1)
    return figure


def _by_cost(gains: Gains) -> Figure:
    spent = pd.concat({level: years.cumsum() for level, years in gains.costs.items()}, names=["level"])
    columns = [one.column for one in gains.quantities if one.kind == Kind.GAIN]
    rows = gains.means[gains.means["statistic"].isin(columns)].join(
        spent.rename("x"), on=["level", "year"], how="inner"
    )
    figure = _plot(gains, rows, f"Cost from year {gains.burn_in + 1} on", None, dots=6)
    for axis in figure.axes:
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axis.locator_params(axis="x", nbins=5)
    return figure


def _plot(gains: Gains, rows: pd.DataFrame, x_label: str, reference: float | None, *, dots: int) -> Figure:
    looks = chain([("-", MUTED)], cycle(product(["-", "--", ":"], PALETTE)))
    styles = {
        level: {"color": colour, "linestyle": line, "ms": dots}
        for level, (line, colour) in zip(gains.levels, looks, strict=False)
    }
    styles[gains.levels[0]]["zorder"] = 3  # so that the shared years have the baseline's colour
    points = rows.assign(
        series=rows["level"],
        panel=rows["quantity"],
        estimate=rows["mean"],
        lower=rows["mean"] - rows["se"],
        upper=rows["mean"] + rows["se"],
    )
    return trend_plot(points, x_label=x_label, styles=styles, reference=reference)


def _shown_means(gains: Gains) -> pd.DataFrame:
    final = gains.means[gains.means["year"] == gains.last]
    cells = final.assign(cell=list(map(with_error, final["mean"], final["se"])))
    wide = cells.pivot_table("cell", "quantity", "level", "first", sort=False)
    if gains.costs:
        wide.loc["Cost a year"] = pd.Series(
            {level: money(years.mean()) for level, years in gains.costs.items()}
        )
    names = [f"{_opening(gains)}{quantity}" for quantity in wide.index]
    return wide.set_axis(names).reset_index(names="")


def _shown_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    names = {"Quantity": pairs["quantity"], "Compared": pairs["level"] + " − " + pairs["other"]}
    return pd.DataFrame(group_column(pairs["setting"]) | names | difference_columns(pairs))
