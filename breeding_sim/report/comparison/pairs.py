"""Every method against every other on the same datasets, and what would resolve their differences."""

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.facets import (
    MOST_GROUPS_DRAWN,
    folded_if_many,
    group_column,
    numbered_groups,
    panel_column,
)
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.wording import intervals_note, replicates_needed, with_error
from breeding_sim.scoring.error_rules import POWER, Clusters, ErrorRule, OverlappingFolds, Populations

_PAIRING = (
    "Each difference is taken on the datasets where both methods are stable. The luck of the dataset then "
    "cancels, so two methods can differ clearly even though their own intervals overlap."
)
_DOTS = "A dot marks a resolved difference; the rest are within their error."
_MOST_METHODS_LISTED = 5  # whose pairs get a row each, instead of a heat map
_MOST_ROWS_UNFOLDED = 15


def pairs_section(results: Comparison) -> Section:
    """Figures for the headline metrics; the table has every metric that methods are compared on."""
    pairs = results.pairs
    headline = pairs[pairs["metric"].isin([metric.name for metric in results.headline])]
    if headline.empty:
        return Section("Pairwise comparisons", [])
    shown = _shown(results, _each_once(headline).sort_values("p_value", kind="stable"))
    caption = "The differences, the clearest first; the file has every pair and score."
    table = Table("pairs", caption, pairs, shown, folded=True)
    return Section("Pairwise comparisons", [Text(_PAIRING), *_charts(results, headline), table])


def planning_section(results: Comparison) -> Section:
    """What it would take to resolve each difference that is still within its error."""
    errors, pairs = results.errors, _each_once(results.pairs)
    title, headline = f"How many {errors.replicate}s?", [metric.name for metric in results.headline]
    rows = pairs[pairs[errors.needed].notna()].sort_values(errors.needed, kind="stable")
    if rows.empty:
        return Section(title, [])
    shown, total = rows[rows["metric"].isin(headline)], pairs["metric"].isin(headline).sum()
    summary = (
        f"Of {counted(total, 'difference')} on the headline scores, {len(shown):,} are within their error."
    )
    if shown.empty:
        summary, shown = f"{summary} These differences on other scores are.", rows
    else:
        half = replicates_needed(shown[errors.needed].iloc[(len(shown) - 1) // 2], errors.most_needed)
        summary += f" At their observed sizes, resolving half of those takes {half} {errors.replicate}s."
    caption = "The unresolved differences, the nearest to being resolved first; the file has every score."
    page = _shown(results, shown).drop(columns="Resolved")
    table = Table(
        errors.needed, caption, rows.drop(columns="resolved"), page, folded=len(page) > _MOST_ROWS_UNFOLDED
    )
    return Section(title, [Text(summary), planning_note(errors), table])


def planning_note(errors: type[ErrorRule]) -> Text:
    floor = " Repeats reuse the records, so mostly only more data would do." * (errors is OverlappingFolds)
    return Text(
        f"“{errors.replicate.capitalize()}s needed” is the total that would resolve a difference with "
        f"{POWER:.0%} probability if its true size were the one observed. But a difference within its "
        f"error may truly be larger, or zero, so the number is only a guide.{floor} “Detectable” does not "
        f"depend on the observed size: it is the true difference that the present {errors.unit}s resolve "
        f"with {POWER:.0%} probability. A difference that large is unlikely to have been missed."
    )


def difference_columns(tests: pd.DataFrame) -> dict[str, list[str]]:
    """By heading, the cells for rows that have the columns of `paired_differences`."""
    errors = Clusters if Clusters.needed in tests else OverlappingFolds
    count = Populations.counts[-1] if Populations.counts[-1] in tests else errors.counts[0]
    return {
        "Difference": list(map(with_error, tests["difference"], tests["se"])),
        count.capitalize(): [f"{number:,}" for number in tests[count]],
        "Resolved": ["yes" if resolved else "no" for resolved in tests["resolved"]],
        "Detectable": [f"{size:.2g}" if size > 0 else "" for size in tests["detectable"]],
        f"{errors.replicate.capitalize()}s needed": [
            replicates_needed(count, errors.most_needed) for count in tests[errors.needed]
        ],
    }


def _each_once(pairs: pd.DataFrame) -> pd.DataFrame:
    """In the order with the positive difference."""
    return pairs[
        (pairs["difference"] > 0) | ((pairs["difference"] == 0) & (pairs["method"] < pairs["other"]))
    ]


def _names(results: Comparison, pairs: pd.DataFrame) -> pd.Series:
    return pairs["method"].map(results.labels) + " − " + pairs["other"].map(results.labels)


def _shown(results: Comparison, pairs: pd.DataFrame) -> pd.DataFrame:
    titles = {metric.name: metric.title for metric in results.standard}
    names = {"Score": pairs["metric"].replace(titles), "Methods": _names(results, pairs)}
    return pd.DataFrame(group_column(results.titles(pairs)) | names | difference_columns(pairs))


def _charts(results: Comparison, pairs: pd.DataFrame) -> list[Block]:
    groups = list(numbered_groups(results, pairs, "pairs"))
    if len(groups) <= MOST_GROUPS_DRAWN:
        draw = _listed if len(results.labels) <= _MOST_METHODS_LISTED else _mapped
        return folded_if_many([draw(results, *group) for group in groups])
    ranked = results.ranked_pairs
    if ranked.empty:
        return []
    worst = ranked.loc[ranked.groupby([*results.by, "metric", "method"], sort=False)["lead"].idxmin()]
    cells = _cells(results, worst)
    caption = f"How much better (blue) or worse (red) each method is than its strongest rival. {_DOTS}"
    return [
        Chart(
            "pairs",
            caption,
            heat_maps(cells.assign(row=results.titles(worst), column=cells["row"]), centre=0),
        )
    ]


def _listed(results: Comparison, name: str, title: str, pairs: pd.DataFrame) -> Chart:
    place = {method: index for index, method in enumerate(results.labels)}
    once = pairs[pairs["method"].map(place) < pairs["other"].map(place)]
    titles = {metric.name: metric.panel_title for metric in results.headline}
    panel = panel_column(once, titles)
    points = once.assign(row=_names(results, once), panel=panel, estimate=once["difference"])
    caption = f"{title}The first method minus the second. {intervals_note(once['se'], 'Bars')}"
    return Chart(name, caption, forest_plot(points, axis_label="Difference", reference=0))


def _mapped(results: Comparison, name: str, title: str, pairs: pd.DataFrame) -> Chart:
    caption = f"{title}How much better (blue) or worse (red) the row's method is than the column's. {_DOTS}"
    return Chart(name, caption, heat_maps(_cells(results, pairs), centre=0))


def _cells(results: Comparison, pairs: pd.DataFrame) -> pd.DataFrame:
    signs = {metric.name: metric.sign or 1 for metric in results.headline}
    titles = {
        one.name: one.title if one.sign else f"{one.title} (blue is higher)" for one in results.headline
    }
    labels = list(results.labels.values())
    return pairs.assign(
        value=pairs["difference"] * pairs["metric"].map(signs),
        panel=panel_column(pairs, titles),
        row=pd.Categorical(pairs["method"].map(results.labels), labels),
        column=pd.Categorical(pairs["other"].map(results.labels), labels),
    )
