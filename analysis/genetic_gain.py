"""What selecting on a model does for a programme: gain and remaining variance, from the same burn-in.

The axis `selection` has the ways of selecting, and its first level is the baseline.
"""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd
from matplotlib.figure import Figure

from breeding_sim.report.comparison.pairs import difference_columns, planning_note
from breeding_sim.report.comparison.verdict import error_note
from breeding_sim.report.facets import folded_if_many, group_column
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.style import MUTED, PALETTE
from breeding_sim.report.trends import trend_plot
from breeding_sim.report.wording import in_prose, replicates_needed, with_error
from breeding_sim.report.years import means_by_year, stage_columns, years_by_scenario
from breeding_sim.scoring.summaries import paired_differences

TITLE = "Gain and remaining variance"
AXIS = "selection"
YEARS_TO_ELITE = 6  # from a cross, in the built-in programme
DIVERSITY = "parents_exp_het"
MEANINGS = (
    "Gain is the rise of the mean genetic value, in the trait's units. A stage's genetic variance also falls "
    "when it is selected more accurately, so the parents' expected heterozygosity at the QTL is the better "
    "guide to what is lost for good. Phenotypes are ranked as they stand, while a model also weighs each by "
    "its number of plots, so not all of a model's lead is genomic."
)


@dataclass(frozen=True)
class Quantity:
    column: str
    title: str
    is_gain: bool = False


def sections(results: StudyResults) -> list[Section]:
    years = years_by_scenario(results)
    if not years or AXIS not in results.scenarios or results.scenarios[AXIS].nunique() < 2:
        return [
            Section(TITLE, [Text(f"This needs programmes, and an axis “{AXIS}” with several levels.", True)])
        ]
    burn_in = results.provenance.config.get("source", {}).get("burn_in", 0)
    settings = results.scenarios[AXIS].groupby(results.other_levels(AXIS), sort=False)
    comparisons = [
        Selections(
            {level: years[scenario] for scenario, level in levels.items()},
            int(results.scenarios.loc[levels.index[0]].get("burn_in", burn_in)),  # an axis may set it
            setting,
        )
        for setting, levels in settings
    ]
    means, pairs = (
        pd.concat([getattr(one, table).assign(setting=one.setting) for one in comparisons], ignore_index=True)
        for table in ("means", "pairs")
    )
    final, final_pairs = (
        rows[rows["year"] == rows.groupby("setting")["year"].transform("max")] for rows in (means, pairs)
    )
    charts = [
        chart
        for number, one in enumerate(comparisons, start=1)
        for chart in one.charts(f"_{number}" * (len(comparisons) > 1))
    ]
    blocks: list[Block] = [
        *(block for one in comparisons for block in one.answers()),
        *short_span(results, min(one.start for one in comparisons)),
        error_note(results),
        Text(MEANINGS),
        *(charts if len(comparisons) < 3 else folded_if_many(charts)),
        Table("genetic_gain", "Gain and remaining variance in the last year.", final, shown_means(final)),
        Table(
            "genetic_gain_differences",
            "The same, paired by programme.",
            final_pairs,
            shown_pairs(final_pairs),
        ),
        planning_note(results.errors),
        Table("genetic_gain_by_year", "The means in every year.", means, folded=True),
        Table("genetic_gain_differences_by_year", "The differences in every year.", pairs, folded=True),
    ]
    return [Section(TITLE, blocks, first=True)]


def short_span(results: StudyResults, start: int) -> list[Text]:
    span = results.years["year"].max() - start
    if "eyt_mean_g" not in results.years or span > YEARS_TO_ELITE:
        return []
    text = (
        f"Only {span} years follow the burn-in. The progeny of new parents take {YEARS_TO_ELITE} more to "
        "reach the elite trial, so it cannot yet show how the parents were chosen. Raise source.years."
    )
    return [Text(text, caution=True)]


class Selections:
    """The ways of selecting, in one setting of the other axes. `years` is by way of selecting."""

    def __init__(self, years: dict[str, pd.DataFrame], burn_in: int, setting: str) -> None:
        self.setting, self.opening = setting, f"{setting}. " if setting else ""
        self.baseline, first = next(iter(years.items()))
        self.start = max(burn_in, first.index.get_level_values("year").min())
        self.quantities = quantities_in(
            first[[name for name in first if all(name in one for one in years.values())]]
        )
        columns = [quantity.column for quantity in self.quantities]
        gains = [quantity.column for quantity in self.quantities if quantity.is_gain]
        early = [one.loc[one.index.get_level_values("year") <= burn_in, columns] for one in years.values()]
        self.same_burn_in = all(one.equals(early[0]) for one in early)
        # One origin for all levels, so that a difference in gain is the difference in the means.
        origin = first[gains].xs(self.start, level="year").reindex(columns=columns, fill_value=0)
        values = {level: one[columns].sub(origin, level="replicate") for level, one in years.items()}

        means = {level: means_by_year(one) for level, one in values.items()}
        self.means = self.titled(pd.concat(means, names=[AXIS]).reset_index(AXIS))
        pairs = {
            (level, other): paired_differences(
                (values[level] - values[other]).rename_axis(columns="statistic").unstack("year"),
                rivals=len(values) - 1,
            )
            for other, level in combinations(values, 2)
        }
        self.pairs = self.titled(pd.concat(pairs, names=[AXIS, "other"]).reset_index())
        colours = [MUTED, *(PALETTE[index % len(PALETTE)] for index in range(len(years) - 1))]
        self.styles = {
            level: {"color": colour, "ms": 0} for level, colour in zip(years, colours, strict=True)
        }

    def titled(self, rows: pd.DataFrame) -> pd.DataFrame:
        titles = {quantity.column: quantity.title for quantity in self.quantities}
        return pd.concat(rows[rows["statistic"] == name].assign(quantity=titles[name]) for name in titles)

    def answers(self) -> list[Block]:
        gain, last = self.quantities[0], self.means["year"].max()
        kept = self.quantities[-1]
        blocks: list[Block] = [
            self.answer(gain, last, f"Which selection gains most from year {self.start} to {last}?", "gains"),
            self.answer(kept, last, f"Which has the most variation left in year {last}?", "keeps"),
        ]
        caution = (
            f"{self.opening}The programmes differ before the burn-in ends, so more than selection differs."
        )
        return blocks if self.same_burn_in else [*blocks, Text(caution, caution=True)]

    def answer(self, quantity: Quantity, year: int, question: str, verb: str) -> Answer:
        means, pairs = (
            rows[(rows["statistic"] == quantity.column) & (rows["year"] == year)]
            for rows in (self.means, self.pairs)
        )
        leader = means[AXIS].iloc[means["mean"].argmax()]
        own = pairs[(pairs[AXIS] == leader) | (pairs["other"] == leader)]
        own = own.assign(rival=own[AXIS].where(own[AXIS] != leader, own["other"]))
        close = list(own.loc[~own["resolved"], "rival"])
        headline = (
            f"Not resolved: {leader} {verb} most, but not clearly more than {in_prose(close)}."
            if close
            else f"Selection by {leader} {verb} most, and the difference is resolved."
        )
        levels = [f"{with_error(row['mean'], row['se'])} with {row[AXIS]}" for _, row in means.iterrows()]
        leads = [
            f"{with_error(abs(row.difference), row.se)} over {row.rival}"
            + (
                f" ({needed} replicates needed)"
                if (needed := replicates_needed(row.replicates_needed))
                else ""
            )
            for row in own.itertuples()
        ]
        detail = (
            f"{quantity.title}: {in_prose(levels, 8)}. Paired by programme, its lead is {in_prose(leads, 8)}."
        )
        return Answer(self.opening + question, headline, detail, settled=not close)

    def charts(self, suffix: str) -> list[Chart]:
        bands = "Bands are one standard error either way."
        against = self.pairs[(self.pairs["other"] == self.baseline) & (self.pairs["year"] >= self.start)]
        return [
            Chart(
                f"genetic_gain{suffix}",
                f"{self.opening}Gain since year {self.start} (dotted), and what remains. {bands}",
                self.plot(self.means.assign(estimate=self.means["mean"])),
            ),
            Chart(
                f"genetic_gain_differences{suffix}",
                f"{self.opening}Each selection minus {self.baseline}, programme by programme. {bands}",
                self.plot(against.assign(estimate=against["difference"]), reference=0),
            ),
        ]

    def plot(self, rows: pd.DataFrame, reference: float | None = None) -> Figure:
        points = rows.assign(
            x=rows["year"],
            series=rows[AXIS],
            panel=rows["quantity"],
            lower=rows["estimate"] - rows["se"],
            upper=rows["estimate"] + rows["se"],
        )
        figure = trend_plot(points, x_label="Year", styles=self.styles, reference=reference)
        for axis in figure.axes:
            axis.axvline(self.start, color=MUTED, linestyle=":", linewidth=1)
        return figure


def quantities_in(years: pd.DataFrame) -> list[Quantity]:
    """Gain at the first and last stage, the first stage's variance, and the parents' diversity."""
    means, variances = (list(stage_columns(years, name).items()) for name in ("mean_g", "var_g"))
    return [
        *(Quantity(column, f"Gain ({stage})", True) for column, stage in dict([means[0], means[-1]]).items()),
        *(Quantity(column, f"Genetic variance ({stage})") for column, stage in variances[:1]),
        *([Quantity(DIVERSITY, "Expected heterozygosity (Parents)")] if DIVERSITY in years else []),
    ]


def shown_means(final: pd.DataFrame) -> pd.DataFrame:
    cells = final.assign(cell=list(map(with_error, final["mean"], final["se"])))
    wide = cells.pivot_table("cell", ["setting", AXIS], "quantity", "first", sort=False).reset_index()
    names = pd.DataFrame({**group_column(wide["setting"]), "Selection": wide[AXIS]})
    return names.join(wide.drop(columns=["setting", AXIS]))


def shown_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **group_column(pairs["setting"]),
            "Quantity": pairs["quantity"],
            "Selections": pairs[AXIS] + " − " + pairs["other"],
            **difference_columns(pairs),
        }
    )
