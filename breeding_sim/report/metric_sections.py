"""The means that a report gives whatever its analyses: of the user's metrics, and of a lone method."""

from breeding_sim.report.metric_names import Family
from breeding_sim.report.questions import questions_of
from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import metric_blocks, wide_table
from breeding_sim.report.sections import Block, Section, Table, Text
from breeding_sim.report.verdict import basis
from breeding_sim.report.wording import in_prose
from breeding_sim.scoring.summaries import Rule, summarise


def own_metrics_section(results: StudyResults) -> Section:
    titles = {
        one.metric: one.axis_label for one in questions_of(results) if one.metric in results.own_metrics
    }
    # A direction on its own line leaves room for four panels.
    titles = {metric: title.replace(" (", "\n(") for metric, title in titles.items()}
    blocks = metric_blocks(results, titles, "own_metrics", "Your metrics.", Family("Mean")) if titles else []
    if missing := [metric for metric in results.own_metrics if metric not in titles]:
        blocks.append(Text(f"No fit has a value of {in_prose(missing, len(missing))}.", caution=True))
    return Section("Your metrics", blocks)


def lone_method_section(results: StudyResults) -> Section:
    """In place of the verdict, in a study of one method."""
    [label] = results.labels.values()
    titles = {question.metric: question.axis_label for question in questions_of(results)}
    means = summarise(results.grouped_scores, list(titles), rules=[Rule.STABLE], by=results.by)
    blocks: list[Block] = [Text("No fit gave estimates to score.", caution=True)]
    if len(means):
        shown = wide_table(results, means, means["metric"].map(titles)).drop(columns="Method")
        caption = "Means of the stable fits. Varieties and parents are the truly best lines that it selects."
        blocks = [Table("scores", caption, means, shown), basis(results.scores["replicate"].nunique())]
    return Section(f"Scores of {label}", blocks)
