"""The means that every report gives, whatever its analyses: the standard scores, and the user's own."""

import pandas as pd

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.report.comparison.metrics import OF_TRUE_VALUES
from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.comparison.verdict import error_note
from breeding_sim.report.facets import panel_column
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.method_styles import model_colours
from breeding_sim.report.score_blocks import Scale, metric_blocks, wide_table
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.wording import in_prose, intervals_note
from breeding_sim.scoring.metrics import family_of
from breeding_sim.scoring.summaries import Exclusion, Rule, summarise

_MOST_ROWS_UNFOLDED = 60
_POINTS = (
    " A point estimate has no coverage, and its CRPS is the mean absolute error. Good intervals would make "
    "that lower, so it is marked † and is not compared with the CRPS of a distribution."
)
_CENTRED = " True values are centred, so centred estimates have no bias; the slope shows a bias in scale."
_UNSEEN = " All scores are taken within any level, such as a year, that the training records lack."
_COUNTS = "A mean over fewer than its row's count has its own in brackets."


def scores_section(results: Comparison) -> Section:
    """Each method's mean, error and count on every standard metric."""
    lone = len(results.labels) == 1
    title = f"Scores of {next(iter(results.labels.values()))}" if lone else "Scores"
    means = _standard_means(results)
    if means.empty:
        # With several methods, the verdict says so.
        return Section(title, [Text("No fit gave estimates to score.", caution=True)] if lone else [])
    shown, is_point = standard_table(results), means.pop("point")
    meanings = " ".join(f"{metric.title}: {metric.meaning}." for metric in results.standard)
    caption = f"Means over the stable fits, ± one standard error. {_COUNTS}" + _POINTS * bool(is_point.any())
    blocks: list[Block] = [
        Table("scores", caption, means, shown, folded=len(shown) > _MOST_ROWS_UNFOLDED),
        Text(meanings + (_UNSEEN if results.has_folds else _CENTRED)),
    ]
    if lone:
        blocks.append(error_note(results))
    # The intervals of folds are mostly their shared luck, so there the figure of pairs says more.
    if not (lone or results.has_folds or results.titles(means).any()):
        blocks.append(_chart(results, means[~is_point]))
    return Section(title, [*blocks, *_effects_table(results)])


def standard_table(results: Comparison) -> pd.DataFrame:
    means, titles = _standard_means(results), {metric.name: metric.title for metric in results.standard}
    return wide_table(results, means, titles, marks=["†" * point for point in means["point"]])


def own_metrics_section(results: Comparison) -> Section:
    titles = {metric.name: metric.panel_title for metric in results.own}
    blocks = metric_blocks(results, titles, "own_metrics", "Your metrics.", Scale("Mean")) if titles else []
    if missing := [metric for metric in results.own_metrics if metric not in titles]:
        blocks.append(Text(f"No fit has a value of {in_prose(missing, len(missing))}.", caution=True))
    return Section("Your metrics", blocks)


def _standard_means(results: Comparison) -> pd.DataFrame:
    """With a column `point`, for a CRPS that is only an absolute error."""
    means = results.means[~results.means["metric"].isin(results.own_metrics)]
    points = results.exclusions[results.exclusions["reason"] == Exclusion.POINT].drop(columns="reason")
    return means.assign(point=means.set_index(list(points)).index.isin(pd.MultiIndex.from_frame(points)))


def _chart(results: Comparison, means: pd.DataFrame) -> Chart:
    metrics = [metric for metric in results.standard if (means["metric"] == metric.name).any()]
    titles = {metric.name: metric.title for metric in metrics}
    panel = panel_column(means, titles)
    points = means.assign(row=means["method"].map(results.labels), panel=panel, estimate=means["mean"])
    ideals = {metric.title: metric.ideal for metric in metrics if metric.ideal is not None}
    figure = forest_plot(points, axis_label="Mean", colours=model_colours(results), reference=ideals)
    return Chart(
        "scores", f"The same means. Dashed lines are ideal. {intervals_note(means['se'], 'Bars')}", figure
    )


def _effects_table(results: Comparison) -> list[Table]:
    """The scores against each effect's true values that the standard ones leave out."""
    standard = {metric.name for metric in results.standard}
    families = {family_of(one.name): one.title for one in OF_TRUE_VALUES if family_of(one.name) != "top"}
    places = {
        name: (effect.capitalize(), title)
        for effect in EFFECTS
        for family, title in families.items()
        if (name := f"{family}_{effect}") in results.metrics and name not in standard
    }
    if not places:
        return []
    means = results.in_order(summarise(results.scores, list(places), rules=[Rule.STABLE], by=results.by))
    effects = {name: effect for name, (effect, _) in places.items()}
    titles = {name: title for name, (_, title) in places.items()}
    shown = wide_table(results, means, titles, apart={"Effect": means["metric"].map(effects)})
    caption = f"The scores against each effect's true values. {_COUNTS}"
    return [Table("scores_by_effect", caption, means, shown, folded=True)]
